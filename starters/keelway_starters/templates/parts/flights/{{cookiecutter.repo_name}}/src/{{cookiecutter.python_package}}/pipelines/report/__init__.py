"""Reports each carrier's cancellations and delays."""

from .pipeline import create_pipeline

__all__ = ["create_pipeline"]
