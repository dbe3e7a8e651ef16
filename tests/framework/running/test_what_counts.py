"""Each edit that changes a result reruns the node, and each harmless one reruns nothing more."""

import pytest

NODES, CATALOG = "src/demo/nodes.py", "conf/base/catalog.yml"
REGISTRY, SETTINGS = "src/demo/pipeline_registry.py", "src/demo/settings.py"
EVERY_RUNNER = [("SequentialRunner", "fork"), ("ThreadRunner", "fork"), ("ParallelRunner", "spawn")]
DATASET = """
    import json
    from keelway.io import AbstractVersionedDataset

    class Own(AbstractVersionedDataset):
        def __init__(self, filepath, credentials=None):
            super().__init__(filepath, None)
            self._extra = int((credentials or {}).get("account_number", 0))
        def load(self):
            return json.load(open(self._filepath))
        def save(self, data):
            with open(self._filepath, "w") as file:
                json.dump(data + self._extra + «1», file)
        def _exists(self):
            return True
        def _describe(self):
            return {}
    """
HOOK = """
    from keelway import hook_impl

    class Padding:
        def __init__(self, size):
            self.size = size
        @hook_impl
        def after_context_created(self, context):
            self.size += %s
        @hook_impl
        def before_node_run(self, node, inputs):
            return {"raw": inputs["raw"] + [1] * self.size} if node.name == "count" else None
    HOOKS = (Padding(%s),)
    """


def case(name, count, top="", files=None, env=None, entry=None):
    """`count` is the body of that node. The edit turns each «1» into 2."""
    return pytest.param(count, top, files or {}, env or {}, entry, id=name)


CHANGES = [
    case("variable as bytes", "return os.getenvb(b'DEMO').decode()", env={"DEMO": "«1»"}),
    case(
        "parameter that a hook's helper reads",
        "return more.SIZES['alpha']",
        "from demo import more",
        {
            "conf/local/parameters.yml": "alpha: «1»",
            "src/demo/more.py": "SIZES = {}\ndef keep(context):\n    SIZES.update(context.params)",
            SETTINGS: """
                from keelway import hook_impl
                from demo import more

                class Keeping:
                    @hook_impl
                    def after_context_created(self, context):
                        more.keep(context)
                HOOKS = (Keeping(),)
                """,
        },
    ),
    case(
        "metadata that a hook reads",
        "return len(raw)",
        files={
            "conf/local/catalog.yml": "raw: {type: json.JSONDataset, filepath: data/raw.json, "
            "metadata: {rows: «1»}}",
            SETTINGS: """
                from keelway import hook_impl

                class Sampling:
                    @hook_impl
                    def before_node_run(self, node, catalog, inputs):
                        rows = catalog["raw"].metadata["rows"]
                        return {"raw": inputs["raw"][:rows]} if node.name == "count" else None
                HOOKS = (Sampling(),)
                """,
        },
    ),
    case(
        "file named by a template",
        "return os.path.exists(f'data/{len(raw)}_2.on')",
        files={"data/3_«1».on": ""},
    ),
    case(
        "own setting",
        "return settings.SIZE",
        "from kedro.framework.project import settings",
        {SETTINGS: "SIZE = «1»"},
    ),
    case(
        "catalog's class",
        "return len(raw)",
        files={
            SETTINGS: "from demo.more import Padded\nDATA_CATALOG_CLASS = Padded",
            "src/demo/more.py": """
                from keelway import DataCatalog

                class Padded(DataCatalog):
                    def save(self, name, data):
                        super().save(name, data + «1» if name == "counted" else data)
                """,
        },
    ),
    case("time zone", "return time.ctime(0)", "time.tzset()", env={"TZ": "ZONE«1»"}),
    case(
        "query constant",
        "return len(pd.DataFrame({'x': raw}).query('x >= @LIMIT'))",
        "import pandas as pd\nLIMIT = «1»",
    ),
    case("seed at import", "return random.random()", "import random\nrandom.seed(«1»)"),
    case(
        "seed in a module imported for it",
        "return random.random()",
        "import random\nimport demo.seeding",
        {"src/demo/seeding.py": "import random\nrandom.seed(«1»)"},
    ),
    case(
        "function named in text",
        "return pydoc.locate('demo.' + 'more.weight')()",
        "import pydoc",
        {"src/demo/more.py": "def weight():\n    return «1»"},
    ),
    case(
        "getattr of a module",
        "return getattr(more, 'wei' + 'ght')()",
        "from demo import more",
        {"src/demo/more.py": "def weight():\n    return «1»"},
    ),
    case(
        "star import",
        "return weight()",
        "from demo.more import *",
        {"src/demo/more.py": "def weight():\n    return «1»"},
    ),
    case(
        "variable through a helper in a loop",
        "return [setting(it) for it in 'AB']",
        "def setting(name):\n    return os.getenv('DEMO_' + name)",
        env={"DEMO_B": "«1»"},
    ),
    case(
        "variable that is new",
        "return sorted(it for it in os.environ if it.startswith('DEMO'))",
        env={"DEMO_«1»": "on"},
    ),
    case(
        "variable as a field's default",
        "return Model().size",
        "import pydantic\nclass Model(pydantic.BaseModel):\n    size: str = os.getenv('DEMO_SIZE')",
        env={"DEMO_SIZE": "«1»"},
    ),
    case("hook's argument", "return len(raw)", files={SETTINGS: HOOK % ("0", "«1»")}),
    case(
        "parameter that a hook reads",
        "return len(raw)",
        files={
            SETTINGS: HOOK % ("context.params['pad']", "0"),
            "conf/base/parameters_pad.yml": "pad: «1»",
        },
    ),
    case(
        "sibling without __init__",
        "import sibling.sizes\n    return sibling.sizes.SIZE",
        files={"src/sibling/sizes.py": "SIZE = «1»"},
    ),
    case(
        "file that it opens",
        "return open(os.path.join('sql', 'q' + '.sql')).read()",
        files={"sql/q.sql": "select «1»"},
    ),
    case(
        "file that a late module reads",
        "from demo import late\n    return late.SQL",
        files={"src/demo/late.py": "SQL = open('q' + 'uery').read()", "query": "select «1»"},
    ),
    case(
        "file that another node has cached",
        "return table()",
        "import functools\n@functools.cache\ndef table():\n    return open('tab' + 'le').read()\n"
        "first = clean\ndef clean(raw):\n    table()\n    return first(raw)",
        {"table": "«1»"},
    ),
    case(
        "file read in a thread",
        "return ThreadPoolExecutor().submit(Path('tab' + 'le').read_text).result()",
        "from concurrent.futures import ThreadPoolExecutor",
        {"table": "«1»"},
    ),
    case(
        "file that a native library reads",
        "return pl.scan_csv('data/rates.csv').collect().item()",
        "import polars as pl",
        {"data/rates.csv": "rate\n«1»\n"},
    ),
    case(
        "file that appears in a folder",
        "return sorted(os.listdir('dr' + 'op'))",
        files={"drop/«1»": ""},
    ),
    case(
        "subclass",
        "return Base.__subclasses__()[0].size",
        "class Base: ...\nclass Child(Base):\n    size = «1»",
    ),
    case(
        "registered by a decorator",
        "return TABLE['size']()",
        "TABLE = {}\ndef register(f):\n    TABLE[f.__name__] = f\n    return f\n"
        "@register\ndef size():\n    return «1»",
    ),
    case(
        "class of an unpickled object",
        "return pickle.loads(b'\\x80\\x02cdemo.' + b'more\\nBox\\n)\\x81.').size()",
        "import pickle",
        {"src/demo/more.py": "class Box:\n    def size(self):\n        return «1»"},
    ),
    case(
        "dataset's class",
        "return len(raw)",
        files={"src/demo/data.py": DATASET},
        entry="{type: demo.data.Own, filepath: data/counted.json}",
    ),
    case(
        "dataset inside partitions",
        "return {'counted.json': len(raw)}",
        files={"src/demo/data.py": DATASET, "data/parts/.keep": ""},
        entry="{type: partitions.PartitionedDataset, path: data/parts, dataset: demo.data.Own}",
    ),
    case(
        "credentials",
        "return len(raw)",
        files={
            "src/demo/data.py": DATASET.replace("«1»", "0"),
            "conf/local/credentials.yml": "own: {account_number: «1»}",
        },
        entry="{type: demo.data.Own, filepath: data/counted.json, credentials: own}",
    ),
]


def counted(project):
    return next((project.root / "data").rglob("counted.json")).read_text()


@pytest.mark.parametrize(("count", "top", "files", "env", "entry"), CHANGES)
def test_a_change_to_the_result_is_seen(quick, count, top, files, env, entry):
    quick.edit(NODES, "return len(raw)", count)
    if entry:
        quick.edit(CATALOG, "{type: json.JSONDataset, filepath: data/counted.json}", entry)
    files = files | {NODES: f"{(quick.root / NODES).read_text()}\n{top}\n"}

    def run(digit):
        quick.write({k.replace("«1»", digit): it.replace("«1»", digit) for k, it in files.items()})
        variables = {k.replace("«1»", digit): it.replace("«1»", digit) for k, it in env.items()}
        return quick.ran("--stale-only", env=variables), counted(quick)

    _, first = run("1")
    assert run("1") == ([], first)
    ran, second = run("2")
    assert "count" in ran
    assert second != first


@pytest.mark.parametrize(("runner", "start"), EVERY_RUNNER)
def test_reads_are_seen_under_every_runner_and_named(demo, runner, start):
    body = "from demo import late\n    return [late.N, open('a' + 'b').read(), os.getenv('DEMO')]"
    demo.edit(NODES, "return len(raw)", body)
    demo.write({"ab": "1", "src/demo/late.py": "N = 1"})
    demo("run", "--runner", runner, env={"KEELWAY_MP_CONTEXT": start})

    def plan(**env):
        return demo("run", "--stale-only", "--dry-run", env=env).stdout.splitlines()[0]

    assert plan(DEMO="1") == "count  the variable DEMO changed"
    demo.write({"src/demo/late.py": "N = 22"})
    assert plan() == "count  N in src/demo/late.py changed"
    demo.write({"ab": "2"})
    assert plan() == "count  the file ab changed"
    demo.edit("conf/base/parameters.yml", "scale: 2", "scale: 3")
    assert (
        "total   the parameter 'model.scale' changed"
        in demo("run", "--stale-only", "--dry-run").stdout
    )


def test_a_function_that_a_parameter_names_and_a_linked_package_count(quick, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (quick.root / "src/linked").symlink_to(tmp_path / "elsewhere")
    quick.edit(NODES, 'model["scale"]', 'pydoc.locate(model["by"])()')
    quick.append(NODES, "import pydoc\n")
    quick.edit("conf/base/parameters.yml", "scale: 2", "by: linked.sizes.size")
    for size in (1, 2):
        (tmp_path / "elsewhere/sizes.py").write_text(f"def size():\n    return {size}")
        quick("run", "--stale-only")
        assert quick.data("report") == {"total": 3 * size}


def test_a_file_in_a_linked_subfolder_counts(quick, tmp_path):
    entry = "{type: partitions.PartitionedDataset, path: data/parts, dataset: json.JSONDataset}"
    quick.edit(CATALOG, "{type: json.JSONDataset, filepath: data/raw.json}", entry)
    quick.edit(NODES, "return len(raw)", "return sum(load() for load in raw.values())")
    quick.write({"data/parts/a": "1", "../far/b": "1"})
    (quick.root / "data/parts/linked").symlink_to(tmp_path / "far")
    quick("run", "--stale-only", "--pipelines", "side")
    quick.write({"../far/b": "5"})
    quick("run", "--stale-only", "--pipelines", "side")
    assert quick.data("counted") == 6


def test_an_input_that_is_edited_while_it_is_loaded_and_put_back_is_not_trusted(quick):
    dataset = """
        import os
        from pathlib import Path
        from keelway_plugins.datasets.json import JSONDataset

        class Meddled(JSONDataset):
            def load(self):
                path, meddles = Path(self._filepath), os.path.isdir("med" + "dle")
                kept = path.read_text()
                if meddles:
                    path.write_text("[9]")
                data = super().load()
                if meddles:
                    path.write_text(kept)
                return data
        """
    quick.write({"src/demo/data.py": dataset})
    quick.edit(CATALOG, "raw: {type: json.JSONDataset", "raw: {type: demo.data.Meddled")
    (quick.root / "meddle").mkdir()
    quick("run", "--stale-only", "--pipelines", "side")
    assert quick.data("counted") == 1
    (quick.root / "meddle").rmdir()
    quick("run", "--stale-only", "--pipelines", "side")
    assert quick.data("counted") == 3


def test_each_output_path_keeps_its_own_result(quick):
    quick.edit(CATALOG, "data/report.json", "data/report${runtime_params:model.scale}.json")
    ran = [quick.ran("--stale-only", "--params", f"model.scale={it}") for it in "121"]
    assert ran[1:] == [["report", "total"], []]


def test_moving_a_statement_past_a_new_binding_counts(quick):
    quick.append(NODES, "SIZE = 1\nCOPY = SIZE\nSIZE = 2\n")
    quick.edit(NODES, "return len(raw)", "return COPY")
    quick("run")
    quick.edit(NODES, "COPY = SIZE\nSIZE = 2", "SIZE = 2\nCOPY = SIZE")
    assert quick.ran("--stale-only") == ["count"]


def test_what_the_registry_sets_up_through_a_function_counts(quick):
    quick.append(NODES, "import random\ndef set_up():\n    random.seed(1)\n    return {}\n")
    quick.edit(REGISTRY, '"side": side}', '"side": side} | nodes.set_up()')
    quick("run")
    quick.edit(NODES, "seed(1)", "seed(2)")
    assert "count" in quick.ran("--stale-only")


def test_the_code_of_an_own_runner_counts(quick):
    runner = """
        import random
        from keelway import SequentialRunner

        class Seeding(SequentialRunner):
            def run(self, *args, **options):
                random.seed(1)
                return super().run(*args, **options)
        """
    quick.write({"src/demo/runners.py": runner})
    quick("run", "--runner", "demo.runners.Seeding")
    quick.edit("src/demo/runners.py", "seed(1)", "seed(2)")
    assert "count" in quick.ran("--stale-only", "--runner", "demo.runners.Seeding")


def test_a_hook_counts_by_the_tags_that_it_reads_and_not_by_what_it_gathers(quick):
    hook = """
        import time
        from keelway import hook_impl

        class Timing:
            @hook_impl
            def before_pipeline_run(self):
                self.started = time.time()
            @hook_impl
            def before_node_run(self, node):
                return {"raw": []} if "empty" in node.tags else None
        HOOKS = (Timing(),)
        """
    quick.write({SETTINGS: hook})
    quick("run")
    quick.edit(REGISTRY, 'name="count"', 'name="count", tags="empty"')
    assert quick.ran("--stale-only") == ["count"]


HARMLESS_START = """
    import functools
    import logging
    import re

    from demo import helpers

    logger = logging.getLogger(__name__)
    WORD = re.compile("a+")


    def timed(function):
        @functools.wraps(function)
        def wrapper(*args):
            with open("calls.log", "a") as log:
                log.write(function.__name__)
            return function(*args)
        return wrapper


    @timed
    def count(raw):
        total = len(raw)
        return total + helpers.spare()
    """
# A file, a text in it, its replacement, and the nodes that this reaches.
HARMLESS = [
    (NODES, "def clean", "# Drops negatives.\n\n\ndef clean", []),
    (NODES, "def clean(raw):", 'def clean(raw):\n    """Drops negatives."""', []),
    (NODES, "[x for x in raw if x > 0]", "[\n        x for x in raw if (x > 0)\n    ]", []),
    (NODES, "import re\n", "import re\nimport math\n", []),
    (NODES, "WORD = ", "def unused():\n    return 1\n\n\nWORD = ", []),
    (NODES, '"a+"', '"b+"', []),
    (NODES, "total + helpers", "1 + total + helpers", ["count"]),
    (NODES, "x > 0", "x >= 1", ["clean"]),
    ("src/demo/helpers.py", "return 0", "return 1", ["count"]),
    ("src/demo/helpers.py", "return 5", "return 6", []),
    (REGISTRY, '"side": side', '"side": side, "again": side', []),
    (REGISTRY, 'tags="sums"', 'tags=["sums", "daily"]', []),
    (CATALOG, "raw:", "unused: {type: text.TextDataset, filepath: x}\n# Raw.\nraw:", []),
    (CATALOG, "data/counted.json", "data/counted.json, metadata: {owner: us}", []),
    (
        CATALOG,
        "type: json.JSONDataset, filepath: data/raw.json",
        "filepath: data/raw.json, type: json.JSONDataset",
        [],
    ),
    ("conf/base/parameters.yml", "alpha: 1", "alpha: 2", []),
    ("data/raw.json", "[", "[", []),
    ("README.md", "A", "The", []),
]


def test_harmless_edits_cause_no_needless_rerun(quick):
    quick.append(NODES, HARMLESS_START)
    helpers = "def spare():\n    return 0\n\n\ndef other():\n    return 5\n"
    quick.write({"src/demo/helpers.py": helpers, "README.md": "A demo."})
    quick("run")
    needless = []
    for number, (path, old, new, reached) in enumerate(HARMLESS):
        quick.edit(path, old, new)
        ran = quick.ran("--stale-only", env={"UNRELATED": number})
        assert set(reached) <= set(ran)
        needless += [(new, name) for name in ran if name not in reached]
    assert needless == []
