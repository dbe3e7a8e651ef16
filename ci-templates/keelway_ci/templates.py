"""Which templates each CI system needs, where they go in a repository, and how they are filled."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from keelway.errors import InvalidValueError, listed

if TYPE_CHECKING:
    from jinja2 import Environment

# For each provider: whose templates it takes, the folder that they go in, and the team's own file.
_PROVIDERS = {
    "github": ("github", ".github/workflows", ".github/workflows/ci.yml"),
    "github-enterprise": ("github", ".github/workflows", ".github/workflows/ci.yml"),
    "gitea": ("github", ".gitea/workflows", ".gitea/workflows/ci.yml"),
    "gitlab": ("gitlab", ".gitlab", ".gitlab-ci.yml"),
    "azure": ("azure", ".azure", "azure-pipelines.yml"),
}
PROVIDERS = tuple(_PROVIDERS)
_PLATFORM_JOBS = ("platform", "fleet-rollout", "base-image")
JOBS = ("project", "data-diff", "shared-data", *_PLATFORM_JOBS)
NO_CI = "none"
_CI_FILE = (
    r"\.(github|gitea)/workflows/[^/]+\.ya?ml|\.(gitlab|circleci|azure|azure-pipelines)/.+\.ya?ml"
    r"|\.?(gitlab-ci|azure-pipelines|bitbucket-pipelines|travis|drone)[\w.-]*\.ya?ml|Jenkinsfile"
)


def is_ci_file(path: str) -> bool:
    """Whether some CI system reads the file at this path from a repository's root."""
    return re.fullmatch(_CI_FILE, path) is not None


def ci_files(
    provider: str,
    platform_source: str,
    job: str = "project",
    *,
    policy: str | None = None,
    projects: Sequence[str] = (".",),
    templates: Path = Path(__file__).parent,
) -> dict[str, str]:
    """The text of each CI file, by its path from the repository's root.

    `platform_source` is where pip finds Keelway: what follows `keelway @` in a requirement.
    `policy` is the policy's URL, for where the CI system does not set `KEELWAY_POLICY`.
    `projects` are the folders of the repository's projects, each of which gets a job.
    `templates` is the folder `keelway_ci` of the Keelway whose files are wanted.
    """
    for kind, name, known in (("CI system", provider, PROVIDERS), ("CI job", job, JOBS)):
        if name not in known:
            raise InvalidValueError(f"There is no {kind} '{name}'. Choose from {listed(known)}.")
    _refuse_unsafe("The platform source", platform_source, "$")
    if policy:
        _refuse_unsafe("The policy's address", policy, "$'")
    for path in projects:
        _refuse_unsafe(f"The folder {path!r}", path, '$"`\\')
    family, folder, _ = _PROVIDERS[provider]
    servers = re.findall(r"(https?://)(?:[^/@\s]*@)?([^/\s]+)", f"{platform_source} {policy}")
    values = {
        "provider": provider,
        "folder": folder,
        "source": platform_source,
        "policy": policy,
        "other_servers": list(dict.fromkeys(map("".join, servers))),
        "projects": _by_job_name(projects),
        "is_platform": job == "platform",
    }
    return {
        path: _rendered(templates, f"{family}/{name}.yml", values)
        for name, path in _places(provider, job).items()
    }


def _rendered(templates: Path, name: str, values: Mapping[str, object]) -> str:
    environment = _environment(templates)
    # Keelway 0.1.0 had plain files, and an upgrade from it must know what it wrote.
    if (templates / name).is_file():
        source = environment.filters["quoted"](values["source"])
        return (templates / name).read_text("utf-8").replace("PLATFORM_SOURCE", source)
    return environment.get_template(f"{name}.jinja").render(values)


def _places(provider: str, job: str) -> dict[str, str]:
    family, folder, own_file = _PROVIDERS[provider]
    if job == "project":
        return {"steps": f"{folder}/keelway.yml", "caller": own_file}
    if job != "platform":
        return {job: f"{folder}/{job}.yml"}
    places = {name: f"{folder}/{name}.yml" for name in _PLATFORM_JOBS}
    first = {"github": {}, "gitlab": {"caller": own_file}, "azure": {"platform": own_file}}
    return places | first[family]


def _by_job_name(projects: Sequence[str]) -> dict[str, str]:
    jobs: dict[str, str] = {}
    for path in projects:
        name = "-".join(["keelway", *re.findall(r"[a-z0-9]+", path.lower())])
        is_taken = name in jobs or (name == "keelway" and path != ".")
        jobs[f"{name}-{len(jobs) + 1}" if is_taken else name] = path
    return jobs


@cache
def _environment(folder: Path) -> "Environment":
    # Late, because `keelway --help` imports this module for its choices.
    import json

    from jinja2 import FileSystemLoader
    from jinja2.sandbox import SandboxedEnvironment

    # Jinja's usual marks are those of GitHub's and Azure's own expressions.
    templates = SandboxedEnvironment(
        *("<%", "%>", "<{", "}>", "<#", "#>"),
        loader=FileSystemLoader(folder),
        trim_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: str(value).removesuffix("\n"),
    )
    templates.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    return templates


def _refuse_unsafe(what: str, text: str, expanded: str) -> None:
    if re.search(r"://[^/@]*:[^/@]+@", text):
        raise InvalidValueError(
            f"{what} holds a password, which would be committed with the CI files. "
            "Leave it out, and give CI the secret KEELWAY_GIT_TOKEN."
        )
    if not text.strip() or not text.isprintable() or set(expanded) & set(text):
        raise InvalidValueError(
            f"{what} must stand on one line, without {' or '.join(expanded)}, which CI systems "
            "would expand. Choose another name or, in a URL, use %-escapes such as %24."
        )
