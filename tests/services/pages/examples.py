"""The projects and fleets whose pages the tests open."""

import shutil
from datetime import date, timedelta

from tests.policies.fleet import scenes

REGISTRY = """
    import time

    from keelway import Node, Pipeline

    def work(*inputs):
        return 1

    def slowly(*inputs):
        time.sleep(0.2)
        return 1

    def fail(*inputs):
        source = "https://me:made-up@host.example/a"
        raise ValueError(f"Column 'fare' has 3 <b>negative</b> values in {source}")

    SPECIAL = {(2, "clean_fares"): slowly, (7, "report_fares"): fail}

    def region(number):
        # Four nodes read each stage, and the fifth joins them.
        nodes, source = [], "orders" if number < 10 else "earlier"
        for stage in ("clean", "enrich", "score", "report"):
            parts = [f"{stage}_{it}" for it in ("fares", "routes", "crews", "delays")]
            for part in parts:
                function = SPECIAL.get((number, part), work)
                nodes.append(Node(function, source, part, name=f"make_{part}"))
            nodes.append(Node(work, parts, source := f"{stage}_table", name=stage))
        inputs = "orders" if number < 10 else {"earlier": f"region_{number - 10}.report_table"}
        return Pipeline(nodes, namespace=f"region_{number}", inputs=inputs)

    def register_pipelines():
        return {"__default__": sum(map(region, range(20)))}
    """
CATALOG = """
    orders: {type: json.JSONDataset, filepath: data/orders.json}
    "{region}.{stage}_table": {type: json.JSONDataset, filepath: "data/{region}/{stage}.json"}
    """
DAILY_REGISTRY = """
    from keelway import Node, Pipeline

    def invert(number):
        return 1 / number

    def register_pipelines():
        return {"__default__": Pipeline([
            Node(invert, "days", "inverses", name="invert", each="days"),
            Node(abs, "inverses", "sizes", name="size", each="inverses"),
        ])}
    """
DAILY_CATALOG = """
    days: &days
      type: partitions.PartitionedDataset
      dataset: json.JSONDataset
      filename_suffix: .json
      path: data/days
    inverses: {<<: *days, path: data/inverses}
    sizes: {<<: *days, path: data/sizes}
    """

_FINDING_REGISTRY = """\
from keelway import find_pipelines


def register_pipelines():
    return {"__default__": sum(find_pipelines(raise_errors=True).values())}
"""
TEAMS = ("operations", "growth", "finance", "pricing")
SUBJECTS = ("flights", "churn", "revenue", "fares", "crews", "loyalty", "fuel", "forecast")


def project_name(number):
    return SUBJECTS[number % 8] + (f"-{number // 8}" if number >= 8 else "")


def make_fleet(folder, count):
    """Data passes from team to team in each group of eight. Only the first 24 have faults."""
    starter = scenes.make_starter(folder / "company-default")
    made = {
        tag: scenes.new_project(starter, folder / "made" / tag, "project", tag)
        for tag in ("v1", "v3")
    }
    items = []
    for number in range(count):
        name, kind = project_name(number), number % 8
        project = shutil.copytree(made["v1" if kind == 7 else "v3"], folder / name)
        scenes.write(project, _files(number, kind if number < 24 else None))
        team = TEAMS[kind // 2] + (f"-{number // 40}" if number >= 40 else "")
        items.append({"path": name, "team": team, "wave": "pilot" if kind < 2 else None})
    items = [{key: value for key, value in it.items() if value} for it in items]
    return scenes.FleetCommand(folder, items)


def _files(number, fault):
    shared = f"s3://lake/{project_name(number)}.json"
    result = {"type": "json.JSONDataset", "filepath": shared, "validator": "contracts.check"}
    source = number - 2 + number % 2 if number % 8 > 1 else number - 1
    raw = f"s3://lake/{project_name(source)}.json" if number % 8 else "data/raw.json"
    steps = [("raw", "result")] + [("raw", "summary")] * (fault in (4, 6))
    if fault == 2:
        del result["validator"]
    files = scenes.project_files("project", steps, {"raw": raw, "result": result})
    kept = ("conf/base/catalog.yml", "src/project/pipeline_registry.py")
    files = {name: files[name] for name in kept}
    if number % 8 < 6:
        files["src/project/pipelines/__init__.py"] = ""
        files["src/project/pipelines/main/__init__.py"] = (
            files[kept[1]]
            .replace("register_pipelines", "create_pipeline")
            .replace('{"__default__": ', "")
            .replace("])}", "])")
        )
        files[kept[1]] = _FINDING_REGISTRY
    if fault == 4:
        files[".keelway-policy.yml"] = (
            "waivers:\n- {rule: no-memory-outputs, reason: The summary is being rewritten, "
            f"owner: finance, expires: {date.today() + timedelta(12)}}}\n"
        )
    return files
