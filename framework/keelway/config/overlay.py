"""Config that states only what differs, and is laid over every environment."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any

from keelway.config.errors import ConfigError, MissingConfigException
from keelway.config.files import OPTIONAL_ENV, ConfigFiles
from keelway.config.merging import join, soft_merge
from keelway.config.reader import Document
from keelway.config.sources import SUFFIXES
from keelway.errors import listed


class Overlay:
    """Files, and parameters that win over them.

    The files lie in the overlay's own folder, or in folders that are named as the environments of
    `under`. Of those, only the environments in use are read.
    """

    def __init__(
        self, under: ConfigFiles, files: ConfigFiles | None, params: Mapping[str, Any]
    ) -> None:
        self._under = under
        self.files = files
        self.params = params

    def documents(self, envs: Sequence[str], patterns: Sequence[str]) -> list[list[Document]]:
        """In groups, with the one that wins at the end."""
        if self.files is None:
            return []
        if not self.files.source.has_folder(""):
            raise MissingConfigException(
                f"There is no folder {self.files.shown('')}. Check the tenant's conf_overlay."
            )
        shared = [it for it in self.files.matching("", patterns) if not self._env_of(it, envs)]
        # A folder that only `**` takes may be meant for one environment, and would go to all.
        named = self.files.matching("", (it for it in patterns if not it.startswith("**")))
        for path in shared if "" not in envs else ():
            if "/" in path and path not in named:
                raise self._no_environment(path, envs[0])
        groups = [self.files.read(shared)]
        return groups + [self.files.documents(env, patterns) for env in envs if env]

    def _no_environment(self, path: str, base: str) -> ConfigError:
        assert self.files
        files = self._under.source.files_under("")
        known = sorted({it.partition("/")[0] for it in files if "/" in it})
        return ConfigError(
            f"{self.files.shown(path)} lies in a folder that is none of the project's "
            f"environments, {listed(known)}. Rename the folder or, if it is for all of them, move "
            f"it into {self.files.shown(base)}."
        )

    def _env_of(self, path: str, envs: Collection[str]) -> str | None:
        folder, is_nested, _ = path.partition("/")
        if not is_nested or folder in envs:
            return folder if is_nested else None
        is_env = folder == OPTIONAL_ENV or self._under.source.has_folder(folder)
        return folder if is_env and "" not in envs else None

    def changes(self, kind: str, groups: list[list[Document]]) -> dict[Any, Any]:
        changes: dict[Any, Any] = {}
        for group in groups:
            changes = laid_over(kind, changes, join(group, by_leaf=kind == "parameters"))
        return laid_over(kind, changes, self.params if kind == "parameters" else {})

    def unread_files(self, envs: Sequence[str], patterns: Sequence[str]) -> Iterator[str]:
        """Those of its config files that no pattern takes."""
        read = {document.path for group in self.documents(envs, patterns) for document in group}
        for path in self.files.matching("", ["**"]) if self.files else ():
            is_in_use = self._env_of(path, envs) in (None, *envs)
            shown = self.files.shown(path) if self.files else path
            if is_in_use and path.lower().endswith(SUFFIXES) and shown not in read:
                yield shown

    def digest(self, without: Sequence[str]) -> str:
        files = self.files.digest([""], without) if self.files else ""
        return sha256(ascii((files, self.params)).encode()).hexdigest()


def laid_over(kind: str, data: dict[Any, Any], changes: Mapping[Any, Any]) -> dict[Any, Any]:
    """Key by key, but for what is only right as a whole."""
    merged = dict(data)
    for key, change in changes.items():
        under = data.get(key)
        is_whole = kind == "credentials" or (kind == "catalog" and _changes_type(under, change))
        merged[key] = change if is_whole or key not in data else soft_merge(under, change)
    return merged


def _changes_type(entry: Any, change: Any) -> bool:
    """The arguments of one class mean nothing to another."""
    if not (isinstance(entry, dict) and isinstance(change, dict) and "type" in change):
        return False
    return len({tuple(str(it.get("type")).split(".")[-2:]) for it in (entry, change)}) > 1


def new_keys(
    changes: Mapping[Any, Any], known: Mapping[Any, Any], parents: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    """The keys that `known` lacks, each with those that it has in that place."""
    for key, value in changes.items():
        if key not in known:
            yield (*parents, str(key)), list(map(str, known))
        # An empty block is there to be filled.
        elif isinstance(value, Mapping) and isinstance(known[key], Mapping) and known[key]:
            yield from new_keys(value, known[key], (*parents, str(key)))
