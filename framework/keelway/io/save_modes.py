"""Whether a save replaces a file, adds to it, or must find none."""

import re
from collections.abc import Mapping
from typing import Any

_is_mode = re.compile(r"[bt]?[awx][bt+]*").fullmatch


def take_mode(save_args: dict[str, Any], open_args: Mapping[str, Any]) -> str:
    """`a`, `x` or `w`. It may be written in either place, and is taken out of `save_args`."""
    modes = str(open_args.get("mode", ""))
    if _is_mode(str(save_args.get("mode"))):
        modes += save_args.pop("mode")
    # This is fastparquet's way to ask.
    if save_args.pop("append", False):
        modes += "a"
    return next((mode for mode in "ax" if mode in modes), "w")
