"""Draws directed graphs: a project's pipeline, and the lineage in the fleet report."""
