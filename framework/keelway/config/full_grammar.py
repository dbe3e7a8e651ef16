"""Hands a value to OmegaConf, with the resolvers of one config loader."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from omegaconf import OmegaConf
from omegaconf.basecontainer import BaseContainer
from omegaconf.errors import (
    GrammarParseError,
    InterpolationKeyError,
    InterpolationResolutionError,
    OmegaConfBaseException,
    UnsupportedInterpolationType,
)

from keelway.config.errors import ConfigError
from keelway.config.resolvers import (
    Keys,
    Malformed,
    Resolvers,
    UnknownKey,
    UnknownResolver,
    Unresolvable,
    lent,
    unknown_resolver,
)

table_in_use = threading.RLock()


class InterpolationError(ConfigError, InterpolationResolutionError):
    """A `${…}` cannot be filled in."""


class UnknownResolverError(InterpolationError, UnsupportedInterpolationType):
    """A `${name:…}` names no resolver."""


class UnknownKeyError(InterpolationError, InterpolationKeyError):
    """A `${…}` refers to a key that is not there."""


class MalformedError(InterpolationError, GrammarParseError):
    """A `${…}` cannot be parsed."""


# Each is also the class that OmegaConf raises for the fault, since programs catch those.
ERRORS: dict[type, type[InterpolationError]] = {
    Unresolvable: InterpolationError,
    UnknownResolver: UnknownResolverError,
    UnknownKey: UnknownKeyError,
    Malformed: MalformedError,
}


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
            raise self._explain(error, resolvers) from None

    def _explain(self, error: OmegaConfBaseException, resolvers: Resolvers) -> Unresolvable:
        text = str(error).partition("\n")[0]
        if isinstance(error, GrammarParseError):
            where = f" in '{error.full_key}'" if error.full_key else ""
            fix = "If it is plain text, write it as '\\${'."
            return Malformed(f"a '${{…}}'{where} is malformed. {fix}")
        if unknown := re.fullmatch(r"Unsupported interpolation type (\S+)", text):
            return UnknownResolver(unknown_resolver(unknown[1], resolvers))
        kind = UnknownKey if isinstance(error, InterpolationKeyError) else Unresolvable
        ours = "Unresolvable|UnknownKey|ConfigError"
        return kind(re.sub(rf"^({ours}) raised while resolving interpolation: ", "", text))


def register(resolvers: Resolvers, *, replace: bool = False) -> list[str]:
    """Put resolvers in OmegaConf's table for the whole process, and give the names of those put."""
    with table_in_use:
        names = [name for name in resolvers if replace or not OmegaConf.has_resolver(name)]
        for name in names:
            OmegaConf.register_resolver(
                name, resolvers[name], replace=True, annotation_validation="off"
            )
        return names


@contextmanager
def _only(resolvers: Resolvers) -> Iterator[None]:
    """OmegaConf has one table of resolvers for the process, so ours are in it only while in use."""
    with table_in_use:
        table = BaseContainer._resolvers  # noqa: SLF001 (OmegaConf has no call that lists them)
        before = dict(table)
        try:
            for name in ("oc.env", *lent):
                OmegaConf.clear_resolver(name)
            register(resolvers, replace=True)
            yield
        finally:
            table.clear()
            table.update(before)
