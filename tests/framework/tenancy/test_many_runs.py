import os
import pty
import re
import signal
import subprocess
import sys
import time

import pytest


def statuses(output):
    table = output[output.index("TENANT ") :]
    return dict(re.findall(r"(?m)^([abc]) +(not started|\w+)", table))


def test_failures_stop_no_other_tenant_and_resume_goes_on_with_just_those(shop):
    shop.write({"data/b/orders.json": '"x"'})
    (shop.path / "data/c/orders.json").unlink()

    output = shop.run("run", "--all-tenants", "--params", "model.rate=10", status=1)

    assert statuses(output) == {"a": "succeeded", "b": "failed", "c": "failed"}
    assert re.search(r"(?m)^b .* price +ValueError: not a number: x$", output)
    assert "keelway run --resume --all-tenants" in output
    [log] = shop.path.glob(".keelway/tenants/b/logs/*.log")
    assert re.findall(r"reading for (\w)", log.read_text()) == ["b"]

    shop.write({"data/b/orders.json": "2", "data/c/orders.json": "3"})
    output = shop.run("run", "--all-tenants", "--resume", "--jobs", "1")

    assert statuses(output) == {"a": "skipped", "b": "succeeded", "c": "succeeded"}
    bills = [bill for name in "abc" for bill in shop.bills(name)]
    assert [bill["total"] for bill in bills] == [10, 20, 30]
    assert len({bill["pid"] for bill in bills}) == 3


def test_resume_finds_a_failure_behind_later_runs_and_never_saves_over_those(shop):
    shop.write({"data/a/orders.json": '"x"', "data/b/orders.json": '"x"'})
    for name in "ab":
        with pytest.raises(ValueError, match="not a number"):
            shop.run_here(name)
    shop.write({"data/a/orders.json": "4", "data/b/orders.json": "5", "data/a/ledger.json": "1"})
    shop.run_here("a", "audit")
    shop.run("run", "--tenant", "b", "--nodes", "read")

    output = shop.run("run", "--all-tenants", "--resume", status=1)

    assert statuses(output) == {"a": "succeeded", "b": "failed", "c": "skipped"}
    assert "a later run did some of its nodes" in output
    assert [[bill["total"] for bill in shop.bills(name)] for name in "ab"] == [[8], []]


def test_two_tenants_both_run_and_are_planned_and_pruned_together(shop):
    assert statuses(shop.run("run", "--tenant", "a", "--tenant", "b")).keys() == {"a", "b"}
    assert [len(shop.bills(name)) for name in "abc"] == [1, 1, 0]
    shop.write({"data/b/orders.json": "5"})

    plan = shop.run("run", "--tenant", "label:ring=canary", "--stale-only", "--dry-run")
    shop.run("run", "--all-tenants", "--stale-only")

    assert re.findall(r"(\d) would run", plan) == ["0", "2"]
    assert [len(shop.bills(name)) for name in "abc"] == [1, 2, 1]
    assert "b:\n  Removed bill" in shop.run("catalog", "prune", "--keep", "1", "--all-tenants")
    assert [bill["total"] for bill in shop.bills("b")] == [10]


def test_pruning_keeps_a_failure_until_it_is_mended(shop):
    shop.write({"data/b/orders.json": '"x"'})
    shop.run("run", "--tenant", "a,b", status=1)

    assert "Removed: 1 runs" in shop.ask("runs", "prune", "--older-than", "0m")
    assert "failing" in shop.run("tenant", "status", status=1)

    shop.write({"data/b/orders.json": "2"})
    shop.run_here("b")
    assert "Removed: 2 runs" in shop.ask("runs", "prune", "--older-than", "0m")


def test_a_crash_or_an_entry_that_cannot_run_is_a_failure_in_the_history(shop):
    entries = "a: {storage: [data/a]}\nb: {storage: [data/b]}\nc: {storage: [data/b/c]}"
    shop.write({"data/a/orders.json": '"crash"', "tenants.yml": entries})

    output = shop.run("run", "--tenant", "a,b", status=1)

    assert "killed by signal 9" in output
    assert "overlaps" in output
    shop.write({"data/a/orders.json": "1", "tenants.yml": entries.replace("b/c", "c")})
    assert "failed" in shop.ask("runs", "list", "--tenant", "b")
    resumed = statuses(shop.run("run", "--all-tenants", "--resume"))
    assert resumed == {"a": "succeeded", "b": "succeeded", "c": "skipped"}


def test_after_ctrl_c_resume_also_runs_those_whose_turn_never_came(shop):
    shop.run_here("c")
    shop.write({"data/b/orders.json": '"wait"'})
    command = [
        sys.executable,
        "-m",
        "keelway",
        "run",
        "--all-tenants",
        "-j1",
        "--params=model.rate=7",
    ]
    terminal, theirs = pty.openpty()
    with subprocess.Popen(command, stdout=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        while not (shop.path / "waiting").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    shown = b""
    while b"To go on" not in shown:
        shown += os.read(terminal, 65536)
    os.close(terminal)

    assert "3/3" in shown.decode()
    assert statuses(shown.decode()) == {"a": "succeeded", "b": "stopped", "c": "not started"}
    shop.write({"data/b/orders.json": "2"})
    shop.run("run", "--all-tenants", "--resume")
    assert [[bill["total"] for bill in shop.bills(name)] for name in "abc"] == [[7], [14], [6, 21]]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("run --tenant label:ring=canery", 1, "Did you mean 'label:ring=canary'?"),
        ("run --tenant label:ring=canary,plan=free", 1, "No tenant"),
        ("run --tenant label:ring", 1, "Write it as label:ring=canary"),
        ("run --tenant a --tenant z", 1, "no tenant 'z'"),
        ("run --tenant a --all-tenants", 2, "not both"),
        ("run --jobs 2", 2, "number of tenants"),
        ("catalog versions --tenant a --tenant b", 2, "one tenant"),
        ("catalog versions --tenant label:ring=canary", 2, "one tenant"),
        ("server token create --tenant a --tenant b", 2, "one tenant"),
    ],
)
def test_a_wrong_selection_runs_nobody(shop, arguments, status, message):
    assert message in shop.ask(*arguments.split(), status=status)
    assert not (shop.path / ".keelway").exists()
