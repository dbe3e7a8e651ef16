"""One tenant, and what a run asks of it."""

import os
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from keelway.errors import did_you_mean
from keelway.io import DataCatalog, Location
from keelway.io.traits import Traits
from keelway.tenancy.destinations import UnclearLocationError, destination, destinations
from keelway.tenancy.errors import TenantError
from keelway.tenancy.guard import TenantGuard, refusal
from keelway.tenancy.named_locations import named_locations
from keelway.tenancy.roles import Role, aws_role, process_credentials

_ANOTHERS = "it is in another tenant's storage. Start it with ${tenant:root}."


@dataclass(frozen=True)
class Tenant:
    """An entry of the tenants file, with its local paths made absolute.

    `id` tells it from an earlier or a later tenant of the same name. Its tokens and its history
    belong to the name and the id together.
    """

    name: str
    storage: tuple[str, ...]
    region: str | None = None
    read_only: tuple[str, ...] = ()
    conf_source: str | None = None
    role_arn: str | None = None
    role_allows: tuple[dict[str, list[str]], ...] = ()
    allow_unknown_locations: tuple[str, ...] = ()
    id: str = ""
    labels: dict[str, str] = field(default_factory=dict, hash=False)
    params: dict[str, Any] = field(default_factory=dict, hash=False, repr=False)
    conf_overlay: str | None = None
    #: Its keys are those of `keelway deploy`, which checks them.
    deploy: dict[str, Any] = field(default_factory=dict, hash=False)
    max_runs: int | None = None
    late_after: str | None = None
    #: The storage and config of the file's other tenants. It is no key of the file.
    others: frozenset[Location] = field(default=frozenset(), compare=False, repr=False)

    def entry(self) -> dict[str, Any]:
        """The keys that have a value, as the tenants file would have them, and `name`."""
        return {key: value for key, value in asdict(self).items() if value and key != "others"}

    @property
    def own_config(self) -> tuple[str, ...]:
        """Its `conf_source` and its `conf_overlay`, where it has them."""
        return tuple(filter(None, (self.conf_source, self.conf_overlay)))

    def setting(self, key: str) -> str:
        """The value of `${tenant:key}`."""
        settings = {"name": self.name, "root": self.storage[0], "region": self.region}
        if key not in settings:
            hint = did_you_mean(str(key), settings) or " Use name, root or region."
            raise TenantError(f"There is no ${{tenant:{key}}}.{hint}")
        if (value := settings[key]) is None:
            raise TenantError(f"Tenant '{self.name}' has no region. Add one to the tenants file.")
        return value

    def guard(self) -> TenantGuard:
        """What a catalog asks before each load and save."""
        return TenantGuard(self.name, self.storage, self.read_only, self.allow_unknown_locations)

    def credentials(self) -> AbstractContextManager[None]:
        """Inside the block, a tenant with a role has that role's credentials and no others."""
        return process_credentials.held(self, self.role if self.role_arn else None)

    def check(
        self, catalog: DataCatalog, dataset_names: Iterable[str], written: Collection[str] = ()
    ) -> None:
        """Refuse a run whose datasets leave the tenant's storage or region."""
        guard = self.guard()
        on_s3 = []
        for name in sorted(dataset_names):
            if (dataset := catalog.get(name)) is None:
                continue
            locations = Traits(dataset).locations()
            for location in [None] if locations is None else locations:
                guard.check(name, location, write=name in written)
                if location and destination(location).protocol == "s3":
                    on_s3.append((name, location, Traits(dataset).constructor_arguments))
            for location in named_locations(Traits(dataset).constructor_arguments, os.getcwd()):
                if location.startswith("jdbc:") or Location.parse(location).is_database:
                    guard.check(name, location, write=name in written)
                elif self._is_anothers(guard, location, write=False):
                    raise refusal(self.name, name, location, _ANOTHERS, write=False)
        # Nothing is asked of the cloud until every location is known to be the tenant's.
        for name, location, settings in on_s3:
            if cause := self._cloud_fault(guard, location, settings):
                raise refusal(self.name, name, location, cause, write=name in written)
        # A dataset that appears later may use any of the tenant's buckets.
        for bucket in self.buckets() if self.role_arn else ():
            if cause := self.role.bucket_fault(bucket):
                raise TenantError(f"Tenant '{self.name}' cannot run: {cause}")

    def check_hook(self, hook: str, options: Any, folder: str | os.PathLike[str]) -> None:
        """Internal: refuse an approved hook whose options name a place in another tenant's
        storage.
        """
        for location in named_locations(options, os.fspath(folder)):
            if self._is_anothers(self.guard(), location, write=True):
                raise TenantError(
                    f"Tenant '{self.name}' may not use the hook '{hook}' at '{location}': "
                    + _ANOTHERS
                )

    def _is_anothers(self, guard: TenantGuard, location: str, *, write: bool) -> bool:
        """A query's file or a log may lie in the project, which is no tenant's storage."""
        try:
            places = list(destinations(location))
        except UnclearLocationError:
            places = [Location.parse(location)]
        return any(
            not self.others.isdisjoint([place, *place.parents()])
            for place in places
            if write or not guard.may_read(place)
        )

    def _cloud_fault(self, guard: TenantGuard, location: str, settings: Any) -> str | None:
        if self.role_arn and (cause := self.role.settings_fault(settings)):
            return cause
        place = destination(location)
        # Read-only storage is shared by tenants of several regions.
        if self.region and guard.owns(place):
            return self.role.bucket_fault(place.parts[0], settings)
        return None

    def buckets(self) -> list[str]:
        """The S3 buckets that the tenant writes to."""
        places = map(destination, self.storage)
        return sorted({place.parts[0] for place in places if place.protocol == "s3"})

    @cached_property
    def role(self) -> Role:
        """The cloud's side of the tenant: its credentials, its policy and its buckets' regions."""
        return aws_role(self)
