"""Looks, removes, looks again, and writes down what came of it."""

import json
import re
import time
from pathlib import Path
from typing import Any, NamedTuple

from keelway.errors import did_you_mean, listed
from keelway.files import replacing
from keelway.history.database import ADDRESS_VARIABLE, make_folder
from keelway.io.versions import generate_timestamp
from keelway.masking import mask
from keelway.offboarding.holdings import Holding, Left
from keelway.offboarding.state import State
from keelway.offboarding.storage import Storage
from keelway.project import Project
from keelway.tenancy import TenantError, read_tenants
from keelway.tenancy.destinations import destination
from keelway.tenancy.tenants_file import NAME

FORMAT_VERSION = 1
# The `what` and the `where` of a holding.
_Key = tuple[str, str]
_OUT_OF_SIGHT = Left(
    "elsewhere",
    "Keelway does not see backups, shared log files, what hooks sent out, or deployed copies.",
)


class Receipt(NamedTuple):
    path: Path
    # Each with `what`, `where` and `count`.
    gone: list[dict[str, Any]]
    left: list[Left]

    @property
    def is_complete(self) -> bool:
        return not any(it.is_fault for it in self.left)


class Offboarding:
    def __init__(self, project: Project, name: str, tenants_file: str, *, purge: bool) -> None:
        self._name, self._file, self._purges = name, tenants_file, purge
        self._tenants = read_tenants(tenants_file)
        self._tenant = self._tenants.get(name)
        # Where a disk ignores letter case, that name's folder is another tenant's.
        is_twin = not self._tenant and name.casefold() in map(str.casefold, self._tenants)
        if is_twin or not re.fullmatch(NAME, name):
            raise self._unknown()
        self._storage = None
        if purge and self._tenant:
            self._storage = Storage(self._tenant, self._tenants.values(), project, tenants_file)
        elif purge:
            raise TenantError(
                f"{tenants_file} has no tenant '{name}', so its storage is not known. Put its "
                "entry back, or leave out --purge."
            )
        self._receipts = project.state_dir / "receipts" / name
        self._state = State(project, name, self._tenant.id if self._tenant else "")

    def close(self) -> None:
        self._state.close()

    def _unknown(self) -> TenantError:
        hint = did_you_mean(self._name, self._tenants)
        return TenantError(f"Keelway knows of no tenant '{self._name}' here.{hint}")

    def look(self) -> tuple[list[Holding], list[Left]]:
        found = [*self._state.look(), *(self._storage.look() if self._storage else ())]
        holdings = [it for it in found if isinstance(it, Holding)]
        if not (holdings or self._tenant or self._receipts.exists()):
            raise self._unknown()
        left = [it for it in found if isinstance(it, Left)]
        if self._tenant and not self._purges:
            why = "It is the tenant's storage, and --purge was not given."
            left += [Left(str(destination(prefix)), why) for prefix in self._tenant.storage]
        if self._tenant:
            left.append(Left(self._file, "Take its entry out yourself, or it will run again."))
        return holdings, [*left, _OUT_OF_SIGHT]

    def carry_out(self) -> Receipt:
        """What is about to go is noted first, so that a later try's receipt has it too."""
        holdings, staying = self.look()
        if running := self._state.running():
            raise TenantError(
                f"Tenant '{self._name}' has a run that is still going: {listed(running)}. Wait "
                "for it, or stop it. Nothing was removed."
            )
        journal = self._receipts / "unfinished.json"
        earlier = self._earlier(journal)
        found = {(it.what, it.where): it.number for it in holdings}
        found |= {key: max(count, found.get(key, 0)) for key, count in earlier.items()}
        self._write(journal, {"found": _entries(found)})
        refusals = {}
        for holding in holdings:
            try:
                holding.remove()
            except Exception as error:  # Each storage library has exceptions of its own.
                refusals[holding.what, holding.where] = f": {error}"
        self._state.scrub(had_rows=any(where == ADDRESS_VARIABLE for _, where in earlier))
        receipt = self._second_look(found, refusals, staying)
        if receipt.is_complete:
            journal.unlink()
        return receipt

    def _second_look(
        self, found: dict[_Key, int], refusals: dict[_Key, str], staying: list[Left]
    ) -> Receipt:
        holdings, left = self.look()
        # Where a link led is known only to the first look.
        left = [it for it in staying if not it.is_fault and it not in left] + left
        unseen = {it.where for it in left if it.is_fault}
        gone = {key: count for key, count in found.items() if key[1] not in unseen}
        for what, where, number, _ in holdings:
            gone[what, where] = gone.get((what, where), 0) - number
            why = f"{number} {what} are still there{refusals.get((what, where), '.')}"
            left.insert(0, Left(where, why, is_fault=True))
        # An error that a second look cannot see, such as rows that stay in a table's file.
        seen = {(it.what, it.where) for it in holdings}
        for (what, where), cause in refusals.items():
            if (what, where) not in seen:
                left.insert(0, Left(where, f"Removing the {what} ended in an error{cause}", True))
        path = self._receipts / f"{generate_timestamp()}.json"
        receipt = Receipt(path, _entries(gone), left)
        self._write(
            path,
            {
                "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
                "complete": receipt.is_complete,
                "gone": receipt.gone,
                "left": [
                    {"where": it.where, "why": mask(it.why), "fault": it.is_fault} for it in left
                ],
            },
        )
        return receipt

    def _earlier(self, journal: Path) -> dict[_Key, int]:
        """Its storage counts only if this try looks at that too."""
        if not journal.exists():
            return {}
        noted = json.loads(journal.read_bytes())
        if noted["purge"] and not self._purges and self._tenant:
            raise TenantError(
                f"An earlier --purge of '{self._name}' did not finish. Give --purge again or, to "
                f"keep what is left of its storage, delete {journal}."
            )
        if noted["purge"] and not self._purges:
            return {}
        return {(it["what"], it["where"]): it["count"] for it in noted["found"]}

    def _write(self, path: Path, content: dict[str, Any]) -> None:
        make_folder(self._receipts.parent)
        self._receipts.mkdir(exist_ok=True)
        about = {"version": FORMAT_VERSION, "tenant": self._name, "purge": self._purges}
        with replacing(path) as file:
            file.write(json.dumps(about | content, indent=2).encode() + b"\n")


def _entries(counts: dict[_Key, int]) -> list[dict[str, Any]]:
    return [
        {"what": what, "where": where, "count": count}
        for (what, where), count in counts.items()
        if count > 0
    ]
