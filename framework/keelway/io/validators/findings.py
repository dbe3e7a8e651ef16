"""What validators find in the loads and saves of one node: the bad rows, and the counts."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any, NamedTuple

from keelway.errors import DatasetError
from keelway.io.traits import Dataset, Traits
from keelway.io.validators import rows
from keelway.io.validators.calls import Part, by_parts, checked
from keelway.io.validators.errors import DataValidationError
from keelway.io.validators.lookup import Validator
from keelway.io.validators.spec import ValidatorSpec

logger = logging.getLogger(__name__)
# The load or save that this thread is in: its node's findings, its dataset, and its chunk.
_current: "ContextVar[tuple[Findings, str, int | None] | None]" = ContextVar("use", default=None)


class Found(NamedTuple):
    """In one partition or chunk, or in a table that has neither."""

    rows: int
    bad: Any = None
    warnings: int = 0


class Inspection:
    """One load of a dataset, or all the saves that one node makes to it."""

    def __init__(
        self, name: str, mode: str, spec: ValidatorSpec, validator: Validator, *, sets_aside: bool
    ) -> None:
        self.name, self.mode, self.spec, self.sets_aside = name, mode, spec, sets_aside
        self._validator = validator
        self.found: dict[Part, Found] = {}
        self.has_failed = False
        #: Where a node yields, the number of the chunk that is being saved.
        self.chunk: int | None = None
        #: Called when a lazy part has been checked.
        self.on_found: Callable[[], None] | None = None
        self.on_fault: Callable[[], None] | None = None
        self._lazy: Any = None
        self._report: DataValidationError | None = None

    def __deepcopy__(self, memo: Any) -> "Inspection":
        """A lazy part that is copied through memory still reports here."""
        return self

    def check(self, data: Any) -> Any:
        """The data to go on with. Lazy parts are checked as they are read."""
        result = by_parts(self._validator, self.spec, data, self._check_part)
        if self.sets_aside and isinstance(result, Iterator):
            result = self._lazy = self._then_limit(result)
        elif self.sets_aside and isinstance(result, dict):
            self._lazy = dict(result)
        return result

    def _then_limit(self, chunks: Iterator[Any]) -> Iterator[Any]:
        yield from chunks
        self.check_chunks()

    def _check_part(self, data: Any, part: Part) -> Any:
        check = partial(checked, self._validator, self.spec.class_path, self.name, self.mode)
        at = part._replace(chunk=self.chunk) if self.chunk else part
        try:
            if self.sets_aside and rows.is_table(data):
                return self._split(partial(check, part=part), data, at)
            self.found[at] = Found(rows.count(data))
            return check(data, part)
        except DataValidationError as error:
            self._refuse(error, at)
            return data
        finally:
            if self.on_found:
                self.on_found()

    def _split(self, check: Callable[[Any], Any], table: Any, part: Part) -> Any:
        good, bad, fault, report = rows.split(self._validator, check, table)
        size = len(bad) + rows.count(good.collect() if hasattr(good, "collect") else good)
        self.found[part], self._report = Found(size, bad), report or self._report
        if len(bad):
            logger.warning(
                "%s of %s rows of '%s'%s are bad, and are set aside in '%s'.",
                *(f"{len(bad):,}", f"{size:,}", self.name, part.said(" in {}")),
                self.spec.quarantine,
            )
        if fault:
            self._refuse(fault, part)
        elif part.chunk is None:
            self._check_limit(len(bad), size, part)
        return good

    def check_chunks(self) -> None:
        """The limit is for all chunks together, since the last may have only a few rows."""
        chunks = [(part, it) for part, it in self.found.items() if part.chunk and self.sets_aside]
        if chunks:
            bad = sum(rows.count(it.bad) for _, it in chunks)
            self._check_limit(bad, sum(it.rows for _, it in chunks), chunks[-1][0], is_all=True)

    def _check_limit(self, bad: int, size: int, part: Part, *, is_all: bool = False) -> None:
        if not self.spec.allows(bad, size):
            limit = self.spec.max_bad
            cause = "" if limit is None else f", and 'max_bad' is {limit}"
            error = DataValidationError(
                f"{'' if is_all else part.said('in {}, ')}{bad:,} of {size:,} rows are bad{cause}. "
                f"See them in '{self.spec.quarantine}'.",
                dataset_name=self.name,
                mode=self.mode,
                validator=self.spec.class_path,
                failures=self._report.failures if self._report else None,
            )
            self._refuse(error, part)

    def _refuse(self, error: DataValidationError, part: Part) -> None:
        self.has_failed = True
        if self.on_fault:
            self.on_fault()
        if self.spec.severity == "error":
            raise error
        logger.warning("%s", error)
        cases = sum(it.failure_count for it in error.failures) or 1
        self.found[part] = self.found[part]._replace(warnings=cases)

    def check_unread(self) -> None:
        """Another node may read the parts that this one left. It then meets their faults itself."""
        if isinstance(self._lazy, Iterator):
            with suppress(DatasetError):
                for _ in self._lazy:
                    pass
        elif self._lazy and self.mode == "load":
            for key, load in self._lazy.items():
                if callable(load) and Part(key) not in self.found:
                    with suppress(DatasetError):
                        load()

    def counts(self) -> dict[str, int]:
        found = self.found.values()
        return {
            "rows": sum(it.rows for it in found),
            "bad_rows": sum(rows.count(it.bad) for it in found),
            "warnings": sum(it.warnings for it in found),
        }

    def bad_rows(self, quarantine: Dataset, *, is_one_key: bool = False) -> Any:
        """In the form that the quarantine saves: a table, or one for each partition."""
        traits, by_key = Traits(quarantine), dict[Any, list[Any]]()
        for part, found in self.found.items():
            if found.bad is not None:
                by_key.setdefault(part.key, []).append(found.bad)
        saver = type(traits.storing)
        if traits.has_partitions and not is_one_key:
            named = {self.name if key is None else key: it for key, it in by_key.items()}
            return {key: rows.joined(tables, saver) for key, tables in named.items()}
        tables = [
            table if key is None or is_one_key else rows.labelled(table, str(key))
            for key, of_key in by_key.items()
            for table in of_key
        ]
        return rows.joined(tables, saver)


class Findings:
    """The inspections of one node, by dataset."""

    def __init__(self) -> None:
        self.inspections: dict[str, Inspection] = {}

    @contextmanager
    def collecting(self, name: str, chunk: int | None = None) -> Iterator[None]:
        """Around the load or save of one dataset."""
        token = _current.set((self, name, chunk))
        try:
            yield
        finally:
            _current.reset(token)


def collected(inspection: Inspection) -> Inspection:
    """Adds it to the findings of the node at work. A further chunk gets the first one's."""
    if (use := _current.get()) is None or use[1] != inspection.name:
        return inspection
    findings, name, chunk = use
    if not chunk or name not in findings.inspections:
        findings.inspections[name] = inspection
    findings.inspections[name].chunk = chunk
    return findings.inspections[name]
