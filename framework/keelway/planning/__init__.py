"""What must run, and why.

A node depends on everything, less what is shown not to matter. `observation` and `tracking` find
out what a node used as it ran, and `supervision` records that as its `facts`. Later, `judge`
compares those facts with the present, and `planner` turns the answers into a plan.
"""
