import subprocess
import sys
from dataclasses import dataclass
from functools import partial, wraps
from typing import Annotated, Optional

import pytest
from pydantic import BaseModel, Field

from keelway import DataCatalog, MemoryDataset, Node, Pipeline, SequentialRunner
from keelway.validation import ParameterValidationError, typed_parameters


class Options(BaseModel):
    rate: float = Field(gt=0, lt=1)
    seed: int = 3
    api_key: int = 0


@dataclass
class Window:
    days: int


@dataclass
class Report:
    title: str
    window: Window


def reader_of(annotation):
    def read(frame, options):
        return options

    read.__annotations__ = {"frame": "OnlyForTypeCheckers", "options": annotation}
    return read


def typed(parameters, **functions):
    nodes = [Node(it, ["frame", f"params:{key}"], key + "_out") for key, it in functions.items()]
    return typed_parameters(parameters, [Pipeline(nodes)])


@pytest.mark.parametrize(
    "annotation",
    [Options, Options | None, Optional[Options], Annotated[Options, "x"], "Options | None"],  # noqa: UP045
)
def test_an_annotated_parameter_becomes_its_model(annotation):
    parameters = {"a": {"rate": "0.5"}, "b": {"rate": 9}}
    assert typed(parameters, a=reader_of(annotation)) == {"a": Options(rate=0.5), "b": {"rate": 9}}
    assert parameters["a"] == {"rate": "0.5"}


@pytest.mark.parametrize("annotation", [dict, dict[str, int], Options | Window, "Unknown"])
def test_other_annotations_leave_it_alone(annotation):
    assert typed({"a": {"rate": 9}}, a=reader_of(annotation)) == {"a": {"rate": 9}}


def test_null_fits_only_an_optional_model():
    assert typed({"a": None}, a=reader_of(Options | None)) == {"a": None}
    with pytest.raises(ParameterValidationError):
        typed({"a": None}, a=reader_of(Options))


def test_models_are_found_however_the_node_is_made():
    def fit(extra, frame, options: Options): ...

    class Fit:
        def __call__(self, frame, options: Options): ...

    wrapped = wraps(fit)(lambda *args, **kwargs: None)
    by_name = {"options": "params:a", "frame": "frame", "extra": "frame"}
    for function, inputs in [
        (partial(fit, 1), ["frame", "params:a"]),
        (Fit(), ["frame", "params:a"]),
        (Fit().__call__, ["frame", "params:a"]),
        (wrapped, by_name),
    ]:
        pipeline = Pipeline([Node(function, inputs, "out", name="fit")], namespace="ml")
        assert typed_parameters({"ml": {"a": {"rate": 0.1}}}, [pipeline]) == {
            "ml": {"a": Options(rate=0.1)}
        }


def test_dataclasses_nest():
    parameters = {"a": {"title": "Delays", "window": {"days": 7}}}
    assert typed(parameters, a=reader_of(Report)) == {"a": Report("Delays", Window(7))}


def test_every_misfit_is_in_one_message_without_secrets():
    parameters = {"a": {"rate": 1.5, "api_key": "tiger"}, "b": {"dayz": 7}}
    with pytest.raises(ParameterValidationError) as failure:
        typed(parameters, a=reader_of(Options), b=reader_of(Window))
    message = str(failure.value)
    assert "'a' does not fit Options:\n  - rate: Input should be less than 1: 1.5" in message
    assert "dayz: There is no such field. Did you mean 'days'?" in message
    assert "tiger" not in message


class Shallow(BaseModel):
    depth: int = 3
    seed: int = 0


class Deep(BaseModel):
    depth: int = 30
    min_leaf: int = 1
    layers: list[Shallow] = []


def test_two_nodes_get_their_own_models_of_one_parameter():
    readers = {"shallow": Shallow, "deep": Deep, "plain": dict}
    pipeline = Pipeline(
        [Node(reader_of(model), ["frame", "params:a"], name) for name, model in readers.items()]
    )
    parameters = typed_parameters({"a": {"seed": 7}}, [pipeline])
    catalog = DataCatalog({"frame": MemoryDataset(1), "params:a": MemoryDataset(parameters["a"])})
    outputs = SequentialRunner().run(pipeline, catalog)
    assert [outputs[name].load() for name in readers] == [Shallow(seed=7), Deep(), {"seed": 7}]


@pytest.mark.parametrize(
    ("value", "field"),
    [
        ({"dpeth": 9}, "dpeth"),
        ({"Depth": 9}, "Depth"),
        ({"layers": [{"dept": 9}]}, "layers.0.dept"),
    ],
)
def test_a_misspelt_field_does_not_leave_its_default_in_force(value, field):
    with pytest.raises(ParameterValidationError, match=f"{field}: .*Did you mean 'depth'"):
        typed({"a": value}, a=reader_of(Deep))


def test_a_key_for_another_node_is_no_misspelling():
    assert typed({"a": {"max_leaf": 2, "depth2": 1}}, a=reader_of(Deep)) == {"a": Deep()}


def test_plain_parameters_import_nothing_more():
    script = """if True:
        import sys
        from keelway import Node, Pipeline
        from keelway.validation import typed_parameters
        def scale(rate: float): ...
        pipeline, before = Pipeline([Node(scale, "params:rate", "out")]), set(sys.modules)
        print(typed_parameters({"rate": 1}, [pipeline]), set(sys.modules) - before)
        print({"pandas", "pandera", "pydantic"} & before)
    """
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.splitlines() == ["{'rate': 1} set()", "set()"]
