"""An Airflow 3 DAG whose tasks call `keelway run`. Airflow itself needs nothing of Keelway."""

import sys
from pprint import pformat
from typing import Any

from keelway.config.params import as_list_item
from keelway_plugins.deploy import kubernetes, pods
from keelway_plugins.deploy.target import Target, plain_name
from keelway_plugins.deploy.tasks import cut

_DAG = '''\
"""Written by `keelway deploy airflow`, format 1. Edit deploy.yml, and run it again."""

{standard_imports}from datetime import timedelta, timezone

import pendulum
{operator_import}
from airflow.sdk import DAG

{constants}


def shared_options(context):
    """These stay the same when a task is retried or cleared."""
    run = context["dag_run"]
    version = run.run_after.astimezone(timezone.utc).strftime("%Y-%m-%dT%H.%M.%S.%f")[:-3]
    return [f"--run-id={{run.dag_id}}.{{run.run_id}}", f"--save-version={{version}}Z"]


{operator}

with DAG(
    dag_id={dag_id!r},
    schedule={settings.schedule!r},
    start_date=pendulum.datetime(2025, 1, 1, tz={settings.timezone!r}),
    catchup=False,
    # Two runs at once would read each other's intermediate data.
    max_active_runs=1,
    default_args={{
        "retries": {settings.retries},
        "retry_delay": timedelta(seconds={settings.retry_delay}),
        "execution_timeout": {time_limit},
    }},
    tags=["keelway"],
) as dag:
    tasks = {{name: RunNodes(task_id=name, nodes=task["nodes"]) for name, task in TASKS.items()}}
    for name, task in TASKS.items():
        tasks[name].set_upstream([tasks[earlier] for earlier in task["after"]])
'''
_LOCAL = {
    "standard_imports": "import shlex\n",
    "operator_import": "from airflow.providers.standard.operators.bash import BashOperator",
    "operator": """\
class RunNodes(BashOperator):
    template_fields = ()  # Names and parameters are text, never Jinja.

    def __init__(self, *, nodes, **kwargs):
        command = shlex.join([*COMMAND, f"--nodes={','.join(nodes)}"])
        super().__init__(bash_command=command, cwd=PROJECT_DIR, skip_on_exit_code=None, **kwargs)
        self.nodes, self.command = nodes, command

    def execute(self, context):
        self.bash_command = f"{self.command} {shlex.join(shared_options(context))}"
        return super().execute(context)
""",
}
_PODS = {
    "standard_imports": "",
    "operator_import": (
        "from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator"
    ),
    "operator": """\
class RunNodes(KubernetesPodOperator):
    template_fields = ()  # Names and parameters are text, never Jinja.

    def __init__(self, *, nodes, **kwargs):
        super().__init__(namespace=NAMESPACE, pod_template_dict=POD, **kwargs)
        self.nodes = nodes

    def build_pod_request_obj(self, context=None, **kwargs):
        pod = super().build_pod_request_obj(context, **kwargs)
        options = [f"--nodes={','.join(self.nodes)}", *(shared_options(context) if context else ())]
        container = pod.spec.containers[0]
        container.args = [*container.args, *(option.replace("$", "$$") for option in options)]
        return pod
""",
}


def files(target: Target) -> dict[str, str]:
    settings, in_pods = target.settings, target.settings.run_in == "pods"
    dag_id = _key(f"{target.name}.{target.tenant.name}" if target.tenant else target.name)
    constants = _pod_constants(target) if in_pods else _local_constants(target)
    constants["TASKS"] = {
        _key(task.name): {
            "nodes": list(map(as_list_item, task.nodes)),
            "after": list(map(_key, task.after)),
        }
        for task in cut(target.pipeline, settings.group_by, target.is_in_memory)
    }
    dag = _DAG.format(
        **(_PODS if in_pods else _LOCAL),
        constants="\n".join(_assignment(name, value) for name, value in constants.items()),
        dag_id=dag_id,
        settings=settings,
        time_limit=settings.time_limit and f"timedelta(seconds={settings.time_limit})",
    )
    base = kubernetes.base_files(target) if in_pods else {}
    return {f"{dag_id}.py": dag, **{f"kubernetes/{path}": text for path, text in base.items()}}


def _local_constants(target: Target) -> dict[str, Any]:
    python = target.settings.python or sys.executable
    tenants = [f"--tenants={target.tenants_file}"] if target.tenants_file else []
    return {
        "PROJECT_DIR": target.settings.project_dir or str(target.project.path),
        "COMMAND": [python, "-m", "keelway", *target.run_arguments, *tenants],
    }


def _pod_constants(target: Target) -> dict[str, Any]:
    # The operator follows the logs of the container that has this name.
    pod = {"apiVersion": "v1", "kind": "Pod", **pods.pod(target, "base")}
    return {"NAMESPACE": pods.namespace_of(target), "POD": pod}


def _assignment(name: str, value: Any) -> str:
    lead = f"{name} = "
    text = pformat(value, width=100 - len(lead), compact=True, sort_dicts=False)
    return lead + text.replace("\n", "\n" + " " * len(lead))


def _key(name: str) -> str:
    return plain_name(name, "A-Za-z0-9_.-", 200)
