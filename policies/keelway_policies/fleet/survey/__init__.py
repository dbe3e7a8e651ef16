"""Reads every repository, and joins what their catalogs say."""
