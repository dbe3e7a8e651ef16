"""Writes what an orchestrator needs to run a project."""
