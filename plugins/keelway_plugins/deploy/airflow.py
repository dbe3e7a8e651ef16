"""An Airflow 3 DAG whose tasks call `keelway run`. Airflow itself needs nothing of Keelway."""

import sys
from pprint import pformat
from typing import Any

from keelway.config.params import as_list_item
from keelway_plugins.deploy import kubernetes, pods
from keelway_plugins.deploy.errors import DeployError
from keelway_plugins.deploy.names import key
from keelway_plugins.deploy.settings import Settings
from keelway_plugins.deploy.target import Target
from keelway_plugins.deploy.tasks import cut

_DAG = '''\
"""Written by `keelway deploy airflow`, format 1. Edit deploy.yml, and run it again."""

{standard_imports}from datetime import timedelta, timezone

import pendulum
{operator_import}
from airflow.sdk import DAG
{timetable_import}
{constants}


def shared_options(context):
    """These stay the same when a task is retried or cleared."""
    run = context["dag_run"]
    version = run.run_after.astimezone(timezone.utc).strftime("%Y-%m-%dT%H.%M.%S.%f")[:-3]
    options = [f"--run-id={{run.dag_id}}.{{run.run_id}}", f"--save-version={{version}}Z"]
    return [*options, "--resume-if-failed"{more_options}]


{date_options}{operator}

with DAG(
    dag_id={dag_id!r},
    schedule={schedule},
    # A run for an earlier date would have no tasks, and would still succeed.
    start_date=pendulum.datetime(1971, 1, 1, tz={settings.timezone!r}),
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
_DATE_OPTIONS = """\
def date_options(run):
    if run.logical_date is None:
        raise ValueError("This DAG works on the data of a date. Trigger it with a logical date.")
    names = ("logical_date", "data_interval_start", "data_interval_end")
    moments = [pendulum.instance(getattr(run, name)).in_timezone(TIMEZONE) for name in names]
    logical, start, end = moments
    dates = {name: moment.isoformat() for name, moment in zip(names, moments)}
    dates["ds"] = logical.to_date_string()
    options = [f"--params={param}={dates[name]}" for param, name in DATE_PARAMS.items()]
    if INTERVAL_PARTITIONS:
        # The end belongs to the next interval.
        last = max(start, end - timedelta(microseconds=1))
        options.append(f"--partitions={start.to_date_string()}..{last.to_date_string()}")
    return options


"""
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
    name = file_name(target, target.tenant.name if target.tenant else None)
    constants = _pod_constants(target) if in_pods else _local_constants(target)
    constants |= _date_constants(target)
    constants["TASKS"] = {
        key(task.name): {
            "nodes": list(map(as_list_item, task.nodes)),
            "after": list(map(key, task.after)),
        }
        for task in cut(target.pipeline, settings.group_by, target.is_in_memory)
    }
    dag = _DAG.format(
        **(_PODS if in_pods else _LOCAL),
        constants="\n".join(_assignment(name, value) for name, value in constants.items()),
        **_scheduling(settings),
        dag_id=name.removesuffix(".py"),
        settings=settings,
        time_limit=settings.time_limit and f"timedelta(seconds={settings.time_limit})",
    )
    base = kubernetes.base_files(target, for_airflow=True) if in_pods else {}
    return {name: dag, **{f"kubernetes/{path}": text for path, text in base.items()}}


def file_name(target: Target, tenant: str | None) -> str:
    return key(f"{target.name}.{tenant}" if tenant else target.name) + ".py"


def _scheduling(settings: Settings) -> dict[str, str]:
    parts = {"schedule": repr(settings.schedule)}
    parts |= dict.fromkeys(("timetable_import", "more_options", "date_options"), "")
    if settings.passes_dates:
        parts |= {"more_options": ", *date_options(run)", "date_options": _DATE_OPTIONS}
    # Given a plain cron line, Airflow 3 makes intervals that end where they start.
    if settings.passes_dates and settings.schedule:
        timetable = "CronDataIntervalTimetable"
        parts["timetable_import"] = f"from airflow.timetables.interval import {timetable}\n"
        parts["schedule"] = f"{timetable}({settings.schedule!r}, TIMEZONE)"
    return parts


def _date_constants(target: Target) -> dict[str, Any]:
    settings = target.settings
    if settings.interval_partitions and not any(node.each for node in target.pipeline.nodes):
        raise DeployError(
            "'interval_partitions' limits the nodes that have each=, and there is none. Take it "
            "out of deploy.yml, or pass the dates with 'date_params'."
        )
    constants = {
        "TIMEZONE": settings.timezone,
        "DATE_PARAMS": dict(settings.date_params),
        "INTERVAL_PARTITIONS": settings.interval_partitions,
    }
    return constants if settings.passes_dates else {}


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
