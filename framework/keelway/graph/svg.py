"""Draws a diagram as SVG. The page's style sheet gives the colours."""

from collections.abc import Mapping
from itertools import pairwise
from unicodedata import east_asian_width
from xml.etree.ElementTree import Element, SubElement, tostring

from keelway.graph.diagram import Diagram, Vertex
from keelway.graph.layout import Box, Point, Size, lay_out

_LONGEST_LABEL = 38
# The text is monospaced, so its width is known without a browser.
_EM_PER_COLUMN = 0.605
_LABEL_SIZE, _CAPTION_SIZE = 12.5, 10.5
_MARGIN = 24
# Colour is never the only sign of a state.
_SIGNS = {"good": "✓ ", "bad": "✕ ", "warn": "! "}


def draw(diagram: Diagram, numbers: Mapping[str, int]) -> str:
    """`numbers` gives each key the number by which the page's script knows it."""
    layout = lay_out({vertex.key: _size(vertex) for vertex in diagram.vertices}, diagram.edges)
    width, height = layout.width + 2 * _MARGIN, layout.height + 2 * _MARGIN
    svg = Element("svg", viewBox=f"{-_MARGIN} {-_MARGIN} {width:.0f} {height:.0f}")
    for (a, b), route in layout.routes.items():
        ends = {"data-from": str(numbers[a]), "data-to": str(numbers[b])}
        SubElement(svg, "path", {"class": "edge", "d": _path(route, layout.sideways), **ends})
    for vertex in diagram.vertices:
        svg.append(_shape(vertex, layout.boxes[vertex.key], numbers[vertex.key]))
    return tostring(svg, encoding="unicode")


def _lines(vertex: Vertex) -> tuple[str, str]:
    label = _SIGNS.get(vertex.tone, "") + _shortened(vertex.label)
    return label, _shortened(vertex.caption)


def _size(vertex: Vertex) -> Size:
    label, caption = _lines(vertex)
    text = max(_columns(label) * _LABEL_SIZE, _columns(caption) * _CAPTION_SIZE) * _EM_PER_COLUMN
    return round(text) + 28, (24 if vertex.kind == "data" else 32) + (13 if caption else 0)


def _shape(vertex: Vertex, box: Box, number: int) -> Element:
    classes = ["vertex", vertex.kind, vertex.tone, "dashed" * vertex.dashed]
    shape = Element(
        "g",
        {"class": " ".join(filter(None, classes)), "data-id": str(number)},
        transform=f"translate({box.left:.0f} {box.top:.0f})",
    )
    SubElement(shape, "title").text = vertex.name
    radius = box.height / 2 if vertex.kind == "data" else 6
    SubElement(shape, "rect", width=str(box.width), height=str(box.height), rx=str(radius))
    label, caption = _lines(vertex)
    x, baseline = str(box.width / 2), box.height / 2 + (-2 if caption else 4)
    SubElement(shape, "text", x=x, y=str(baseline)).text = label
    if caption:
        SubElement(shape, "text", {"class": "caption"}, x=x, y=str(baseline + 14)).text = caption
    return shape


def _path(route: list[Point], sideways: bool) -> str:
    commands = [f"M{route[0][0]:.0f} {route[0][1]:.0f}"]
    for (x0, y0), (x1, y1) in pairwise(route):
        if abs(y1 - y0 if sideways else x1 - x0) < 1:
            if commands[-1].startswith("L"):
                commands.pop()
            commands.append(f"L{x1:.0f} {y1:.0f}")
        else:
            x, y = (x0 + x1) / 2, (y0 + y1) / 2
            bends = (x, y0, x, y1) if sideways else (x0, y, x1, y)
            commands.append("C" + " ".join(f"{value:.0f}" for value in (*bends, x1, y1)))
    return "".join(commands)


def _shortened(text: str) -> str:
    """Names differ most at their ends, so the middle goes."""
    return text if len(text) <= _LONGEST_LABEL else f"{text[:13]}…{text[14 - _LONGEST_LABEL :]}"


def _columns(text: str) -> int:
    return sum(2 if east_asian_width(character) in "WF" else 1 for character in text)
