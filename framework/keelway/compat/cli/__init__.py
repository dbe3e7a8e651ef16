"""Lets Kedro plugins and a project's `cli.py` into the program, and adds its notebook commands."""
