"""How each tenant is doing, as its history tells it."""

import time
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

from keelway.config.ages import seconds_of_age
from keelway.history import summary
from keelway.history.database import HistoryError, shared_address
from keelway.history.opening import each_store
from keelway.history.records import RunRecord, Scope
from keelway.history.store import Store
from keelway.masking import mask
from keelway.tenancy import Tenant

FORMAT_VERSION = 1
RECENT_RUNS = 30
# Each state with its colour, the worst first.
TONES = {"failing": "bad", "unreadable": "bad", "late": "warn", "no success": "idle", "ok": "good"}


class Run(NamedTuple):
    run_id: str
    # As history has it, or `partial` for a success of some nodes only, or `rollback`.
    status: str
    time: float
    node: str | None = None
    cause: str | None = None


class Status(NamedTuple):
    tenant: Tenant
    last_success: Run | None = None
    last_failure: Run | None = None
    is_failing: bool = False
    is_late: bool = False
    # Oldest first.
    recent: Sequence[Run] = ()
    # Why its history cannot be read.
    unreadable: str | None = None

    @property
    def state(self) -> str:
        if self.unreadable:
            return "unreadable"
        if self.is_failing or self.is_late:
            return "failing" if self.is_failing else "late"
        return "ok" if self.last_success else "no success"

    @property
    def needs_attention(self) -> bool:
        return bool(self.is_failing or self.is_late or self.unreadable)


def statuses(state_dir: Path, tenants: Sequence[Tenant], scopes: Sequence[Scope]) -> list[Status]:
    """Each tenant has its scope. One tenant's damaged file does not hide the others."""
    found: list[Status] = []
    while len(found) < len(tenants):
        try:
            for store in each_store(state_dir, scopes[len(found) :]):
                found.append(_status(tenants[len(found)], store))
        except HistoryError as error:
            if shared_address():
                raise
            found.append(Status(tenants[len(found)], unreadable=str(error)))
    return found


def _status(tenant: Tenant, store: Store) -> Status:
    success, unmended = summary.last_complete_success(store), summary.open_failures(store)
    failure = unmended[0] if unmended else summary.last_failure(store)
    allowed = seconds_of_age(tenant.late_after) if tenant.late_after else None
    last_failure = None
    if failure:
        node, cause = summary.cause_of(store, failure)
        last_failure = _run(store, failure)._replace(node=node, cause=mask(cause))
    return Status(
        tenant,
        _run(store, success) if success else None,
        last_failure,
        is_failing=bool(unmended),
        is_late=allowed is not None and (not success or store.now() - success.last_seen > allowed),
        recent=[_run(store, run) for run in reversed(store.recent_runs(RECENT_RUNS))],
    )


def _run(store: Store, run: RunRecord) -> Run:
    status = run.status
    if status == "succeeded" and not summary.is_complete_success(store, run):
        status = "rollback" if run.rollback_of else "partial"
    return Run(run.run_id, status, run.last_seen)


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def tally(found: Sequence[Status]) -> dict[str, int]:
    counts = Counter(status.state for status in found)
    return {state: counts[state] for state in TONES if counts[state]}


def status_document(found: Sequence[Status]) -> dict[str, Any]:
    def plain(run: Run) -> dict[str, Any]:
        known = run._asdict() if run.cause else {"run_id": run.run_id, "status": run.status}
        return known | {"time": moment(run.time)}

    tenants = [
        {
            "name": it.tenant.name,
            "labels": it.tenant.labels,
            "state": it.state,
            "failing": it.is_failing,
            "late": it.is_late,
            "late_after": it.tenant.late_after,
            "last_success": it.last_success and plain(it.last_success),
            "last_failure": it.last_failure and plain(it.last_failure),
            "recent_runs": list(map(plain, it.recent)),
            "history_error": it.unreadable,
        }
        for it in found
    ]
    return {"version": FORMAT_VERSION, "tenants": tenants}


def status_page(project: str, found: Sequence[Status]) -> str:
    from keelway.graph.page import counted, render_page  # Jinja is slow to import.

    order = list(TONES)
    return render_page(
        files(__package__).joinpath("tenant_status.html").read_text(encoding="utf-8"),
        [],
        project=project,
        statuses=sorted(found, key=lambda status: order.index(status.state)),
        tones=TONES,
        now=time.time(),
        counted=counted,
        moment=lambda seconds: time.strftime("%Y-%m-%d %H:%M", time.gmtime(seconds)),
    )
