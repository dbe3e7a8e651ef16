"""What differed between two runs."""

from typing import Any, NamedTuple

from keelway.history.figures import datasets_of, numbers_in, parameters_of
from keelway.history.records import RunRecord
from keelway.history.store import Store
from keelway.history.summary import folded, nodes_of, status_text
from keelway.planning.facts import Facts
from keelway.planning.surroundings import Snapshot

_KINDS = (
    "run", "argument", "parameter", "code", "library", "setting", "node", "input", "output",
    "number",
)  # fmt: skip
# A run that skipped a node, or ended early, knows less of these. That is no difference.
_COMPARED_WHERE_BOTH_HAVE = ("code", "setting", "input", "output")
_DIGEST_SHOWN = 8


class Difference(NamedTuple):
    """A value is None where that run has none."""

    kind: str
    name: str
    a: Any
    b: Any


def differences(store: Store, a: RunRecord, b: RunRecord) -> list[Difference]:
    one, other = _described(store, a), _described(store, b)
    found = []
    for kind in _KINDS:
        left, right = one[kind], other[kind]
        names = left.keys() | right.keys()
        if kind in _COMPARED_WHERE_BOTH_HAVE or (kind == "library" and not (left and right)):
            names = left.keys() & right.keys()
        pairs = (Difference(kind, name, left.get(name), right.get(name)) for name in sorted(names))
        found += [it for it in pairs if repr(it.a) != repr(it.b)]
    return found


def _described(store: Store, run: RunRecord) -> dict[str, dict[str, Any]]:
    last, datasets = run.deciding, datasets_of(store, run)
    hidden = ("typed_params", "runtime_params")
    known: dict[str, dict[str, Any]] = {kind: {} for kind in _KINDS} | {
        "run": {
            "status": status_text(store, run),
            "commit": last.details.commit,
            "image": last.details.image,
        },
        "argument": {name: it for name, it in last.arguments.items() if name not in hidden},
        "parameter": parameters_of(store, run),
        "node": {node.name: node.status for node in folded(nodes_of(store, run))},
        "number": numbers_in(datasets),
    }
    for kind, use in ("input", "loaded"), ("output", "saved"):
        for name, measures in datasets[use].items():
            if use == "saved" or name not in datasets["saved"]:
                # A version that the run itself saved differs between any two runs.
                shown = measures.keys() & {"rows", "bytes", *["version"] * (use == "loaded")}
                known[kind] |= {f"{name} {key}": measures[key] for key in shown}
    snapshots: dict[str, None] = {}
    for step in store.steps_of(run.run_id):
        facts = Facts.from_json(step.facts or "{}")
        snapshots[facts.surroundings] = None
        entries = {it: digest for it, digest in facts.recipe.items() if " entry " in it}
        known["setting"] |= {name: digest[:_DIGEST_SHOWN] for name, digest in entries.items()}
        for name, fingerprint in {**facts.inputs, **facts.outputs}.items() if not step.key else ():
            kind = "output" if name in datasets["saved"] else "input"
            is_stored = name in datasets["saved"] or name in datasets["loaded"]
            if is_stored and (content := fingerprint.partition("/")[2]):
                known[kind][f"{name} content"] = content[:_DIGEST_SHOWN]
    for kept in filter(None, map(store.note, snapshots)):
        snapshot = Snapshot(*kept)
        known["code"] |= {file: it[:_DIGEST_SHOWN] for file, it in snapshot.modules.values()}
        known["setting"] |= {name: it[:_DIGEST_SHOWN] for name, it in snapshot.settings.items()}
        known["library"] = store.note(snapshot.versions) or {}
    return known
