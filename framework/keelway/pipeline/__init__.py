"""Nodes wrap functions; a pipeline orders them by the datasets that they read and write."""

from keelway.pipeline.grouping import GroupedNodes
from keelway.pipeline.node import Node, node
from keelway.pipeline.pipeline import Pipeline, pipeline

__all__ = ["GroupedNodes", "Node", "Pipeline", "node", "pipeline"]
