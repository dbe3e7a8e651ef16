import pytest

from keelway.errors import KeelwayError
from keelway.runner import ParallelRunner, SequentialRunner
from keelway.tenancy import TenantError
from tests.framework.tenancy.crossings import BILLING, HOOK_THAT_SWAPS, KINDS, entries
from tests.framework.tenancy.projects import run_here


@pytest.fixture
def project(tmp_path, write_files):
    files = {
        "tenants.yml": "acme: {storage: [store/acme]}\nglobex: {storage: [store/globex]}",
        "store/acme/orders.json": "[1, 1]",
        "store/globex/orders.json": "[2, 2]",
    }
    yield write_files(tmp_path, BILLING | files)
    assert (tmp_path / "store/globex/orders.json").read_text() == "[2, 2]"


@pytest.fixture
def run(keelway, project):
    def as_tenant(*arguments, tenant="acme", status=1):
        env = {"KEELWAY_TENANTS": project / "tenants.yml", "KEELWAY_TENANT": tenant}
        return keelway(*arguments, cwd=project, env=env, status=status).output

    return as_tenant


def test_each_tenant_has_its_own_outputs_config_and_history(run, project, write_files):
    write_files(
        project,
        {
            "tenants.yml": """
                acme: {storage: [store/acme]}
                globex: {storage: [store/globex], conf_source: own}
                """,
            "own/base/catalog.yml": BILLING["conf/base/catalog.yml"].replace("total.", "sum."),
        },
    )
    for tenant in ("acme", "globex"):
        run("run", "--run-id", f"of-{tenant}", tenant=tenant, status=0)
    assert int((project / "store/acme/total.json").read_text()) == 2
    assert int((project / "store/globex/sum.json").read_text()) == 4
    history = run("runs", "list", status=0)
    assert "of-acme" in history
    assert "of-globex" not in history
    assert "needs a tenant" in run("run", tenant="")


@pytest.mark.parametrize(("kind", "action"), [(k, a) for k in KINDS for a in ("read", "write")])
def test_a_crossing_is_refused_before_any_node_runs(project, kind, action):
    entry = entries(str(project / "store/globex"), "../globex")[kind]
    (project / "conf/base/catalog_more.yml").write_text(entry)
    with pytest.raises(TenantError, match=f"'acme' may not {action} dataset 'globex.target' at"):
        run_here(project, action, name="../globex")
    assert not (project / "a-node-ran").exists()


def test_a_link_to_the_other_tenant_is_not_read(project):
    (project / "store/acme/orders.json").unlink()
    (project / "store/acme/orders.json").symlink_to(project / "store/globex/orders.json")
    with pytest.raises(TenantError, match="may not read dataset 'orders'"):
        run_here(project)


def test_a_partition_cannot_climb_out(project):
    with pytest.raises(KeelwayError, match="globex/orders"):
        run_here(project, "split", name="../../globex/orders")
    assert (project / "a-node-ran").exists()
    assert not (project / "store/acme/parts").exists()


def test_a_partition_is_not_saved_through_a_link(project):
    (project / "store/acme/parts").mkdir()
    (project / "store/acme/parts/out").symlink_to(project / "store/globex")
    with pytest.raises(TenantError, match="may not write dataset 'parts'"):
        run_here(project, "split", name="out/orders")


@pytest.mark.parametrize("runner", [SequentialRunner, ParallelRunner])
def test_a_dataset_that_a_hook_adds_is_checked_at_its_save(
    project, write_files, runner, monkeypatch
):
    monkeypatch.setenv("KEELWAY_MP_CONTEXT", "spawn")
    write_files(project, {"src/billing/settings.py": HOOK_THAT_SWAPS % (project / "store/globex")})
    with pytest.raises(TenantError, match="may not write dataset 'total'"):
        run_here(project, runner=runner())


def test_a_hook_that_saves_through_the_dataset_itself_is_checked(project, write_files):
    hook = """
        from keelway import hook_impl

        class Direct:
            @hook_impl
            def before_pipeline_run(self, catalog):
                catalog["theirs"].save([9])

        HOOKS = (Direct(),)
        """
    entry = "theirs: {type: json.JSONDataset, filepath: store/globex/orders.json}"
    write_files(project, {"src/billing/settings.py": hook, "conf/base/catalog_more.yml": entry})
    with pytest.raises(TenantError, match="may not write dataset 'theirs'"):
        run_here(project)


def test_an_environment_cannot_lead_to_another_tenants_config(run):
    assert "leads out of its config source" in run("run", "--env", "../own/base")


def test_a_dataset_with_no_location_needs_the_platforms_leave(project, write_files):
    dataset = """
        from keelway.io import AbstractDataset

        class Somewhere(AbstractDataset):
            def load(self): return [1]
            def save(self, data): ...
            def _describe(self): return {}
        """
    entry = "globex.target: {type: billing.own.Somewhere}"
    write_files(project, {"src/billing/own.py": dataset, "conf/base/catalog_more.yml": entry})
    with pytest.raises(TenantError, match="its location cannot be told"):
        run_here(project, "read")
    (project / "tenants.yml").write_text(
        "acme: {storage: [store/acme], allow_unknown_locations: [globex.target]}"
    )
    run_here(project, "read")
    assert (project / "a-node-ran").exists()
