from importlib import import_module

import pytest

from keelway import DataCatalog, KeelwayError, Node
from keelway.compat.notebook.node_source import node_as_cell

NODES = """
    from __future__ import annotations

    import functools
    import math as maths
    from .units import METRE

    SCALE = 10 * METRE
    UNUSED = "left out"

    def logged(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return function(*args, **kwargs)
        return wrapper

    def _floor(value):
        return maths.floor(value * SCALE)

    @logged
    def measure(catalog: Undefined, *more, offset=0):
        return _floor(catalog) + sum(more) + offset
"""


@pytest.fixture
def measure(tmp_path, write_files, monkeypatch):
    files = {"cells/__init__.py": "", "cells/units.py": "METRE = 1", "cells/nodes.py": NODES}
    monkeypatch.syspath_prepend(write_files(tmp_path, files))
    return import_module("cells.nodes").measure


@pytest.mark.parametrize("inputs", [["a", "b's"], {"catalog": "a", "offset": "b's"}])
def test_a_cell_computes_what_the_node_does(measure, inputs):
    catalog = DataCatalog()
    catalog["a"], catalog["b's"] = 1.25, 100

    code, _, call = node_as_cell(Node(measure, inputs, "c")).rpartition("\n")
    notebook = {"catalog": catalog}
    exec(code, notebook)

    assert eval(call, notebook) == 112
    assert "UNUSED" not in notebook


def test_a_lambda_is_refused_with_a_way_out():
    with pytest.raises(KeelwayError, match=r"catalog\.load"):
        node_as_cell(Node(lambda a: a, "a", "b"))
