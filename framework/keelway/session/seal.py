"""Ends a `--stale-only` run in which nothing at all has changed, before its pipelines are imported.

Importing them, and pandas with them, is most of what such a run would cost. A run that leaves
every node up to date records a seal of all that this rests on. Whatever breaks the seal only sends
the next run the long way, node by node.
"""

import json
import logging
import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from keelway.errors import KeelwayError
from keelway.history.digests import source_digest, text_digest
from keelway.history.freshness import Freshness, stored_fingerprint
from keelway.history.libraries import all_versions
from keelway.history.recipes import Recipes
from keelway.history.store import Store
from keelway.io import DataCatalog
from keelway.pipeline import Pipeline
from keelway.pipeline.names import is_parameter
from keelway.runner.control import Observer
from keelway.runner.preflight import is_stored
from keelway.session.context import Context
from keelway.session.run.request import Request

logger = logging.getLogger(__name__)


class _Record(NamedTuple):
    nodes: list[str]
    # Of every stored dataset.
    fingerprints: dict[str, str | None]
    # A new catalog entry for one of these would have it saved.
    in_memory: list[str]
    written: list[str]
    results: list[str]
    variables: list[str]
    digest: str


class Seal:
    """For a process that has not imported the pipelines, and a run without hooks."""

    def __init__(self, package: str, context: Context, request: Request, store: Store) -> None:
        self._package = package
        self._context = context
        self._request = request
        self._store = store
        self._key = text_digest((request.selection, context.env))
        self._surroundings = self._surroundings_now()

    def _surroundings_now(self) -> str:
        # As they are written: their models would take the pipelines.
        self._context._annotated = None
        parameters = Recipes(self._package, DataCatalog(), ()).value(self._context.params)
        code = source_digest(self._package), sys.version, all_versions()
        return parameters and text_digest((parameters, code))

    def end_run(self, observers: Sequence[Observer]) -> dict[str, Any] | None:
        """The run's result if the seal is whole, and otherwise None."""
        rows = self._store.execute("SELECT seal FROM seals WHERE selection = ?", self._key)
        if not rows:
            return None
        record = _Record(*json.loads(rows[0][0]))
        try:
            catalog = self._context._get_catalog(load_versions=self._request.load_versions)
            if not self._is_whole(record, catalog):
                return None
        except KeelwayError:
            return None  # The long way meets it again, if it still matters.
        for observer in observers:
            observer.run_skipped(record.nodes)
        logger.info("Nothing has changed: every node is up to date")
        return {name: catalog[name] for name in record.results}

    def _is_whole(self, record: _Record, catalog: DataCatalog) -> bool:
        if self._digest(catalog, record) != record.digest:
            return False
        if tenant := self._context.tenant:
            tenant.check(catalog, record.fingerprints, record.written)
        return all(stored_fingerprint(catalog, n) == it for n, it in record.fingerprints.items())

    def renew(self, pipeline: Pipeline, catalog: DataCatalog, freshness: Freshness) -> None:
        """After a run that succeeded."""
        from keelway.history.import_effects import follows_from_source

        names = pipeline.all_inputs() | pipeline.all_outputs()
        data = sorted(name for name in names if not is_parameter(name))
        stored = [name for name in data if is_stored(catalog, name)]
        ends = {name for name in pipeline.inputs() | pipeline.outputs() if not is_parameter(name)}
        record = _Record(
            [node.name for node in pipeline.nodes],
            {name: freshness.fingerprint(name) for name in stored},
            sorted(set(data) - set(stored)),
            sorted(pipeline.all_outputs()),
            sorted(pipeline.outputs()),
            freshness.recipes.variables,
            digest="",
        )
        digest = self._digest(catalog, record)
        if (
            digest
            and ends.issubset(stored)
            and freshness.recipes.stays_in_package
            and self._surroundings == self._surroundings_now()
            and not any(map(freshness.reason_to_run, pipeline.nodes))
            and follows_from_source(self._package)
        ):
            seal = json.dumps(record._replace(digest=digest))
            self._store.execute("INSERT OR REPLACE INTO seals VALUES (?, ?)", self._key, seal)

    def _digest(self, catalog: DataCatalog, record: _Record) -> str:
        """Empty if anything in it cannot be judged."""
        resolver, names = catalog.config_resolver, [*record.fingerprints, *record.in_memory]
        entries = Recipes(self._package, catalog, ()).value(list(map(resolver.entry, names)))
        variables = [os.environ.get(name) for name in record.variables]
        facts = self._surroundings, entries, variables, catalog.validation_enabled
        return self._surroundings and entries and text_digest(facts)
