"""Kedro's names that Keelway has no use for itself, in files called after Kedro's modules."""
