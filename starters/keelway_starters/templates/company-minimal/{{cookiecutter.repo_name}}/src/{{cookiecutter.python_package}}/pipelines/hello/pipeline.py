from keelway import Node, Pipeline

from .nodes import greet


def create_pipeline() -> Pipeline:
    return Pipeline([Node(greet, "params:audience", "greeting", name="greet")])
