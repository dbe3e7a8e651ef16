"""Runs nodes on a Dask cluster."""
