"""Starters: the templates that projects are made from, and the code that renders them."""

from typing import NamedTuple

__all__ = ["Starter"]


class Starter(NamedTuple):
    """What an entry point in the group `keelway.starters` refers to. Its name is the alias.

    `template_path` is a folder or a git URL, and `directory` the starter's place inside it.
    """

    template_path: str
    directory: str | None = None
