"""Applies a starter's migrations, with the engine that rewrites Kedro's deprecated names."""
