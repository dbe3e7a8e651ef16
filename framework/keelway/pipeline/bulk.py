"""Keeps the garbage collector from going over a large pipeline again and again as it grows."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def building_in_bulk() -> Iterator[None]:
    """For a step that makes an object for each node, and no garbage."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
