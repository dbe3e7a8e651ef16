"""Renders a self-contained HTML page that holds the graph viewer."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from keelway.graph.diagram import View
from keelway.graph.svg import draw

_PACKAGE = "keelway.graph"


def render_page(template: str, views: Sequence[View], **context: Any) -> str:
    """`template` is Jinja that extends page.html and includes viewer.html. Values are escaped."""
    vertices = {vertex.key: vertex for view in views for vertex in view.diagram.vertices}
    numbers = {key: number for number, key in enumerate(vertices)}
    script = files(_PACKAGE).joinpath("templates/viewer.js").read_text(encoding="utf-8")
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.from_string(template).render(
        drawings=[(view, draw(view.diagram, numbers)) for view in views],
        vertices=[
            {"name": it.name, "kind": it.kind, "tone": it.tone, "facts": list(it.facts.items())}
            for it in vertices.values()
        ],
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **context,
    )


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60), ("s", 0.5)):
        if seconds >= 2 * size:
            return f"{seconds / max(size, 1):.1f} {unit}"
    return f"{seconds * 1000:.0f} ms"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
