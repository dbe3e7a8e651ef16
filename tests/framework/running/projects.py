"""A small project for tests to change and run: raw -> clean -> (memory) total -> report."""

import json
import os
import re
import subprocess
import sys
import textwrap
import time

FILES = {
    "pyproject.toml": '[tool.keelway]\npackage_name = "demo"\n',
    "src/demo/__init__.py": "",
    "src/demo/nodes.py": """
        import os
        import time
        from pathlib import Path


        def trouble(name):
            if os.path.exists(f"fail_{name}"):
                raise ValueError(f"{name} went wrong")
            if os.path.exists(f"die_{name}"):
                os.kill(os.getpid(), 9)
            if os.path.exists(f"wait_{name}"):
                Path("waiting").touch()
                for _ in range(6000):
                    time.sleep(0.02)


        def clean(raw):
            trouble("clean")
            return [x for x in raw if x > 0]


        def total(numbers, model):
            trouble("total")
            return sum(numbers) * model["scale"]


        def report(amount):
            trouble("report")
            return {"total": amount}


        def count(raw):
            trouble("count")
            return len(raw)
        """,
    "src/demo/pipeline_registry.py": """
        from keelway import Pipeline, node

        from demo import nodes


        def register_pipelines():
            main = Pipeline([
                node(nodes.clean, "raw", "cleaned", name="clean"),
                node(nodes.total, ["cleaned", "params:model"], "amount", name="total", tags="sums"),
                node(nodes.report, "amount", "report", name="report"),
            ])
            side = Pipeline([node(nodes.count, "raw", "counted", name="count")])
            return {"__default__": main + side, "main": main, "side": side}
        """,
    "conf/base/parameters.yml": "model: {scale: 2, rate: 0.1}\nalpha: 1\n",
    "conf/base/catalog.yml": """
        raw: {type: json.JSONDataset, filepath: data/raw.json}
        cleaned: {type: json.JSONDataset, filepath: data/cleaned.json}
        counted: {type: json.JSONDataset, filepath: data/counted.json}
        report:
          type: json.JSONDataset
          filepath: data/report.json
        """,
    "data/raw.json": "[1, -5, 2]",
}
RECORDING_HOOKS = """
    from keelway import hook_impl


    def note(*words):
        with open("calls", "a") as calls:
            calls.write(" ".join(words) + "\\n")


    class Recording:
        @hook_impl
        def after_context_created(self, context):
            note("context")

        @hook_impl
        def after_catalog_created(self, catalog):
            note("catalog")

        @hook_impl
        def before_pipeline_run(self, run_params):
            note("before_pipeline")

        @hook_impl
        def after_pipeline_run(self, run_result):
            note("after_pipeline", *run_result)

        @hook_impl
        def on_pipeline_error(self, error):
            note("pipeline_error", type(error).__name__)

        @hook_impl
        def before_node_run(self, node, inputs):
            note("before_node", node.name, repr(inputs))

        @hook_impl
        def after_node_run(self, node, outputs):
            note("after_node", node.name, repr(outputs))

        @hook_impl
        def on_node_error(self, node, error):
            note("node_error", node.name, type(error).__name__)

        @hook_impl
        def before_dataset_loaded(self, dataset_name, node):
            note("before_load", node.name, dataset_name)

        @hook_impl
        def after_dataset_loaded(self, dataset_name, node):
            note("after_load", node.name, dataset_name)

        @hook_impl
        def before_dataset_saved(self, dataset_name, node):
            note("before_save", node.name, dataset_name)

        @hook_impl
        def after_dataset_saved(self, dataset_name, node):
            note("after_save", node.name, dataset_name)


    HOOKS = (Recording(),)
    """


class Demo:
    def __init__(self, root, keelway, write_files):
        self.root, self._keelway, self._write_files = root, keelway, write_files
        self.write(FILES)
        # Python trusts cached bytecode by size and second, which edits in a test do not change.
        (root / "src/demo/__pycache__").touch()

    def write(self, files):
        self._write_files(self.root, files)

    def edit(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new))

    def append(self, path, text):
        with open(self.root / path, "a") as file:
            file.write(textwrap.dedent(text) if text.startswith("\n") else text)

    def __call__(self, *args, **options):
        return self._keelway(*args, **{"cwd": self.root} | options)

    def ran(self, *args, **options):
        """The nodes that `keelway run` started."""
        return sorted(re.findall(r"Running (\S+)", self("run", *args, **options).output))

    def data(self, name):
        return json.loads((self.root / f"data/{name}.json").read_text())

    def calls(self):
        path = self.root / "calls"
        lines = path.read_text().splitlines()
        path.unlink()
        return lines

    def start(self, *args, until="waiting", **options):
        """A run that has got as far as making the file `until`."""
        process = subprocess.Popen(
            [sys.executable, "-m", "keelway", "run", *args],
            cwd=self.root,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )
        while not os.path.exists(self.root / until):
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.01)
        return process
