"""The validators of one catalog. They sit in its load and save, so no dataset is ever wrapped."""

# The other validator modules are imported late, so a catalog without validators loads none.
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from keelway.errors import Position, did_you_mean
from keelway.kedro_names import variable

if TYPE_CHECKING:
    from keelway.io.validators.calls import Part
    from keelway.io.validators.catalog import Catalog
    from keelway.io.validators.lookup import Validator
    from keelway.io.validators.spec import ValidatorSpec

logger = logging.getLogger(__name__)
_SWITCH = {"0": False, "false": False, "off": False, "1": True, "true": True, "on": True}


class DatasetValidators:
    """The rest of validation is imported late, so that a catalog without any pays nothing."""

    def __init__(
        self, enabled: bool = True, locate: Callable[..., Position | None] | None = None
    ) -> None:
        self.specs: dict[str, ValidatorSpec] = {}
        self._enabled = enabled
        self._locate = locate
        self._resolved: dict[str, Validator] = {}
        self._passed_on_save: set[str] = set()
        self._trusted: set[str] = set()
        #: The datasets whose bad rows a run's nodes save, each with when: on "load" or on "save".
        self.sides: dict[str, str] = {}
        # Outside a run: the datasets that were saved, and the parts whose bad rows were appended.
        self._saved: set[str] = set()
        self._appended: dict[str, set[Part]] = {}

    @property
    def enabled(self) -> bool:
        """The environment overrules the setting, so it reaches every catalog however built."""
        word = variable("DATASET_VALIDATION") or ""
        return _SWITCH.get(word.strip().lower(), self._enabled)

    @enabled.setter
    def enabled(self, value: bool) -> None:
        self._enabled = value

    def declare(self, name: str, config: Any) -> None:
        """Take a catalog entry's `validator`. Nothing that it names is imported yet."""
        from keelway.io.validators.spec import ValidatorSpec

        self.forget(name)
        if config is not None:
            with self._placed(name, prefix=""):
                self.specs[name] = ValidatorSpec.from_dataset_config(name, config)

    def forget(self, name: str) -> None:
        if self.specs.pop(name, None):
            self._resolved.pop(name, None)
            self.released(name)

    def preflight(self, names: Iterable[str]) -> None:
        """Build the validators of these datasets, so that a wrong one stops a run at its start."""
        declared = sorted(self.specs.keys() & names) if self.specs else []
        if declared and not self.enabled:
            logger.warning("Dataset validation is switched off: %d go unchecked.", len(declared))
            return
        for name in declared:
            if self.specs[name].enabled:
                self.validator(name)

    def validator(self, name: str) -> "Validator":
        from keelway.io.validators.lookup import resolve_validator

        if name not in self._resolved:
            with self._placed(name, prefix=f"The validator of '{name}': "):
                # Threads may both build one; they then share the first.
                self._resolved.setdefault(name, resolve_validator(self.specs[name]))
        return self._resolved[name]

    def has_quarantines(self, catalog: "Catalog") -> bool:
        factories = (it.get("validator") for it in catalog.config_resolver.factories.values())
        return any(spec.quarantine for spec in self.specs.values()) or any(
            isinstance(it, dict) and "quarantine" in it for it in factories
        )

    def quarantine_of(self, name: str, catalog: "Catalog") -> str | None:
        """The entry for a dataset's bad rows, if its validator is on. Raises if it cannot work."""
        from keelway.io.validators.errors import ValidationConfigurationError

        if name not in self.specs and "validator" in (catalog.config_resolver.entry(name) or {}):
            catalog[name]  # A factory's validator is declared when its dataset is built.
        spec = self.specs.get(name)
        if not (spec and spec.quarantine and spec.enabled and self.enabled):
            return None
        validator = self.validator(name)
        with self._placed(name, prefix=f"The validator of '{name}': "):
            if spec.quarantine not in catalog:
                hint = did_you_mean(spec.quarantine, catalog) or " Add an entry of that name."
                raise ValidationConfigurationError(
                    f"Its quarantine '{spec.quarantine}' is not in the catalog.{hint}"
                )
            if not getattr(validator, "finds_rows", False):
                raise ValidationConfigurationError(
                    f"'{spec.class_path}' cannot say which rows fail. A quarantine needs a Pandera "
                    "schema for pandas or Polars, or the Pydantic model of one row."
                )
        return spec.quarantine

    def on_load(self, name: str, data: Any, catalog: "Catalog") -> Any:
        if name not in self.specs or name in self._trusted:
            return data
        return self._enforce(name, "load", data, catalog)

    def on_save(self, name: str, data: Any, catalog: "Catalog") -> Any:
        # The dataset refuses None itself, with a better message than a schema would give.
        if name not in self.specs or data is None:
            return data
        self.released(name)
        return self._enforce(name, "save", data, catalog)

    def saved(self, name: str) -> None:
        if name in self._passed_on_save and self.specs[name].skip_load_after_save:
            self._trusted.add(name)

    def released(self, name: str) -> None:
        self._passed_on_save.discard(name)
        self._trusted.discard(name)

    def _enforce(self, name: str, mode: str, data: Any, catalog: "Catalog") -> Any:
        from keelway.io.validators.direct import check_and_set_aside
        from keelway.io.validators.findings import Inspection, collected

        spec = self.specs[name]
        if not (spec.enabled and mode in spec.on and self.enabled):
            return data
        sets_aside = bool(self.quarantine_of(name, catalog)) and self._is_side(name, mode, catalog)
        inspection = Inspection(name, mode, spec, self.validator(name), sets_aside=sets_aside)
        inspection = collected(inspection)
        if mode == "save":
            self._passed_on_save.add(name)
            inspection.on_fault = lambda: self.released(name)
        if not sets_aside or name in self.sides:
            return inspection.check(data)
        if mode == "save":
            self._saved.add(name)
        appended = self._appended.setdefault(name, set()) if mode == "load" else set()
        return check_and_set_aside(inspection, data, catalog, appended)

    def _is_side(self, name: str, mode: str, catalog: "Catalog") -> bool:
        """Data that lost its bad rows when it was saved has none to put in their place."""
        if name in self.sides:
            return self.sides[name] == mode
        if mode == "save" or "save" not in self.specs[name].on:
            return True
        return not (name in self._saved or catalog.is_made_by_a_node(name))

    @contextmanager
    def _placed(self, name: str, prefix: str) -> Iterator[None]:
        from keelway.io.validators.errors import ValidationConfigurationError

        try:
            yield
        except ValidationConfigurationError as error:
            position = self._locate(name, "validator") if self._locate else None
            error.args = (f"{f'{position}: ' if position else ''}{prefix}{error}",)
            raise

    def __getstate__(self) -> dict[str, Any]:
        # Schemas often hold lambdas, so a worker builds its own.
        fresh: dict[str, Any] = {"_resolved": {}, "_passed_on_save": set(), "_trusted": set()}
        return vars(self) | fresh | {"_locate": None}
