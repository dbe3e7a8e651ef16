from keelway import Node, Pipeline

from .nodes import select_departures


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(
                select_departures,
                inputs=["flights", "params:origins"],
                outputs="departures",
                name="select_departures",
            ),
        ]
    )
