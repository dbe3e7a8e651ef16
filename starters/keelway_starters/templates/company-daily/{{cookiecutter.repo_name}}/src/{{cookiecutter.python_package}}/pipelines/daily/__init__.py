"""Takes each day of flights through to the table and the report."""

from .pipeline import create_pipeline

__all__ = ["create_pipeline"]
