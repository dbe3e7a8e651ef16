"""The pod that runs a project, under a Kubernetes Job or under Airflow."""

from typing import Any

from keelway_plugins.deploy import volumes
from keelway_plugins.deploy.errors import DeployError
from keelway_plugins.deploy.names import app_name, label
from keelway_plugins.deploy.target import Target

# The base image's user.
_USER = 10001
_HISTORY = "KEELWAY_HISTORY"
_TENANTS_DIR = "/etc/keelway/tenant"
TENANTS_FILE = "tenants.yml"


def app_of(target: Target) -> str:
    """Names the service account, and what else the project's deployments in a namespace share."""
    return app_name(target.project.package_name)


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
    volumes.refuse_saves_without_a_volume(target)
    mounts = _mounts(target)
    return {
        "metadata": {"labels": labels_of(target)},
        "spec": {
            "serviceAccountName": app_of(target),
            "automountServiceAccountToken": target.logs_in_to_vault,
            "enableServiceLinks": False,
            "imagePullSecrets": [{"name": name} for name in settings.image_pull_secrets],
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
                    "env": _environment(target, settings.image) + _history(target),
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


def _environment(target: Target, image: str) -> list[dict[str, Any]]:
    variables = {
        "HOME": "/tmp",
        "KEELWAY_STATE_DIR": "/tmp/keelway",
        "KEELWAY_IMAGE": image,
        "KEELWAY_IMAGE_DIGEST": image.partition("@")[2],
    }
    if tenant := target.tenant:
        variables["KEELWAY_TENANTS"] = f"{_TENANTS_DIR}/{TENANTS_FILE}"
        if tenant.region:
            variables |= {"AWS_REGION": tenant.region, "AWS_DEFAULT_REGION": tenant.region}
    return [{"name": name, "value": literal(value)} for name, value in variables.items()]


def _history(target: Target) -> list[dict[str, Any]]:
    if not (secret := target.settings.history_secret):
        return []
    if not target.settings.egress:
        raise DeployError(
            "deploy.yml has 'history_secret', but the network policy would keep pods from that "
            "database. Add its address, as in 'egress: [10.0.5.0/24:5432]'."
        )
    return [{"name": _HISTORY, "valueFrom": {"secretKeyRef": {"name": secret, "key": _HISTORY}}}]


def _mounts(target: Target) -> dict[str, dict[str, Any]]:
    mounts: dict[str, dict[str, Any]] = {"/tmp": {"emptyDir": {}}}
    if target.tenant:
        mounts[_TENANTS_DIR] = {"configMap": {"name": app_of(target)}}
    for folder, claim in volumes.claims(target).items():
        mounts[folder] = {"persistentVolumeClaim": {"claimName": claim}}
    return mounts
