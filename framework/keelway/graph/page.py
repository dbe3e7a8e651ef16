"""Renders a self-contained HTML page. Its script lays out and draws each view when it is opened."""

import base64
import hashlib
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from keelway.graph.diagram import View
from keelway.masking import mask

_PACKAGE = "keelway.graph"
_VIEWER_SCRIPTS = ("layers", "layout", "drawing", "camera", "graph", "details", "viewer")


def render_page(template: str, views: Sequence[View], script: str = "", **context: Any) -> str:
    """`template` is Jinja that extends page.html. Its values are escaped, and their secrets masked.

    If there are views, it includes viewer.html, and the view named `*` holds the whole graph.
    `script` runs after the viewer's own.
    """
    names = ("address", *(_VIEWER_SCRIPTS if views else ()))
    shared = (files(_PACKAGE).joinpath(f"scripts/{name}.js") for name in names)
    script = "\n".join(['"use strict";', *(it.read_text("utf-8") for it in shared), script])
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        finalize=lambda value: mask(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["link"] = _link
    # Without this, Jinja sorts the keys, and so the facts.
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.from_string(template).render(
        views=views,
        graph=_graph(views),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **context,
    )


def _link(**changes: str) -> str:
    """An address within the page, as address.js reads it. An empty value removes its key."""
    return f"#{urlencode(changes)}"


def _graph(views: Sequence[View]) -> dict[str, Any]:
    """Each vertex once, and views that refer to it by number."""
    vertices = {vertex.key: vertex for view in views for vertex in view.diagram.vertices}
    numbers = {key: number for number, key in enumerate(vertices)}
    return {
        "vertices": list(map(vars, vertices.values())),
        "views": [
            {
                "name": view.name,
                "vertices": [numbers[vertex.key] for vertex in view.diagram.vertices],
                "edges": [(numbers[a], numbers[b]) for a, b in view.diagram.edges],
            }
            for view in views
        ],
    }


def name_order(name: str) -> str:
    """A sort key that puts `region_2` before `region_10`."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name.casefold())


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60), ("s", 0.5)):
        if seconds >= 2 * size:
            return f"{seconds / max(size, 1):.1f} {unit}"
    return f"{seconds * 1000:.0f} ms"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
