"""Tables and coloured words for a terminal."""

from collections.abc import Sequence

import click

from keelway.masking import mask

_COLOURS = {
    **dict.fromkeys(("up to date", "passed", "Passed"), "green"),
    **dict.fromkeys(("draft", "declined", "left alone", "behind", "drifted", "warning"), "yellow"),
    **dict.fromkeys(("problem", "failed", "Failed", "error"), "red"),
    "request open": "cyan",
}


def table(heading: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Never wrapped or cut, so that a row can be searched for and a link can be clicked."""
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    for row in (heading, *rows):
        line = "  ".join(map(cell, row, widths)).rstrip()
        click.echo(click.style(line, bold=True) if row is heading else line)


def cell(text: str, width: int = 0) -> str:
    shown = click.style(text, _COLOURS[text]) if text in _COLOURS else plain(text)
    return shown + " " * (width - len(text))


def plain(text: str) -> str:
    """A repository's text must not steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in mask(text))
