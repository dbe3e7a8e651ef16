import subprocess
import sys
from importlib import import_module

import pytest

from keelway.compat import surface


@pytest.mark.parametrize("module", sorted({*surface._MODULES, *surface.REEXPORTS}))
def test_every_name_leads_somewhere(module):
    for home, attribute in surface.names(module).values():
        assert hasattr(import_module(home), attribute), f"{home}.{attribute}"


def test_both_names_give_the_same_objects_and_unknown_modules_fail(aliased):
    printed = aliased("""
        import kedro.pipeline.node, kedro.pipeline.pipeline, keelway
        from kedro.pipeline import node, pipeline
        print(kedro.__version__, node is keelway.node, kedro.io.DataCatalog is keelway.DataCatalog)
        print(pipeline([]))
        try:
            import kedro.extras.datasets
        except ModuleNotFoundError as error:
            print(error.name)
    """)

    assert printed.splitlines() == ["1.7.0 True True", "Pipeline([])", "kedro.extras"]


def test_importing_keelway_does_not_turn_the_alias_on():
    code = (
        "import sys, keelway.__main__, keelway.session; print([p for p in sys.path if 'shim' in p])"
    )

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_a_process_that_a_node_spawns_has_the_alias_too(aliased):
    printed = aliased("""
        import multiprocessing

        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(eval, ["__import__('kedro').pipeline.Node.__module__"]))
    """)

    assert printed == "keelway.pipeline.node\n"


def test_a_level_set_on_kedros_logger_quiets_ours(aliased, legacy):
    code = """
        import logging
        from kedro.framework.session import KedroSession
        from kedro.framework.startup import bootstrap_project

        bootstrap_project(".")
        KedroSession.create().run()
        print("then")
        logging.getLogger("kedro.io.data_catalog").setLevel(logging.WARNING)
        KedroSession.create().run()
    """

    before, after = aliased(code, legacy).split("then")

    assert "Saving shout" in before
    assert "Saving shout" not in after
    assert "Running shout" in after


def test_a_project_from_before_1_0_is_sent_to_upgrade(keelway, legacy):
    file = legacy / "pyproject.toml"
    file.write_text(file.read_text().replace("1.2.0", "0.19.6"))

    assert "keelway upgrade" in keelway("run", cwd=legacy, status=1).output
