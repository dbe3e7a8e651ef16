"""The run that a tenant was asked for together with others, until its history has that run.

Without it, a tenant whose turn never came would show yesterday's success, and `--resume` would
pass it over.
"""

import json
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

from keelway.errors import SessionError
from keelway.files import replacing
from keelway.history.recorder import Recorder
from keelway.io.versions import generate_timestamp
from keelway.masking import mask_values
from keelway.planning.fingerprints import digest_of
from keelway.session.options import SessionOptions
from keelway.session.run.request import RunRequest

FORMAT_VERSION = 1


def log_folder(state_dir: Path, tenant: str) -> Path:
    """Made if need be. A log may quote data, so it is for this user alone."""
    folder = state_dir / "tenants" / tenant / "logs"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not (ignored := folder.parent / ".gitignore").exists():
        ignored.write_text("*\n")
    return folder


def note(options: SessionOptions, request: RunRequest) -> None:
    asked = {
        "version": FORMAT_VERSION,
        "tenant_id": options.tenant and options.tenant.id,
        "time": time.time(),
        "run_id": options.run_id,
        "save_version": options.save_version,
        "arguments": mask_values(options.to_record() | request.to_record()),
    }
    with replacing(_path(options)) as file:
        file.write(json.dumps(asked, default=str).encode())


def forget(options: SessionOptions) -> None:
    _path(options).unlink(missing_ok=True)


def unrecorded(options: SessionOptions) -> dict[str, Any] | None:
    """What was noted, unless a run has begun since."""
    path = _path(options)
    try:
        asked: dict[str, Any] = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        raise SessionError(f"{path} is damaged. Delete it, and run this tenant anew.") from None
    if asked["version"] > FORMAT_VERSION:
        raise SessionError(f"A newer Keelway wrote {path}. Upgrade this one.")
    if options.tenant and asked["tenant_id"] != options.tenant.id:
        return None
    with options.history() as store:
        attempts = [attempt for run in store.recent_runs(1) for attempt in run.attempts]
    return None if any(it.started >= asked["time"] for it in attempts) else asked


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


def _path(options: SessionOptions) -> Path:
    """Where each environment has a history of its own, it has one of these too."""
    scope = options.history_scope()
    env = f"-{quote(scope.env, safe='')}" if scope.env else ""
    return options.project.state_dir / "tenants" / scope.tenant / f"asked{env}.json"
