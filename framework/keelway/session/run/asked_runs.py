"""The run that a tenant was asked for together with others, until its history has that run.

Without it, a tenant whose turn never came would show yesterday's success, and `--resume` would
pass it over. It is a note in the history, so a shared one shows it to every machine.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keelway.history.opening import each_store
from keelway.history.recorder import Recorder
from keelway.io.versions import generate_timestamp
from keelway.masking import mask_values
from keelway.planning.fingerprints import digest_of
from keelway.session.options import SessionOptions
from keelway.session.run.request import RunRequest


def log_folder(state_dir: Path, tenant: str) -> Path:
    """Made if need be. A log may quote data, so it is for this user alone."""
    folder = state_dir / "tenants" / tenant / "logs"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not (ignored := folder.parent / ".gitignore").exists():
        ignored.write_text("*\n")
    return folder


def note(state_dir: Path, asked: Sequence[SessionOptions], request: RunRequest) -> None:
    """With the options of each tenant."""
    scopes = [options.history_scope() for options in asked]
    stores = each_store(state_dir, scopes, writes=True, strict=False)
    for store, options in zip(stores, asked, strict=True):
        body = {
            "time": store.now(),
            "run_id": options.run_id,
            "save_version": options.save_version,
            "arguments": mask_values(options.to_record() | request.to_record()),
        }
        store.keep_notes({_key(options): json.dumps(body, default=str)})


def forget(options: SessionOptions) -> None:
    with options.history(writes=True) as store:
        store.keep_notes({_key(options): "null"})


def unrecorded(options: SessionOptions) -> dict[str, Any] | None:
    """What was noted, unless a run has begun since."""
    with options.history() as store:
        asked: dict[str, Any] | None = store.note(_key(options))
        attempts = [attempt for run in store.recent_runs(1) for attempt in run.attempts]
    return None if not asked or any(it.started >= asked["time"] for it in attempts) else asked


def record_if_unrecorded(options: SessionOptions, error: BaseException) -> None:
    """Put it in the history as a run that ended with this error, so that it can be resumed."""
    if asked := unrecorded(options):
        arguments = asked["arguments"]
        selection = digest_of(list(map(list, RunRequest.from_record(arguments).selection)))
        names = asked["run_id"], asked["save_version"], generate_timestamp()
        with options.history(writes=True) as store:
            env = options.from_record(arguments).recorded_env
            Recorder(store, arguments, selection, *names, None, env=env, commit=None).end(error)
    forget(options)


def _key(options: SessionOptions) -> str:
    """Where each environment has a history of its own, it has one of these too."""
    return f"asked {options.history_scope().env or ''}"
