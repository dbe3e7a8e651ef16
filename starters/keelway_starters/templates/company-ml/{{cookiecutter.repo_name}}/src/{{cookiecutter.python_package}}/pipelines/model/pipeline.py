from keelway import Node, Pipeline

from .nodes import evaluate, split, train


def create_pipeline() -> Pipeline:
    return Pipeline(
        [
            Node(split, ["departures", "params:model"], ["training_set", "test_set"], name="split"),
            Node(train, ["training_set", "params:model"], "delay_model", name="train"),
            Node(evaluate, ["delay_model", "test_set"], "model_metrics", name="evaluate"),
        ]
    )
