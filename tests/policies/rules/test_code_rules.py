"""The rules about a project's Python and the classes that its config names."""

import pytest

from tests.policies.gate.projects import (
    CLEAN,
    MORE_CATALOG,
    NODES,
    ON_KEDRO,
    REGISTRY,
    SETTINGS,
    make_project,
    with_nodes,
)

HOOKS = "src/shop/hooks.py"
LOGGING = "conf/logging.yml"
TYPED = {
    "conf/base/parameters_fit.yml": "fit: {depth: 3}",
    NODES: """
        from dataclasses import dataclass
        from typing import Optional
        import pydantic

        @dataclass
        class Split: ...
        class Fit(pydantic.BaseModel): ...

        def step(*inputs): ...
        def split(options: Split): ...
        def fit(options: "Fit"): ...
        def refit(table, options: Optional[Fit]): ...
        def plain(options: dict): ...
        """,
    "policy.yml": "rules: {typed-parameters: warning}",
}


def registry(call):
    return {REGISTRY: CLEAN[REGISTRY].replace("find_pipelines(raise_errors=True)", call)}


def hook(signature, mark="@hook_impl"):
    start = "from kedro.framework.hooks import hook_impl\n\nclass Hooks:\n"
    return {HOOKS: f"{start}    {mark}\n    def {signature}\n        pass\n"}


def handler(line):
    return {LOGGING: f"version: 1\nhandlers:\n  out:\n    level: INFO\n    {line}\n"}


def unexported(init):
    source = "from keelway import Pipeline\n\ndef create_pipeline():{}\n    return Pipeline([])"
    return {
        "src/shop/pipelines/audit/__init__.py": init,
        "src/shop/pipelines/audit/pipeline.py": source.format("" if init else " <<<"),
    }


FIRES = {
    "find-pipelines-raises": {
        "no argument": registry("find_pipelines() <<<"),
        "false": registry("find_pipelines(raise_errors=False) <<<"),
        "under an alias": {
            REGISTRY: """
            import kedro.framework.project as kp

            def register_pipelines():
                return kp.find_pipelines() <<<
            """
        },
    },
    "exported-pipelines": {"an empty package": unexported("")},
    "named-nodes": {"no name": with_nodes('Node(step, "totals", None), <<<')},
    "no-hook-defaults": {
        "plain": hook("before_node_run(self, node, inputs=None): <<<"),
        "with options": hook("after_node_run(self, node=1): <<<", "@hook_impl(tryfirst=True)"),
    },
    "one-type-per-parameter": {
        "two classes": TYPED
        | with_nodes(
            'Node(split, "params:fit", None, name="a"),',
            'Node(refit, {"options": "params:fit", "table": "orders"}, None, name="b"), <<<',
        )
    },
    "typed-parameters": {
        "a dict": TYPED | with_nodes('Node(plain, "params:fit", None, name="a"), <<<')
    },
    "no-class-from-parameters": {
        "type": {MORE_CATALOG: "x:\n  type: ${runtime_params:kind,pandas.CSVDataset} <<<"},
        "through a template": {MORE_CATALOG: "_t: ${runtime_params:t}\nx:\n  type: a.${_t} <<<"},
        "wrapped": {
            MORE_CATALOG: "x:\n  type: CachedDataset\n  dataset:\n    type: ${runtime_params:t} <<<"
        },
        "validator": {MORE_CATALOG: "x:\n  type: a.B\n  validator: ${runtime_params:v,a.C} <<<"},
    },
    "no-import-from-config": {
        "a resolver": {
            SETTINGS: """
            from importlib import import_module
            CONFIG_LOADER_ARGS = {"custom_resolvers": {"mod": lambda n: import_module(n)}} <<<
            """
        }
    },
    "approved-logging-class": {
        "a third party's": handler("class: vendor.logs.Handler <<<"),
        "a look-alike of logging": handler("class: logging_extras.Handler <<<"),
        "an object": handler("stream: ext://vendor.logs.sink <<<"),
        "a factory": handler("(): logging.StreamHandler <<<"),
    },
}
PASSES = {
    "find-pipelines-raises": {
        "by position": registry("find_pipelines(True)"),
        "the project's own function": {HOOKS: "def find_pipelines(): ...\nfind_pipelines()"},
    },
    "exported-pipelines": {"exported": unexported("from .pipeline import create_pipeline")},
    "named-nodes": {"named": {}},
    "no-hook-defaults": {
        "no default": hook("before_node_run(self, node, inputs):"),
        "not a hook": hook("before_node_run(self, node=None):", "@staticmethod"),
        "an argument of its own": hook("before_node_run(self, node, clock=None):"),
    },
    "one-type-per-parameter": {
        "one class, and a dict": TYPED
        | with_nodes(
            'Node(fit, "params:fit", None, name="a"),',
            'Node(refit, ["orders", "params:fit"], None, name="b"),',
            'Node(plain, "params:fit", None, name="c"),',
        )
    },
    "typed-parameters": {"a model": TYPED | with_nodes('Node(fit, "params:fit", None, name="a"),')},
    "no-class-from-parameters": {
        "a path": {MORE_CATALOG: "x:\n  type: text.TextDataset\n  filepath: ${runtime_params:p}"},
        "a global": {
            "conf/base/globals.yml": "kind: text.TextDataset",
            MORE_CATALOG: "x:\n  type: ${globals:kind}",
        },
    },
    "no-import-from-config": {
        "a fixed package": {SETTINGS: "import importlib\nimportlib.import_module('json')"}
    },
    "approved-logging-class": {
        "Python's": handler("class: logging.handlers.RotatingFileHandler"),
        "a standard stream": handler("stream: ext://sys.stdout"),
        "Kedro's": handler("class: kedro.logging.RichHandler"),
        "in the policy": handler("class: vendor.logs.Handler")
        | {"policy.yml": "logging_modules: [vendor]"},
        "in the image": handler("class: shop.logs.Handler")
        | {"Dockerfile": "FROM keelway-base:1\nENV KEDRO_LOGGING_MODULE_ALLOWLIST=a.b,shop.logs"},
    },
}


@pytest.mark.parametrize(("rule", "case"), [(r, case) for r in FIRES for case in FIRES[r]])
def test_a_violation_is_found_at_its_line(expect, rule, case):
    assert expect(rule, FIRES[rule][case])


@pytest.mark.parametrize(("rule", "case"), [(r, case) for r in FIRES for case in PASSES[r]])
def test_a_look_alike_passes(expect, rule, case):
    assert not expect(rule, PASSES[rule][case])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("find_pipelines()", "find_pipelines(raise_errors=True)"),
        ("find_pipelines( raise_errors = False )", "find_pipelines( raise_errors = True )"),
        (
            "find_pipelines(pipelines_to_find=None)",
            "find_pipelines(raise_errors=True, pipelines_to_find=None)",
        ),
    ],
)
def test_fix_changes_only_the_call(tmp_path, run, before, after):
    text = (
        "\ufefffrom keelway.project import find_pipelines  # all of them\r\n\r\n"
        "def register_pipelines():\r\n    é = 'é'; return {}   # as found\r\n"
    )
    make_project(tmp_path, {REGISTRY: text.format(before).encode()})
    (tmp_path / REGISTRY).chmod(0o755)
    assert "1 fixable with --fix" in run("check", status=1).output

    assert "1 fixed" in run("check", "--fix").output
    assert (tmp_path / REGISTRY).read_bytes() == text.format(after).encode()
    assert (tmp_path / REGISTRY).stat().st_mode & 0o777 == 0o755


def test_fix_leaves_a_kedro_that_would_refuse_the_argument(tmp_path, run):
    old = ON_KEDRO["pyproject.toml"].replace("~=1.7", "==0.18.14").replace("1.7.0", "0.18.14")
    make_project(tmp_path, registry("find_pipelines()") | {"pyproject.toml": old})
    assert "find-pipelines-raises" in run("check", "--fix").output
    assert "find_pipelines()" in (tmp_path / REGISTRY).read_text()
