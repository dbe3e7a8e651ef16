import shutil

import pytest

from keelway.plugins import entry_points
from keelway.tenancy import read_tenants
from tests.plugins.deploy.projects import IMAGE, deploy, manifests

PINNED = IMAGE.replace("ab", "cd")
ACME = f"""
    acme:
      storage: [data/acme]
      params: {{depth: 3}}
      conf_overlay: overlays/acme
      deploy:
        schedule: 0 3 * * *
        image: {PINNED}
        memory: 8Gi
        secrets: [acme-db]
        volumes: {{data/acme: acme-disk}}
"""
BOTH = f"""{ACME}
    acme.eu:
      storage: [data/eu]
      deploy: {{secrets: [eu-db], volumes: {{data/eu: eu-disk}}}}
"""
ALL = "--tenants", "tenants.yml", "--image", IMAGE
COMMANDS = [("kubernetes",), ("airflow",), ("airflow", "--run-in", "pods")]


@pytest.fixture
def sales(project):
    def write(tenants=BOTH, settings="schedule: '@daily'"):
        files = {"tenants.yml": tenants, "conf/base/deploy.yml": settings}
        return project(root="${tenant:root}", files=files | {"overlays/acme/globals.yml": ""})

    return write


def cron_job(folder):
    spec = manifests(folder)["CronJob"]["spec"]
    pod = spec["jobTemplate"]["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    claims = [it.get("persistentVolumeClaim", {}).get("claimName") for it in pod["volumes"]]
    return {
        "schedule": spec["schedule"],
        "image": container["image"],
        "memory": container["resources"]["limits"]["memory"],
        "secrets": [it["secretRef"]["name"] for it in container["envFrom"]],
        "claims": list(filter(None, claims)),
    }


def written(folder):
    return {path for path in (folder / "deploy").rglob("*") if path.is_file()}


def test_each_pod_gets_its_own_tenants_settings(sales, tmp_path):
    sales()

    deploy("kubernetes", *ALL)

    acme, eu = sorted((tmp_path / "deploy/kubernetes").iterdir())
    assert list(cron_job(acme).values()) == ["0 3 * * *", PINNED, "8Gi", ["acme-db"], ["acme-disk"]]
    assert list(cron_job(eu).values()) == ["@daily", IMAGE, "2Gi", ["eu-db"], ["eu-disk"]]
    (tmp_path / "in_pod.yml").write_text(manifests(acme)["ConfigMap"]["data"]["tenants.yml"])
    in_pod = read_tenants("in_pod.yml")["acme"]
    assert (in_pod.params, in_pod.conf_overlay) == ({"depth": 3}, "/app/overlays/acme")
    assert in_pod.id == read_tenants("tenants.yml")["acme"].id

    deploy("kubernetes", *ALL, "--tenant", "acme")
    assert (cron_job(acme)["image"], cron_job(eu)["image"]) == (IMAGE, IMAGE)


def test_a_volume_in_another_tenants_storage_is_not_mounted(sales, tmp_path):
    settings = "schedule: '@daily'\nvolumes: {data/a: a-disk, data/b/: b-disk, models: shared}"
    sales("a: {storage: [data/a]}\nb: {storage: [data/b]}", settings)

    deploy("kubernetes", *ALL)

    claims = [cron_job(it)["claims"] for it in sorted((tmp_path / "deploy/kubernetes").iterdir())]
    assert claims == [["a-disk", "shared"], ["b-disk", "shared"]]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("memory:", "memroy:", "tenants.yml:8: Tenant 'acme': There is no key 'memroy'"),
        ("0 3 * * *", "nightly", "tenants.yml:6: Tenant 'acme': 'schedule' must be a cron line"),
        ("depth: 3", "password: hunter22", "The 'params' of tenant 'acme' hold a secret"),
    ],
)
def test_a_tenants_bad_setting_is_refused(sales, tmp_path, right, wrong, message):
    sales(ACME.lstrip("\n").replace(right, wrong))

    assert message in deploy("kubernetes", *ALL, status=1)
    assert not (tmp_path / "deploy").exists()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_removed_tenants_files_fail_the_check_until_they_are_removed(
    sales, tmp_path, write_files, command
):
    sales()
    deploy(*command, *ALL, "--tenant", "acme")
    kept = written(tmp_path)
    deploy(*command, *ALL)
    (tmp_path / "tenants.yml").write_text(ACME)
    by_hand = max(written(tmp_path) - kept).with_name("notes.py")
    by_hand.write_text("# About `keelway deploy`\nCOMMAND = ['--tenant=acme.eu']")

    assert "No longer wanted" in deploy(*command, *ALL, "--check", status=1)
    assert "Removed" in deploy(*command, *ALL)

    assert written(tmp_path) == kept | {by_hand}
    deploy(*command, *ALL, "--check")


@pytest.mark.parametrize("command", COMMANDS)
def test_other_deployments_and_other_projects_keep_their_files(sales, tmp_path, command):
    sales()
    deploy(*command, *ALL)
    sales()
    deploy(*command, *ALL, "--env", "base")
    others = written(tmp_path)
    deploy(*command, *ALL)
    (tmp_path / "tenants.yml").write_text(ACME)

    assert deploy(*command, *ALL).count("Removed") == 1

    assert written(tmp_path) > others


def test_offboarding_finds_a_tenants_files_by_its_name_alone(sales, tmp_path):
    sales()
    deploy("airflow", *ALL)
    foreign = shutil.move(tmp_path / "deploy", tmp_path / "another-project")
    name = sales()
    for command in COMMANDS:
        deploy(*command, *ALL, "--tenant", "acme")
    own = written(tmp_path)
    for command in COMMANDS:
        deploy(*command, *ALL, "--tenant", "acme.eu", "--params", "note=['--tenant=acme']")
    (entry,) = entry_points("keelway.tenant_files")

    assert set(entry.load()(tmp_path, name, "acme")) == own
    assert len(own) == 4
    assert any(foreign.rglob("*.acme.py"))
