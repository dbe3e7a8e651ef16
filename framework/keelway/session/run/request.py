"""What a run was asked to do, in the form that run history keeps so that it can be resumed."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from keelway.session.run.selection import Selection


class Request(NamedTuple):
    selection: Selection
    runner: str
    runner_params: Mapping[str, Any]
    load_versions: dict[str, str]
    only_missing_outputs: bool
    stale_only: bool
    keep_going: bool

    def as_arguments(self) -> dict[str, Any]:
        fields = self.selection._asdict() | self._asdict()
        return {key: value for key, value in fields.items() if key != "selection" and value}

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> "Request":
        return cls(
            Selection(*(arguments.get(field, ()) for field in Selection._fields)),
            arguments["runner"],
            arguments.get("runner_params", {}),
            arguments.get("load_versions", {}),
            *(arguments.get(flag, False) for flag in cls._fields[-3:]),
        )
