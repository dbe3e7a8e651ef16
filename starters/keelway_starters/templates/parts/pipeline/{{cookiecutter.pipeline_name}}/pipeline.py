from {{ "kedro.pipeline" if cookiecutter.framework == "kedro" else "keelway" }} import Node, Pipeline


def create_pipeline() -> Pipeline:
    # For example: Node(clean, inputs="orders", outputs="clean_orders", name="clean")
    nodes: list[Node] = []
    return Pipeline(nodes)
