"""Gives every vertex a box and every edge a route, top-down or left to right as fits better."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from math import sqrt
from typing import NamedTuple

from keelway.graph.layers import Layers, layered

Point = tuple[float, float]
Size = tuple[float, float]

_SCREEN = (1100, 760)
_BOX_GAP = 18
_WAYPOINT_GAP = 9
_PART_GAP = 44
# An edge ends in a straight piece this long, so that its arrowhead meets the box squarely.
_ARROW = 7
_ROUNDS = 24


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


@dataclass
class Layout:
    width: float = 0
    height: float = 0
    sideways: bool = False
    boxes: dict[str, Box] = field(default_factory=dict)
    # Points to pass through, from source to target.
    routes: dict[tuple[str, str], list[Point]] = field(default_factory=dict)


def lay_out(sizes: Mapping[str, Size], edges: list[tuple[str, str]]) -> Layout:
    parts = []
    for keys, inner in _connected_parts(sizes, edges):
        number = {key: index for index, key in enumerate(keys)}
        parts.append((keys, layered(len(keys), [(number[a], number[b]) for a, b in inner])))
    options = [
        _packed([_placed(keys, layers, sizes, sideways) for keys, layers in parts], sideways)
        for sideways in (False, True)
    ]
    return min(options, key=lambda it: max(it.width / _SCREEN[0], it.height / _SCREEN[1]))


def _connected_parts(
    sizes: Mapping[str, Size], edges: list[tuple[str, str]]
) -> Iterator[tuple[list[str], list[tuple[str, str]]]]:
    neighbours, leaving = defaultdict(list), defaultdict(list)
    for a, b in dict.fromkeys(edges):
        neighbours[a].append(b)
        neighbours[b].append(a)
        leaving[a].append((a, b))
    seen = set()
    for start in sizes:
        if start not in seen:
            seen.add(start)
            keys = [start]
            for key in keys:
                fresh = [other for other in dict.fromkeys(neighbours[key]) if other not in seen]
                seen.update(fresh)
                keys += fresh
            yield keys, [edge for key in keys for edge in leaving[key]]


def _placed(keys: list[str], layers: Layers, sizes: Mapping[str, Size], sideways: bool) -> Layout:
    """Works across and along the flow, and turns that into x and y at the end."""

    def turned(across: float, along: float) -> Point:
        return (along, across) if sideways else (across, along)

    extents = [turned(*sizes[key]) for key in keys]
    extents += [(0, 0)] * (len(layers.above) - len(keys))
    middle = _spread(layers, [breadth for breadth, _ in extents])
    band: dict[int, tuple[float, float]] = {}
    start = 0.0
    for row in layers.rows:
        end = start + max((extents[vertex][1] for vertex in row), default=0)
        band |= dict.fromkeys(row, (start, end))
        # Edges that travel far sideways need room to be told apart.
        reach = max((abs(middle[a] - middle[b]) for a in row for b in layers.below[a]), default=0)
        start = end + (46 if sideways else 29) + min(reach / 14, 170)

    breadth = max(middle[vertex] + extent[0] / 2 for vertex, extent in enumerate(extents))
    layout = Layout(*turned(breadth, end), sideways)
    for vertex, key in enumerate(keys):
        corner = (
            middle[vertex] - extents[vertex][0] / 2,
            (sum(band[vertex]) - extents[vertex][1]) / 2,
        )
        layout.boxes[key] = Box(*turned(*corner), *sizes[key])
    for (a, b), route in layers.routes.items():
        upper, lower = route[0], route[-1]
        points = [(middle[upper], (sum(band[upper]) + extents[upper][1]) / 2)]
        points += [(middle[vertex], along) for vertex in route for along in band[vertex]][1:-1]
        points.append((middle[lower], (sum(band[lower]) - extents[lower][1]) / 2))
        ordered = points if upper == a else points[::-1]
        if abs(ordered[-1][1] - ordered[-2][1]) < _ARROW:
            del ordered[-2]
        across, along = ordered[-1]
        ordered.insert(-1, (across, along - _ARROW if upper == a else along + _ARROW))
        layout.routes[keys[a], keys[b]] = [turned(*point) for point in ordered]
    return layout


def _spread(layers: Layers, breadths: list[float]) -> list[float]:
    """Each vertex's middle: as near to its neighbours' as the others in its row allow."""
    middle = [0.0] * len(breadths)
    offsets = []
    for row in layers.rows:
        steps = (
            (breadths[a] + breadths[b]) / 2
            + (_BOX_GAP if breadths[a] or breadths[b] else _WAYPOINT_GAP)
            for a, b in pairwise(row)
        )
        offsets.append(list(accumulate(steps, initial=0.0))[: len(row)])
        for vertex, offset in zip(row, offsets[-1], strict=True):
            middle[vertex] = offset - offsets[-1][-1] / 2

    for turn in range(_ROUNDS):
        near, far = (layers.below, layers.above) if turn % 2 else (layers.above, layers.below)
        rows = list(zip(layers.rows, offsets, strict=True))
        for row, row_offsets in rows[::-1] if turn % 2 else rows:
            wishes = []
            for vertex, offset in zip(row, row_offsets, strict=True):
                pulls = sorted(middle[other] for other in near[vertex] or far[vertex] or [vertex])
                median = (pulls[len(pulls) // 2] + pulls[(len(pulls) - 1) // 2]) / 2
                # Waypoints weigh more, which keeps long edges straight.
                wishes.append((median - offset, 1.0 if breadths[vertex] else 3.0))
            for vertex, offset, base in zip(row, row_offsets, _ascending(wishes), strict=True):
                middle[vertex] = base + offset
    left = min(at - breadth / 2 for at, breadth in zip(middle, breadths, strict=True))
    return [at - left for at in middle]


def _ascending(wishes: list[tuple[float, float]]) -> list[float]:
    """The non-decreasing values nearest to weighted wishes (pool adjacent violators)."""
    pools: list[tuple[float, float, int]] = []
    for value, weight in wishes:
        count = 1
        while pools and pools[-1][0] > value:
            other, other_weight, other_count = pools.pop()
            value = (value * weight + other * other_weight) / (weight + other_weight)
            weight, count = weight + other_weight, count + other_count
        pools.append((value, weight, count))
    return [value for value, _, count in pools for _ in range(count)]


def _packed(parts: list[Layout], sideways: bool) -> Layout:
    """Unconnected parts go on shelves, tallest first, in about the shape of a screen."""
    area = sum((part.width + _PART_GAP) * (part.height + _PART_GAP) for part in parts)
    limit = max(sqrt(area * _SCREEN[0] / _SCREEN[1]), _SCREEN[0], *(part.width for part in parts))
    whole = Layout(sideways=sideways)
    left = top = 0.0
    for part in sorted(parts, key=lambda part: -part.height):
        if left and left + part.width > limit:
            left, top = 0, whole.height + _PART_GAP
        for key, box in part.boxes.items():
            whole.boxes[key] = box._replace(left=box.left + left, top=box.top + top)
        for edge, route in part.routes.items():
            whole.routes[edge] = [(x + left, y + top) for x, y in route]
        whole.width = max(whole.width, left + part.width)
        whole.height = max(whole.height, top + part.height)
        left += part.width + _PART_GAP
    return whole
