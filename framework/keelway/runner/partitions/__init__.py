"""Nodes with `each`: their keys, and how a run goes through them."""
