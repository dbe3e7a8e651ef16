"""Finds the catalog entry for a name, with its factory filled in and its credentials inside."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from keelway.errors import (
    DatasetError,
    KeelwayError,
    MissingCredentialsError,
    Position,
    did_you_mean,
)
from keelway.io import patterns
from keelway.io.definitions import Locate, copy_entry, entry_error
from keelway.masking import remember_credentials

Entry = dict[str, Any]
DEFAULT_RUNTIME_PATTERNS: dict[str, Entry] = {"{default}": {"type": "MemoryDataset"}}


class LocatedEntries(dict[str, Entry]):
    """Catalog entries that can say where they were written."""

    def __init__(self, entries: Mapping[str, Entry], locate: Locate) -> None:
        super().__init__(entries)
        self.locate = locate

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class CatalogConfigResolver:
    """Finds the entry for a name: its own, else the most specific factory's, else memory.

    Args:
        config: Entries and factories, as `catalog.yml` has them.
        credentials: The blocks that entries name under `credentials`.
        default_runtime_patterns: Factories for the names that `config` does not cover.

    Raises:
        DatasetError: An entry is no mapping, or a factory uses a placeholder that its name lacks.
    """

    def __init__(
        self,
        config: Mapping[str, Entry] | None = None,
        credentials: Mapping[str, Any] | None = None,
        default_runtime_patterns: dict[str, Entry] | None = None,
    ) -> None:
        self.locate: Locate | None = getattr(config, "locate", None)
        self._credentials = {} if credentials is None else credentials
        self.entries: dict[str, Entry] = {}
        self.factories: dict[str, Entry] = {}
        for key, entry in (config or {}).items():
            if not isinstance(entry, dict):
                cause = "An entry needs a 'type' under it. If it is only a value to reuse, start "
                raise entry_error(key, f"{cause}its name with '_'.", self.position(key))
            (self.factories if patterns.is_pattern(str(key)) else self.entries)[str(key)] = entry
        for key, entry in self.factories.items():
            try:
                patterns.Pattern(key).check_entry(entry)
            except DatasetError as error:
                position = self.position(key)
                raise DatasetError(f"{position}: {error}" if position else error) from None
        self._patterns = patterns.rank(self.factories)
        self.runtime_factories = default_runtime_patterns or DEFAULT_RUNTIME_PATTERNS
        self._runtime_patterns = patterns.rank(self.runtime_factories)

    is_pattern = staticmethod(patterns.is_pattern)

    @property
    def config(self) -> dict[str, Entry]:
        """The explicit entries. Credentials that cannot be had stay as the name of their block."""
        entries: dict[str, Entry] = copy_entry(self.entries)
        for name, entry in entries.items():
            with suppress(KeelwayError):
                entries[name] = self._with_credentials(name, entry)
        return entries

    def list_patterns(self) -> list[str]:
        """The factories' names in the order in which they are tried, with the run's own last."""
        return [pattern.text for pattern in self._patterns + self._runtime_patterns]

    def match_dataset_pattern(self, ds_name: str) -> str | None:
        """The most specific factory that fits this name, leaving out a catch-all, or None."""
        return _first([pattern for pattern in self._patterns if pattern.specificity], ds_name)

    def match_user_catch_all_pattern(self, ds_name: str) -> str | None:
        """The config's catch-all factory, such as `{name}`, if it has one that fits."""
        return _first([pattern for pattern in self._patterns if not pattern.specificity], ds_name)

    def match_runtime_pattern(self, ds_name: str) -> str | None:
        """The factory that a run falls back on for this name."""
        return _first(self._runtime_patterns, ds_name)

    def resolve_pattern(self, ds_name: str) -> Entry:
        """The entry that builds this dataset, credentials included."""
        return self._with_credentials(ds_name, self.entry(ds_name) or self.runtime_entry(ds_name))

    def key(self, name: str) -> str | None:
        """The catalog key that covers a dataset: its own name or a factory's."""
        return name if name in self.entries else _first(self._patterns, name)

    def entry(self, name: str) -> Entry | None:
        """The entry that the user wrote for a dataset, with credentials still named."""
        if name in self.entries:
            return self.entries[name]
        return _filled(self._patterns, self.factories, name)

    def runtime_entry(self, name: str) -> Entry:
        """The entry that a run falls back on for a name that the config does not cover."""
        return _filled(self._runtime_patterns, self.runtime_factories, name) or {}

    def position(self, key: str | None, *keys: str) -> Position | None:
        """Where an entry, or the key at this path inside it, was written, if that is known."""
        return self.locate(key, *keys) if self.locate and key else None

    def _with_credentials(self, name: str, entry: Entry) -> Entry:
        resolved = {}
        for key, value in entry.items():
            if key == "credentials" and isinstance(value, str):
                value = self._credentials_block(name, value)
            elif isinstance(value, dict) and key not in ("validator", "metadata"):
                value = self._with_credentials(name, value)
            if key == "credentials":
                remember_credentials(value, key)
            resolved[key] = value
        return resolved

    def _credentials_block(self, name: str, block: str) -> Any:
        try:
            return self._credentials[block]
        except KeyError as error:
            hint = did_you_mean(block, map(str, self._credentials))
            fix = hint or " Add that block to conf/local/credentials.yml."
            position = self.position(self.key(name), "credentials")
            cause = f"There are no credentials named '{block}'.{fix}"
            raise MissingCredentialsError(*entry_error(name, cause, position).args) from error

    def __getstate__(self) -> dict[str, Any]:
        # A worker gets built datasets, and no credentials beyond the ones inside them.
        return vars(self) | {"locate": None, "_credentials": {}}


def _first(candidates: list[patterns.Pattern], name: str) -> str | None:
    return next((pattern.text for pattern in candidates if pattern.match(name) is not None), None)


def _filled(
    candidates: list[patterns.Pattern], entries: dict[str, Entry], name: str
) -> Entry | None:
    for pattern in candidates:
        if (values := pattern.match(name)) is not None:
            return dict(patterns.fill(entries[pattern.text], values))
    return None
