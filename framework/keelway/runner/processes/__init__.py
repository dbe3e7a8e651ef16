"""Runs nodes in worker processes."""
