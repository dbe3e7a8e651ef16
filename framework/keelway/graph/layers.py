"""Sorts a connected graph into layers, and orders each layer so that few edges cross."""

from bisect import bisect_right, insort
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

Edge = tuple[int, int]

_SWEEPS = 12
# Routing every long edge could take quadratic time. Past this budget the longest go straight.
_WAYPOINTS_PER_ELEMENT = 12


@dataclass
class Layers:
    """Numbers from the vertex count upwards are waypoints: where a long edge crosses a layer."""

    rows: list[list[int]]
    above: list[list[int]]
    below: list[list[int]]
    # For each edge, from its upper end to its lower one. An edge that closes a cycle points up.
    routes: dict[Edge, list[int]]


def layered(count: int, edges: list[Edge]) -> Layers:
    order = _topological(count, edges)
    place = {vertex: index for index, vertex in enumerate(order)}
    downward = {(a, b): (a, b) if place[a] < place[b] else (b, a) for a, b in edges}
    ranks = _ranks(order, list(downward.values()))
    layers = _with_waypoints(ranks, downward)
    _untangle(layers)
    return layers


def _topological(count: int, edges: list[Edge]) -> list[int]:
    """An order that only edges which close a cycle run against."""
    children: list[list[int]] = [[] for _ in range(count)]
    for a, b in edges:
        children[a].append(b)
    targets = {b for _, b in edges}
    finished, seen = [], set()
    stack = [(vertex, False) for vertex in sorted(range(count), key=lambda v: v not in targets)]
    while stack:
        vertex, is_done = stack.pop()
        if is_done:
            finished.append(vertex)
        elif vertex not in seen:
            seen.add(vertex)
            stack += [(vertex, True), *((child, False) for child in children[vertex])]
    return finished[::-1]


def _ranks(order: list[int], edges: list[Edge]) -> list[int]:
    parents, children = defaultdict(list), defaultdict(list)
    for a, b in edges:
        children[a].append(b)
        parents[b].append(a)
    ranks = [0] * len(order)
    for vertex in order:
        ranks[vertex] = max((ranks[parent] + 1 for parent in parents[vertex]), default=0)
    # Moving a vertex down to its first reader shortens more edges than it stretches.
    for vertex in reversed(order):
        if children[vertex] and len(children[vertex]) >= len(parents[vertex]):
            ranks[vertex] = min(ranks[child] for child in children[vertex]) - 1
    return ranks


def _with_waypoints(ranks: list[int], downward: dict[Edge, Edge]) -> Layers:
    """The edges that leave one vertex share their waypoints, like branches of a trunk."""
    budget = _WAYPOINTS_PER_ELEMENT * (len(ranks) + len(downward))
    trunks: dict[int, list[int]] = {}
    routes = {}
    links: dict[Edge, None] = {}
    for edge, (a, b) in sorted(downward.items(), key=lambda it: ranks[it[1][1]] - ranks[it[1][0]]):
        span = ranks[b] - ranks[a]
        if span > budget:
            routes[edge] = [a, b]
            continue
        budget -= span - 1
        trunk = trunks.setdefault(a, [a])
        while len(trunk) < span:
            links[trunk[-1], len(ranks)] = None
            trunk.append(len(ranks))
            ranks.append(ranks[a] + len(trunk) - 1)
        links[trunk[span - 1], b] = None
        routes[edge] = [*trunk[:span], b]

    layers = Layers(
        [[] for _ in range(max(ranks) + 1)], [[] for _ in ranks], [[] for _ in ranks], routes
    )
    for a, b in links:
        layers.below[a].append(b)
        layers.above[b].append(a)
    # A depth-first walk puts the vertices of one branch side by side to begin with.
    seen = set()
    stack = sorted(range(len(ranks)), key=lambda vertex: (-ranks[vertex], -vertex))
    while stack:
        if (vertex := stack.pop()) not in seen:
            seen.add(vertex)
            layers.rows[ranks[vertex]].append(vertex)
            stack += [*reversed(layers.below[vertex]), *reversed(layers.above[vertex])]
    return layers


def _untangle(layers: Layers) -> None:
    """Sweep down and up, sorting by the mean place of neighbours, and keep the best result."""
    rows = layers.rows
    place = {vertex: index for row in rows for index, vertex in enumerate(row)}
    best, fewest = [row[:] for row in rows], _crossings(layers, place)
    for sweep in range(_SWEEPS):
        if not fewest:
            break
        sequence, neighbours = (rows[::-1], layers.below) if sweep % 2 else (rows, layers.above)
        for row in sequence:
            means = {
                vertex: sum(place[other] for other in neighbours[vertex]) / len(neighbours[vertex])
                for vertex in row
                if neighbours[vertex]
            }
            # A vertex with no neighbour on that side keeps its slot.
            moving = iter(sorted(means, key=means.__getitem__))
            row[:] = [next(moving) if vertex in means else vertex for vertex in row]
            place.update((vertex, index) for index, vertex in enumerate(row))
        if (crossings := _crossings(layers, place)) < fewest:
            best, fewest = [row[:] for row in rows], crossings
    layers.rows = best


def _crossings(layers: Layers, place: dict[int, int]) -> int:
    total = 0
    for row, _ in pairwise(layers.rows):
        ends: list[int] = []
        for vertex in row:
            for end in sorted(place[child] for child in layers.below[vertex]):
                total += len(ends) - bisect_right(ends, end)
                insort(ends, end)
    return total
