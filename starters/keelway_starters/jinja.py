"""cookiecutter's Jinja environment, in a sandbox.

An upgrade of a fleet renders whatever starter each repository names, beside the forge's token.
"""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import jinja2
from cookiecutter.environment import ExtensionLoaderMixin
from jinja2.sandbox import SandboxedEnvironment

from keelway_starters.errors import StarterError


class _Environment(ExtensionLoaderMixin, SandboxedEnvironment):  # type: ignore[misc]
    pass


class Jinja:
    def __init__(self, variables: Mapping[str, Any], folders: Sequence[Path]) -> None:
        options = variables.get("_extensions", []), variables.get("_jinja2_env_vars", {})
        self._environment = _environment(json.dumps(options), tuple(folders))

    def fill(self, text: str, values: Mapping[str, Any]) -> str:
        jinja = self._environment
        marks = jinja.variable_start_string, jinja.block_start_string, jinja.comment_start_string
        if not any(mark in text for mark in marks):
            return text
        return _compiled(jinja, text).render(cookiecutter=values)


@lru_cache(maxsize=32)
def _environment(options: str, folders: tuple[Path, ...]) -> _Environment:
    for folder in folders:
        for link in filter(Path.is_symlink, (folder, *folder.rglob("*"))):
            if not link.resolve().is_relative_to(folder.parent):
                raise StarterError(f"{link} links to a file outside the starter. Copy it in.")
    extensions, settings = json.loads(options)
    return _Environment(
        context={"cookiecutter": {"_extensions": extensions}},
        loader=jinja2.FileSystemLoader(folders),
        **{"keep_trailing_newline": True, "undefined": jinja2.StrictUndefined, **settings},
    )


@lru_cache(maxsize=4096)
def _compiled(environment: _Environment, text: str) -> jinja2.Template:
    template = environment.from_string(text)
    # A plain dict: copying the chain of mappings that Jinja makes was half the cost of a render.
    template.globals = dict(template.globals)
    return template
