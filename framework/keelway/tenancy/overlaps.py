"""Finds where one tenant's storage reaches into what is another's."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from keelway.io.location import Location
from keelway.tenancy.destinations import destination
from keelway.tenancy.tenant import Tenant


class Claim(NamedTuple):
    tenant: str
    # The key of the tenants file under which it stands.
    key: str
    place: Location

    def __str__(self) -> str:
        return f"the {self.key} of '{self.tenant}' ({self.place})"


class Overlap(NamedTuple):
    inner: Claim
    outer: Claim

    @property
    def is_sharing(self) -> bool:
        """One tenant may read what another writes, which the platform may well have meant."""
        return "read_only" in (self.inner.key, self.outer.key)

    def __str__(self) -> str:
        return f"{self.inner} overlaps {self.outer}"


def overlaps(tenants: Collection[Tenant]) -> Iterator[Overlap]:
    return overlaps_among(claims_of(tenants))


def claims_of(tenants: Collection[Tenant]) -> list[Claim]:
    return [claim for tenant in tenants for claim in _claims(tenant)]


def overlaps_among(claims: Collection[Claim]) -> Iterator[Overlap]:
    written: dict[Location, list[Claim]] = defaultdict(list)
    read: dict[Location, list[Claim]] = defaultdict(list)
    for claim in claims:
        (written if claim.key == "storage" else read)[claim.place].append(claim)
    for inner in claims:
        protocol, parts = inner.place
        for length in range(1, len(parts) + 1):
            place = Location(protocol, parts[:length])
            around = written.get(place, [])
            if inner.key == "storage":
                # Two claims on one place are one overlap, whichever of them is met first.
                same = length == len(parts)
                around = [c for c in around if c < inner] if same else around + read.get(place, [])
            yield from (Overlap(inner, outer) for outer in around if outer.tenant != inner.tenant)


def _claims(tenant: Tenant) -> Iterator[Claim]:
    keys = {
        "storage": tenant.storage,
        "read_only": tenant.read_only,
        "conf_source": [tenant.conf_source] if tenant.conf_source else [],
        "conf_overlay": [tenant.conf_overlay] if tenant.conf_overlay else [],
    }
    for key, prefixes in keys.items():
        yield from (Claim(tenant.name, key, destination(prefix)) for prefix in prefixes)
