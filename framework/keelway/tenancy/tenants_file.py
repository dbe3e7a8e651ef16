"""Reads the platform's tenants file, and picks the tenant of a run."""

import os
import re
from dataclasses import fields, replace
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from keelway.config.ages import seconds_of_age
from keelway.config.errors import ConfigError
from keelway.config.reader import read_yaml
from keelway.errors import InvalidValueError, did_you_mean, listed
from keelway.io.location import split_url
from keelway.tenancy.destinations import UnclearLocationError, destination
from keelway.tenancy.errors import TenantsFileError
from keelway.tenancy.overlaps import claims_of, overlaps_among
from keelway.tenancy.tenant import Tenant

FORMAT_VERSION = 1
KEYS = [field.name for field in fields(Tenant) if field.name not in ("name", "others")]
# A name becomes a folder and an STS session name.
NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,55}"
FilePath = str | os.PathLike[str]


def tenant_in_force(name: str | None = None, tenants_file: FilePath | None = None) -> Tenant | None:
    """The tenant named here or by KEELWAY_TENANT. None only where there is no tenants file.

    Raises:
        TenantError: There is a tenants file and no tenant, or the other way round; the name is
            unknown; or the tenant's storage overlaps another's.
    """
    name = name or os.environ.get("KEELWAY_TENANT")
    path = file_in_force(tenants_file)
    if not path:
        if name:
            raise TenantsFileError(
                f"Tenant '{name}' was asked for, but there is no tenants file. "
                "Give --tenants FILE or set KEELWAY_TENANTS."
            )
        return None
    tenants = read_tenants(path)
    if not name:
        raise TenantsFileError(
            f"{path} is in force, so a run needs a tenant. Give --tenant NAME or set "
            "KEELWAY_TENANT; 'keelway tenant list' shows the names."
        )
    tenant = tenant_named(name, tenants, path)
    claims = claims_of(tenants.values())
    for overlap in overlaps_among(claims):
        if not overlap.is_sharing and name in (overlap.inner.tenant, overlap.outer.tenant):
            raise TenantsFileError(f"{path}: {overlap}. Give each tenant a prefix of its own.")
    others = {it.place for it in claims if it.tenant != name and it.key != "read_only"}
    return replace(tenant, others=frozenset(others - set(map(destination, tenant.own_config))))


def file_in_force(given: FilePath | None) -> FilePath | None:
    fixed = os.environ.get("KEELWAY_TENANTS")
    if fixed and given and os.path.realpath(fixed) != os.path.realpath(given):
        raise TenantsFileError(
            f"KEELWAY_TENANTS puts {fixed} in force, and a run cannot replace it with "
            f"{given}. Leave out --tenants."
        )
    return fixed or given


def tenant_named(name: str, tenants: dict[str, Tenant], path: FilePath) -> Tenant:
    if name not in tenants:
        hint = did_you_mean(name, tenants) or f" It has {listed(tenants)}."
        raise TenantsFileError(f"{path} has no tenant '{name}'.{hint}")
    return tenants[name]


def read_tenants(path: FilePath) -> dict[str, Tenant]:
    """The tenants of a tenants file, by name.

    Raises:
        TenantError: The file cannot be read, or one of its entries is wrong.
    """
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise TenantsFileError(
            f"The tenants file {path} cannot be read: {error.strerror}."
        ) from None
    return dict(_parsed(content, os.fspath(path), os.path.dirname(os.path.abspath(path))))


# A server asks at each request, and each run that it forks asks again.
@lru_cache(maxsize=1)
def _parsed(content: bytes, path: str, folder: str) -> dict[str, Tenant]:
    try:
        document = read_yaml(content, path)
    except ConfigError as error:
        raise TenantsFileError(str(error)) from None
    if not isinstance(document.data, dict) or not document.data:
        raise TenantsFileError(
            f"{path} names no tenants. Write each name with its 'storage' under it."
        )
    # With an underscore, since any plain key is a tenant's name.
    if (version := document.data.get("_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise TenantsFileError(
            f"{document.locate('_version')}: the format's version is {version!r}, and this "
            f"Keelway reads {FORMAT_VERSION}. Upgrade Keelway."
        )
    tenants: dict[str, Tenant] = {}
    for name, entry in document.data.items():
        if str(name).startswith("_"):  # A block to reuse through a YAML anchor.
            continue
        try:
            tenant = _tenant(name, entry, folder)
            if twin := tenants.get(name.casefold()):
                raise _EntryError(f"Only letter case tells it from '{twin.name}'. Rename one.")
        except _EntryError as error:
            cause, *keys = error.args
            position = document.locate(name, *keys) or document.locate(name) or path
            raise TenantsFileError(f"{position}: Tenant '{name}': {cause}") from None
        tenants[name.casefold()] = tenant
    return {tenant.name: tenant for tenant in tenants.values()}


class _EntryError(Exception):
    """Its arguments are the cause and, where there is one, the key at fault."""


def _tenant(name: object, entry: Any, folder: str) -> Tenant:
    if not isinstance(name, str):
        raise _EntryError("YAML does not read this name as text. Put it in quotes.")
    if not re.fullmatch(NAME, name):
        raise _EntryError("A name has at most 56 letters, digits, '-', '_' and '.'.")
    if not isinstance(entry, dict):
        raise _EntryError("It needs 'storage', indented under its name.")
    for key in entry:
        if key not in KEYS:
            hint = did_you_mean(str(key), KEYS) or f" The keys are {', '.join(KEYS)}."
            raise _EntryError(f"There is no key '{key}'.{hint}", key)
    storage, read_only = (
        tuple(_prefix(text, key, folder) for text in _texts(entry, key))
        for key in ("storage", "read_only")
    )
    if not storage:
        raise _EntryError("It needs 'storage', the prefixes that it may read and write.")
    region = _text(entry, "region", r"(?i)[a-z0-9-]+", "eu-central-1")
    source = _text(entry, "conf_source", r".+", "s3://acme-conf/conf")
    overlay = _text(entry, "conf_overlay", r".+", "tenants/acme")
    unknown = "allow_unknown_locations"
    if isinstance(entry.get(unknown), bool):
        entry = {**entry, unknown: ["*"] if entry[unknown] else []}
    return Tenant(
        name,
        storage,
        region and region.lower(),
        read_only,
        source and _prefix(source, "conf_source", folder),
        _text(entry, "role_arn", r"arn:\S+", "arn:aws:iam::123456789012:role/acme"),
        _grants(entry.get("role_allows") or []),
        _texts(entry, unknown),
        _id(entry),
        _labels(entry),
        _block(entry, "params", "{model: {depth: 3}}"),
        overlay and _prefix(overlay, "conf_overlay", folder),
        _block(entry, "deploy", "{schedule: '@daily'}"),
        _max_runs(entry),
        _late_after(entry),
    )


def _id(entry: dict[str, Any]) -> str:
    """By default it comes from the root as it is written, so moving the project keeps it."""
    root = _texts(entry, "storage")[0].rstrip("/").removeprefix("./")
    # The letter keeps YAML from reading it as a number.
    default = "t" + sha256(root.encode(errors="replace")).hexdigest()[:11]
    return _text(entry, "id", NAME, f"{default}, which `keelway tenant show` prints") or default


def _block(entry: dict[str, Any], key: str, example: str) -> dict[str, Any]:
    block = {} if entry.get(key) is None else entry[key]
    if not isinstance(block, dict):
        raise _EntryError(f"'{key}' must be a block of keys and values, such as {example}.", key)
    return block


def _labels(entry: dict[str, Any]) -> dict[str, str]:
    labels = _block(entry, "labels", "{ring: canary}")
    for name, value in labels.items():
        if not (isinstance(name, str) and re.fullmatch(r"[\w./-]+", name)):
            cause = f"The label '{name}' needs a name of letters, digits, '-', '_', '.' and '/'."
            raise _EntryError(cause, "labels", name)
        if not isinstance(value, str | int) or not re.fullmatch(r"[^,]+", str(value).strip()):
            cause = f"The label '{name}' needs one text with no comma. Put it in quotes."
            raise _EntryError(cause, "labels", name)
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value).strip()
        for name, value in labels.items()
    }


def _max_runs(entry: dict[str, Any]) -> int | None:
    if "max_runs" not in entry:
        return None
    if not re.fullmatch(r"[1-9][0-9]{0,5}", str(entry["max_runs"])):
        raise _EntryError("'max_runs' must be a whole number, 1 or more.", "max_runs")
    return int(entry["max_runs"])


def _late_after(entry: dict[str, Any]) -> str | None:
    if "late_after" not in entry:
        return None
    try:
        seconds_of_age(age := str(entry["late_after"]).strip())
    except InvalidValueError as error:
        raise _EntryError(f"'late_after': {error}", "late_after") from None
    return age


def _text(entry: dict[str, Any], key: str, pattern: str, example: str) -> str | None:
    if key not in entry:
        return None
    # An empty value is refused: a role or a region that a template left blank must not mean none.
    if not (isinstance(entry[key], str) and re.fullmatch(pattern, entry[key].strip())):
        raise _EntryError(f"'{key}' must be one value, such as {example}.", key)
    return str(entry[key]).strip()


def _texts(entry: dict[str, Any], key: str) -> tuple[str, ...]:
    value = entry.get(key)
    items = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(item, str) and item.strip() for item in items):
        raise _EntryError(f"'{key}' must be a list of texts, none of them empty.", key)
    if any(re.search(r"[,;]|\s(-\s|/|\w+://)", item) for item in items):
        raise _EntryError(f"'{key}' has several values in one. Write them as [one, two].", key)
    return tuple(item.strip() for item in items)


def _prefix(text: str, key: str, folder: str) -> str:
    # In an IAM policy these are wildcards and variables, and would widen it.
    if re.search(r"[*?]|\$\{|::", text):
        raise _EntryError(f"'{text}' must be a plain prefix, without *, ?, ${{…}} or '::'.", key)
    if not split_url(text):
        if re.match(r"\w\w+:", text) or (os.sep == "/" and "\\" in text):
            raise _EntryError(f"'{text}' is neither a path here nor a URL like s3://bucket.", key)
        text = os.path.abspath(os.path.join(folder, os.path.expanduser(text)))
    try:
        place = destination(text)
    except UnclearLocationError as error:
        raise _EntryError(f"'{text}' cannot be a prefix: {error}.", key) from None
    if not place.parts[0] or (place.protocol == "file" and len(place.parts) == 1):
        raise _EntryError(f"'{text}' covers everything. Name a bucket or a folder.", key)
    protocol, separator, rest = text.rstrip("/").rpartition("://")
    return protocol.lower() + separator + rest


def _grants(grants: object) -> tuple[dict[str, list[str]], ...]:
    keys = {"actions", "resources"}
    if isinstance(grants, list) and all(isinstance(g, dict) and set(g) == keys for g in grants):
        return tuple({key: list(_texts(grant, key)) for key in grant} for grant in grants)
    cause = "'role_allows' must be a list of {actions: [...], resources: [...]}."
    raise _EntryError(cause, "role_allows")
