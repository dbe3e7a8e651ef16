"""Describes a project for the commands that look at it and run no node."""
