import json
import os

import pytest

from keelway.history.opening import open_store
from keelway.history.records import Scope
from keelway.tenancy import read_tenants

PURGE = "tenant", "offboard", "a", "--confirm", "a", "--purge"


def files(root):
    found = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {str(path.relative_to(root)): path.read_bytes() for path in found}


def receipt(shop):
    return json.loads(max(shop.path.glob(".keelway/receipts/a/2*.json")).read_text())


def test_it_only_lists_until_confirmed_and_keeps_storage_until_purged(shop):
    for name in "ab":
        shop.run_here(name)
    before = files(shop.path)

    assert ".keelway/tenants/a" in shop.ask("tenant", "offboard", "a", "--purge")
    assert "repeat the name" in shop.ask("tenant", "offboard", "a", "--confirm", "b", status=2)
    assert files(shop.path) == before

    shop.ask(*PURGE[:-1])
    assert not (shop.path / ".keelway/tenants/a").exists()
    assert len(shop.bills("a")) == 1
    shop.ask(*PURGE)

    after = {name: it for name, it in files(shop.path).items() if "receipts" not in name}
    assert {n: it for n, it in before.items() if "/a/" not in n}.items() == after.items()
    assert not (shop.path / "data/a").exists()
    assert receipt(shop)["gone"] == [
        {"what": "files", "where": str(shop.path / "data/a"), "count": 3}
    ]


@pytest.mark.parametrize(
    ("entries", "why"),
    [
        ("a: {storage: [data/a], read_only: [data/a/kept]}", "read_only"),
        ("a: {storage: [data/a]}\nb: {storage: [data/b], read_only: [data/a/kept]}", "read_only"),
        ("a: {storage: [data/a/kept]}\nb: {storage: [data/b], read_only: [data]}", "read_only"),
        ("a: {storage: [data/a], conf_overlay: data/a/kept}", "config"),
        ("a: {storage: [data/a]}\nb: {storage: [data/a/kept]}", "overlaps the storage of 'b'"),
        ("a: {storage: [data/a/kept]}\nb: {storage: [data]}", "overlaps the storage of 'b'"),
        ("a: {storage: [.]}", "holds the project"),
        ("a: {storage: [conf/base, src]}", "project's code"),
        ("a: {storage: ['postgresql://me:a-password@127.0.0.1/a']}", "Drop the tenant's tables"),
    ],
)
def test_a_purge_leaves_what_is_not_the_tenants_alone(shop, entries, why):
    shop.write({"tenants.yml": entries, "data/a/kept/it.json": "1"})
    before = files(shop.path)

    output = shop.ask(*PURGE)

    assert before.keys() - files(shop.path).keys() <= {"data/a/orders.json"}
    assert why in output
    assert "a-password" not in output + json.dumps(receipt(shop))


def test_a_purge_follows_no_link_and_takes_no_look_alike_or_project(shop):
    shop.write({"data/a-2/it.json": "1", "data/a/code/pyproject.toml": ""})
    (shop.path / "data/a/link").symlink_to(shop.path / "data/b")
    before = files(shop.path)

    assert "Only the link" in shop.ask(*PURGE[:3], "--purge")
    shop.ask(*PURGE)

    assert os.listdir(shop.path / "data/a") == ["code"]
    assert before.keys() - files(shop.path).keys() == {"data/a/orders.json"}
    assert any("Only the link" in it["why"] for it in receipt(shop)["left"])


@pytest.mark.parametrize("error", [KeyboardInterrupt, PermissionError])
def test_it_goes_on_after_it_was_stopped_and_the_receipt_has_both_tries(shop, error):
    shop.run_here("a")
    unlink = os.unlink

    def unlink_but_one(path, **options):
        if str(path).endswith("clean.json"):
            raise error("not this one")
        unlink(path, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "unlink", unlink_but_one)
        output = shop.ask(*PURGE, status=130 if error is KeyboardInterrupt else 1)
    if error is PermissionError:
        assert "1 files are still there: not this one" in output
        assert not receipt(shop)["complete"]
    shop.ask(*PURGE)

    gone = {it["what"]: it["count"] for it in receipt(shop)["gone"]}
    assert (gone["files"], receipt(shop)["complete"]) == (3, True)
    assert "files of history and logs" in gone


def test_it_is_refused_while_a_run_is_going(shop):
    scope = Scope("shop", "a", None, read_tenants("tenants.yml")["a"].id)
    with open_store(shop.path / ".keelway", scope, writes=True) as store, store.transaction():
        store.add_attempt("nightly", "version", "")

    assert "still going: 'nightly'" in shop.ask(*PURGE, status=1)
    assert (shop.path / "data/a/orders.json").exists()


@pytest.mark.parametrize("name", ["z", "A", "..", "../tenants/a"])
def test_a_name_that_is_no_tenants_is_refused(shop, name):
    shop.run_here("a")

    assert "no tenant" in shop.ask("tenant", "offboard", name, "--confirm", name, status=1)
    assert (shop.path / ".keelway/tenants/a/history.db").exists()


def test_generated_dags_and_manifests_go_even_after_the_entry(shop):
    shop.write({"tenants.yml": "\n".join(f"{it}: {{storage: [s3://data/{it}]}}" for it in "abc")})
    for target in ("airflow", "kubernetes"):
        shop.ask("deploy", target, "--image", "registry.example.com/shop@sha256:" + "0" * 64)
    shop.write({"tenants.yml": "b: {storage: [data/b]}"})
    before = files(shop.path)

    shop.ask(*PURGE[:-1])

    removed = before.keys() - files(shop.path).keys()
    assert {os.path.splitext(name)[1] for name in removed} == {".py", ".yaml"}
    assert len(removed) * 3 == sum(b"keelway deploy" in it[:200] for it in before.values())
