"""Manifests: a tenant's namespace with its identity and fences, and the Job that runs in it."""

import re
from ipaddress import ip_network
from typing import Any

import yaml

from keelway.tenancy import Tenant
from keelway_plugins.deploy import pods
from keelway_plugins.deploy.target import Target

Manifest = dict[str, Any]
_HEADER = "# Written by `keelway deploy kubernetes`, format 1. Edit deploy.yml, and run it again.\n"
# Other pods, the nodes and the cloud's metadata service are in these.
_PRIVATE = ["10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"]
# A CronJob adds 11 characters to its name for each Job.
_LONGEST_JOB_NAME = 52
_KEEP_FINISHED_SECONDS = 7 * 24 * 3600


class _Dumper(yaml.SafeDumper):
    """Also quotes the texts that Kubernetes, unlike PyYAML, reads as numbers or booleans."""


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"(?i)([yn]|[-+]?(0[box][\da-f_]+|[\d_]*\.?[\d_]*(e[-+]?\d+)?))$"),
    list("yYnN+-.0123456789"),
)


def files(target: Target) -> dict[str, str]:
    """`kubectl apply` goes by file name, and the namespace has to come first."""
    job = _job(target)
    return base_files(target) | {
        f"{pods.namespace_of(target)}/job-{job['metadata']['name']}.yaml": _as_yaml([job])
    }


def base_files(target: Target) -> dict[str, str]:
    base = [_namespace(target), _service_account(target), _network_policy(target)]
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


def _tenants_file(target: Target, tenant: Tenant) -> Manifest:
    """A pod learns of no tenant but its own."""
    entry = tenant.entry() | {
        "storage": [pods.in_pod(target, prefix) for prefix in tenant.storage],
        "read_only": [pods.in_pod(target, prefix) for prefix in tenant.read_only],
        "conf_source": tenant.conf_source and pods.in_pod(target, tenant.conf_source),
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
        "template": pods.pod(target, "run"),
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
    job["metadata"]["name"] = pods.label(target.name.replace("_", "-").lower(), _LONGEST_JOB_NAME)
    return job
