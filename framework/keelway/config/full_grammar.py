"""Hands a value to OmegaConf, with the resolvers of one config loader."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from omegaconf import OmegaConf
from omegaconf.basecontainer import BaseContainer
from omegaconf.errors import GrammarParseError, InterpolationResolutionError, OmegaConfBaseException

from keelway.config.errors import ConfigError
from keelway.config.resolvers import Keys, Resolvers, Unresolvable, unknown_resolver

_table_in_use = threading.RLock()


class InterpolationError(ConfigError, InterpolationResolutionError):
    """A `${…}` cannot be filled in."""


class FullGrammar:
    def __init__(self, data: dict[Any, Any]) -> None:
        self._data = data
        self._config: Any = None

    def resolve(self, keys: Keys, resolvers: Resolvers) -> Any:
        try:
            with _only(resolvers):
                if self._config is None:
                    self._config = OmegaConf.create(self._data, flags={"allow_objects": True})
                value = self._config
                for key in keys:
                    value = value[key]
                is_block = OmegaConf.is_config(value)
                return OmegaConf.to_container(value, resolve=True) if is_block else value
        except OmegaConfBaseException as error:
            raise Unresolvable(self._explain(error, resolvers)) from None

    def _explain(self, error: OmegaConfBaseException, resolvers: Resolvers) -> str:
        text = str(error).partition("\n")[0]
        if isinstance(error, GrammarParseError):
            where = f" in '{error.full_key}'" if error.full_key else ""
            return f"a '${{…}}'{where} is malformed. If it is plain text, write it as '\\${{'."
        if unknown := re.fullmatch(r"Unsupported interpolation type (\S+)", text):
            return unknown_resolver(unknown[1], resolvers)
        return re.sub(
            r"^(Unresolvable|ConfigError) raised while resolving interpolation: ", "", text
        )


@contextmanager
def _only(resolvers: Resolvers) -> Iterator[None]:
    """OmegaConf has one table of resolvers for the process, so ours are in it only while in use."""
    with _table_in_use:
        table = BaseContainer._resolvers  # noqa: SLF001 (OmegaConf has no call that lists them)
        before = dict(table)
        try:
            OmegaConf.clear_resolver("oc.env")
            for name, resolver in resolvers.items():
                OmegaConf.register_resolver(
                    name, resolver, replace=True, annotation_validation="off"
                )
            yield
        finally:
            table.clear()
            table.update(before)
