"""What a project names in its config, its settings and its Dockerfiles."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from keelway.errors import Position
from keelway_policies.fleet.survey.usage.mention import Mention, doubt, ends_with
from keelway_policies.model import ProjectModel
from keelway_policies.model.config.catalog import modern_type, wrapped
from keelway_policies.model.config.environments import is_unresolved
from keelway_policies.model.python.evaluator.values import Instance, Unknown
from keelway_policies.model.python.hooks import hook_specs, marked_hooks
from keelway_policies.model.repository.images import base_image
from keelway_policies.model.repository.requirements import table
from keelway_policies.model.repository.scripts import is_dockerfile

_HOOKS_FILES = ("hooks.yml", "hooks.yaml")


def dataset_types(text: str, model: ProjectModel) -> Iterator[Mention]:
    yield from _unread_catalogs(model)
    for key, entry, position in _entries(model):
        if is_unresolved(kind := entry.get("type")):
            yield doubt(position, f"the type of '{key}' is known only in a run")
        elif ends_with(modern_type(kind), modern_type(text)):
            yield Mention(position, f"'{key}' is a {kind}")


def contracts(text: str, model: ProjectModel) -> Iterator[Mention]:
    yield from _unread_catalogs(model)
    for key, entry, position in _entries(model):
        name = str(table(entry, "validator").get("class") or entry.get("validator") or "").strip()
        if is_unresolved(name):
            yield doubt(position, f"the validator of '{key}' is known only in a run")
        elif ends_with(name, text) or name.startswith(f"{text}@"):
            yield Mention(position, f"'{key}' is checked by {name}")


def _entries(model: ProjectModel) -> Iterator[tuple[str, dict[str, Any], Position]]:
    """Those that no node uses too, with factories as they are written and as they are used."""
    for environment in model.environments.values():
        for key, entry in environment.catalog.items():
            for it in wrapped({"type": entry} if is_unresolved(entry) else entry):
                yield key, it, environment.locate("catalog", key)
    for dataset in model.datasets:
        yield from ((dataset.key, it, dataset.position) for it in wrapped(dataset.entry))


def _unread_catalogs(model: ProjectModel) -> Iterator[Mention]:
    is_unread = any("catalog" in it.unreadable for it in model.environments.values())
    if is_unread or not model.package_name:
        yield doubt(Position(model.settings.conf_source, 1), "its catalog cannot be read")
    yield from _unread_settings(model)


def _unread_settings(model: ProjectModel) -> Iterator[Mention]:
    if problem := model.files.problems.get(f"{model.package_dir}/settings.py"):
        yield doubt(problem.position, f"its settings cannot be read: {problem.cause}")


def hooks(text: str, model: ProjectModel) -> Iterator[Mention]:
    """An approved hook, a class in `HOOKS`, or a moment of a run such as `before_node_run`."""
    for file in model.config_files:
        is_on = table(file.document.data).get(text, False) is not False
        if is_on and posixpath.basename(file.path) in _HOOKS_FILES:
            yield Mention(file.document.locate(text) or Position(file.path, 1), f"{text} is on")
    for path, problem in model.files.problems.items():
        if posixpath.basename(path) in _HOOKS_FILES:
            yield doubt(problem.position, f"the file cannot be read: {problem.cause}")
    for code in model.python_files_with(text) if text in hook_specs() else ():
        for function, name in marked_hooks(code):
            if name == text:
                yield Mention(code.position(function), f"it implements {name}")
    yield from _in_settings(text.rpartition(".")[2], model)


def _in_settings(name: str, model: ProjectModel) -> Iterator[Mention]:
    hooks = model.settings.values.get("HOOKS", ())
    yield from _unread_settings(model)
    if not hooks or not (source := model.files.read(f"{model.package_dir}/settings.py")):
        return
    position = source.find(r"^\s*HOOKS\b")
    for hook in hooks if isinstance(hooks, list | tuple) else [hooks]:
        # Of a library's class, the evaluator keeps only the call that it could not follow.
        called = (
            re.search(r"([A-Z]\w*)\(\) returns", hook.reason) if isinstance(hook, Unknown) else None
        )
        found = hook.of.name if isinstance(hook, Instance) else called and called[1]
        if found == name:
            yield Mention(position, f"HOOKS has {name}")
        elif not found:
            yield doubt(position, "some of its HOOKS are known only in a run")


def images(text: str, model: ProjectModel) -> Iterator[Mention]:
    """A tag covers those that extend it: `python:3.9` covers `python:3.9.18-slim`."""
    reference, _, digest = text.partition("@")
    name, tag = re.findall(r"^(.*?)(?::([^:/]*))?$", reference)[0]
    name = re.sub(r"^docker\.io/(library/)?", "", name)
    dockerfiles = [it for it in model.scripts if is_dockerfile(it.path)]
    for path, problem in model.files.problems.items():
        if is_dockerfile(path):
            yield doubt(problem.position, f"the file cannot be read: {problem.cause}")
    for image in filter(None, map(base_image, dockerfiles)):
        written = (
            image.name + f":{image.tag}" * bool(image.tag) + f"@{image.digest}" * bool(image.digest)
        )
        if "$" in image.name.rpartition("/")[2]:
            yield doubt(image.position, f"its base image {written} is known only in a build")
        elif f"/{image.name}".endswith(f"/{name}"):
            if digest:
                is_same, is_open = image.digest == digest, not image.digest
            else:
                is_same = not tag or bool(
                    re.match(rf"{re.escape(tag)}($|[.-])", image.tag or "latest")
                )
                is_open = (
                    "$" in image.tag
                    or image.tag in ("", "latest")
                    or tag.startswith(f"{image.tag}.")
                )
            if is_same:
                yield Mention(image.position, f"FROM {written}")
            elif is_open:
                yield doubt(image.position, f"its base image {written} may be that one")
        elif "$" in image.name and image.name.endswith("/" + name.rpartition("/")[2]):
            yield doubt(image.position, f"the registry of {written} is known only in a build")
