"""Works out what a project's Python would build, from its syntax trees alone.

Text, numbers and containers are real Python values, and nodes and pipelines are the framework's
own. Project code is never imported. Whatever depends on anything else is an `Unknown`, which
says where and why, and spreads to all that is made from it.
"""
