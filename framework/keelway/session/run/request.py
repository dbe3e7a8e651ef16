"""What a run was asked to do. The command line, the server and Python all put it in this form."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from keelway.session.run.selection import Selection

# Hooks get None for these load versions, and a dict for any others.
NO_VERSIONS: Mapping[str, str] = MappingProxyType({})


class RunRequest(NamedTuple):
    """The arguments of `Session.run`. History keeps it, so that the run can be resumed.

    `runner` is a name as `--runner` takes it, and `runner_params` are the arguments of that class.
    With `wait_for_others`, the run first waits for those whose intermediate data it would write
    over, or the other way round.

    Example:
        >>> request = RunRequest(Selection(tags=["daily"]), runner="ThreadRunner", stale_only=True)
        >>> Session.create().execute(request)
    """

    selection: Selection = Selection()
    runner: str = "SequentialRunner"
    runner_params: Mapping[str, Any] = MappingProxyType({})
    load_versions: Mapping[str, str] = MappingProxyType({})
    only_missing_outputs: bool = False
    stale_only: bool = False
    keep_going: bool = False
    wait_for_others: bool = False
    partitions: Sequence[str] = ()
    defer: str | None = None

    def to_record(self) -> dict[str, Any]:
        """Internal: the arguments that were given, as history keeps them."""
        fields = self.selection._asdict() | self._asdict()
        return {key: value for key, value in fields.items() if key != "selection" and value}

    @classmethod
    def from_record(cls, arguments: Mapping[str, Any]) -> "RunRequest":
        """Internal: keys that are not a request's are ignored."""
        given = {key: value for key, value in arguments.items() if value}
        selection = Selection(**{key: given[key] for key in given.keys() & Selection._fields})
        return cls(selection, **{key: given[key] for key in given.keys() & cls._fields})
