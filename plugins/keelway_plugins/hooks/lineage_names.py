"""Datasets' names as OpenLineage's naming rules spell them, so that other tools' lineage joins."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from keelway.io.location import DEFAULT_PORTS, Location
from keelway.io.traits import Traits
from keelway.tenancy.destinations import destination

_SCHEMES = {"postgresql": "postgres", "abfs": "abfss"}


def lineage_names(dataset: Traits, *, is_written: bool) -> Iterator[tuple[str, str]]:
    """The namespace and the name of each place of a dataset that has any."""
    locations = dataset.locations() or ()
    # A table's locations are those of its schema for loading, and then that for saving.
    if dataset.table_name:
        locations = locations[-1:] if is_written else locations[:1]
    for location in locations:
        place = destination(location)
        if place.is_database:
            yield _in_database(Location.in_database(str(place), table=dataset.table_name))
        elif place.is_local:
            yield "file", str(place.child(dataset.table_name) if dataset.table_name else place)
        else:
            host, *path = place.parts
            if place.protocol == "abfs" and "@" not in host and (account := _account(dataset)):
                host = f"{host}@{account}.dfs.core.windows.net"
            scheme = "wasbs" if location.startswith("wasb") else _SCHEMES.get(place.protocol)
            yield f"{scheme or place.protocol}://{host}", "/".join(path) or "/"


def _in_database(place: Location) -> tuple[str, str]:
    protocol, (host, *names) = place
    if protocol == "bigquery":
        return "bigquery", ".".join([host, *names])
    if protocol == "snowflake":
        return f"snowflake://{host.removesuffix('.snowflakecomputing.com')}", ".".join(
            names
        ).upper()
    if protocol == "redshift":
        host = re.sub(r"\.\w+(\.[\w-]+)\.redshift\.amazonaws\.com", r"\1", host)
    if not re.search(r":\d+$", host):
        host = f"{host or 'localhost'}:{DEFAULT_PORTS[protocol]}"
    return f"{_SCHEMES.get(protocol, protocol)}://{host}", ".".join(names)


def _account(dataset: Traits) -> str | None:
    """Containers of two Azure accounts may have one name."""
    pending: list[Any] = [dataset.constructor_arguments]
    while pending:
        if isinstance(item := pending.pop(), tuple):
            pending += item
        elif isinstance(item, Mapping):
            named = re.search(r"AccountName=(\w+)", str(item.get("connection_string")))
            if account := item.get("account_name") or (named and named[1]):
                return str(account)
            pending += [item.get("credentials"), item.get("fs_args")]
    return None
