import json
import time

import pytest

from keelway.errors import DatasetError


def fail(shop, name, cell="x"):
    shop.write({f"data/{name}/orders.json": json.dumps(cell)})
    with pytest.raises(ValueError, match="not a number"):
        shop.run_here(name)
    shop.write({f"data/{name}/orders.json": "1"})


def states(shop, *arguments, status):
    document = json.loads(shop.ask("tenant", "status", "--format=json", *arguments, status=status))
    return {it["name"]: it["state"] for it in document["tenants"]}


def test_a_tenant_fails_until_a_complete_success_and_a_part_is_none(shop):
    for name in "ab":
        shop.run_here(name)
    assert states(shop, status=0) == {"a": "ok", "b": "ok", "c": "no success"}

    fail(shop, "a")
    shop.run("run", "--tenant", "a", "--nodes", "read")

    row = " ".join(shop.ask("tenant", "status", status=1).splitlines()[1].split())
    assert row.startswith("a failing 20")
    assert row.endswith("Z price ValueError: not a number: x")
    shop.run_here("a")
    [tenant] = json.loads(shop.ask("tenant", "status", "a", "--format=json"))["tenants"]
    assert (tenant["state"], tenant["last_failure"]["node"]) == ("ok", "price")
    strip = [run["status"] for run in tenant["recent_runs"]]
    assert strip == ["succeeded", "failed", "partial", "succeeded"]


def test_another_pipeline_or_environment_neither_mends_a_failure_nor_hides_it(shop):
    shop.write({"data/a/ledger.json": "{", "data/b/ledger.json": "{", "conf/prod/globals.yml": ""})
    fail(shop, "a")
    for name in "ab":
        with pytest.raises(DatasetError):
            shop.run_here(name, "audit")
    shop.write({"data/a/ledger.json": "1"})
    shop.run_here("a", "audit")
    shop.run_here("b")
    fail(shop, "c")
    shop.run("run", "--tenant", "a,c", "--env", "prod")

    found = json.loads(shop.ask("tenant", "status", "--format=json", status=1))["tenants"]

    assert [(it["state"], it["last_failure"]["node"]) for it in found] == [
        ("failing", "price"), ("failing", "audit"), ("failing", "price"),
    ]  # fmt: skip
    assert states(shop, "a", "c", "--env", "prod", status=0) == {"a": "ok", "c": "ok"}


def test_a_tenant_is_late_without_a_recent_success(shop, monkeypatch):
    assert states(shop, "label:ring=canary", status=1) == {"a": "no success", "b": "late"}
    shop.run_here("b")
    now = time.time()
    for hours, status, state in [(25, 0, "ok"), (27, 1, "late")]:
        monkeypatch.setattr(time, "time", lambda hours=hours: now + hours * 3600)
        assert states(shop, "b", status=status) == {"b": state}


def test_a_damaged_history_is_reported_and_hides_no_other(shop):
    shop.write({".keelway/tenants/a/history.db": "no database" * 100})
    shop.run_here("b")

    assert states(shop, status=1) == {"a": "unreadable", "b": "ok", "c": "no success"}


def test_a_new_tenant_of_an_old_name_has_none_of_its_history(shop):
    fail(shop, "a")
    shop.write({"tenants.yml": "a: {storage: [data/new]}"})

    assert states(shop, status=0) == {"a": "no success"}


def test_the_page_has_a_strip_of_runs_and_keeps_a_cause_as_text(shop):
    shop.run_here("a")
    fail(shop, "a", "<img src=x>")

    shop.ask("tenant", "status", "--output", "out/status.html", status=1)

    page = (shop.path / "out/status.html").read_text()
    assert page.index('<i class="good" title') < page.index('<i class="bad" title')
    assert "&lt;img src=x&gt;" in page
