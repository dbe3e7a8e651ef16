"""The rule `no-deprecated-api`, and the rewrites that it shares with `keelway upgrade`."""
# ruff: noqa: E501

import json
import re
import textwrap

import pytest

from keelway_policies.deprecations import find_deprecated
from keelway_policies.editing.fixes import apply_fixes
from keelway_policies.findings import Severity
from keelway_policies.gate.checking import check
from keelway_policies.model import ProjectModel

CODE, SETTINGS, CATALOG = "src/demo/code.py", "src/demo/settings.py", "conf/base/catalog.yml"
SESSION = "from kedro.framework.session import KedroSession\n"
HOOK = "from kedro.framework.hooks import hook_impl\n@hook_impl\n"
WITH_CATALOG = "from kedro.io import DataCatalog\ndef f(catalog: DataCatalog, more):\n    "


@pytest.fixture
def project(tmp_path, write_files):
    def make(files, version="0.18.14"):
        metadata = f'[tool.kedro]\npackage_name = "demo"\nkedro_init_version = "{version}"\n'
        return write_files(tmp_path, {"pyproject.toml": metadata, **files})

    return make


def found_in(root):
    return find_deprecated(ProjectModel(root))


def rewrite(root):
    """Gives what is left for a person."""
    for _ in range(10):
        model = ProjectModel(root)
        if not apply_fixes(model.files, findings := find_deprecated(model)):
            return findings
    raise AssertionError("The rewrites never end.")


def case(path, marked):
    """`«old→new»` marks each change. The rest of the text must stay as it is."""
    text = textwrap.dedent(marked).removeprefix("\n")
    old, new = (re.sub(r"(?s)«(.*?)→(.*?)»", side, text) for side in (r"\1", r"\2"))
    return pytest.param(path, old, new, id=re.search(r"(?s)«(.*?)»", text)[1][:40])


# fmt: off
REWRITES = [
    case(CODE, """
        from kedro.io import «MemoryDataSet→MemoryDataset»  # in memory
        x = «MemoryDataSet→MemoryDataset»()
        def own(MemoryDataSet):
            return MemoryDataSet
        print(f"é {«MemoryDataSet→MemoryDataset»}")
    """),
    case(CODE, "from kedro.io.core import «AbstractDataSet→AbstractDataset» as Base\n"),
    case(CODE, "from kedro.io import «DataSetError→DatasetError as DataSetError»\nDatasetError = 1\n"),
    case(CODE, "from kedro.io import «MemoryDataSet→MemoryDataset as MemoryDataSet»\n__all__ = ['MemoryDataSet']\n"),
    case(CODE, "from kedro.io import DataCatalog«, KedroDataCatalog→»\nc = «KedroDataCatalog→DataCatalog»()\n"),
    case(CODE, "from «kedro.extras.datasets→kedro_datasets».pandas import «CSVDataSet→CSVDataset», «ExcelDataSet→ExcelDataset»\n"),
    case(CODE, """
        def f():
            from kedro.io import (
                DataCatalog,  # kept
        «        PartitionedDataSet,
        →»    )«→
            from kedro_datasets.partitions import PartitionedDataset»
            return «PartitionedDataSet→PartitionedDataset»
    """),
    case(CODE, "from kedro.pipeline«.modular_pipeline→» import pipeline\npipeline(«pipe→nodes»=[])\n"),
    case(CODE, "from kedro.pipeline.«modular_pipeline→pipeline» import «ModularPipelineError→PipelineError»\n"),
    case(CODE, "import «kedro.extras.datasets→kedro_datasets».pandas as kp\nkp.«CSVDataSet→CSVDataset».load\n"),
    case(CODE, "import kedro.io\nkedro.io.«MemoryDataSet→MemoryDataset»()\n"),
    case(CODE, "import kedro«→\nfrom kedro_datasets.partitions import PartitionedDataset»\n«kedro.io.PartitionedDataSet→PartitionedDataset»()\n"),
    case(CODE, "from «kedro.extras.datasets→kedro_datasets» import pandas\npandas.«CSVDataSet→CSVDataset»\n"),
    case(CODE, "from kedro.utils import «_find_kedro_project→find_kedro_project»\n"),
    case(CODE, "entry = {'type': 'pandas.«CSVDataSet→CSVDataset»'}\n"),
    case(CODE, SESSION + "KedroSession.create(«extra_params→runtime_params»=extra_params)\n"),
    case(CODE, SESSION + "KedroSession.create(«metadata.package_name, →»path)\n"),
    case(CODE, SESSION + "KedroSession.create(«package_name='demo', →»env='x')\n"),
    case(CODE, SESSION + "with KedroSession.create() as s:\n    s.run(«pipeline_name='a'→pipeline_names=['a']», «namespace=n→namespaces=[n] if n else None»)\n"),
    case(CODE, SESSION + "KedroSession.create().run(«'a'→pipeline_names=['a']», tags=t)\n"),
    case(CODE, "from keelway.session import Session\nSession.create().run(«pipeline_name→pipeline_names»=None)\n"),
    case(CODE, SESSION + "c = KedroSession.create().load_context().catalog\nc.«list(regex_search→filter(name_regex»='a')\n"),
    case(CODE, WITH_CATALOG + "catalog«._data_sets→»['a'] = catalog«._data_sets→».items()\n"),
    case(CODE, WITH_CATALOG + "catalog.«_get_dataset→get»('a')\n"),
    case(CODE, WITH_CATALOG + "catalog«.add('a', more, replace=True)→['a'] = more»  # why\n"),
    case(CODE, WITH_CATALOG + "catalog«.add_feed_dict({'a': 1, 'b': 2})→['a'] = 1\n    catalog['b'] = 2»\n"),
    case(CODE, WITH_CATALOG + "«catalog.add_all(more)→for name, value in more.items():\n        catalog[name] = value»\n"),
    case(CODE, "make().filter(«node_namespace='a'→node_namespaces=['a']»)\n"),
    case(CODE, "make().only_nodes_with_«namespace(x)→namespaces([x])»\n"),
    case(CODE, "from kedro.runner import ThreadRunner\nThreadRunner().run«_only_missing(p, c→(p, c, only_missing_outputs=True»)\n"),
    case(CODE, HOOK + "def before_node_run(node, «session_id→run_id»: str):\n    log(session_id=«session_id→run_id»)\n"),
    case(CODE, HOOK + "def after_catalog_created(«feed_dict→parameters»): ...\n"),
    case(CODE, HOOK + "def before_pipeline_run(run_params):\n    run_params['«extra_params→runtime_params»'], run_params.get('«session_id→run_id»')\n"),
    case(CODE, """
        from kedro.framework.hooks import hook_impl
        class Hooks:
            def __init__(self):
                self.found = None
            @hook_impl
            def after_catalog_created(self, catalog):
                self.found = catalog
            def names(self):
                return self.found.«list→filter»()
    """),
    case(CODE, "from kedro.runner import AbstractRunner\nclass R(AbstractRunner):\n    def _run(self, p, c, h, «session_id→run_id»=None): ...\n"),
    case(CODE, "from kedro.config import «→Omega»ConfigLoader\n«→Omega»ConfigLoader('conf'«→, base_env=\"base\", default_run_env=\"local\"»)\n"),
    case(CODE, "from kedro.framework.context import KedroContext\nKedroContext(\n    a=1,  # why«→\n    env=None,»\n)\n"),
    case(SETTINGS, "from kedro.config import «→Omega»ConfigLoader\nCONFIG_LOADER_CLASS = «→Omega»ConfigLoader\n"),
    case(SETTINGS, """
        CONFIG_LOADER_ARGS = {  # for Spark«→
            "base_env": "base",
            "default_run_env": "local",»
            "config_patterns": {"spark": ["spark*"]},
        }
    """),
    case(SETTINGS, "«RUNNER_MODULES_WHITELIST→RUNNER_MODULE_ALLOWLIST» = ['mine']\n"),
    case("pyproject.toml", '[tool.other]\nproject_version = 1\n[tool.kedro]\npackage_name = "demo"\n«project_version→kedro_init_version» = "0.18.3"  # old\n'),
    case(CATALOG, """
        _csv: &csv
          type: "pandas.«CSVDataSet→CSVDataset»"  # café
        a: {type: «MemoryDataSet→MemoryDataset», «layer: raw→metadata: {kedro-viz: {layer: raw}}»}
        b:
          type: «PartitionedDataSet→partitions.PartitionedDataset»
          dataset: «kedro.extras.datasets.pandas.CSVDataSet→pandas.CSVDataset»
        c:
          type: matplotlib.«MatplotlibWriter→MatplotlibDataset»
        d:
          type: demo.datasets.OwnDataSet
    """),
    case(CATALOG, """
        a:
          type: json.JSONDataset
          «layer: raw→metadata:
            kedro-viz:
              layer: raw»  # as delivered
          save_args: {layer: roads}
        b:
          type: json.JSONDataset
        «  layer: raw
        →»  metadata:
        «→    kedro-viz:
              layer: raw
        »    owner: ops
    """),
    case(CATALOG, """
        a:
          type: api.«APIDataSet→APIDataset»
        «  params:
            # the year
            year: 2000
        →  load_args:
            params:
              # the year
              year: 2000
            timeout: 5
        »  url: https://example.com
        «  timeout: 5
        →»"""),
    case("conf/base/catalog.json", '{"a": {"type": "pandas.«CSVDataSet→CSVDataset»", «"layer": "raw"→"metadata": {"kedro-viz": {"layer": "raw"}}»}}'),
    case(CATALOG, "{% for x in y %}\n{{ x }}:\n  type: pandas.«CSVDataSet→CSVDataset»\n{% endfor %}\n"),
    case("Makefile", "run:\n\tkedro run \\\n\t  «--async→--runner-params=is_async=True» \\\n\t  --«pipeline→pipelines»=a\n"),
    case("Dockerfile", 'FROM x\nCMD ["kedro", "run", "«-p→--pipelines»", "a", "«--namespace→--namespaces»", "b"]\n'),
    case("run.sh", "kedro run« --async→» --runner-params=«→is_async=True,»max_workers=2\n"),
    case("run.sh", "kedro run «--tag a -t b --tag=c→--tags a,b,c» --«node→nodes» n\n"),
    case("run.sh", "keelway run --params a«:→=»1,url=s3://x,b.c«:→=»http://y && echo a:b\n"),
    case(".gitlab-ci.yml", "job:\n  script:\n    - kedro catalog «list→describe-datasets» --pipeline a\n    - kedro catalog «rank→list-patterns»\n"),
    case("dags/daily.py", "BashOperator(bash_command='kedro run --«pipeline→pipelines» a')\n"),
    case("run.yml", "run:\n  «pipeline→pipelines»: a  # main\n  «async: true→runner_params: is_async=True»\n  params: 'a«:→=»1'\n"),
]

LOOK_ALIKES = {
    CODE: """
        import pandas
        from kedro.io import DataCatalog, MemoryDataset
        from other import KedroSession, catalog
        try:
            from kedro.io import AbstractDataset
        except ImportError:
            from kedro.io import AbstractDataSet as AbstractDataset
        class MyDataSet: ...
        def own(run_params, session_id, runner: MyDataSet):
            '''Not kedro.io.MemoryDataSet, nor kedro run --async.'''
            extra_params = run_params["extra_params"]
            KedroSession.create(extra_params=extra_params).run(pipeline_name="a")
            catalog.list(), catalog.add("a", 1), runner.run(session_id=session_id)
            return pandas.CSVDataSet, {"type": "DataSet"}
    """,
    "run.sh": """
        kedro run --pipelines a,b --params url=s3://x,t=1:2 -t a -n b
        celery worker --async --pipeline x; kedro catalog describe-datasets --pipeline a
        # kedro run --async
    """,
    CATALOG: "a:\n  type: demo.MyDataSet\n  load_args: {layer: 1}\n",
    "conf/base/parameters.yml": "run:\n  pipeline: a\nmodel:\n  type: MemoryDataSet\n  layer: 3\n",
    ".golangci.yml": "run:\n  tag: x\n",
}

FOR_A_PERSON = [
    (CODE, "from kedro.io import LambdaDataSet as L\n", 1, "AbstractDataset"),
    (CODE, HOOK + "def after_pipeline_run(run_params):\n    run_params['pipeline_name']\n", 4, "pipeline_names"),
    (CODE, HOOK + "def on_node_error(session_id):\n    run_id = 1\n", 3, "run_id"),
    (CODE, SESSION + "KedroSession.create().run(pipeline_name=choose())\n", 2, "pipeline_names"),
    (CODE, WITH_CATALOG + "return catalog.shallow_copy()\n", 3, "catalog itself"),
    (CODE, WITH_CATALOG + "catalog.add('a',  # why\n        more)\n", 3, "Assign"),
    (CODE, HOOK + "def after_context_created(context):\n    context.config_loader.get('spark*')\n", 4, "config_patterns"),
    (CODE, "from kedro.runner import ThreadRunner\nclass R(ThreadRunner):\n    def create_default_data_set(self): ...\n", 3, "factory"),
    (SETTINGS, "from kedro.config import TemplatedConfigLoader\nX = {'globals_pattern': '*'}\n", 1, "globals:"),
    (CATALOG, "_a: &a\n  type: json.JSONDataset\n  metadata: {x: 1}\nb:\n  <<: *a\n  layer: raw\n", 6, "kedro-viz"),
    (CATALOG, "a:\n  type: tracking.MetricsDataSet\n", 2, "MLflow"),
    ("conf/logging.yml", "formatters:\n  a:\n    (): mine.Formatter\n", 3, "ALLOWLIST"),
    ("Makefile", "all:\n\tkedro micropkg pull x\n", 2, "package"),
    ("run.sh", "kedro run --pipelines a \\\n --pipeline b\n", 2, "--pipelines"),
]
# fmt: on


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
@pytest.mark.parametrize(("path", "old", "new"), REWRITES)
def test_a_mechanical_use_is_rewritten_and_nothing_else(project, path, old, new, newline):
    start = b"\xef\xbb\xbf" * (newline == "\r\n" and path.endswith((".py", ".yml")))
    root = project({path: start + old.replace("\n", newline).encode()})
    assert rewrite(root) == []
    assert (root / path).read_bytes() == start + new.replace("\n", newline).encode()


def test_look_alikes_are_not_findings(project):
    assert found_in(project(LOOK_ALIKES)) == []


@pytest.mark.parametrize(("path", "text", "line", "advice"), FOR_A_PERSON)
def test_what_needs_a_person_is_left_and_explained(project, path, text, line, advice):
    root = project({path: text})
    [finding] = rewrite(root)
    assert (finding.position, finding.severity) == ((path, line), Severity.ERROR)
    assert advice in finding.fix
    assert (root / path).read_text() == text


def test_the_old_loader_stays_where_config_uses_templating(project):
    settings = "from kedro.config import ConfigLoader\n"
    root = project({SETTINGS: settings, CATALOG: "a:\n  type: x.Y\n  filepath: ${bucket}/a\n"})
    assert [finding.position for finding in rewrite(root)] == [(SETTINGS, 1)]


def test_a_name_that_another_module_imports_keeps_its_spelling(project):
    root = project(
        {
            CODE: "from kedro.io import MemoryDataSet\n",
            SETTINGS: "from .code import MemoryDataSet\n",
        }
    )
    rewrite(root)
    assert (root / CODE).read_text() == "from kedro.io import MemoryDataset as MemoryDataSet\n"


def test_changes_of_behaviour_warn_only_projects_from_before_them(project):
    files = {
        CODE: SESSION + "outputs = KedroSession.create().run()\n",
        "conf/base/logging.yml": "version: 1\n",
    }
    assert [each.severity for each in found_in(project(files))] == [Severity.WARNING] * 2
    assert found_in(project(files, "1.0.0")) == []


@pytest.mark.parametrize("layout", [{"indent": 1}, {"ensure_ascii": False}, {"joined": True}])
def test_a_notebook_is_rewritten_in_place(project, layout):
    options = {key: value for key, value in layout.items() if key != "joined"}

    def notebook(*sources):
        split = str if "joined" in layout else lambda text: text.splitlines(keepends=True)
        output = {"text": ["catalog.list()"]}
        cells = [{"cell_type": "code", "source": split(s), "outputs": [output]} for s in sources]
        return json.dumps({"cells": cells}, **options)

    old = notebook(
        "%load_ext kedro.extras.extensions.ipython\nfrom kedro.io import DataCatalog, PartitionedDataSet",
        'print("é😀\\t"); catalog.list()\n!kedro run --pipeline a',
        "this is not Python",
        "%time PartitionedDataSet()",
    )
    new = notebook(
        "%load_ext kedro.ipython\nfrom kedro.io import DataCatalog\n"
        "from kedro_datasets.partitions import PartitionedDataset",
        'print("é😀\\t"); catalog.filter()\n!kedro run --pipelines a',
        "this is not Python",
        "%time PartitionedDataset()",
    )
    root = project({"notebooks/a.ipynb": old})
    for finding in found_in(root):
        line = old.splitlines()[finding.position.line - 1]
        assert finding.subject.rpartition(".")[2] in line
    assert rewrite(root) == []
    assert (root / "notebooks/a.ipynb").read_text(encoding="utf-8") == new


@pytest.mark.parametrize(("version", "is_fixed"), [("1.7.0", True), ("0.19.9", False)])
def test_the_gate_fixes_only_a_project_that_can_run_the_new_form(project, version, is_fixed):
    root = project({"Makefile": "all:\n\tkedro run --pipeline a\n"}, version)
    [finding] = [each for each in check(root).findings if each.rule == "no-deprecated-api"]
    assert finding.position == ("Makefile", 2)
    assert finding.message == "`--pipeline` will be removed in Kedro 2.0."
    check(root, fix=True)
    assert ("--pipelines" in (root / "Makefile").read_text()) == is_fixed
