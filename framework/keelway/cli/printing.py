"""How commands print data: as YAML, or as a table with no borders that `grep` and `cut` can use."""

# `keelway --help` loads this module, so each function imports what it alone needs.
from collections.abc import Sequence
from typing import Any

import click


def echo_yaml(data: Any, *, sort_keys: bool = True) -> None:
    import yaml

    class Dumper(yaml.CSafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    Dumper.add_multi_representer(object, lambda dumper, value: dumper.represent_str(str(value)))
    click.echo(
        yaml.dump(data, Dumper=Dumper, allow_unicode=True, width=1 << 16, sort_keys=sort_keys),
        nl=False,
    )


def echo_table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    echo_aligned([[title.upper() for title in heading], *rows])


def echo_aligned(lines: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def one_line(text: str, longest: int = 200) -> str:
    """Fit for a cell of a table: an error may quote data, with line breaks and escape codes."""
    line = " ".join("".join(it if it.isprintable() else " " for it in text).split())
    return line if len(line) <= longest else f"{line[: longest - 1]}…"
