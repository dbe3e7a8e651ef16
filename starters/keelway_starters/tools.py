"""Reads the answers to `--tools` and `--example`, in the spellings that Kedro takes."""

import re

from keelway.errors import did_you_mean
from keelway_starters.errors import StarterError

TOOLS = ("lint", "test", "log", "docs", "data", "pyspark")
_OTHER_SPELLINGS = {"tests": "test", "logs": "log", "doc": "docs"}


def chosen_tools(text: str) -> str:
    """Names, numbers from 1 and ranges such as `1-3`, as names in order between commas."""
    words = [word for word in re.split(r"[,\s]+", text.lower()) if word]
    if words in (["all"], ["none"], []):
        return ",".join(TOOLS) if words == ["all"] else "none"
    chosen: set[str] = set()
    for word in (_OTHER_SPELLINGS.get(word, word) for word in words):
        span = re.fullmatch(r"([1-6])(?:-([1-6]))?", word)
        numbered = TOOLS[int(span[1]) - 1 : int(span[2] or span[1])] if span else ()
        if not numbered and word not in TOOLS:
            raise StarterError(
                f"'{word}' is not a tool.{did_you_mean(word, TOOLS)} Choose from "
                f"{', '.join(TOOLS)}, or give 'all' or 'none' by itself."
            )
        chosen.update(numbered or [word])
    return ",".join(tool for tool in TOOLS if tool in chosen)


def wants_example(answer: object) -> bool:
    word = str(answer).strip().lower()
    if word not in ("y", "yes", "true", "n", "no", "false"):
        raise StarterError(f"Whether to include the example is 'y' or 'n', not '{answer}'.")
    return word in ("y", "yes", "true")
