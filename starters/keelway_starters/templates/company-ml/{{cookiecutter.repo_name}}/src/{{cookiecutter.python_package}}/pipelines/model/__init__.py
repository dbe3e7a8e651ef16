"""Predicts, from its schedule alone, whether a flight will arrive late."""

from .pipeline import create_pipeline

__all__ = ["create_pipeline"]
