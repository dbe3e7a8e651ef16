import pytest

from keelway.config.params import split_outside_brackets
from keelway.tenancy import read_tenants
from tests.plugins.deploy.projects import CHAIN, IMAGE, constants, deploy, manifests


@pytest.mark.parametrize(
    ("options", "first"), [([], "prepare.features"), (["--group-by", "namespace"], "prepare")]
)
def test_nodes_that_share_memory_or_a_namespace_become_one_task(project, tmp_path, options, first):
    name = project()

    deploy("airflow", *options)

    assert constants(tmp_path / f"deploy/airflow/{name}.py")["TASKS"] == {
        first: {"nodes": ["prepare.clean", "prepare.features"], "after": []},
        "report": {"nodes": ["report"], "after": [first]},
    }


@pytest.mark.parametrize(
    "entry",
    [
        "",
        "clean: {type: MemoryDataset}",
        "'{any}': {type: CachedDataset, dataset: {type: MemoryDataset}}",
    ],
)
def test_a_cut_through_memory_data_is_refused_by_name(project, tmp_path, entry):
    project(files={"conf/base/catalog_more.yml": entry})

    output = deploy("airflow", "--group-by", "node", status=1)

    assert "cuts through 'clean'" in output
    assert not (tmp_path / "deploy").exists()


@pytest.mark.parametrize("grouping", ["namespace", "memory"])
def test_a_grouping_that_makes_a_cycle_is_refused_with_its_datasets(project, grouping):
    nodes = """
        node(f, "raw", ["kept", "there"], name="first", namespace="ends"),
        node(f, "there", "back", name="middle"),
        node(f, ["kept", "back"], "report", name="last", namespace="ends"),
    """
    project(nodes, stored=["raw", "there", "back", "report"])

    output = deploy("airflow", "--group-by", grouping, status=1)

    assert "makes a cycle" in output
    assert "task middle needs 'there'" in output
    assert "needs 'back' from task middle" in output


def test_a_node_that_confirms_stays_with_the_one_that_reads(project, tmp_path):
    nodes = """
        node(f, "raw", "features", name="read"),
        node(f, "features", "report", name="confirm", confirms="raw"),
    """
    name = project(nodes)

    assert "confirms 'raw' in another task" in deploy("airflow", "-g", "node", status=1)
    deploy("airflow")

    assert list(constants(tmp_path / f"deploy/airflow/{name}.py")["TASKS"]) == ["confirm"]


def test_each_tenant_gets_a_dag_with_the_schedule_and_retries_from_config(project, tmp_path):
    settings = b"\xef\xbb\xbfschedule: 30 5 * * MON-FRI\r\nretries: 3\r\n"
    name = project(root="${tenant:root}", files={"conf/base/deploy.yml": settings})

    deploy("airflow", "--tenants", "tenants.yml")
    deploy("airflow", "--tenants", "tenants.yml", "--tenant", "acme", "--output", "one")

    for tenant in ("acme", "Big_Co"):
        dag = tmp_path / f"deploy/airflow/{name}.{tenant}.py"
        assert f"--tenant={tenant}" in constants(dag)["COMMAND"]
        assert "schedule='30 5 * * MON-FRI'" in dag.read_text()
        assert '"retries": 3' in dag.read_text()
    assert [path.name for path in (tmp_path / "one").iterdir()] == [f"{name}.acme.py"]


def test_each_tenant_gets_a_fenced_cron_job_that_fits_the_schemas(project, tmp_path):
    settings = f"""
        image: {IMAGE}
        schedule: "@daily"
        namespace: sales
        retries: 2
        time_limit: 600
        secrets: [warehouse]
        egress: [10.0.5.0/24:5432]
    """
    project(root="${tenant:root}", files={"conf/base/deploy.yml": settings})

    deploy("kubernetes", "--tenants", "tenants.yml")

    acme, other = sorted((tmp_path / "deploy/kubernetes").iterdir())
    found = manifests(acme)
    assert list(found) == ["Namespace", "ServiceAccount", "NetworkPolicy", "ConfigMap", "CronJob"]
    namespace = found.pop("Namespace")["metadata"]
    assert namespace["labels"]["pod-security.kubernetes.io/enforce"] == "restricted"
    assert {item["metadata"]["namespace"] for item in found.values()} == {"sales-acme"}
    assert other.name.startswith("sales-big-co")
    account = found["ServiceAccount"]["metadata"]
    assert account["annotations"]["eks.amazonaws.com/role-arn"].endswith("role/acme")
    job = found["CronJob"]["spec"]["jobTemplate"]["spec"]
    assert (job["backoffLimit"], job["activeDeadlineSeconds"]) == (2, 600)
    pod = job["template"]["spec"]
    (container,) = pod["containers"]
    assert pod["serviceAccountName"] == account["name"]
    assert pod["securityContext"]["runAsNonRoot"]
    assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
    assert container["image"] == IMAGE
    assert container["args"][:3] == ["keelway", "run", "--tenant=acme"]
    assert {"name": "AWS_REGION", "value": "eu-central-1"} in container["env"]
    policy = found["NetworkPolicy"]["spec"]
    assert policy["podSelector"]["matchLabels"] == job["template"]["metadata"]["labels"]
    assert "Ingress" in policy["policyTypes"]
    assert "ingress" not in policy
    assert policy["egress"][-1]["to"] == [{"ipBlock": {"cidr": "10.0.5.0/24"}}]
    (tmp_path / "in_pod.yml").write_text(found["ConfigMap"]["data"]["tenants.yml"])
    assert read_tenants("in_pod.yml") == {"acme": read_tenants("tenants.yml")["acme"]}


def test_local_outputs_need_a_volume_and_parameters_stay_text(project, tmp_path):
    name = project(root="data")
    options = ["kubernetes", "--image", IMAGE, "--params", "note=$(HOME)"]

    assert "'features', 'report' would be saved on the pod's own disk" in deploy(*options, status=1)
    deploy(*options, "--volume", "data=sales")

    pod = manifests(tmp_path / "deploy/kubernetes" / name)["Job"]["spec"]["template"]["spec"]
    assert pod["containers"][0]["volumeMounts"][-1]["mountPath"] == "/app/data"
    assert pod["volumes"][-1]["persistentVolumeClaim"] == {"claimName": "sales"}
    assert pod["containers"][0]["args"][2] == "--params=note=$$(HOME)"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("shedule: '@daily'", "Did you mean 'schedule'?"),
        ("schedule: 0 25 * * *", "must be a cron line"),
        ("schedule: 0 22-2 * * *", "22-23,0-2"),
        ("schedule: 0 5 * * fri-mon", "a range runs upwards"),
        ("schedule: 0 5 * 1,nov-feb/2 *", "a range runs upwards"),
        ("date_params: {day: today}", "ds, logical_date"),
        ("airflow_account: worker", "NAMESPACE/NAME"),
        ("schedule: daily", "must be a cron line"),
        ("image: sales:latest", "A tag can move"),
        ("retries: many", "must be a whole number"),
        ("timezone: Berlin", "Europe/Berlin"),
        ("memory: 4", "512Mi"),
        ("egress: [db.example.com]", "10.0.5.0/24:5432"),
        ("version: 2", "newer Keelway"),
    ],
)
def test_a_bad_setting_is_refused_at_its_line(project, line, message):
    project(files={"conf/base/deploy.yml": f"cpu: 2\n{line}\n"})

    output = deploy("kubernetes", status=1)

    assert "conf/base/deploy.yml:2" in output
    assert message in output


def test_a_missing_image_and_a_secret_parameter_are_refused(project):
    project()

    assert "--image NAME@sha256:DIGEST" in deploy("kubernetes", status=1)
    output = deploy("airflow", "--params", "db.password=hunter22", status=1)
    assert "holds a secret" in output
    assert "hunter22" not in output


def test_check_finds_a_dag_that_is_out_of_date(project, tmp_path):
    project()
    deploy("airflow")
    deploy("airflow", "--check")

    (tmp_path / "conf/base/deploy.yml").write_text("retries: 1")

    assert "Out of date" in deploy("airflow", "--check", status=1)


def test_a_file_that_a_person_wrote_is_not_replaced(project, write_files, tmp_path):
    dag = f"deploy/airflow/{project()}.py"
    write_files(tmp_path, {dag: "mine"})

    assert "was not written by this command" in deploy("airflow", status=1)
    assert (tmp_path / dag).read_text() == "mine"


@pytest.mark.parametrize("namespace", ["Sales, EU", "a (b", 'it\'s "so", no'])
def test_a_task_gets_its_nodes_whatever_their_names_hold(project, tmp_path, namespace):
    name = project(CHAIN.replace('"prepare"', repr(namespace)))
    deploy("airflow")
    first, _ = constants(tmp_path / f"deploy/airflow/{name}.py")["TASKS"].values()
    nodes = split_outside_brackets(",".join(first["nodes"]))
    assert nodes == [f"{namespace}.clean", f"{namespace}.features"]


@pytest.mark.parametrize("tenant", ["089", "1e3", "y", "0o7"])
def test_a_tenants_name_is_text_in_the_manifests(project, tmp_path, tenant):
    project(files={"tenants.yml": f"'{tenant}': {{storage: [s3://bucket]}}"})
    deploy("kubernetes", "--image", IMAGE, "--tenants", "tenants.yml")
    (folder,) = (tmp_path / "deploy/kubernetes").iterdir()
    text = "".join(path.read_text() for path in folder.iterdir())
    assert f"tenant: '{tenant}'\n" in text
    assert f": {tenant}\n" not in text
    (tmp_path / "in_pod.yml").write_text(manifests(folder)["ConfigMap"]["data"]["tenants.yml"])
    assert list(read_tenants(tmp_path / "in_pod.yml")) == [tenant]


@pytest.mark.parametrize(
    ("entry", "credentials", "folder"),
    [
        ("{type: pandas.SQLTableDataset, credentials: db}", "sqlite:////tmp/wh.db", "/tmp"),
        ("{type: pandas.SQLTableDataset, credentials: db}", "sqlite+pysqlite:///wh/a.db", "wh"),
        ("{type: pandas.SQLTableDataset, credentials: {con: 'duckdb:///wh/a.db'}}", "", "wh"),
        ("{type: json.JSONDataset, filepath: data/../wh/a.json}", "", "wh"),
    ],
)
def test_an_output_beside_the_volume_is_refused(project, entry, credentials, folder):
    files = {
        "conf/base/catalog_more.yml": f"report: {entry}",
        "conf/base/credentials.yml": f"db: {{con: '{credentials}'}}",
    }
    project(stored=["raw"], files=files)
    options = "kubernetes", "--image", IMAGE, "--volume", "data=sales"

    assert f"--volume {folder}=CLAIM" in deploy(*options, status=1)
    deploy(*options, "--volume", f"{folder}=warehouse")


@pytest.mark.parametrize("con", ["postgresql://db/sales", "${oc.env:ONLY_SET_IN_THE_POD}"])
def test_a_table_on_a_server_needs_no_volume(project, con):
    files = {
        "conf/base/catalog_more.yml": "report: {type: pandas.SQLTableDataset, credentials: db}",
        "conf/base/credentials.yml": f"db: {{con: '{con}'}}",
    }
    project(stored=["raw"], files=files)

    assert "Wrote" in deploy("kubernetes", "--image", IMAGE)


@pytest.mark.parametrize(
    "place", ["path: /tmp/in", "path: 's3://bucket/in', checkpoint: {filepath: /tmp/in/seen}"]
)
def test_a_checkpoint_on_the_pods_disk_is_refused(project, place):
    entry = f"raw: {{type: partitions.IncrementalDataset, dataset: text.TextDataset, {place}}}"
    nodes = 'node(f, "raw", "report", confirms="raw")'
    project(nodes, stored=["report"], files={"conf/base/catalog_more.yml": entry})

    output = deploy("kubernetes", "--image", IMAGE, status=1)

    assert "'the checkpoint of raw' would be saved on the pod's own disk" in output
    deploy("kubernetes", "--image", IMAGE, "--volume", "/tmp/in=inbox")


def test_a_pod_gets_its_history_its_registry_and_a_token_only_for_vault(project, tmp_path):
    settings = f"image: {IMAGE}\nhistory_secret: runs\nimage_pull_secrets: [registry]\n"
    name = project(files={"conf/base/deploy.yml": settings})

    def pod():
        deploy("kubernetes")
        return manifests(tmp_path / "deploy/kubernetes" / name)["Job"]["spec"]["template"]["spec"]

    assert "would keep pods from that database" in deploy("kubernetes", status=1)
    (tmp_path / "conf/base/deploy.yml").write_text(f"{settings}egress: [10.0.5.0/24:5432]")

    spec = pod()
    source = {"secretKeyRef": {"name": "runs", "key": "KEELWAY_HISTORY"}}
    assert {"name": "KEELWAY_HISTORY", "valueFrom": source} in spec["containers"][0]["env"]
    assert spec["imagePullSecrets"] == [{"name": "registry"}]
    assert not spec["automountServiceAccountToken"]
    (tmp_path / "conf/base/hooks.yml").write_text("secrets: {vault_kubernetes_role: sales}")
    assert pod()["automountServiceAccountToken"]


def test_dates_that_cannot_be_passed_are_refused(project):
    project(files={"conf/base/deploy.yml": f"image: {IMAGE}\ninterval_partitions: true"})

    assert "A Job has no logical date" in deploy("kubernetes", status=1)
    assert "nodes that have each=, and there is none" in deploy("airflow", status=1)


def test_a_task_that_queries_a_table_waits_for_the_task_that_writes_it(project, tmp_path):
    entries = """
        orders: {type: pandas.SQLTableDataset, table_name: orders, credentials: db}
        recent: {type: pandas.SQLQueryDataset, sql: select * from orders, credentials: db}
    """
    nodes = 'node(f, "raw", "orders", name="write"), node(f, "recent", "report", name="read")'
    name = project(nodes, files={"conf/base/catalog_more.yml": entries})

    deploy("airflow")

    assert constants(tmp_path / f"deploy/airflow/{name}.py")["TASKS"]["read"]["after"] == ["write"]
