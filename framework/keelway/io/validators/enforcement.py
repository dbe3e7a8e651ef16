"""The validators of one catalog. They sit in its load and save, so no dataset is ever wrapped."""

# The other validator modules are imported late, so a catalog without validators loads none.
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from keelway.errors import Position
from keelway.kedro_names import variable

if TYPE_CHECKING:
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

    def on_load(self, name: str, data: Any) -> Any:
        if name not in self.specs or name in self._trusted:
            return data
        return self._enforce(name, "load", data)

    def on_save(self, name: str, data: Any) -> Any:
        # The dataset refuses None itself, with a better message than a schema would give.
        if name not in self.specs or data is None:
            return data
        self.released(name)
        return self._enforce(name, "save", data)

    def saved(self, name: str) -> None:
        if name in self._passed_on_save and self.specs[name].skip_load_after_save:
            self._trusted.add(name)

    def released(self, name: str) -> None:
        self._passed_on_save.discard(name)
        self._trusted.discard(name)

    def _enforce(self, name: str, mode: str, data: Any) -> Any:
        from keelway.io.validators.calls import by_parts, checked
        from keelway.io.validators.errors import DataValidationError

        spec = self.specs[name]
        if not (spec.enabled and mode in spec.on and self.enabled):
            return data
        validator = self.validator(name)
        if mode == "save":
            self._passed_on_save.add(name)
        check = partial(checked, validator, spec.class_path, name, mode)

        def enforce(part: Any, label: str | None) -> Any:
            try:
                return check(part, label)
            except DataValidationError as error:
                self.released(name)
                if spec.severity == "error":
                    raise
                logger.warning("%s", error)
                return part

        return by_parts(validator, data, enforce)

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
