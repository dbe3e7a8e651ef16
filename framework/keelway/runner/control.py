"""What a session tells a runner beyond the pipeline and the catalog, and what it hears back."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from keelway.io import AbstractDataset
from keelway.pipeline import Node
from keelway.runner.retries import Retry

if TYPE_CHECKING:
    from keelway.runner.partitions.keys import Keys

Data = dict[str, Any]
# Hooks registered under this prefix hold connections, and are written to start afresh in a worker.
ALWAYS_REBUILT = "approved:"
# Entered in a fresh worker process. Given the names of the hooks that could not be sent there,
# it prepares the process and builds those hooks anew.
WorkerInitializer = Callable[[Collection[str]], AbstractContextManager[Mapping[str, Any]]]


class WorkItem(NamedTuple):
    """One call of a node. `key` names the partition, for a node that runs once for each."""

    node: Node
    key: str | None = None

    @property
    def name(self) -> str:
        """The node's name, with the key in brackets if there is one."""
        return self.node.name if self.key is None else f"{self.node.name}[{self.key}]"


class Observer:
    """Follows a run from the process that leads it, whichever runner does the work.

    Subclass it, and give an instance to `Session.run` in `observers`. An exception that it raises
    fails the run. A runner that has its own loop tells it nothing; see `AbstractRunner`.
    """

    def run_planned(self, items: Sequence[WorkItem]) -> None:
        """These are selected. Each is then skipped, or started, unless a failure comes first.

        It is called again, with all of them, when the keys of a node with `each` become known.
        """

    def node_started(self, item: WorkItem) -> None:
        """Its inputs are about to be loaded."""

    def node_finished(self, item: WorkItem) -> None:
        """Its outputs are saved."""

    def node_skipped(self, item: WorkItem) -> None:
        """It need not run. It may yet start, if another needs its output in memory."""

    def node_failed(self, item: WorkItem, error: BaseException) -> None:
        """It raised, or was stopped."""


class Datasets(Protocol):
    """A catalog, or one key's view of it."""

    def __getitem__(self, name: str, /) -> AbstractDataset[Any, Any]: ...

    def load(self, name: str, /) -> Any: ...

    def save(self, name: str, data: Any, /) -> None: ...


class Tracker(Protocol):
    """Goes with one work item to wherever it runs, and comes back knowing what it did there."""

    # False where the supervisor confirms the node's datasets, later.
    confirms: bool

    def __enter__(self) -> None: ...

    def __exit__(self, *exception: Any) -> None: ...

    def load(self, catalog: Datasets, name: str) -> Any: ...

    def call(self, node: Node, inputs: Data) -> Data: ...

    def wants_saved(self, name: str, data: Any) -> bool:
        """False where an earlier run or attempt has saved this data."""

    def save(self, catalog: Datasets, name: str, data: Any) -> None: ...

    def retried(self, error: Exception) -> None: ...

    def checked(self, counts: dict[str, dict[str, Any]]) -> None:
        """By dataset, how many bad rows and warnings its validator has found."""


class Supervisor(Protocol):
    """Decides which work items run, and keeps their record. Each call may refuse, by raising."""

    def must_run(self, item: WorkItem) -> bool:
        """Asked once for each item, when its inputs are final."""

    def starting(self, item: WorkItem) -> Tracker: ...

    def saving(self, item: WorkItem) -> None:
        """Before its first save or, if it runs in another process, before it is sent there."""

    def ended(self, item: WorkItem, tracker: Any, error: BaseException | None) -> None:
        """`tracker` is None if the process that had it was lost."""

    def keys_ended(self, node: Node) -> None:
        """Every key of a node with `each` has finished or was skipped."""


class RunControl(NamedTuple):
    """The settings of one run."""

    observers: Sequence[Observer] = ()
    keep_going: bool = False
    retries: Mapping[str, Retry] = MappingProxyType({})
    supervisor: Supervisor | None = None
    worker_initializer: WorkerInitializer | None = None
    # The planner's, so that it and the runner work with the same keys.
    keys: "Keys | None" = None
