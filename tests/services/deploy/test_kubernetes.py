import re
from types import SimpleNamespace

import pytest

from keelway_plugins.hooks.secrets import Secrets
from tests.plugins.deploy.projects import IMAGE, constants, deploy, project_writer
from tests.services.deploy.kubernetes_server import running_kubernetes
from tests.services.tenants.vault_server import post, running_vault

NEXT_IMAGE = IMAGE.replace("ab", "cd")
SETTINGS = """
    retries: 2
    time_limit: 600
    secrets: [warehouse]
    history_secret: history
    image_pull_secrets: [registry]
    egress: [10.0.5.0/24:5432]
    volumes: {data: sales}
"""
AIRFLOW = "--as", "system:serviceaccount:airflow:airflow-worker"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_kubernetes(tmp_path_factory.mktemp("kubernetes")) as it:
        yield it


@pytest.fixture
def project(tmp_path, write_files, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write = project_writer(tmp_path, write_files)
    return lambda settings=SETTINGS: write(files={"conf/base/deploy.yml": settings})


def create_pod(cluster, namespace, template, *more, succeeds=True):
    pod = {"apiVersion": "v1", "kind": "Pod", **template}
    pod["metadata"] = pod.get("metadata", {}) | {"generateName": "run-"}
    arguments = "create", "--namespace", namespace, "--filename", "-", *more
    return cluster.kubectl(*arguments, input=pod, succeeds=succeeds)


def plain_pod(account):
    return {"spec": {"serviceAccountName": account, "containers": [{"name": "a", "image": IMAGE}]}}


def run_id(template):
    """As the kubelet fills it in."""
    (container,) = template["spec"]["containers"]
    (option,) = (it for it in container["args"] if it.startswith("--run-id="))
    for variable in container["env"]:
        if field := variable.get("valueFrom", {}).get("fieldRef"):
            label = re.fullmatch(r"metadata\.labels\['(.*)'\]", field["fieldPath"])[1]
            option = option.replace(f"$({variable['name']})", template["metadata"]["labels"][label])
    return option.removeprefix("--run-id=")


def test_each_release_is_a_job_of_its_own_whose_pods_are_admitted(cluster, project):
    name = project()
    for image in (IMAGE, NEXT_IMAGE, NEXT_IMAGE):
        deploy("kubernetes", "--image", image)
        cluster.apply("deploy/kubernetes")

    jobs = cluster.get("jobs", "--namespace", name)["items"]

    pods = [job["spec"]["template"] for job in jobs]
    assert sorted(pod["spec"]["containers"][0]["image"] for pod in pods) == [IMAGE, NEXT_IMAGE]
    assert list(map(run_id, pods)) == ["{name}.{uid}".format(**job["metadata"]) for job in jobs]
    assert "--resume-if-failed" in pods[0]["spec"]["containers"][0]["args"]
    create_pod(cluster, name, pods[0])
    assert "violates PodSecurity" in create_pod(cluster, name, plain_pod(name), succeeds=False)


def test_each_tenants_cron_job_takes_a_new_image(cluster, project):
    name = project()
    for image, schedule in [
        (IMAGE, "@daily"),
        (NEXT_IMAGE, "*/15 22-23,0-2 1 JAN-mar/2 fri-sat,0"),
    ]:
        deploy("kubernetes", "--image", image, "--schedule", schedule, "--tenants", "tenants.yml")
        cluster.apply("deploy/kubernetes")

    selector = f"app.kubernetes.io/name={name}"
    jobs = cluster.get("cronjobs", "--all-namespaces", "--selector", selector)["items"]

    assert len(jobs) == 2
    for job in jobs:
        pod = job["spec"]["jobTemplate"]["spec"]["template"]
        assert pod["spec"]["containers"][0]["image"] == NEXT_IMAGE
        create_pod(cluster, job["metadata"]["namespace"], pod)


def test_a_shared_namespace_stays_as_its_owners_left_it(cluster, project):
    labels = {"team": "platform", "pod-security.kubernetes.io/enforce": "baseline"}
    shared = {"apiVersion": "v1", "kind": "Namespace"}
    shared["metadata"] = {"name": "shared", "labels": labels}
    cluster.kubectl("apply", "--filename", "-", input=shared)
    before = cluster.get("namespace", "shared")
    name = project("namespace: shared")

    deploy("kubernetes", "--image", IMAGE)
    cluster.apply("deploy/kubernetes")

    assert cluster.get("namespace", "shared") == before
    create_pod(cluster, "shared", plain_pod(name))


def test_airflow_may_run_the_pods_and_nothing_else(cluster, project, tmp_path):
    name = project()
    for image in (IMAGE, NEXT_IMAGE):
        deploy("airflow", "--run-in", "pods", "--image", image)
        cluster.apply("deploy/airflow/kubernetes")
    pod = constants(tmp_path / f"deploy/airflow/{name}.py")["POD"]

    def rights(namespace):
        lines = cluster.kubectl("auth", "can-i", "--list", "--namespace", namespace, *AIRFLOW)
        return {" ".join(line.split()) for line in lines.splitlines()}

    create_pod(cluster, name, pod, *AIRFLOW)
    assert "forbidden" in create_pod(cluster, "default", pod, *AIRFLOW, succeeds=False)
    assert rights(name) - rights("default") == {
        "pods [] [] [create get list watch patch delete]",
        "pods/log [] [] [get]",
        "events [] [] [list watch]",
    }


def test_the_pods_account_logs_in_to_vault(cluster, project, tmp_path_factory, tmp_path):
    name = project()
    deploy("kubernetes", "--image", IMAGE)
    cluster.apply("deploy/kubernetes")
    cluster.kubectl("create", "serviceaccount", "vault")
    reviewer = "--clusterrole=system:auth-delegator", "--serviceaccount=default:vault"
    cluster.kubectl("create", "clusterrolebinding", "vault", *reviewer)
    (tmp_path / "token").write_text(cluster.kubectl("create", "token", name, "--namespace", name))

    with running_vault(tmp_path_factory.mktemp("vault"), {"phrase": "made-up"}) as root:
        post(root, "sys/auth/kubernetes", type="kubernetes")
        post(
            root,
            "auth/kubernetes/config",
            kubernetes_host=cluster.url,
            kubernetes_ca_cert=cluster.authority.read_text(),
            token_reviewer_jwt=cluster.kubectl("create", "token", "vault").strip(),
            disable_local_ca_jwt=True,
        )
        bound = {f"bound_service_account_{key}": name for key in ("names", "namespaces")}
        post(root, "auth/kubernetes/role/sales", policies="reader", **bound)
        context = SimpleNamespace(credentials={})
        Secrets(
            {"bank": {"vault": "secret/data/bank"}},
            vault_address=str(root.base_url),
            vault_kubernetes_role="sales",
            vault_token_file="token",
        ).after_context_created(context)

        assert context.credentials["bank"] == {"phrase": "made-up"}
