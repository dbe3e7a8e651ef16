"""Ends a `--stale-only` run in which nothing has changed, without importing its pipelines."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from keelway.errors import KeelwayError
from keelway.history.arguments import keyed_digest
from keelway.history.recorder import Recorder
from keelway.history.records import Step
from keelway.planning.fingerprints import digest_of
from keelway.planning.reads import Outside
from keelway.planning.supervision import Supervision
from keelway.planning.unchanged import Unchanged, note_after
from keelway.planning.values import Description
from keelway.runner.control import ALWAYS_REBUILT, Observer, WorkItem
from keelway.session.run.execution import Opened, pipeline_hooks

logger = logging.getLogger(__name__)


class Shortcut:
    """Only approved hooks may be on. Any other is handed the real pipeline, and may fetch data."""

    def __init__(self, opened: Opened, recorder: Recorder) -> None:
        self._opened, self._recorder = opened, recorder
        options, request = opened.options, opened.request
        self._key = f"unchanged {digest_of((request.selection, options.env))}"
        self._package = options.project.package_name
        self._outside = Outside(str(options.project.path), partial(keyed_digest, recorder.key))
        names = (name for name, hook in opened.hooks.list_name_plugin() if hook)
        self._variables = dict(os.environ)
        self._declared = None
        if (
            all(name.startswith(ALWAYS_REBUILT) for name in names)
            and not request.only_missing_outputs
        ):
            written = opened.context.written_params, opened.hook_facts.settings
            declared = Description([*written, dict(request.load_versions)])
            self._declared = declared.digest if declared.is_complete else None

    def take(
        self, run_params: dict[str, Any], observers: Sequence[Observer]
    ) -> dict[str, Any] | None:
        """The run's result if nothing has changed, and otherwise None."""
        opened, recorder = self._opened, self._recorder
        # Code that is imported already may be older than its source.
        is_imported = f"{self._package}.pipeline_registry" in sys.modules
        if is_imported or not self._declared or not (kept := recorder.store.note(self._key)):
            return None
        note, holds = Unchanged(*kept), False
        pipeline = note.outline()
        with suppress(KeelwayError):  # The long way meets it again, if it still matters.
            catalog = opened.context.catalog_for(tuple, None, dict(opened.request.load_versions))
            if tenant := opened.options.tenant:
                tenant.check(catalog, note.datasets, pipeline.all_outputs())
            holds = note.holds(self._package, catalog, self._outside, self._declared)
        if not holds:
            return None
        recorder.keep_parameters(opened.context.written_params)
        recorder.describe(selected_nodes=len(note.nodes), pipeline_nodes=note.pipeline_nodes)
        with pipeline_hooks(opened.hooks, run_params, pipeline, catalog) as outcome:
            items = list(map(WorkItem, pipeline.nodes))
            recorder.steps += [Step(recorder.attempt, it.name, "", "skipped") for it in items]
            for observer in observers:
                observer.run_planned(items)
                for item in items:
                    observer.node_skipped(item)
            logger.info("Nothing has changed: every node is up to date")
            outcome.result = result = {name: catalog[name] for name in sorted(pipeline.outputs())}
        return result

    def renew(self, run: Supervision, pipeline_nodes: int) -> None:
        """After a run that went the long way, and succeeded."""
        if self._declared:
            with self._recorder.writing():
                pass  # The run's own notes, which the new one is made from.
            if note := note_after(run, pipeline_nodes, self._declared, self._variables):
                self._recorder.notes[self._key] = note
