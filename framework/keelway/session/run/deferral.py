"""`--defer`: a run reads what it does not make from another environment, and never writes there."""

import logging
import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from keelway.errors import KeelwayError, RunError
from keelway.io import DataCatalog
from keelway.io.guard import LocationGuard
from keelway.io.traits import Traits, is_stored
from keelway.masking import mask
from keelway.pipeline import Pipeline
from keelway.pipeline.names import is_parameter, without_format
from keelway.runner.preflight import is_kept
from keelway.runner.table_order import entries_of, table_sources
from keelway.session.protected_places import ProtectedPlaces, places_of
from keelway.tenancy.destinations import UnclearLocationError
from keelway.tenancy.named_locations import named_locations

logger = logging.getLogger(__name__)
_FIX = "Give it a place of its own in your environment, as in conf/local/catalog.yml."


class _Guard:
    """Asked at each save, also in a worker, and also where a hook saves."""

    def __init__(self, env: str, places: ProtectedPlaces, deferred: Collection[str]) -> None:
        self._env, self._places, self._deferred = env, places, deferred
        self.tenants: LocationGuard | None = None

    def check(self, dataset: str, location: str | None, *, write: bool) -> None:
        if self.tenants:
            self.tenants.check(dataset, location, write=write)
        if write and dataset in self._deferred:
            raise self.refusal(dataset, "the run reads it from there. Save under another name.")
        if write and location:
            self.check_place(dataset, location, contents=False)

    def check_place(self, dataset: str, location: str, *, contents: bool) -> None:
        try:
            for place in places_of(location, contents=contents):
                if owner := self._places.owner(place):
                    cause = f"it would be saved in '{place}', where {self._env} keeps '{owner}'."
                    raise self.refusal(dataset, f"{cause} {_FIX}")
        except UnclearLocationError as error:
            raise self.refusal(dataset, f"{error}. Write its location plainly.") from None

    def refusal(self, dataset: str, cause: str) -> RunError:
        return RunError(f"With --defer {self._env}, '{dataset}' may not be saved: {cause}")


class Deferral:
    """Puts the other environment's datasets into the run's catalog, and guards all its places."""

    def __init__(
        self, env: str, theirs: DataCatalog, own: DataCatalog, names: Iterable[str], root: str
    ) -> None:
        self._env, self._theirs, self._own = env, theirs, own
        self._places = ProtectedPlaces(theirs, names, root)
        self._guard = _Guard(env, self._places, own.deferred)
        # A hook may have kept that catalog.
        theirs.guard = read_only = _Guard(env, self._places, ())
        read_only.tenants = own.guard
        self._stand_guard()

    def _stand_guard(self) -> None:
        if self._own.guard is not self._guard:
            self._guard.tenants, self._own.guard = self._own.guard, self._guard

    def take_inputs(self, pipeline: Pipeline, versions: Mapping[str, str]) -> None:
        env, made = self._env, pipeline.wiring.producers
        confirmed = {it for it in pipeline.wiring.confirmed if without_format(it) not in made}
        sources = table_sources(pipeline, entries_of(self._own))
        # The other environment's query would not see the rows that this run has just saved.
        queried = {
            name
            for node in pipeline.nodes
            for name in node.input_names
            if not sources.get(name, set()).isdisjoint(node.follows)
        }
        for name in sorted(it for it in pipeline.inputs() | confirmed if not is_parameter(it)):
            if name in queried:
                logger.info("Not reading %s from %s: this run writes its table", name, env)
            elif is_kept(self._theirs, name):
                self._own.defer(name, self._theirs)
                traits = Traits(self._own[name])
                if name in versions:
                    traits.load_version(versions[name])
                place = mask(next(iter(traits.locations() or ()), "a place that it does not tell"))
                logger.info("Reading %s from %s, at %s", name, env, place)
            elif is_kept(self._own, name):
                logger.warning("%s does not store '%s', so this run reads its own.", env, name)

    def check_outputs(self, pipeline: Pipeline) -> None:
        """Once hooks have had the catalog, and each dataset knows its project's folder."""
        self._stand_guard()
        confirmed = set(pipeline.wiring.confirmed) - self._own.deferred
        for name in sorted(pipeline.all_outputs() | confirmed):
            if name in self._own and is_stored(self._own[name]):
                self._check_output(name, Traits(self._own[name]))

    def _check_output(self, name: str, traits: Traits) -> None:
        locations = traits.locations()
        if locations is None:
            self._refuse_same_entry(name)
            locations = list(named_locations(traits.constructor_arguments, os.getcwd()))
        for location in locations:
            self._guard.check_place(name, location, contents=True)
        if other := self._places.unplaced_tables.get(str(traits.table_name).lower()):
            raise self._guard.refusal(
                name,
                f"{self._env} keeps '{other}' in a table of the same name, and its database cannot "
                f"be told. Give {self._env} that entry's credentials, or use another table name.",
            )

    def _refuse_same_entry(self, name: str) -> None:
        """A dataset that does not tell its location is where its settings say."""
        own = self._settings(self._own, name)
        for other in filter(self._theirs.__contains__, dict.fromkeys([name, *self._theirs])):
            if own and own == self._settings(self._theirs, other):
                cause = f"its entry is the same as that of '{other}' in {self._env}."
                raise self._guard.refusal(name, f"{cause} {_FIX}")

    @staticmethod
    def _settings(catalog: DataCatalog, name: str) -> str:
        with suppress(KeelwayError):
            entry = Traits(catalog[name]).entry()
            return repr(sorted(it for it in entry.items() if it[0] not in ("metadata", "version")))
        return ""
