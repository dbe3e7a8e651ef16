"""What a catalog entry says under `validator`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from keelway.errors import did_you_mean
from keelway.io.validators.errors import ValidationConfigurationError

_MODES = ("load", "save")
_DEFAULTS: dict[str, Any] = {
    "on": list(_MODES),
    "severity": "error",
    "enabled": True,
    "skip_load_after_save": False,
    "options": {},
    "quarantine": None,
    "max_bad": None,
}
SHARE = r"^\s*(100(\.0*)?|\d{1,2}(\.\d*)?|\.\d+)\s*%\s*$"


@dataclass(frozen=True)
class ValidatorSpec:
    """A catalog entry's `validator`.

    Attributes:
        class_path: A dotted path, or a published contract as `name@version`.
        on: When to check: "load", "save" or both.
        severity: "error", or "warn" to log the faults and go on.
        enabled: With False, a run does not check.
        skip_load_after_save: Trust data that this run checked when it saved it.
        options: Arguments for the class, or for Pandera's `validate`.
        quarantine: The catalog entry in which failing rows are set aside.
        max_bad: How many rows may be set aside: a number, or a share such as "5%".
    """

    class_path: str
    on: tuple[str, ...] = _MODES
    severity: str = "error"
    enabled: bool = True
    skip_load_after_save: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    quarantine: str | None = None
    max_bad: int | str | None = None

    def allows(self, bad: int, rows: int) -> bool:
        """Whether so many bad rows are within `max_bad`. Without one, some row must be good."""
        if isinstance(self.max_bad, str):
            return bad * 100 <= Fraction(self.max_bad.replace("%", "").strip()) * rows
        return bad <= (max(rows - 1, 0) if self.max_bad is None else self.max_bad)

    @classmethod
    def from_dataset_config(cls, ds_name: str, config: Any) -> "ValidatorSpec":
        """Read the short form, which is the class path alone, or the long form.

        Raises:
            ValidationConfigurationError: It is neither, or a setting cannot work.
        """
        written = {"class": config} if isinstance(config, str) else config
        if not isinstance(written, Mapping):
            fault = "Name one validator, as a dotted path, as name@version, or under 'class'."
            raise ValidationConfigurationError(f"The validator of '{ds_name}': {fault}")
        # YAML 1.1 reads a bare `on` as true.
        settings: dict[str, Any] = dict(_DEFAULTS)
        settings |= {"on" if key is True else key: it for key, it in written.items()}
        if isinstance(settings["on"], str):
            settings["on"] = [settings["on"]]
        settings["options"] = settings["options"] or {}
        if fault := _fault(settings) or _quarantine_fault(ds_name, settings):
            raise ValidationConfigurationError(f"The validator of '{ds_name}': {fault}")
        settings["on"] = tuple(mode for mode in _MODES if mode in settings["on"])
        return cls(settings.pop("class").strip(), **settings)

    def to_config(self) -> str | dict[str, Any]:
        """The shortest form that says the same."""
        settings = {key: getattr(self, key) for key in _DEFAULTS} | {"on": list(self.on)}
        changed = {key: value for key, value in settings.items() if value != _DEFAULTS[key]}
        return {"class": self.class_path, **changed} if changed else self.class_path


def _fault(settings: dict[Any, Any]) -> str:
    known = ["class", *_DEFAULTS]
    for key in settings:
        if key not in known:
            hint = did_you_mean(str(key), known) or f" The settings are {', '.join(known)}."
            return f"There is no setting '{key}'.{hint}"
    if not isinstance(settings.get("class"), str) or not settings["class"].strip():
        return "Give 'class' a dotted path, such as my_project.schemas.Flights, or name@version."
    on = settings["on"]
    if not isinstance(on, list | tuple) or not on or any(mode not in _MODES for mode in on):
        return f"'on' is {on!r}. Write [load], [save] or [load, save]."
    if settings["severity"] not in ("error", "warn"):
        return f"'severity' is {settings['severity']!r}. Write error or warn."
    for key in ("enabled", "skip_load_after_save"):
        if not isinstance(settings[key], bool):
            return f"'{key}' is {settings[key]!r}. Write true or false, without quotes."
    if not isinstance(settings["options"], Mapping):
        return "'options' must hold names and values, such as {lazy: true}."
    return ""


def _quarantine_fault(name: str, settings: dict[Any, Any]) -> str:
    quarantine, limit = settings["quarantine"], settings["max_bad"]
    if quarantine is None:
        return "" if limit is None else "'max_bad' needs 'quarantine', the entry for the bad rows."
    if not isinstance(quarantine, str) or quarantine in ("", name):
        return "Give 'quarantine' the name of another catalog entry, such as bad_rows."
    is_share = isinstance(limit, str) and re.match(SHARE, limit)
    if not (limit is None or is_share or (type(limit) is int and limit >= 0)):
        return f"'max_bad' is {limit!r}. Write a share such as 5%, or a whole number of rows."
    for option in settings["options"].keys() & {"head", "tail", "sample"}:
        return f"With '{option}', most bad rows would not reach the quarantine. Remove one of them."
    return ""
