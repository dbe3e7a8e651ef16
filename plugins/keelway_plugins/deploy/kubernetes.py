"""Manifests: a tenant's namespace with its identity and fences, and the Job that runs in it."""

import json
import re
from hashlib import sha256
from ipaddress import ip_network
from typing import Any

import yaml

from keelway.masking import mask_values
from keelway.tenancy import Tenant
from keelway_plugins.deploy import pods
from keelway_plugins.deploy.errors import DeployError
from keelway_plugins.deploy.names import label
from keelway_plugins.deploy.target import Target
from keelway_plugins.deploy.volumes import in_pod

Manifest = dict[str, Any]
_HEADER = "# Written by `keelway deploy kubernetes`, format 1. Edit deploy.yml, and run it again.\n"
# Other pods, the nodes and the cloud's metadata service are in these.
_PRIVATE = ["10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"]
# A CronJob adds 11 characters to its name for each Job.
_LONGEST_JOB_NAME = 52
_KEEP_FINISHED_SECONDS = 7 * 24 * 3600
_RBAC = "rbac.authorization.k8s.io"
# Airflow's pod operator starts a pod, follows it, marks it as seen, and removes it.
_AIRFLOW_NEEDS = {
    "pods": ["create", "get", "list", "watch", "patch", "delete"],
    "pods/log": ["get"],
    "events": ["list", "watch"],
}
# Kubernetes puts these labels on each pod of a Job.
_JOB_LABELS = {"KEELWAY_JOB_NAME": "job-name", "KEELWAY_JOB_UID": "controller-uid"}


class _Dumper(yaml.SafeDumper):
    """Also quotes the texts that Kubernetes, unlike PyYAML, reads as numbers or booleans."""


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"(?i)([yn]|[-+]?(0[box][\da-f_]+|[\d_]*\.?[\d_]*(e[-+]?\d+)?))$"),
    list("yYnN+-.0123456789"),
)


def files(target: Target) -> dict[str, str]:
    """`kubectl apply` goes by file name, and the namespace has to come first."""
    if target.settings.passes_dates:
        raise DeployError(
            "A Job has no logical date, so 'date_params' and 'interval_partitions' cannot be "
            "followed. Take them out of deploy.yml, or use `keelway deploy airflow`."
        )
    path = f"{pods.namespace_of(target)}/{file_name(target, None)}"
    return base_files(target) | {path: _as_yaml([_job(target)])}


def file_name(target: Target, tenant: str | None) -> str:
    """The same for every tenant, since each has a folder."""
    return f"job-{_job_name(target)}.yaml"


def base_files(target: Target, *, for_airflow: bool = False) -> dict[str, str]:
    # A namespace that deploy.yml names may hold others' pods, and applying it would relabel it.
    is_own = target.tenant or not target.settings.namespace
    base = [_namespace(target)] if is_own else []
    base += [_service_account(target), _network_policy(target)]
    if for_airflow:
        base += _rights_of_airflow(target)
    if target.tenant:
        base.append(_tenants_file(target, target.tenant))
    return {f"{pods.namespace_of(target)}/base-{pods.app_of(target)}.yaml": _as_yaml(base)}


def _as_yaml(manifests: list[Manifest]) -> str:
    return _HEADER + yaml.dump_all(manifests, Dumper=_Dumper, sort_keys=False)


def _manifest(version: str, kind: str, target: Target, **body: Any) -> Manifest:
    metadata = {
        "name": pods.app_of(target),
        "namespace": pods.namespace_of(target),
        "labels": pods.labels_of(target),
    }
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **body}


def _namespace(target: Target) -> Manifest:
    labels = pods.labels_of(target) | {"pod-security.kubernetes.io/enforce": "restricted"}
    metadata = {"name": pods.namespace_of(target), "labels": labels}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def _service_account(target: Target) -> Manifest:
    account = _manifest("v1", "ServiceAccount", target, automountServiceAccountToken=False)
    if target.tenant and target.tenant.role_arn:
        account["metadata"]["annotations"] = {"eks.amazonaws.com/role-arn": target.tenant.role_arn}
    return account


def _rights_of_airflow(target: Target) -> list[Manifest]:
    rules = [
        {"apiGroups": [""], "resources": [resource], "verbs": verbs}
        for resource, verbs in _AIRFLOW_NEEDS.items()
    ]
    namespace, _, name = target.settings.airflow_account.partition("/")
    binding = {
        "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": name}],
        "roleRef": {"apiGroup": _RBAC, "kind": "Role", "name": pods.app_of(target)},
    }
    return [
        _manifest(f"{_RBAC}/v1", "Role", target, rules=rules),
        _manifest(f"{_RBAC}/v1", "RoleBinding", target, **binding),
    ]


def _tenants_file(target: Target, tenant: Tenant) -> Manifest:
    """A pod learns of no tenant but its own."""
    if mask_values(tenant.params) != tenant.params:
        raise DeployError(
            f"The 'params' of tenant '{tenant.name}' hold a secret, which would be written into "
            "the files. Put it in credentials, read from an environment variable."
        )
    entry = tenant.entry() | {
        "storage": [in_pod(target, prefix) for prefix in tenant.storage],
        "read_only": [in_pod(target, prefix) for prefix in tenant.read_only],
        "conf_source": tenant.conf_source and in_pod(target, tenant.conf_source),
        "conf_overlay": tenant.conf_overlay and in_pod(target, tenant.conf_overlay),
        "deploy": None,
    }
    tenants = {entry.pop("name"): {key: value for key, value in entry.items() if value}}
    text = yaml.dump(tenants, Dumper=_Dumper, sort_keys=False)
    return _manifest("v1", "ConfigMap", target, data={pods.TENANTS_FILE: text})


def _network_policy(target: Target) -> Manifest:
    system = {"matchLabels": {"kubernetes.io/metadata.name": "kube-system"}}
    egress = [
        {"to": [{"namespaceSelector": system}], "ports": [_port(53, "UDP"), _port(53)]},
        {"to": [{"ipBlock": {"cidr": "0.0.0.0/0", "except": _PRIVATE}}], "ports": [_port(443)]},
    ]
    for destination in target.settings.egress:
        network, _, port = destination.rpartition(":")
        block = {"cidr": str(ip_network(network))}
        egress.append({"to": [{"ipBlock": block}], "ports": [_port(int(port))]})
    spec = {
        "podSelector": {"matchLabels": pods.labels_of(target)},
        "policyTypes": ["Ingress", "Egress"],
        "egress": egress,
    }
    return _manifest("networking.k8s.io/v1", "NetworkPolicy", target, spec=spec)


def _port(number: int, protocol: str = "TCP") -> dict[str, Any]:
    return {"port": number, "protocol": protocol}


def _job(target: Target) -> Manifest:
    settings = target.settings
    spec = {
        "backoffLimit": settings.retries,
        **({"activeDeadlineSeconds": settings.time_limit} if settings.time_limit else {}),
        "ttlSecondsAfterFinished": _KEEP_FINISHED_SECONDS,
        # A retry must not start while the pod before it is still stopping.
        "podReplacementPolicy": "Failed",
        "template": _resuming_pod(target),
    }
    if settings.schedule:
        spec = {
            "schedule": settings.schedule,
            "timeZone": settings.timezone,
            # Two runs at once would read each other's intermediate data.
            "concurrencyPolicy": "Forbid",
            "jobTemplate": {"spec": spec},
        }
    job = _manifest("batch/v1", "CronJob" if settings.schedule else "Job", target, spec=spec)
    # A Job's pod cannot be changed, so each release is a new Job.
    release = "" if settings.schedule else f"-{sha256(json.dumps(spec).encode()).hexdigest()[:8]}"
    job["metadata"]["name"] = _job_name(target) + release
    return job


def _job_name(target: Target) -> str:
    return label(target.name.replace("_", "-").lower(), _LONGEST_JOB_NAME)


def _resuming_pod(target: Target) -> dict[str, Any]:
    """The pods of one Job share a run id. The uid tells it from an earlier Job of that name."""
    pod = pods.pod(target, "run")
    (container,) = pod["spec"]["containers"]
    for variable, name in _JOB_LABELS.items():
        field = {"fieldPath": f"metadata.labels['batch.kubernetes.io/{name}']"}
        container["env"].append({"name": variable, "valueFrom": {"fieldRef": field}})
    container["args"] += ["--run-id=$(KEELWAY_JOB_NAME).$(KEELWAY_JOB_UID)", "--resume-if-failed"]
    return pod
