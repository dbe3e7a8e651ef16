"""The selector `changed:REF`: the nodes that differ from a git revision."""

import logging
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from keelway.errors import InvalidValueError
from keelway.pipeline import Node, Pipeline
from keelway.planning.revisions import Revision, RevisionChanges
from keelway.planning.shared_state import SharedState
from keelway.project import Project
from keelway.session.options import SessionOptions
from keelway.session.run.declarations import Declarations, Parts
from keelway.tenancy.named_locations import named_locations

logger = logging.getLogger(__name__)
# Gives the pipelines that the run selects from, in whichever revision of the project.
Pipelines = Callable[[Project], Pipeline]
_NAMES_LIBRARIES = r"pyproject\.toml|.*(requirements|constraints).*\.(txt|in)|.*\.lock"


def changed_nodes(
    options: SessionOptions, pipelines: Pipelines, whole: Pipeline, defer: str | None, name: str
) -> set[Node]:
    if options.untrusted_params:
        raise InvalidValueError(
            "'changed:' imports the code of another revision, which a request may not choose. "
            "Name the nodes instead."
        )
    reasons = _reasons(options, pipelines, whole, defer, name)
    for node in filter(reasons.__contains__, whole.nodes):
        logger.info("%s differs from %s: %s", node.name, name, reasons[node])
    return set(reasons)


def _reasons(
    options: SessionOptions, pipelines: Pipelines, whole: Pipeline, defer: str | None, name: str
) -> dict[Node, str]:
    project = options.project
    revision, now = Revision(name, project.path), Declarations(options, defer)
    entries = [now.catalogs[""].entry(it) for it in whole.all_outputs()]
    results = [str(project.state_dir), *named_locations(entries, str(project.path))]
    revision.files -= {*_under(revision.files, results)}
    revision.files = {it for it in revision.files if "/__pycache__/" not in it}
    if not revision.files:
        return {}
    if file := _file_for_all(revision.files, options):
        return dict.fromkeys(whole.nodes, f"{os.path.relpath(file, project.path)} changed")
    if not (earlier := _parts_then(revision, options, pipelines, defer, name)):
        return dict.fromkeys(whole.nodes, "it cannot be compared")
    common, then = earlier
    code = project.source_dir or project.path
    changes = RevisionChanges(revision, project.package_name, project.path, code, now.hooks.roots)
    declared, reasons = {node: now.of(node) for node in whole.nodes}, {}
    for_all = _difference(common, now.common)
    for node, (parts, roots, texts) in declared.items():
        reason = _difference(then[node.name], parts) if node.name in then else "it is new"
        if reason := reason or for_all or changes.reason(roots, texts):
            reasons[node] = reason
    shared = SharedState(whole.nodes, changes.sources, lambda node: declared[node].roots)
    return shared.readers_after(reasons) | reasons


def _difference(then: Parts, now: Parts) -> str | None:
    differing = (it for it in now | then if now.get(it, set()).isdisjoint(then.get(it, ())))
    return next((f"{name} changed" for name in differing), None)


def _under(files: Iterable[str], places: Iterable[str]) -> list[str]:
    starts = tuple(f"{os.path.normpath(it)}/" for it in places)
    return sorted(file for file in files if f"{file}/".startswith(starts))


def _file_for_all(files: set[str], options: SessionOptions) -> str | None:
    """One that says which libraries are installed, or holds config from outside the project."""
    root, tenant = options.project.path, options.tenant
    for file in sorted(map(Path, files)):
        is_ours = root.is_relative_to(file.parent) or file.parent == root / "requirements"
        name = f"{file.parent.name}/{file.name}" if file.parent.parent == root else file.name
        if is_ours and re.fullmatch(_NAMES_LIBRARIES, name):
            return str(file)
        if tenant and re.fullmatch(r".*tenants.*\.ya?ml", file.name):
            return str(file)
    outside = [] if Path(options.conf_source).is_relative_to(root) else [options.conf_source]
    return next(iter(_under(files, [*outside, *(tenant.own_config if tenant else ())])), None)


def _parts_then(
    revision: Revision,
    options: SessionOptions,
    pipelines: Pipelines,
    defer: str | None,
    name: str,
) -> tuple[Parts, dict[str, Parts]] | None:
    root = options.project.path
    with TemporaryDirectory(prefix="keelway-") as folder:
        then, answer = revision.check_out(Path(folder).resolve()), Path(folder, "answer")
        then.mkdir(parents=True, exist_ok=True)

        def moved(path: str) -> str:
            is_own = Path(path).is_relative_to(root) and "-packages" not in path
            return str(then / Path(path).relative_to(root)) if is_own else path

        source = options.given_conf_source
        fields = options._replace(given_conf_source=source and moved(source))[1:]
        done = subprocess.run(
            [sys.executable, "-Bm", Declarations.__module__, answer, *map(moved, sys.path)],
            cwd=then,
            input=pickle.dumps((fields, pipelines, defer)),
            capture_output=True,
        )
        if answer.exists():
            parts: tuple[Parts, dict[str, Parts]] = pickle.loads(answer.read_bytes())
            return parts
    cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    logger.warning("The project as of %s cannot be read, so every node counts. %s", name, cause)
    return None
