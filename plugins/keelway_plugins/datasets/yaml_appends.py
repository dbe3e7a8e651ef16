"""Adds to a YAML file only what leaves it one document."""

from contextlib import suppress
from typing import IO

import yaml

from keelway.errors import DatasetError


def continuation(location: str, earlier: IO[str], saved: str) -> str:
    """A list can continue a list, and a block can gain keys. Anything else spoils the file."""
    before = earlier.read()
    with suppress(yaml.YAMLError, TypeError):
        old, new, both = map(yaml.safe_load, (before, saved, f"{before}\n{saved}"))
        if old is None or (isinstance(both, list | dict) and len(both) == len(old) + len(new)):
            return saved
    raise DatasetError(
        f"This data cannot be appended to '{location}', so nothing was added. Append a list to "
        "a list, or new keys to a block of keys."
    )
