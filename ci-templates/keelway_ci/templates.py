"""Which templates each CI system needs, and where they go in a repository."""

import re

from keelway.errors import InvalidValueError, listed

# A job's first file holds the platform's steps. A second one is the team's, and calls the first.
_FILES = {
    "github": {
        "project": {
            "steps.yml": ".github/workflows/keelway.yml",
            "caller.yml": ".github/workflows/ci.yml",
        },
        "fleet-rollout": {"fleet-rollout.yml": ".github/workflows/fleet-rollout.yml"},
        "base-image": {"base-image.yml": ".github/workflows/base-image.yml"},
    },
    "gitlab": {
        "project": {"steps.yml": ".gitlab/keelway.yml", "caller.yml": ".gitlab-ci.yml"},
        "fleet-rollout": {"fleet-rollout.yml": ".gitlab/fleet-rollout.yml"},
        "base-image": {"base-image.yml": ".gitlab/base-image.yml"},
    },
    "azure": {
        "project": {"steps.yml": ".azure/keelway.yml", "caller.yml": "azure-pipelines.yml"},
        "fleet-rollout": {"fleet-rollout.yml": ".azure/fleet-rollout.yml"},
        "base-image": {"base-image.yml": ".azure/base-image.yml"},
    },
}
PROVIDERS = tuple(_FILES)
JOBS = tuple(_FILES["github"])


def ci_files(provider: str, platform_source: str, job: str = "project") -> dict[str, str]:
    """The text of each CI file, by its path from the repository's root.

    `platform_source` is where pip finds Keelway: what follows `keelway @` in a requirement.
    """
    import json
    from importlib.resources import files

    for kind, name, known in (("CI system", provider, PROVIDERS), ("CI job", job, JOBS)):
        if name not in known:
            raise InvalidValueError(f"There is no {kind} '{name}'. Choose from {listed(known)}.")
    _refuse_unsafe(platform_source)
    folder, source = files("keelway_ci") / provider, json.dumps(platform_source, ensure_ascii=False)
    return {
        path: (folder / template).read_text("utf-8").replace("PLATFORM_SOURCE", source)
        for template, path in _FILES[provider][job].items()
    }


def _refuse_unsafe(source: str) -> None:
    if re.search(r"://[^/@]*:[^/@]+@", source):
        raise InvalidValueError(
            "The platform source holds a password, which would be committed with the CI files. "
            "Leave it out, and give git or pip the password in the CI system."
        )
    if not source.strip() or not source.isprintable() or "$" in source:
        raise InvalidValueError(
            "The platform source must be a URL or a path on one line. CI systems would expand a "
            "'$' in it, so write that as %24."
        )
