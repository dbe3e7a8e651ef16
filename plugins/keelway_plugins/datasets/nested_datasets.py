"""Keeps the files and datasets inside a dataset within the bounds of their owner."""

import re
from typing import Any

from keelway.errors import DatasetError
from keelway.io import AbstractDataset
from keelway.io.traits import Traits

Dataset = AbstractDataset[Any, Any]
_is_plain_name = re.compile(r"[^./\\:][^/\\:]*").fullmatch


def member_path(folder: str, name: object) -> str:
    """The name comes from a node's data, so it must not lead out of the folder."""
    if _is_plain_name(str(name)):
        return f"{folder}/{name}"
    steps = re.split(r"[/\\]", str(name).lstrip("/"))
    if ".." in steps or not steps[-1] or "::" in str(name):
        raise DatasetError(
            f"{name!r} does not name a file inside '{folder}'. "
            "Use names such as '2026/01', without '..' or '::'."
        )
    return "/".join([folder, *(step for step in steps if step not in ("", "."))])


def guarded(member: Dataset, owner: Dataset, *, write: bool) -> Dataset:
    """The member, once the tenant guard that watches its owner has approved it."""
    traits = Traits(member)
    traits.guard_like(owner)
    traits.check_locations(write=write)
    return member
