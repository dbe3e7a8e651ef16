"""`keelway graph`"""

# `keelway --help` loads this module, so each function imports what it alone needs.
import os
import sys
from contextlib import redirect_stdout
from typing import Any

import click

from keelway.cli.options import open_project, selection_options, session_options, take_selection

_FORMATS = ("mermaid", "dot", "json", "html")
_BY_SUFFIX = {"dot": "dot", "gv": "dot", "json": "json", "html": "html", "htm": "html"}


@click.command()
@click.option(
    "--format",
    "style",
    type=click.Choice(_FORMATS, case_sensitive=False),
    help="Default: what the output's suffix implies, or mermaid.",
)
@click.option(
    "--output",
    "-o",
    type=click.File("w", encoding="utf-8", lazy=True),
    default="-",
    metavar="FILE",
    help="Default: standard output.",
)
@selection_options
@session_options
def graph(style: str | None, output: Any, **flags: Any) -> None:
    """Draw the pipeline as Mermaid, DOT, JSON or a web page."""

    from keelway.graph import text_formats
    from keelway.inspection.pipeline_graph import project_flow
    from keelway.session.options import SessionOptions

    # What a project prints as it is imported must not end up in the graph.
    with redirect_stdout(sys.stderr):
        selection = take_selection(flags)
        flow = project_flow(SessionOptions.settle(open_project(), **flags), selection)
    style = style or _BY_SUFFIX.get(output.name.rpartition(".")[2].lower(), "mermaid")
    if style == "html":
        from keelway.graph.pipeline_page import to_html

        text = to_html(flow)
    else:
        text = getattr(text_formats, f"to_{style}")(flow)
    if folder := os.path.dirname(output.name):
        os.makedirs(folder, exist_ok=True)
    output.write(text)
