"""Decides whose run starts next, so that no tenant can starve another."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable

from keelway.server.ledger import QueuedRun


class FairQueue:
    """The tenant with the fewest runs going is served first; equals take turns."""

    def __init__(self) -> None:
        self._waiting: dict[str | None, deque[QueuedRun]] = defaultdict(deque)
        self._running: Counter[str | None] = Counter()
        self._last_turn: Counter[str | None] = Counter()
        self._turn = 0

    def add(self, run: QueuedRun) -> None:
        self._waiting[run.caller.tenant].append(run)

    def waiting(self, tenant: str | None) -> int:
        return len(self._waiting[tenant])

    def take(self, max_runs: Callable[[str | None], int | None]) -> QueuedRun | None:
        tenants = [
            tenant
            for tenant, runs in self._waiting.items()
            if runs and ((most := max_runs(tenant)) is None or self._running[tenant] < most)
        ]
        if not tenants:
            return None
        tenant = min(tenants, key=lambda name: (self._running[name], self._last_turn[name]))
        self._turn += 1
        self._last_turn[tenant] = self._turn
        self._running[tenant] += 1
        return self._waiting[tenant].popleft()

    def done(self, run: QueuedRun) -> None:
        self._running[run.caller.tenant] -= 1

    def withdraw(self, run: QueuedRun) -> bool:
        """Whether the run was still waiting."""
        runs = self._waiting[run.caller.tenant]
        self._waiting[run.caller.tenant] = deque(other for other in runs if other.id != run.id)
        return len(self._waiting[run.caller.tenant]) < len(runs)
