"""Tells which files hold commands: scripts, build files, CI files and deployment manifests."""

import os
import posixpath
import re
from pathlib import Path

import yaml

from keelway_ci import is_ci_file
from keelway_policies.editing.source import SourceFile, once_per_file
from keelway_policies.model.repository.files import Files

_DOCKERFILE = re.compile(r"(.*\.)?(docker|container)file([.-](?!dockerignore)[\w.-]+)?", re.I)
_SCRIPT = re.compile(
    r"(gnu)?makefile|justfile|procfile|mlproject|crontab|jenkinsfile|pyproject\.toml|tox\.ini"
    r"|\.env(\.[\w-]+)?|.*\.(mk|sh|bash|zsh|ps1|bat|cmd|sbatch|slurm|cron|service|env|ya?ml)",
    re.IGNORECASE,
)
_DEEPEST_YAML = 100


def is_dockerfile(path: str) -> bool:
    name = posixpath.basename(path)
    return bool(_DOCKERFILE.fullmatch(name)) and not name.endswith((".py", ".md", ".j2", ".jinja"))


def is_script(path: str, files: Files) -> bool:
    name = posixpath.basename(path)
    if _SCRIPT.fullmatch(name) or is_dockerfile(path):
        return True
    return "." not in name and files.starts_with(path, b"#!")


def repository_ci_files(files: Files) -> list[str]:
    """Those at the top of the repository, for a project that lies in a subfolder."""
    top = files.boundary
    if top == files.root:
        return []
    candidates = [*top.glob("*"), *top.glob(".*/*.y*ml"), *top.glob(".*/workflows/*")]
    found = (path for path in candidates if is_ci_file(path.relative_to(top).as_posix()))
    return sorted(Path(os.path.relpath(path, files.root)).as_posix() for path in found)


@once_per_file
def compose(source: SourceFile) -> list[yaml.Node]:
    """The documents of any YAML file, whatever its tags. Empty if it is a template or broken."""
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        depth = 0
        # libyaml's composer recurses in C, so the depth is measured first.
        for event in yaml.parse(source.text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST_YAML:
                return []
        return list(yaml.compose_all(source.text, loader))
    except (yaml.YAMLError, UnicodeError):
        return []


def entries(node: yaml.Node | None) -> dict[str, yaml.Node]:
    """The values of a composed mapping, by key. Any other node has none."""
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return {key.value: value for key, value in pairs if isinstance(key.value, str)}
