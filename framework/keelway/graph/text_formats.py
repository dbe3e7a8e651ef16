"""A pipeline as Mermaid, DOT or JSON."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from keelway.graph.flow import Flow, Step

JSON_VERSION = 1


def to_json(flow: Flow) -> str:
    run = flow.last_run
    nodes = [
        {
            "name": step.name,
            "function": step.function,
            "namespace": step.namespace,
            "tags": step.tags,
            **({"each": step.each} if step.each else {}),
            "inputs": step.inputs,
            "parameters": step.parameters,
            "outputs": step.outputs,
            "last_run": step.result._asdict() if step.result else None,
        }
        for step in flow.steps
    ]
    document = {
        "version": JSON_VERSION,
        "nodes": nodes,
        "datasets": [{"name": name, **it._asdict()} for name, it in flow.datasets.items()],
        "last_run": {"id": run.id, "started": run.started, "status": run.status} if run else None,
    }
    return json.dumps(document, indent=2) + "\n"


def to_mermaid(flow: Flow) -> str:
    def quoted(text: str) -> str:
        text = text or " "  # Mermaid cannot parse an empty label.
        return '"' + re.sub(r"[^\w .:/@-]", lambda match: f"#{ord(match[0])};", text) + '"'

    body = _nested(
        flow,
        step=lambda key, text: f"{key}[{quoted(text)}]",
        data=lambda key, text: f"{key}([{quoted(text)}])",
        opening=lambda key, text: f"subgraph {key}[{quoted(text)}]",
        closing="end",
    )
    edges = (f"  {a} --> {b}" for a, b in _edges(flow))
    return "\n".join(["flowchart TD", *body, *edges, ""])


def to_dot(flow: Flow) -> str:
    def quoted(text: str) -> str:
        escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
        return '"' + escaped.replace("\n", "\\n") + '"'

    body = _nested(
        flow,
        step=lambda key, text: f"{key} [label={quoted(text)}, shape=box];",
        data=lambda key, text: f"{key} [label={quoted(text)}, shape=ellipse];",
        opening=lambda key, text: f"subgraph cluster_{key} {{ label={quoted(text)};",
        closing="}",
    )
    edges = (f"  {a} -> {b};" for a, b in _edges(flow))
    return "\n".join(["digraph pipeline {", *body, *edges, "}", ""])


_Line = Callable[[str, str], str]


def _nested(flow: Flow, *, step: _Line, data: _Line, opening: _Line, closing: str) -> Iterator[str]:
    """Every vertex, inside its namespaces. Ids are numbered, so no name is read as syntax."""
    lines: dict[tuple[str, ...], list[str]] = defaultdict(list, {(): []})
    for number, item in enumerate(flow.steps):
        lines[_path(item)].append(step(f"n{number}", item.label))
    homes = {name: _path(item) for item in flow.steps for name in item.outputs}
    for number, name in enumerate(flow.datasets):
        lines[homes.get(name, ())].append(data(f"d{number}", name))

    inside: tuple[str, ...] = ()
    for number, path in enumerate([*sorted(lines), ()]):
        while inside != path[: len(inside)]:
            yield "  " * len(inside) + closing
            inside = inside[:-1]
        while inside != path:
            inside = path[: len(inside) + 1]
            yield "  " * len(inside) + opening(f"g{number}_{len(inside)}", inside[-1])
        yield from ("  " * (len(inside) + 1) + line for line in lines.pop(path, ()))


def _path(step: Step) -> tuple[str, ...]:
    return tuple(step.namespace.split(".")) if step.namespace else ()


def _edges(flow: Flow) -> Iterator[tuple[str, str]]:
    ids = {name: f"d{number}" for number, name in enumerate(flow.datasets)}
    for number, step in enumerate(flow.steps):
        yield from ((ids[name], f"n{number}") for name in step.inputs)
        yield from ((f"n{number}", ids[name]) for name in step.outputs)
