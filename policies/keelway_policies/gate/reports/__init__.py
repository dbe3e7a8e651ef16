"""The gate's result in each format, one to a module, each with a `render` function."""

from importlib import import_module
from pathlib import Path

from keelway_policies.gate.results import GateResult


def render(result: GateResult, format_name: str, here: Path) -> str:
    """`here` is the folder that a person at the terminal reads paths from."""
    text: str = import_module(f"{__name__}.{format_name}").render(result, here)
    return text
