"""Whether a save replaces a file, adds to it, or must find none."""

import re
from collections.abc import Mapping
from typing import Any

_is_mode = re.compile(r"[bt]?[awx][bt+]*").fullmatch
# Spark's and SQL's words. pandas ignores a mode once it has an open file.
_SPELT_OUT = {"append": "a", "error": "x", "errorifexists": "x", "fail": "x"}


def take_mode(save_args: dict[str, Any], open_args: Mapping[str, Any]) -> str:
    """`a`, `x` or `w`. It may be written in either place, and is taken out of `save_args`."""
    modes = str(open_args.get("mode", ""))
    given = str(save_args.get("mode")).lower()
    if _is_mode(mode := _SPELT_OUT.get(given, given)):
        modes += mode
        del save_args["mode"]
    # This is fastparquet's way to ask.
    if save_args.pop("append", False):
        modes += "a"
    return next((mode for mode in "ax" if mode in modes), "w")
