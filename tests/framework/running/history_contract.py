"""What history must do in any database. The fixture `demo` says which."""

import csv
import json
import os
import shutil
import subprocess
import time

CATALOG = "conf/base/catalog.yml"
VERSIONED = "filepath: data/report.json", "filepath: data/report.json\n  versioned: true"
RETRY = "--run-id", "job-1", "--resume-if-failed"


class HistoryContract:
    def test_a_failed_run_is_resumed_and_then_nothing_is_stale(self, demo):
        demo.write({"fail_report": ""})
        demo("run", status=1)
        (demo.root / "fail_report").unlink()
        assert demo.ran("--resume") == ["report", "total"]
        assert demo.ran("--stale-only") == []
        assert demo.ran("--stale-only", "--params", "model.scale=3") == ["report", "total"]
        assert [len(it["attempts"]) for it in listed(demo)] == [1, 1, 2]

    def test_a_retry_goes_on_and_a_task_that_succeeded_starts_anew(self, demo):
        demo.write({"die_report": ""})
        demo("run", *RETRY, status=-9)
        (demo.root / "die_report").unlink()
        assert demo.ran(*RETRY) == ["report", "total"]
        demo.write({"fail_clean": ""})
        demo("run", *RETRY, status=1)
        (demo.root / "fail_clean").unlink()
        assert demo.ran(*RETRY) == ["clean", "count", "report", "total"]
        assert "needs a --run-id" in demo("run", "--resume-if-failed", status=1).output

    def test_the_tasks_of_one_run_add_up_and_each_retries_alone(self, demo):
        demo.write({"fail_report": ""})
        demo("run", *RETRY, "--nodes", "clean,total,report", status=1)
        assert demo.ran(*RETRY, "--nodes", "count") == ["count"]
        assert [it["status"] for it in listed(demo)] == ["failed"]
        (demo.root / "fail_report").unlink()
        assert demo.ran(*RETRY, "--nodes", "clean,total,report") == ["report", "total"]
        assert [(it["status"], it["partial"]) for it in listed(demo)] == [("succeeded", None)]

    def test_a_record_says_what_ran_and_what_it_used(self, demo):
        git = ["git", "-C", demo.root, "-c", "user.name=a", "-c", "user.email=a@example.com"]
        for command in (
            ["init", "-q"],
            ["commit", "-qm", "a", "--allow-empty"],
            ["pack-refs", "--all"],
        ):
            subprocess.run([*git, *command], check=True)
        commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
        demo.append("conf/base/parameters.yml", 'api_token: hunter2-hunter2\nodd: "a\\0\'?%s"\n')
        demo("run", "--runner", "ParallelRunner", env={"KEELWAY_IMAGE": "demo:7"})
        [run] = listed(demo)
        assert (run["commit"], run["image"]) == (commit, "demo:7")
        assert run["parameters"] == {
            "model.scale": 2, "model.rate": 0.1, "alpha": 1, "api_token": "***", "odd": "a\0'?%s",
        }  # fmt: skip
        assert run["cpu_seconds"] > 0
        assert run["peak_bytes"] > 1 << 20
        assert run["datasets"]["loaded"]["raw"] == {"rows": 3, "bytes": 10}
        size = (demo.root / "data/cleaned.json").stat().st_size
        assert run["datasets"]["saved"]["cleaned"] == {"rows": 2, "bytes": size}
        assert run["numbers"] == {"counted": 3, "report.total": 6}

    def test_runs_are_sorted_and_compared_by_parameters_and_numbers(self, demo):
        for scale in 10, 2:
            demo("run", "--run-id", f"x{scale}", "--params", f"model.scale={scale}")
        demo.edit("src/demo/nodes.py", "len(raw)", "len(raw) + 0")
        demo.write({"data/raw.json": "[1, 2]"})
        demo("run", "--run-id", "x9", "--params", "model.scale=9")
        table = demo(
            "runs", "list", "--sort", "report.total", "--show", "model.scale", "--limit", 2
        )
        rows = [line.split() for line in table.output.splitlines()[1:]]
        assert [(it[0], *it[-2:]) for it in rows] == [("x10", "10", "30"), ("x9", "9", "27")]
        lowest = listed(demo, "--sort", "params:model.scale", "--ascending")
        assert [it["run_id"] for it in lowest] == ["x2", "x9", "x10"]
        assert "'report.total'" in demo("runs", "list", "--sort", "report.totl", status=1).output
        found = json.loads(demo("runs", "diff", "x2", "x9", "--json").output)["differences"]
        found = {(it["kind"], it["name"]): (it["a"], it["b"]) for it in found}
        assert found["parameter", "model.scale"] == (2, 9)
        assert found["number", "report.total"] == (6, 27)
        assert found["input", "raw rows"] == (3, 2)
        assert [name for kind, name in found if kind == "code"] == ["src/demo/nodes.py"]
        assert not any(name.startswith("cleaned") for _, name in found)
        assert "Nothing" in demo("runs", "diff", "x2", "x2").output

    def test_a_report_adds_up_each_tenants_runs_between_two_dates(self, demo):
        tenants = with_tenants(demo, "acme", "globex", "idle")
        for name in "acme", "globex":
            demo("run", "--tenant", name, env=tenants)
        demo.write({"fail_report": ""})
        demo("run", "--tenant", "acme", env=tenants, status=1)
        today = time.strftime("%F", time.gmtime())
        report = "runs", "report", "--by", "tenant", "--since", "1d", "--until", today
        rows = csv.DictReader(demo(*report, "--format", "csv", env=tenants).output.splitlines())
        assert [(it["tenant"], it["runs"], it["failed"], it["saved_rows"]) for it in rows] == [
            ("acme", "2", "1", "4"), ("globex", "1", "0", "2"), ("idle", "0", "0", "0"),
        ]  # fmt: skip
        assert demo(*report, env=tenants).output.splitlines()[-1].split()[:3] == [
            "(total)",
            "3",
            "2",
        ]
        assert listed(demo, "--tenant", "acme", "--until", "2020/1/31", env=tenants) == []
        assert "year first" in demo("runs", "list", "--since", "01/02/2026", status=2).output

    def test_a_new_tenant_of_an_old_name_sees_none_of_its_runs(self, demo):
        tenants = with_tenants(demo, "acme")
        demo("run", "--tenant", "acme", env=tenants)
        assert len(listed(demo, "--tenant", "acme", env=tenants)) == 1
        assert listed(demo) == []
        demo.edit("../tenants.yml", "/acme", "/newcomer")
        assert listed(demo, "--tenant", "acme", env=tenants) == []

    def test_provenance_names_the_run_and_the_inputs_behind_data_in_memory(self, demo):
        demo.edit(CATALOG, *VERSIONED)
        demo.edit(CATALOG, "cleaned.json}", "cleaned.json, versioned: true}")
        for scale in 3, 4:
            demo("run", "--run-id", f"x{scale}", "--params", f"model.scale={scale}")
        old, new = sorted(os.listdir(demo.root / "data/report.json"))

        def told(subject):
            return json.loads(demo("catalog", "provenance", subject, "--format", "json").output)

        found = told("report")
        assert found == told("data/report.json")
        assert (found["run_id"], found["parameters"]["model.scale"]) == ("x4", 4)
        assert {name: it["version"] for name, it in found["inputs"].items()} == {"cleaned": new}
        found = told(f"data/report.json/{old}/report.json")
        assert (found["run_id"], found["node"], found["changed_since"]) == ("x3", "report", False)
        demo.write({"data/counted.json": "7"})
        assert "no longer what this run saved" in demo("catalog", "provenance", "counted").output
        assert "No recorded run" in demo("catalog", "provenance", "raw", status=1).output

    def test_a_rollback_gives_every_reader_the_earlier_version(self, demo):
        demo.edit(CATALOG, *VERSIONED)
        for scale in 1, 2, 3:
            demo("run", "--run-id", f"x{scale}", "--params", f"model.scale={scale}")

        def totals():
            files = sorted(demo.root.glob("data/report.json/*/report.json"))
            return [json.loads(it.read_text())["total"] for it in files]

        assert "run x3 has saved a newer" in demo("runs", "rollback", "x2", status=1).output
        assert "Would restore report" in demo("runs", "rollback", "x3", "--dry-run").output
        assert "Cannot take back cleaned" in demo("runs", "rollback", "x3").output
        assert "already" in demo("runs", "rollback", "x3").output
        assert totals() == [3, 6, 9, 6]
        assert "rollback_of: x3" in demo("catalog", "provenance", "report").output
        demo("runs", "rollback", "x2")
        assert "no earlier version" in demo("runs", "rollback", "x1", status=1).output
        assert totals() == [3, 6, 9, 6, 3]

    def test_a_resume_never_reads_what_was_rolled_back(self, demo):
        demo.edit(CATALOG, "cleaned.json}", "cleaned.json, versioned: true}")
        demo("run")
        demo.write({"fail_report": ""})
        demo("run", *RETRY, status=1)
        demo("run", "--run-id", "reader", "--nodes", "total,report", status=1)
        (demo.root / "fail_report").unlink()
        demo("runs", "rollback", "job-1")
        assert "since it was rolled back" in demo("run", *RETRY, status=1).output
        assert "since it was rolled back" in demo("run", "--resume", "job-1", status=1).output
        assert "job-1, whose data it read" in demo("run", "--resume", "reader", status=1).output

    def test_pruning_removes_old_runs_and_keeps_what_later_ones_rest_on(self, demo):
        demo.write({"fail_report": "", ".keelway/logs/old.log": ""})
        demo("run", status=1)
        (demo.root / "fail_report").unlink()
        demo("run", "--run-id", "last")
        assert "Removed: 0 runs" in demo("runs", "prune", "--older-than", "1h").output
        assert (
            "2 runs and 1 logs" in demo("runs", "prune", "--older-than", "0m", "--dry-run").output
        )
        assert "2 runs and 1 logs" in demo("runs", "prune", "--older-than", "0m").output
        assert listed(demo) == []
        assert not (demo.root / ".keelway/logs/old.log").exists()
        assert "run_id: last" in demo("catalog", "provenance", "report").output
        assert demo.ran("--stale-only") == []


def with_history(forking, address):
    def run(*args, env=None, **options):
        return forking(*args, env={"KEELWAY_HISTORY": address, **(env or {})}, **options)

    return run


def listed(demo, *flags, **options):
    return json.loads(demo("runs", "list", "--json", *flags, **options).stdout)["runs"]


def with_tenants(demo, *names):
    """Gives each a folder of its own, and returns the variable that names the tenants file."""
    top = demo.root.parent
    lines = [f"{name}: {{storage: ['{top / name}']}}\n" for name in names]
    entry = "{0}: {{type: json.JSONDataset, filepath: '${{tenant:root}}/{0}.json'}}\n".format
    entries = map(entry, ["raw", "cleaned", "counted", "report"])
    demo.write({"../tenants.yml": "".join(lines), CATALOG: "".join(entries)})
    for name in names:
        shutil.copytree(demo.root / "data", top / name)
    return {"KEELWAY_TENANTS": top / "tenants.yml"}
