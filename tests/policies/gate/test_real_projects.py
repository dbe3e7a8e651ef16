"""What projects really hold, and what the gate must not take amiss."""

import json
import subprocess
import sys
import weakref

import pytest

from keelway_policies.findings import Severity
from keelway_policies.model import ProjectModel
from tests.policies.gate.projects import (
    CLEAN,
    MORE_CATALOG,
    NODES,
    PIPELINE,
    REGISTRY,
    SETTINGS,
    commit_all,
    findings,
    make_project,
    places,
    pyproject,
    with_nodes,
    write,
)
from tests.policies.policy.test_policy import LOST

SUBCLASSES = """
    from keelway import Node, Pipeline
    from .nodes import step

    class Timed(Node):
        def __init__(self, func, inputs, outputs, minutes=5, **options):
            super().__init__(func, inputs, outputs, **options)
            self.minutes = minutes

    class Slow(Timed):
        def __init__(self, *args, **options):
            super(Slow, self).__init__(*args, minutes=60, **options)

    class Old(Node):
        def __init__(self, name):
            Node.__init__(self, step, "totals", name, name=name)

    class Plain(Pipeline):
        pass

    def create_pipeline():
        first = Timed(step, "orders", "totals", minutes=9, name="total")
        return Plain([
            first,
            Slow(step, "totals", f"after_{first.minutes}", name="slow"), <<<
            Old("chart"), <<<
        ])
    """


@pytest.mark.parametrize("deep", [None, 60])
def test_a_subclass_of_node_is_read(expect, deep):
    found = expect("no-memory-outputs", {PIPELINE: SUBCLASSES}, deep=deep)
    assert [finding.subject for finding in found] == ["after_9", "chart"]


def test_a_subclass_that_rewires_itself_is_not_guessed_at(tmp_path):
    own = "        @property\n        def outputs(self): return []\n\n    class Slow"
    make_project(tmp_path, {PIPELINE: SUBCLASSES.replace("\n    class Slow", own)})
    assert "Timed decides its own inputs" in findings(tmp_path, "unresolved-pipeline")[0].message


MODULES = "collections, datetime, itertools, json, math, operator, os, pathlib, re, string, types"


def named_by(expression):
    text = with_nodes(f'Node(step, "totals", {expression}, name="n"),')[PIPELINE]
    return {PIPELINE: f"import {MODULES}\n{text}"}


@pytest.mark.parametrize(
    "expression",
    [
        'os.path.join("a", "b").replace(os.sep, "_")',
        'os.path.splitext(os.path.basename("raw/sales.csv"))[0]',
        "os.path.basename(os.path.dirname(os.path.abspath(__file__)))",
        "pathlib.Path(__file__).resolve().parents[2].name",
        '(pathlib.Path("a") / "b.csv").with_suffix(".x").name.replace(".", "_")',
        're.sub(r"[^a-z]+", "_", "Net Sales".lower())',
        're.compile(r"(\\w+)-(\\d+)").match("sales-7").group(1)',
        '(datetime.date(2024, 2, 28) + datetime.timedelta(days=2)).strftime("d%Y%m%d")',
        'f"m{datetime.date(2024, 2, 1):%b}{math.ceil(7 / 2)}{round(2.6)}"',
        'string.Template("${a}_x").substitute(a=string.ascii_lowercase[3])',
        """json.loads('{"a": "b"}')["a"]""",
        'sorted([("b", 1), ("a", 2)], key=operator.itemgetter(1))[0][0]',
        '"".join(itertools.islice("abcdef", 3))',
        'collections.namedtuple("Pair", "a b")("x", b="y").b',
        'types.SimpleNamespace(name="x").name',
    ],
)
def test_ordinary_calls_of_the_standard_library_give_what_python_gives(tmp_path, expression):
    make_project(tmp_path, named_by(expression))
    names = {"__file__": str(tmp_path / PIPELINE)}
    exec(f"import {MODULES}", names)
    assert [finding.subject for finding in findings(tmp_path)] == [eval(expression, names)]


@pytest.mark.parametrize(
    "expression",
    [
        'pathlib.Path("names.txt").read_text()',
        'os.listdir("data")[0]',
        'os.getenv("NAME", "a")',
        "str(datetime.date.today())",
        're.sub("(a+)+$", "", "a" * 60 + "b")',
        're.sub("a*a*a*a*a*a*a*a*c", "", "a" * 99)',
    ],
)
def test_what_depends_on_the_world_or_may_never_end_stays_unknown(tmp_path, expression):
    make_project(tmp_path, named_by(expression))
    assert {finding.rule for finding in findings(tmp_path)} == {"unresolved-pipeline"}


@pytest.mark.parametrize(
    "folder",
    [
        'os.path.join("etc", "conf")',
        'str(Path(__file__).resolve().parents[2] / "etc" / "conf")',
        'os.path.join(os.path.dirname(__file__), "..", "..", "etc/conf")',
        'os.environ.get("CONF", "etc/conf")',
    ],
)
def test_settings_may_compute_the_config_folder(tmp_path, folder):
    make_project(
        tmp_path, LOST | {SETTINGS: f"import os\nfrom pathlib import Path\nCONF_SOURCE = {folder}"}
    )
    (tmp_path / "etc").mkdir()
    (tmp_path / "conf").rename(tmp_path / "etc/conf")
    assert [finding.subject for finding in findings(tmp_path)] == ["chart"]


@pytest.mark.parametrize("wanted", ["", 'requires-python = ">=3.99"\n'])
def test_newer_syntax_says_to_run_the_gate_on_the_projects_python(tmp_path, wanted):
    code = "type Rows = list[int]" if sys.version_info < (3, 12) else "later syntax"
    project = pyproject('"keelway>=0.1",').replace("dependencies", f"{wanted}dependencies")
    make_project(tmp_path, {PIPELINE: code, "pyproject.toml": project})
    advice = {finding.rule: finding.fix for finding in findings(tmp_path)}
    assert "run the gate on the project's Python" in advice["unreadable-file"]
    assert (">=3.99" in advice["unreadable-file"]) == bool(wanted)
    assert "--deep" not in advice["unresolved-pipeline"]


@pytest.mark.parametrize(
    ("cell", "is_reported"),
    [
        ("%sql\nSELECT * FROM sales", False),
        ("%sql SELECT *\nFROM sales", False),
        ("\n%md\n# The plan, in short", False),
        ("%scala\nval a = 1", False),
        ("%python\nvalid = True", False),
        ("%matplotlib inline\nnot valid python", True),
    ],
)
def test_a_cell_in_another_language_is_not_taken_for_python(tmp_path, cell, is_reported):
    notebook = json.dumps({"cells": [{"cell_type": "code", "source": cell.splitlines(True)}]})
    make_project(tmp_path, {"notebooks/look.ipynb": notebook})
    assert bool(findings(tmp_path)) == is_reported


@pytest.mark.parametrize(
    ("default", "worst"), [("copies", Severity.WARNING), ("copies + template", Severity.ERROR)]
)
def test_a_registered_template_is_a_warning_unless_a_plain_run_has_it(tmp_path, default, worst):
    registry = f"""
        from keelway import Node, Pipeline
        from shop.pipelines.report.nodes import step

        def register_pipelines():
            template = Pipeline([Node(step, ["table", "params:size"], "model", name="fit")])
            inputs = {{"table": "orders"}}
            copies = sum(
                Pipeline(template, namespace=name, inputs=inputs, parameters={{"size": "rate"}})
                for name in "ab"
            )
            return {{"__default__": {default}, "template": template}}
        """
    models = """'{name}.model': {type: json.JSONDataset, filepath: 'data/{name}.json'}"""
    make_project(tmp_path, {REGISTRY: registry, MORE_CATALOG: models})
    assert max(finding.severity for finding in findings(tmp_path)) == worst


@pytest.mark.parametrize(
    ("url", "is_secret"),
    [
        ("snowflake://LOGIN:PIN@SERVER_NAME/DB", False),
        ("mysql://USER:PASSCODE@HOST/DB", False),
        ("postgresql://etl:DB_PASSWORD@db/sales", False),
        ("snowflake://LOADER:GR4NITE@ACCOUNT/DB", True),
        ("postgresql://etl:GRANITE@db/sales", True),
    ],
)
def test_the_form_of_a_url_is_no_secret(tmp_path, url, is_secret):
    make_project(tmp_path, {"conf/base/credentials.yml": f"db:\n  con: {url}"})
    assert bool(findings(tmp_path, "no-secrets-in-base")) == is_secret


@pytest.mark.parametrize(
    ("entry", "dataset", "is_slip"),
    [
        ("df_sales", "y_sales", False),
        ("X_train", "y_train", False),
        ("model_v1", "model_v2", False),
        ("sales_scaled", "sales_unscaled", False),
        ("model_input", "model_input_2", False),
        ("df_slaes", "df_sales", True),
        ("sale_totals", "sales_totals", True),
        ("netSales", "net_sales", True),
    ],
)
def test_names_that_only_share_a_word_are_no_misspelling(tmp_path, entry, dataset, is_slip):
    nodes = (
        f'Node(step, "totals", "{dataset}", name="a"),',
        f'Node(step, "{dataset}", None, name="b"),',
    )
    make_project(tmp_path, with_nodes(*nodes) | {MORE_CATALOG: f"{entry}: {{type: MemoryDataset}}"})
    assert bool(findings(tmp_path, "misspelt-catalog-entry")) == is_slip


def test_reading_from_another_namespace_invents_no_dot(tmp_path):
    nodes = with_nodes('Node(step, "other_namespace.table", None, name="look"),')
    make_project(tmp_path, nodes | {MORE_CATALOG: "other_namespace.table: {type: MemoryDataset}"})
    assert findings(tmp_path) == []


def unapproved(count):
    return {MORE_CATALOG: "".join(f"t{n}: {{type: vendor.Table}}\n" for n in range(count))}


def test_repeats_of_one_cause_are_one_message_with_a_count(tmp_path, run):
    make_project(tmp_path, unapproved(116) | LOST)

    text = run("check", status=1).stdout
    assert text.count("approved-dataset-type") == text.count("unused-catalog-entry") == 1
    assert "Entries have the type vendor.Table, which is not approved. There are 116" in text
    assert "1 error, 116 warnings, 116 notes" in text
    folded = json.loads(run("check", "--format=json", status=1).stdout)["findings"][0]
    assert (folded["count"], len(folded["occurrences"])) == (116, 116)
    assert run("check", "--all", status=1).stdout.count("approved-dataset-type") == 116
    assert run("check", "--statistics", status=1).stdout.splitlines()[:3] == [
        "   116  approved-dataset-type  116 warnings",
        "   116  unused-catalog-entry   116 notes",
        "     1  no-memory-outputs      1 error",
    ]


def test_a_baseline_of_the_first_release_still_counts_each_repeat(tmp_path):
    entry = {"rule": "approved-dataset-type", "path": MORE_CATALOG, "subject": "vendor.Table"}
    baseline = {".keelway-baseline.json": json.dumps({"version": 1, "findings": [entry] * 116})}
    make_project(tmp_path, unapproved(117) | baseline)
    assert len(findings(tmp_path, "approved-dataset-type")) == 1


@pytest.mark.parametrize("folder", [".app", "data/app", "build", "node_modules/a", "{{x}}", "env"])
def test_every_project_that_git_tracks_is_found(tmp_path, folder):
    make_project(tmp_path, {"env/pyvenv.cfg": ""})
    make_project(tmp_path / folder, LOST)
    commit_all(tmp_path)
    assert places(findings(tmp_path)) == [f"{folder}/{PIPELINE}:10"]


def test_a_starters_template_and_an_untracked_copy_are_no_projects(tmp_path):
    make_project(tmp_path, {"starter/cookiecutter.json": "{}"})
    make_project(tmp_path / "starter/{{cookiecutter.repo_name}}", LOST)
    commit_all(tmp_path)
    make_project(tmp_path / ".cache/copy", LOST)
    assert findings(tmp_path) == []


def test_a_project_is_found_however_its_table_is_written(tmp_path):
    make_project(tmp_path, LOST | {"pyproject.toml": 'tool.keelway.package_name = "shop"'})
    assert [finding.subject for finding in findings(tmp_path)] == ["chart"]


def test_a_package_in_a_hidden_folder_is_read(tmp_path):
    files = CLEAN | {"src/shop/old.py": "from kedro.io import MemoryDataSet"}
    files["pyproject.toml"] += 'source_dir = ".src"'
    write(tmp_path, {name.replace("src/", ".src/"): text for name, text in files.items()})
    commit_all(tmp_path)
    assert places(findings(tmp_path)) == [".src/shop/old.py:1"]


def test_the_files_that_no_pipeline_imports_are_not_kept(tmp_path):
    code = f"text = '{'x' * 100_000}'"
    make_project(tmp_path, {f"tools/t{number}.py": code for number in range(50)})
    project = ProjectModel(tmp_path)

    seen = [(weakref.ref(it), weakref.ref(it.source)) for it in project.python_files_with("text =")]

    assert len(seen) == 50
    assert sum(bool(file() or source()) for file, source in seen) <= 10  # A megabyte.


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux holds a process to this limit")
def test_running_out_of_memory_is_no_verdict(tmp_path):
    make_project(tmp_path, {"src/shop/pipelines/report/nodes.py": "x = [a, b]\n" * 600_000})
    command = f"ulimit -v 400000 && exec '{sys.executable}' -m keelway check"
    done = subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert done.stderr.startswith("Error: The gate ran out of memory")


def test_a_variable_or_a_constant_is_checked_at_the_constant(tmp_path):
    make_project(tmp_path, {SETTINGS: "import os\nCONF_SOURCE = os.getenv('CONF') or 'conf'"})
    assert findings(tmp_path) == []


def test_match_and_the_methods_of_str_are_read(expect):
    source = """
        from keelway import Node, Pipeline

        def create_pipeline(size="s"):
            match size:
                case "m" | None:
                    names = []
                case "s" if size:
                    names = map(str.lower, ["LOST"])
                case _:
                    names = []
            return Pipeline([Node(len, "orders", name) for name in names]) <<<
        """
    (found,) = expect("no-memory-outputs", {PIPELINE: source})
    assert found.subject == "lost"


def test_a_projects_policy_under_nearly_its_name_is_not_passed_over(expect):
    assert expect("unreadable-file", {".keelway-policy.yaml": "profile: strict <<<"})


def test_a_node_that_reads_a_table_through_its_frames_session_goes_past_the_catalog(expect):
    source = "def step(frame, rate=0):\n    return frame.sparkSession.table('a.b') <<<"
    assert expect("no-io-in-nodes", {NODES: source})
