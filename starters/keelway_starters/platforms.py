"""Makes the repository of a company's platform: its starter, policy, plugins, fleet and CI."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from keelway_ci import ci_files
from keelway_starters.creation import new_folder, write_files
from keelway_starters.errors import StarterError
from keelway_starters.layers import stack
from keelway_starters.origin import refuse_secret
from keelway_starters.packaged import TEMPLATES
from keelway_starters.template import File, Template

_FORGES = {"github": "github", "github-enterprise": "github", "gitea": "gitea", "gitlab": "gitlab"}


def create_platform(name: str, parent: Path, url: str | None, ci: str, keelway_source: str) -> Path:
    """`url` is where the repository will be pushed. Without one, its folder is its address."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([ _-][A-Za-z0-9]+)*", name) or len(name) > 40:
        raise StarterError(
            f"{name!r} cannot name a platform. Use up to 40 of A-Z, a-z, digits and single '-', "
            "with a letter first, such as 'acme'."
        )
    folder_name = re.sub("[ _]", "-", name.lower())
    company = folder_name.removesuffix("-platform")
    if company in ("keelway", "kedro") or (TEMPLATES / company).exists():
        raise StarterError(f"'{company}' is taken by Keelway. Use your company's name.")
    folder = parent / folder_name
    url = _git_url(url) if url else folder.as_uri()
    answers = {"repo_name": folder_name, "company": company, "url": url, "ci": ci}
    layers = stack(TEMPLATES / "parts/platform-repository", {}, TEMPLATES)
    template = Template(layers, answers | _forge(url, ci), keelway_source)
    texts = ci_files(ci, keelway_source, "platform")
    files = {path: File(text.encode()) for path, text in texts.items()} | template.files()
    with new_folder(folder) as draft:
        write_files(template, files, draft)
    return folder


def _git_url(given: str) -> str:
    refuse_secret(given)
    url = re.sub(r"^([\w.-]+@[\w.-]+):", r"ssh://\1/", given.removeprefix("git+")).rstrip("/")
    if not re.fullmatch(r"(https?|ssh|file)://([\w.-]+@)?[\w%+./:~-]+", url, re.ASCII):
        raise StarterError(
            f"--url {given!r} is not the address of a git repository, such as "
            "https://git.example.com/data/acme.git."
        )
    return url


def _forge(url: str, ci: str) -> dict[str, str]:
    """The forge and the organisation that the platform lies in, as a first guess at its fleet."""
    parts = urlsplit(url)
    organisation = parts.path.strip("/").rpartition("/")[0]
    if parts.scheme == "file" or ci not in _FORGES or not organisation:
        return {}
    server = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return {
        "forge_kind": _FORGES[ci],
        "forge_url": f"https://{parts.hostname}" if parts.scheme == "ssh" else server,
        "organisation": organisation,
    }
