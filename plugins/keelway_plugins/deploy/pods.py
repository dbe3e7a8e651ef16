"""The pod that runs a project, under a Kubernetes Job or under Airflow."""

import posixpath
from pathlib import Path, PurePosixPath
from typing import Any

from keelway.errors import listed
from keelway.io.paths import get_protocol_and_path
from keelway_plugins.deploy.errors import DeployError
from keelway_plugins.deploy.target import Target, plain_name

# The base image's user and working folder.
_USER = 10001
_PROJECT_DIR = PurePosixPath("/app")
_TENANTS_DIR = "/etc/keelway/tenant"
TENANTS_FILE = "tenants.yml"


def label(text: str, longest: int = 63) -> str:
    return plain_name(text, "a-z0-9-", longest)


def app_of(target: Target) -> str:
    """Names the service account, and what else the project's deployments in a namespace share."""
    return label(target.project.package_name.replace("_", "-").lower())


def namespace_of(target: Target) -> str:
    prefix = target.settings.namespace or app_of(target)
    return label(f"{prefix}-{target.tenant.name}") if target.tenant else prefix


def labels_of(target: Target) -> dict[str, str]:
    tenant = {"keelway/tenant": label(target.tenant.name)} if target.tenant else {}
    return {"app.kubernetes.io/name": app_of(target), **tenant}


def pod(target: Target, container: str) -> dict[str, Any]:
    settings = target.settings
    if settings.image is None:
        raise DeployError(
            "Pods need the project's image. Give --image NAME@sha256:DIGEST, or set 'image' in "
            "conf/base/deploy.yml."
        )
    _refuse_outputs_without_a_volume(target)
    mounts = _mounts(target)
    return {
        "metadata": {"labels": labels_of(target)},
        "spec": {
            "serviceAccountName": app_of(target),
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "restartPolicy": "Never",
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": _USER,
                "runAsGroup": _USER,
                "fsGroup": _USER,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "containers": [
                {
                    "name": container,
                    "image": settings.image,
                    "args": ["keelway", *map(literal, target.run_arguments)],
                    "env": [
                        {"name": name, "value": literal(value)}
                        for name, value in _environment(target, settings.image).items()
                    ],
                    "envFrom": [{"secretRef": {"name": name}} for name in settings.secrets],
                    "resources": {
                        "requests": {"cpu": str(settings.cpu), "memory": settings.memory},
                        "limits": {"memory": settings.memory},
                    },
                    "securityContext": {
                        "allowPrivilegeEscalation": False,
                        "readOnlyRootFilesystem": True,
                        "capabilities": {"drop": ["ALL"]},
                    },
                    "volumeMounts": [
                        {"name": f"volume-{number}", "mountPath": path}
                        for number, path in enumerate(mounts)
                    ],
                }
            ],
            "volumes": [
                {"name": f"volume-{number}", **source}
                for number, source in enumerate(mounts.values())
            ],
        },
    }


def literal(text: str) -> str:
    """Kubernetes would fill in `$(NAME)` from the environment, secrets included."""
    return text.replace("$", "$$")


def _environment(target: Target, image: str) -> dict[str, str]:
    variables = {
        "HOME": "/tmp",
        "KEELWAY_STATE_DIR": "/tmp/keelway",
        "KEELWAY_IMAGE_DIGEST": image.partition("@")[2],
    }
    if tenant := target.tenant:
        variables["KEELWAY_TENANTS"] = f"{_TENANTS_DIR}/{TENANTS_FILE}"
        if tenant.region:
            variables |= {"AWS_REGION": tenant.region, "AWS_DEFAULT_REGION": tenant.region}
    return variables


def _mounts(target: Target) -> dict[str, dict[str, Any]]:
    mounts: dict[str, dict[str, Any]] = {"/tmp": {"emptyDir": {}}}
    if target.tenant:
        mounts[_TENANTS_DIR] = {"configMap": {"name": app_of(target)}}
    for folder, claim in target.settings.volumes.items():
        mounts[str(_PROJECT_DIR / folder)] = {"persistentVolumeClaim": {"claimName": claim}}
    return mounts


def in_pod(target: Target, location: str) -> str:
    """What lies in the project's folder here lies in the image's working folder there."""
    protocol, path = get_protocol_and_path(location)
    if protocol != "file":
        return location
    local, root = Path(path), target.project.path
    return str(_PROJECT_DIR / (local.relative_to(root) if local.is_relative_to(root) else local))


def _refuse_outputs_without_a_volume(target: Target) -> None:
    volumes = [_PROJECT_DIR / folder for folder in target.settings.volumes]
    homeless = {}
    for name in sorted(target.pipeline.all_outputs()):
        entry = target.entry(name)
        if location := entry.get("filepath") or entry.get("path"):
            path = PurePosixPath(in_pod(target, str(location)))
            if path.is_absolute() and not any(map(path.is_relative_to, volumes)):
                homeless[name] = path.parent
    if homeless:
        folder = posixpath.commonpath(list(homeless.values())).removeprefix(f"{_PROJECT_DIR}/")
        raise DeployError(
            f"{listed(homeless)} would be saved on the pod's own disk, which goes when it ends. "
            f"Use object storage, or mount a claim with --volume {folder}=CLAIM."
        )
