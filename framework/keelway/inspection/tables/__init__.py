"""Looks into stored tables with DuckDB, for `catalog show` and `catalog diff`."""
