"""What import-linter's layers cannot say: they allow a circle inside one folder."""

from graphlib import TopologicalSorter

import grimp

PACKAGES = "keelway keelway_ci keelway_image keelway_plugins keelway_policies keelway_starters"
# An interpreter is mutually recursive.
EVALUATOR = "keelway_policies.model.python.evaluator"


def test_the_only_circle_of_imports_is_the_evaluators():
    # The graph has the imports inside functions and those under `TYPE_CHECKING` too.
    graph = grimp.build_graph(*PACKAGES.split(), cache_dir=None)
    graph.squash_module(EVALUATOR)
    imports = {it: graph.find_modules_directly_imported_by(it) - {it} for it in graph.modules}

    # A circle raises `CycleError`, which lists its modules.
    order = list(TopologicalSorter(imports).static_order())

    assert order.index("keelway.pipeline.node") < order.index(EVALUATOR)
