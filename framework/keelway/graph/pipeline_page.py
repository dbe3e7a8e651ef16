"""A pipeline as a page: the whole graph, its namespaces folded, and each namespace alone."""

from collections import Counter, defaultdict
from importlib.resources import files
from itertools import accumulate

from keelway.graph.diagram import Diagram, Tone, Vertex, View
from keelway.graph.flow import Flow, Step
from keelway.graph.page import counted, duration, render_page

# Past this many nodes the whole graph is too small to read, so the page opens folded.
_MOST_NODES_UNFOLDED = 30
_TONES: dict[str, Tone] = {"finished": "good", "failed": "bad", "skipped": "idle"}


def to_html(flow: Flow) -> str:
    timed = [
        (step.result.seconds, number, step)
        for number, step in enumerate(flow.steps)
        if step.result and step.result.seconds is not None
    ]
    statuses = Counter(step.result.status if step.result else "not run" for step in flow.steps)
    return render_page(
        files("keelway.graph").joinpath("templates/pipeline.html").read_text(encoding="utf-8"),
        _views(flow),
        flow=flow,
        size=f"{counted(len(flow.steps), 'node')} · {counted(len(flow.datasets), 'dataset')}",
        statuses=[
            (status, count, _TONES.get(status, "info")) for status, count in statuses.most_common()
        ],
        slowest=[(step.name, duration(seconds)) for seconds, _, step in sorted(timed)[:-6:-1]],
    )


def _views(flow: Flow) -> list[View]:
    data = {name: _data_vertex(name, kind) for name, kind in flow.datasets.items()}
    members: dict[str, list[Step]] = defaultdict(list)
    for step in flow.steps:
        for namespace in _namespaces(step):
            members[namespace].append(step)
    views = [View("*", "Whole pipeline", _diagram(flow.steps, data))]
    if members:
        place = 0 if len(flow.steps) > _MOST_NODES_UNFOLDED and len(members) > 1 else 1
        views.insert(place, View("**", "Namespaces, folded", _folded(flow, members, data)))
    for name in sorted(members, key=lambda name: name.split(".")):
        diagram = _diagram(members[name], data)
        label = name.rpartition(".")[2]
        views.append(View(name, label, diagram, name.count(".") + 1, _worst(members[name])))
    return views


def _diagram(steps: list[Step], data: dict[str, Vertex]) -> Diagram:
    vertices, edges = {}, []
    for step in steps:
        vertex = _step_vertex(step)
        vertices[vertex.key] = vertex
        vertices |= {data[name].key: data[name] for name in step.inputs + step.outputs}
        edges += [(data[name].key, vertex.key) for name in step.inputs]
        edges += [(vertex.key, data[name].key) for name in step.outputs]
    return Diagram(list(vertices.values()), edges)


def _folded(flow: Flow, members: dict[str, list[Step]], data: dict[str, Vertex]) -> Diagram:
    """Each outermost namespace is one box. Only datasets of the nodes outside them are drawn."""
    loose = _diagram([step for step in flow.steps if not step.namespace], data)
    drawn = {vertex.key for vertex in loose.vertices}
    groups = {name: _group_vertex(name, it) for name, it in members.items() if "." not in name}
    inside = [(groups[_namespaces(step)[0]].key, step) for step in flow.steps if step.namespace]
    writers = {name: group for group, step in inside for name in step.outputs}
    edges = [(group, data[name].key) for name, group in writers.items() if data[name].key in drawn]
    for group, step in inside:
        for name in step.inputs:
            source = data[name].key if data[name].key in drawn else writers.get(name, group)
            if group not in (source, writers.get(name)):
                edges.append((source, group))
    return Diagram([*groups.values(), *loose.vertices], [*loose.edges, *dict.fromkeys(edges)])


def _step_vertex(step: Step) -> Vertex:
    status, seconds = step.result or ("", None)
    timing = duration(seconds) if seconds is not None else ""
    facts = {
        "Last run": ", ".join(filter(None, (status, timing))),
        "Function": step.function,
        "Namespace": step.namespace or "",
        "Tags": ", ".join(step.tags),
        "Parameters": "\n".join(step.parameters),
    }
    note = timing if status == "finished" else status
    return Vertex(
        f"step:{step.name}",
        "step",
        step.name,
        step.label,
        caption=" · ".join(filter(None, (step.namespace, note))),
        tone=_TONES.get(status, ""),
        facts={title: text for title, text in facts.items() if text},
    )


def _data_vertex(name: str, kind: str | None) -> Vertex:
    in_memory = kind is None or kind.rpartition(".")[2] == "MemoryDataset"
    facts = {"Type": kind or "in memory"}
    return Vertex(f"data:{name}", "data", name, name, dashed=in_memory, facts=facts)


def _group_vertex(name: str, steps: list[Step]) -> Vertex:
    seconds = sum(step.result.seconds or 0 for step in steps if step.result)
    caption = counted(len(steps), "node") + (f" · {duration(seconds)}" if seconds else "")
    return Vertex(f"group:{name}", "group", name, name, caption, _worst(steps))


def _namespaces(step: Step) -> list[str]:
    parts = step.namespace.split(".") if step.namespace else []
    return list(accumulate(parts, lambda outer, inner: f"{outer}.{inner}"))


def _worst(steps: list[Step]) -> Tone:
    tones = {_TONES.get(step.result.status, "") if step.result else "" for step in steps}
    order: tuple[Tone, ...] = ("bad", "", "good", "idle")
    return next(tone for tone in order if tone in tones)
