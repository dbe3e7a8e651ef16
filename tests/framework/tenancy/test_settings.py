import shutil

import pytest

from keelway.errors import KeelwayError

OVERLAID = "a: {storage: [data/a], conf_overlay: own/a, params: {model: {name: new}}}"


def test_params_merge_key_by_key_for_one_tenant_and_runtime_params_win(shop):
    shop.run_here("a")
    shop.run_here("a", model={"name": "given"})
    shop.run_here("b")

    first, second, other = (bill["model"] for bill in shop.bills("a") + shop.bills("b"))
    assert first == {"rate": 2, "name": "new", "title": "new model"}
    assert (second["title"], other["title"]) == ("given model", "old model")


@pytest.mark.parametrize("folder", ["own/a", "own/a/base", "own/a/base/billing", "own/a/local"])
def test_an_overlay_states_only_what_differs_from_the_environment(shop, folder):
    shop.write(
        {
            "tenants.yml": OVERLAID,
            "conf/local/parameters.yml": "model: {rate: 3, name: local, size: 1}",
            "conf/prod/parameters.yml": "",
            "own/a/prod/parameters.yml": "model: {size: 9}",
            f"{folder}/parameters.yml": "model: {rate: 5, name: overlaid}",
            f"{folder}/catalog.yml": "orders: {filepath: '${tenant:root}/other.json'}",
            "data/a/other.json": "100",
        }
    )

    shop.run_here("a")

    [bill] = shop.bills("a")
    assert (bill["total"], bill["model"]) == (500, {"rate": 5, "name": "new", "size": 1})


def test_an_overlays_folder_for_one_environment_never_applies_to_another(shop, monkeypatch):
    monkeypatch.setenv("KEELWAY_ENV", "prod")
    shop.write(
        {
            "tenants.yml": OVERLAID,
            "conf/prod/parameters.yml": "",
            "own/a/parameters/model.yml": "model: {rate: 5}",
            "own/a/local/parameters.yml": "model: {name: laptop, title: laptop}",
        }
    )
    shutil.rmtree(shop.path / "conf/local", ignore_errors=True)  # As in an image.

    shop.run_here("a")

    assert shop.bills("a")[0]["model"] == {"rate": 5, "name": "new", "title": "new model"}
    shop.write({"own/a/staging/parameters.yml": "model: {title: trial}"})
    with pytest.raises(KeelwayError, match="none of the project's environments"):
        shop.run_here("a")


def test_a_change_of_settings_makes_a_tenant_stale(shop):
    shop.write({"tenants.yml": OVERLAID, "own/a/parameters.yml": "model: {rate: 5}"})
    for change in (
        {},
        {"own/a/parameters.yml": "model: {rate: 6}"},
        {"tenants.yml": OVERLAID.replace("new", "newer")},
    ):
        shop.write(change)
        shop.run("run", "--tenant", "a", "--stale-only")

    models = [(bill["total"], bill["model"]["name"]) for bill in shop.bills("a")]
    assert models == [(5, "new"), (6, "new"), (6, "newer")]


def test_diff_shows_each_change_and_no_secret(shop):
    shop.write(
        {
            "tenants.yml": OVERLAID + "\nb: {storage: [data/b]}",
            "conf/base/parameters_db.yml": "db: {password: projects-word}",
            "own/a/parameters.yml": "db: {password: tenants-word}",
            "own/a/credentials.yml": "store: {user: someone}",
        }
    )

    lines = [" ".join(line.split()) for line in shop.ask("tenant", "diff", "a").splitlines()]

    assert lines[1:] == [
        'credentials store (not set) "***"',
        'parameters model.name "old" "new"',
        'parameters model.title "old model" "new model"',
        'parameters db.password "***" "***"',
    ]
    assert "changes nothing" in shop.ask("tenant", "diff", "b")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("parameters.yml", "model: {rte: 3}", "parameters.yml:1: the project has no 'model.rte'"),
        ("parameters.yml", "modle: {rate: 3}", "Did you mean 'model'?"),
        ("parameters.yml", "model.rate: 3", "A dot does not nest"),
        ("parameters.yml", "other: 3", "no 'other'"),
        ("catalog.yml", "order: {filepath: x}", "Did you mean 'orders'?"),
        ("globals.yml", "bucket: x", "no 'bucket' in its globals"),
        ("params.yml", "model: {rate: 3}", "own/a/params.yml is not read"),
        ("../b/parameters.yml", "", "There is no folder own/a"),
    ],
)
def test_diff_reports_what_the_project_does_not_have(shop, name, text, message):
    shop.write({"tenants.yml": OVERLAID, f"own/a/{name}".replace("a/../", ""): text})

    assert message in shop.ask("tenant", "diff", "a", status=1)


@pytest.mark.parametrize("params", ["{model: {nmae: new}}", "{model.name: new}"])
def test_a_slip_in_a_tenants_params_stops_its_run(shop, params):
    shop.write({"tenants.yml": f"a: {{storage: [data/a], params: {params}}}"})

    with pytest.raises(KeelwayError, match="not among the project's parameters"):
        shop.run_here("a")


@pytest.mark.parametrize(
    "setting", ["labels: [a]", "params: 3", "max_runs: 0", "late_after: soon", "deploy: x"]
)
def test_a_wrong_setting_is_refused_with_its_line(shop, setting):
    shop.write({"tenants.yml": f"a:\n  storage: [data/a]\n  {setting}"})

    assert "tenants.yml:3: Tenant 'a'" in shop.ask("tenant", "list", status=1)
