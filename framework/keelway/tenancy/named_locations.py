"""Finds the locations that settings name, beside the one where a dataset keeps its data."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

from keelway.io.location import Location, split_url

_NAMES_A_PLACE = r"(?i)(path|file|filename|dir|directory|folder|location|uri|storage)$"
# These describe a dataset or log in to its store, and lead to no data.
_NO_DATA = ("metadata", "credentials")


def named_locations(settings: Any, folder: str, key: str = "") -> Iterator[str]:
    """Each path and URL in an entry's or a hook's settings. Relative paths start at `folder`."""
    if isinstance(settings, Mapping):
        for name, value in settings.items():
            if name not in _NO_DATA:
                yield from named_locations(value, folder, str(name))
        yield from _jdbc_database(settings)
    elif isinstance(settings, list | tuple):
        for value in settings:
            yield from named_locations(value, folder, key)
    elif isinstance(settings, str | os.PathLike):
        text = re.sub(r"^file:(?!//)", "", str(settings))
        if split_url(text.rpartition("::")[2]):
            yield text
        elif re.search(_NAMES_A_PLACE, key):
            yield os.path.join(folder, os.path.expanduser(text))


def _jdbc_database(options: Mapping[Any, Any]) -> Iterator[str]:
    """Spark's `dbtable: other.orders` leaves the database that its `url` opens."""
    url, table = options.get("url"), options.get("dbtable")
    if isinstance(url, str) and isinstance(table, str) and re.fullmatch(r"\w+(\.\w+)+", table):
        yield str(Location.in_database(url, schema=table.rpartition(".")[0]))
