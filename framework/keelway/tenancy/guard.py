"""Refuses the locations that are not a tenant's. It stops mistakes; the role is the boundary."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from keelway.io.location import Location
from keelway.tenancy.destinations import UnclearLocationError, destination, destinations
from keelway.tenancy.errors import TenantError


class TenantGuard:
    def __init__(
        self, tenant: str, storage: Iterable[str], read_only: Iterable[str], unknown: Iterable[str]
    ) -> None:
        self._tenant = tenant
        self._storage = [destination(prefix) for prefix in storage]
        self._read_only = [destination(prefix) for prefix in read_only]
        self._frozen = [inner for inner in self._read_only if _within(inner, self._storage)]
        self._may_be_unknown = list(unknown)

    def check(self, dataset: str, location: str | None, *, write: bool) -> None:
        """Raise `TenantError` unless the dataset may use the location. None is an unknown one."""
        if location is None:
            if not any(fnmatchcase(dataset, pattern) for pattern in self._may_be_unknown):
                raise TenantError(
                    f"Tenant '{self._tenant}' may not use dataset '{dataset}': its location cannot "
                    "be told. The platform can list it under 'allow_unknown_locations' in the "
                    "tenants file."
                )
            return
        try:
            reached = destinations(location, contents=not write)
            cause = next(filter(None, (self._fault(p, location, write) for p in reached)), None)
        except UnclearLocationError as error:
            cause = f"{error}. Write the location plainly."
        if cause:
            raise refusal(self._tenant, dataset, location, cause, write=write)

    def may_read(self, place: Location) -> bool:
        """Whether the tenants file gives the tenant this place, to write or only to read."""
        return _within(place, self._storage) or _within(place, self._read_only)

    def owns(self, place: Location) -> bool:
        """Whether the tenant may write here. A read-only prefix inside its storage stays so."""
        return _within(place, self._storage) and not _within(place, self._frozen)

    def _fault(self, place: Location, location: str, write: bool) -> str | None:
        if self.owns(place):
            # Saving a folder may replace all that is in it.
            if write and (inner := next(filter(place.contains, self._frozen), None)):
                return f"it holds '{inner}', which is read-only. Save in a folder beside that."
            return None
        is_database = place.is_database or location.startswith(("sqlite", "duckdb"))
        if _within(place, self._read_only):
            fix = "Save in one of its own." if is_database else "Save under ${tenant:root}."
            return f"that storage is read-only. {fix}" if write else None
        where = "it is" if str(place) == location else f"it leads to '{place}', which is"
        storage = ", ".join(map(str, self._storage))
        fix = "Start it with ${tenant:root}."
        if is_database or place.protocol not in ("file", "s3", "gs", "abfs"):
            fix = "Connect to one of those, or have the platform add this to the tenants file."
        return f"{where} outside the tenant's storage ({storage}). {fix}"


def refusal(tenant: str, dataset: str, location: str, cause: str, *, write: bool) -> TenantError:
    action = "write" if write else "read"
    return TenantError(
        f"Tenant '{tenant}' may not {action} dataset '{dataset}' at '{location}': {cause}"
    )


def _within(place: Location, prefixes: list[Location]) -> bool:
    return any(prefix.contains(place) for prefix in prefixes)
