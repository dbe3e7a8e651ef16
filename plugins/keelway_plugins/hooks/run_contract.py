"""A JSON event when a run starts and another when it ends, saying what ran on what."""

import json
import os
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from keelway.errors import InvalidValueError
from keelway.git import GitError, git
from keelway.io import DataCatalog
from keelway.io.traits import Traits, is_stored
from keelway.masking import mask_values
from keelway.pipeline import Pipeline
from keelway_plugins.hooks.address import address
from keelway_plugins.hooks.background import BackgroundSender
from keelway_plugins.hooks.reporter import Reporter, RunFacts, fault, identity, now, status


class RunContract(Reporter):
    """Events go to the file and the URL that are given, or else to standard output."""

    def __init__(
        self,
        path: str | None = None,
        url: str | None = None,
        url_env: str | None = None,
        token_env: str | None = None,
        wait: float = 5,
    ) -> None:
        if not isinstance(path, str | None):
            raise InvalidValueError(f"'path' must name a file, not {path!r}.")
        self._path = path
        self._address = address(url, url_env, token_env)
        self._sender = BackgroundSender("the run contract's address", wait)
        self._provenance: dict[str, Any] = {}

    def _started(self, run: RunFacts, pipeline: Pipeline, catalog: DataCatalog) -> None:
        context = self._context
        digest = getattr(context.config_loader, "digest", None)
        self._provenance = {
            "image_digest": os.environ.get("KEELWAY_IMAGE_DIGEST", "").rpartition("@")[2] or None,
            "git_commit": os.environ.get("KEELWAY_GIT_COMMIT") or _commit(context.project_path),
            "conf_source": str(context.conf_source),
            "conf_hash": digest() if digest else None,
        }
        self._emit("run_started", run)
        self._sender.wait_for_imports()

    def _ended(
        self, run: RunFacts, pipeline: Pipeline, catalog: DataCatalog, error: BaseException | None
    ) -> None:
        outcome: dict[str, Any] = {
            "status": status(error),
            "seconds": round(time.time() - run.started, 3),
        }
        if error is None:
            outcome["outputs"] = _outputs(pipeline, catalog)
        else:
            outcome["error"] = fault(error)
        self._emit("run_ended", run, **outcome)
        self._sender.finish()

    def _emit(self, name: str, run: RunFacts, **outcome: Any) -> None:
        head = {"version": 1, "event": name, "time": now()}
        event = mask_values(head | identity(run) | self._provenance | outcome)
        if self._address:
            self._sender.send(partial(self._address.post, event))
        if self._path:
            with self._harmless():
                path = Path(self._context.project_path, self._path)
                path.parent.mkdir(parents=True, exist_ok=True)
                # One write, so that the lines of runs that share the file do not interleave.
                with path.open("ab", buffering=0) as file:
                    file.write(json.dumps(event).encode() + b"\n")
        elif not self._address:
            print(json.dumps(event), flush=True)


def _outputs(pipeline: Pipeline, catalog: DataCatalog) -> list[dict[str, Any]]:
    outputs = []
    for name in sorted(pipeline.all_outputs()):
        dataset = catalog.get(name)
        if dataset is not None and is_stored(dataset):
            locations, version = Traits(dataset).locations(), _saved_version(catalog, name)
            outputs.append({"dataset": name, "locations": locations, "version": version})
    return outputs


def _saved_version(catalog: DataCatalog, name: str) -> str | None:
    """This run's or, where the node was skipped, the newest."""
    dataset = Traits(catalog[name]).versioned
    if dataset is None or not (versions := dataset.list_versions(full_path=False)):
        return None
    own = dataset.resolve_save_version()
    return own if own in versions else versions[0]


def _commit(project: Path) -> str | None:
    """With `-dirty` after it where tracked files have changed."""
    options = ["--always", "--dirty", "--abbrev=64", "--exclude=*"]
    with suppress(GitError):
        return git("describe", *options, cwd=project, timeout=10).strip()
    return None
