"""A pipeline as a page: the whole graph, its namespaces folded, and each namespace alone."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from importlib.resources import files
from itertools import accumulate

from keelway.graph.diagram import Diagram, Tone, Vertex, View
from keelway.graph.flow import Flow, NodeResult, Step, Storage
from keelway.graph.page import counted, duration, name_order, render_page

# Past this many nodes the whole graph is too large to take in, so the page opens folded.
_MOST_NODES_UNFOLDED = 30
_MOST_SHORTCUTS = 5
# Less than this is the cost of running any node.
_NOTABLE_SECONDS = 0.01
_NOT_RUN = "not run"
# The worst first.
_TONES: dict[str, Tone] = {
    "failed": "bad",
    _NOT_RUN: "absent",
    "finished": "good",
    "skipped": "idle",
}


def to_html(flow: Flow) -> str:
    run = flow.last_run
    unreached, keys = NodeResult(_NOT_RUN if run else "", None), run.keys if run else {}
    steps = {
        it.name: _step_vertex(it, it.result or unreached, keys.get(it.name, {}))
        for it in flow.steps
    }
    statuses = Counter(it.status for it in steps.values())
    failed = [it for it in steps.values() if it.status == "failed"]
    slowest = [
        (steps[it.name].key, it.name, steps[it.name].tone, duration(_seconds(it)))
        for it in sorted(flow.steps, key=_seconds, reverse=True)[:_MOST_SHORTCUTS]
        if _seconds(it) >= _NOTABLE_SECONDS
    ]
    return render_page(
        files("keelway.graph").joinpath("templates/pipeline.html").read_text(encoding="utf-8"),
        _views(flow, steps),
        flow=flow,
        size=f"{counted(len(flow.steps), 'node')} · {counted(len(flow.datasets), 'dataset')}",
        statuses=[
            (status, statuses[status], _TONES.get(status, "info"))
            for status in {**_TONES, **statuses}
            if statuses[status]
        ],
        failed=failed,
        slowest=slowest,
    )


def _views(flow: Flow, steps: dict[str, Vertex]) -> list[View]:
    saved = flow.last_run.saved if flow.last_run else {}
    data = {name: _data_vertex(name, it, saved.get(name)) for name, it in flow.datasets.items()}
    members: dict[str, list[Step]] = defaultdict(list)
    for step in flow.steps:
        for namespace in _namespaces(step):
            members[namespace].append(step)
    members = dict(sorted(members.items(), key=lambda it: [*map(name_order, it[0].split("."))]))
    tones = {name: _worst([steps[it.name] for it in inside]) for name, inside in members.items()}
    views = [View("*", "Whole pipeline", _diagram(flow.steps, steps, data))]
    if members:
        groups = {
            name: _group_vertex(name, inside, tones[name])
            for name, inside in members.items()
            if "." not in name
        }
        place = 0 if len(flow.steps) > _MOST_NODES_UNFOLDED and len(members) > 1 else 1
        views.insert(place, View("**", "Namespaces, folded", _folded(flow, groups, steps, data)))
    for name, inside in members.items():
        label, depth = name.rpartition(".")[2], name.count(".") + 1
        views.append(View(name, label, _diagram(inside, steps, data), depth, tones[name]))
    return views


def _diagram(drawn: list[Step], steps: dict[str, Vertex], data: dict[str, Vertex]) -> Diagram:
    vertices, edges = {}, []
    for step in drawn:
        vertex = steps[step.name]
        vertices[vertex.key] = vertex
        vertices |= {data[name].key: data[name] for name in step.inputs + step.outputs}
        edges += [(data[name].key, vertex.key) for name in step.inputs]
        edges += [(vertex.key, data[name].key) for name in step.outputs]
    return Diagram(list(vertices.values()), edges)


def _folded(
    flow: Flow, groups: dict[str, Vertex], steps: dict[str, Vertex], data: dict[str, Vertex]
) -> Diagram:
    """Each outermost namespace is one box. Only datasets of the nodes outside them are drawn."""
    loose = _diagram([step for step in flow.steps if not step.namespace], steps, data)
    drawn = {vertex.key for vertex in loose.vertices}
    inside = [(groups[_namespaces(step)[0]].key, step) for step in flow.steps if step.namespace]
    writers = {name: group for group, step in inside for name in step.outputs}
    edges = [(group, data[name].key) for name, group in writers.items() if data[name].key in drawn]
    for group, step in inside:
        for name in step.inputs:
            source = data[name].key if data[name].key in drawn else writers.get(name, group)
            if group not in (source, writers.get(name)):
                edges.append((source, group))
    return Diagram([*groups.values(), *loose.vertices], [*loose.edges, *dict.fromkeys(edges)])


def _step_vertex(step: Step, result: NodeResult, keys: Mapping[str, int]) -> Vertex:
    timing = duration(result.seconds) if result.seconds is not None else ""
    outcome = "not run for all keys" if keys and result.status == _NOT_RUN else result.status
    counts = ", ".join(f"{counted(count, 'key')} {it}" for it, count in sorted(keys.items()))
    facts = {
        "Last run": "\n".join(filter(None, (", ".join(filter(None, (outcome, timing))), counts))),
        "Error": result.error if result.status == "failed" else None,
        "Function": step.function,
        "Runs for each key of": ", ".join(step.each),
        "Namespace": step.namespace,
        "Tags": ", ".join(step.tags),
        "Parameters": "\n".join(step.parameters),
    }
    note = timing if result.status == "finished" else outcome
    return Vertex(
        f"step:{step.name}",
        "step",
        step.name,
        step.label,
        caption=" · ".join(filter(None, (step.namespace, note))),
        tone=_TONES.get(result.status, ""),
        stacked=bool(step.each),
        status=result.status,
        facts={title: text for title, text in facts.items() if text},
    )


def _data_vertex(name: str, storage: Storage, saved: str | None) -> Vertex:
    kind, place = storage
    in_memory = kind is None or kind.rpartition(".")[2] == "MemoryDataset"
    note = "in memory, for the length of a run" if in_memory else place or saved or ""
    facts = {
        "Stored": note or "The catalog gives no place that is known before a run.",
        "Type": kind,
        # It adds a version, or the values that only that run was given.
        "The last run saved it to": saved if saved and not saved.endswith(note) else None,
    }
    shown = {title: text for title, text in facts.items() if text}
    return Vertex(f"data:{name}", "data", name, name, dashed=in_memory, note=note, facts=shown)


def _group_vertex(name: str, steps: list[Step], tone: Tone) -> Vertex:
    seconds = sum(map(_seconds, steps))
    caption = counted(len(steps), "node") + (f" · {duration(seconds)}" if seconds else "")
    return Vertex(f"group:{name}", "group", name, name, caption, tone)


def _seconds(step: Step) -> float:
    return (step.result and step.result.seconds) or 0


def _namespaces(step: Step) -> list[str]:
    parts = step.namespace.split(".") if step.namespace else []
    return list(accumulate(parts, lambda outer, inner: f"{outer}.{inner}"))


def _worst(steps: list[Vertex]) -> Tone:
    tones = {step.tone for step in steps}
    order: tuple[Tone, ...] = ("bad", "absent", "", "good", "idle")
    return next(tone for tone in order if tone in tones)
