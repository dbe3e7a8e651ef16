"""Where a run's stored datasets are, and what history knows of the saves to each place."""

import os
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from hashlib import sha256

from keelway.errors import DatasetError, VersionNotFoundError
from keelway.history.liveness import LAPSE_SECONDS
from keelway.history.records import Attempt, Save
from keelway.history.schema import place_key
from keelway.history.store import Store
from keelway.io import DataCatalog, Location
from keelway.io.traits import Traits, is_stored
from keelway.masking import mask
from keelway.pipeline import Pipeline
from keelway.planning import fingerprints


def unversioned_location(catalog: DataCatalog, name: str) -> str:
    """A path or URL for files. Other data, such as a table, is told by its entry too."""
    traits = Traits(catalog[name])
    locations = traits.locations()
    if locations and len(locations) == 1 and (traits.is_files or traits.is_approved):
        return locations[0]
    entry = mask(repr(catalog.config_resolver.entry(name))).encode()
    return f"{', '.join(locations or [name])} #{sha256(entry).hexdigest()[:8]}"


class Places:
    """Goes by place, since a name leads elsewhere under other parameters or another environment."""

    def __init__(self, pipeline: Pipeline, catalog: DataCatalog, store: Store) -> None:
        self._catalog, self._store = catalog, store
        names = (name for name in pipeline.wiring.names if is_stored(catalog[name]))
        #: The run's stored datasets.
        self.traits = {name: Traits(catalog[name]) for name in names}
        self.outputs = pipeline.all_outputs() & self.traits.keys()
        self.appends = {name for name in self.outputs if self.traits[name].appends}
        self._locations: dict[str, str] = {}

    def location(self, name: str, *, saving: bool) -> str:
        """With the version, if it has versions."""
        traits = self.traits[name]
        if name not in self._locations:
            self._locations[name] = unversioned_location(self._catalog, name)
        version = None
        if dataset := traits.versioned:
            with suppress(VersionNotFoundError):
                version = (
                    dataset.resolve_save_version() if saving else dataset.resolve_load_version()
                )
        return self._locations[name] + (f"/{version}" if version else "")

    def key(self, name: str, *, saving: bool = True) -> str:
        return place_key(self.location(name, saving=saving))

    def fingerprint(self, name: str, like: str | None = None) -> str | None:
        most_bytes = 0 if like else fingerprints.PLAIN_BYTES
        return fingerprints.of_dataset(self.traits[name], most_bytes, like)

    def is_missing(self, name: str) -> bool:
        return self.traits[name].can_tell_existence and not self._catalog.exists(name)

    def local_outputs(self) -> list[str]:
        locations = (it for name in self.outputs for it in self.traits[name].locations() or ())
        return [os.path.abspath(it) for it in locations if "://" not in it]

    @cached_property
    def shared_outputs(self) -> set[str]:
        """Those that another output of the same run lies in, or at."""
        places = {n: [*map(Location.parse, self.traits[n].locations() or ())] for n in self.outputs}
        held = Counter(
            it for found in places.values() for at in found for it in (at, *at.parents())
        )
        return {name for name, found in places.items() if any(held[at] > 1 for at in found)}

    def saves(self, name: str) -> list[Save]:
        return self._store.saves_at(self.key(name, saving=False))

    def unfinished_save(self, name: str) -> Save | None:
        """One that may have left part of its data, where nobody has mended that since."""
        traits = self.traits[name]
        for save in self.saves(name):
            if save.ended or (save.left_behind is None and self._is_all_or_nothing(traits)):
                continue
            now = self.fingerprint(name, save.left_behind or save.found)
            if now in (None, fingerprints.UNKNOWN):
                return save
            if save.left_behind and fingerprints.are_same(save.left_behind, now):
                return save
            is_untouched = fingerprints.are_same(save.found, now) or now == fingerprints.MISSING
            if not (save.left_behind or is_untouched or self._is_newer(traits, save)):
                return save
        return None

    def _is_all_or_nothing(self, traits: Traits) -> bool:
        return traits.is_atomic or (traits.is_approved and traits.appends)

    def _is_newer(self, traits: Traits, save: Save) -> bool:
        """Whether the file was changed when the process that was saving it had long been dead."""
        attempt, path = self._store.attempt(save.attempt), traits.local_path()
        if attempt is None or path is None or attempt.status == "running":
            return False
        last_seen = attempt.ended or (attempt.heartbeat or attempt.started) + LAPSE_SECONDS
        return os.stat(path).st_ctime > last_seen and bool(attempt.ended or attempt.heartbeat)

    def require_whole(self, name: str) -> None:
        if save := self.unfinished_save(name):
            attempt = self._store.attempt(save.attempt)
            run = f"Run {attempt.run_id}" if attempt else "A run"
            if attempt and attempt.status == "running":
                raise DatasetError(
                    f"{run} is in the middle of saving '{name}'. Wait for it to end."
                )
            raise DatasetError(
                f"{run} began to save '{name}', and that save never ended, so it may hold only a "
                "part. Run the node that makes it again."
            )

    def other_writer(self, name: str, own_attempts: Collection[int]) -> Attempt | None:
        """The attempt of another run that has begun a save here since this run's own."""
        saves = self.saves(name)
        own = max((save.id for save in saves if save.attempt in own_attempts), default=0)
        others = [save for save in saves if save.attempt not in own_attempts and save.id > own]
        return self._store.attempt(others[-1].attempt) if others else None
