"""How the `runs` commands write times, sizes, values and whole runs."""

# `keelway --help` loads this module, so each function imports what it alone needs.
import time
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from keelway.history.records import Attempt, RunRecord
    from keelway.history.store import Store


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def duration(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds:.2f} s"


def size(count: float | None) -> str:
    if count is None:
        return "-"
    for unit in "B", "kB", "MB", "GB":
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def cell(value: Any) -> str:
    """One line, whatever the value holds."""
    import json

    if value is None:
        return "-"
    is_plain = isinstance(value, str) and value.isprintable() and value
    return value if is_plain else json.dumps(value)


def pipelines_of(run: "RunRecord") -> str:
    return ",".join(run.deciding.arguments.get("pipeline_names", ["__default__"]))


def arguments_of(run: "RunRecord") -> dict[str, Any]:
    return {key: it for key, it in run.deciding.arguments.items() if key != "typed_params"}


def run_as_json(store: "Store", run: "RunRecord") -> dict[str, Any]:
    from keelway.history.figures import datasets_of, numbers_in, parameters_of
    from keelway.history.summary import coverage

    last, part, datasets = run.deciding, coverage(store, run), datasets_of(store, run)
    return {
        "run_id": run.run_id,
        "status": run.status,
        "partial": part and {"selected_nodes": part[0], "pipeline_nodes": part[1]},
        "started": moment(run.started),
        "seconds": run.seconds,
        "cpu_seconds": run.cpu_seconds,
        "peak_bytes": run.peak_bytes,
        "commit": last.details.commit,
        "image": last.details.image,
        "arguments": arguments_of(run),
        "parameters": parameters_of(store, run),
        "save_version": last.save_version,
        "load_versions": dict(last.details.load_versions),
        "datasets": datasets,
        "numbers": numbers_in(datasets),
        "error": last.error,
        "attempts": list(map(attempt_as_json, run.attempts)),
    }


def attempt_as_json(attempt: "Attempt") -> dict[str, Any]:
    return {
        "status": attempt.status,
        "started": moment(attempt.started),
        "seconds": attempt.ended and attempt.ended - attempt.started,
        "host": attempt.host,
        "error": attempt.error,
    }


def echo_json(data: dict[str, Any]) -> None:
    import json

    click.echo(json.dumps({"version": 1, **data}, indent=2))
