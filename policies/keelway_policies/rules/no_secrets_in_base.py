import re
from collections.abc import Iterator
from typing import Any

from keelway.config.reader import Document
from keelway.errors import Position
from keelway.masking import credential_values
from keelway_policies.findings import Finding, Severity
from keelway_policies.model import ProjectModel, SourceFile
from keelway_policies.policy import Policy
from keelway_policies.rules.registry import rule
from keelway_policies.secrets import assigned_secrets, is_secret, shaped_secrets, takes_only_secrets


@rule(
    "no-secrets-in-base",
    severity=Severity.ERROR,
    minimal=Severity.ERROR,
    example="""
        # conf/base/credentials.yml
        warehouse:
          con: postgresql://etl:Gr4nite-ferry@db.example.com/sales
    """,
    fix="Revoke it. Keep the new one in `conf/local/credentials.yml`, or use `${oc.env:NAME}`.",
)
def no_secrets_in_base(project: ProjectModel, policy: Policy) -> Iterator[Finding]:
    """No secret stands in config that is committed.

    Everyone who can read the repository, its history or its image has it. The rule reads every
    environment but `local`, comments included, and `conf/local` and `.env` where git tracks them.
    It knows a secret by its key or its shape, and never shows the value.
    """
    structured = {file.path: file.document for file in project.config_files}
    lent = {name for document in structured.values() for name in _lent_names(document.data)}
    for path in _committed(project):
        source = project.files.read(path)
        if source is None or "\0" in source.text:
            continue
        found = {source.position(at): kind for at, kind in shaped_secrets(source.text)}
        named = _in_lines(source, comments_only=path in structured)
        if path in structured:
            named |= _in_values(structured[path], path, lent)
        is_local = project.environment_of(path) == "local" or path == ".env"
        for position in found.keys() | named.keys():
            key = named.get(position)
            yield Finding(
                position,
                f"'{key}' holds a secret." if key else f"This line holds {found[position]}.",
                "Revoke it, and stop tracking this file with `git rm --cached`."
                if is_local
                else "Revoke it, and keep the new one in conf/local or the environment.",
                subject=key or found[position],
            )


def _committed(project: ProjectModel) -> Iterator[str]:
    for path in project.config_paths:
        if project.environment_of(path) != "local" or project.repository.tracks(path):
            yield path
    if project.files.exists(".env") and project.repository.tracks(".env"):
        yield ".env"


def _in_lines(source: SourceFile, comments_only: bool) -> dict[Position, str]:
    found = {}
    is_text = source.path.lower().endswith((".md", ".txt", ".rst", ".py", ".sql"))
    for number, line in enumerate(source.lines, 1):
        code, _, comment = line.partition("#")
        keys = [*assigned_secrets(comment, is_prose=True)]
        if not comments_only:
            keys += assigned_secrets(code, is_prose=is_text)
        if keys:
            found[Position(source.path, number)] = keys[0]
    return found


def _in_values(document: Document, path: str, lent: set[str]) -> dict[Position, str]:
    found = {}
    in_credentials = "credentials" in path.lower()
    # In a credentials file every value is a secret, unless it says who, where or how to connect.
    unnamed = {keys for keys, _ in credential_values(document.data)} if in_credentials else ()
    for keys, value in _leaves(document.data):
        name = ".".join(map(str, keys))
        judged = ["password"] if name in lent or keys in unnamed else keys
        if is_secret(judged, value, in_credentials=in_credentials):
            places = (document.locate(*keys[:size]) for size in range(len(keys), 0, -1))
            found[next(filter(None, places), Position(path, 1))] = name
    return found


def _lent_names(data: Any) -> Iterator[str]:
    """`magic` for `password: ${globals:magic}`: a secret is one under any name."""
    for keys, value in _leaves(data):
        match = isinstance(value, str) and re.fullmatch(r"\$\{(?:globals:)?([\w.]+)\}", value)
        if match and takes_only_secrets(keys[-1]):
            yield match[1]


def _leaves(data: Any) -> Iterator[tuple[tuple[Any, ...], Any]]:
    pending: list[tuple[tuple[Any, ...], Any]] = [((), data)]
    while pending:
        keys, value = pending.pop()
        if isinstance(value, dict | list):
            pairs = value.items() if isinstance(value, dict) else enumerate(value)
            pending += [((*keys, key), item) for key, item in pairs]
        elif keys:
            yield keys, value
