"""Picks tenants by their names or their labels."""

from collections.abc import Sequence

from keelway.errors import did_you_mean, listed
from keelway.tenancy.errors import TenantError
from keelway.tenancy.tenant import Tenant
from keelway.tenancy.tenants_file import FilePath, read_tenants, tenant_named

_LABEL = "label:"


def select_tenants(path: FilePath, selectors: Sequence[str]) -> list[Tenant]:
    """Those that any selector takes, in the file's order. Without a selector, all of them.

    A selector is `acme`, `acme,globex`, or `label:ring=canary,plan=gold` for those with both.
    """
    tenants = read_tenants(path)
    chosen: set[str] = set()
    for selector in selectors:
        if selector.startswith(_LABEL):
            chosen.update(_labelled(selector, tenants, path))
        else:
            chosen.update(
                tenant_named(it.strip(), tenants, path).name for it in selector.split(",")
            )
    if not tenants:
        raise TenantError(f"{path} names no tenants. Write each name with its 'storage' under it.")
    return [tenant for name, tenant in tenants.items() if name in chosen or not selectors]


def _labelled(selector: str, tenants: dict[str, Tenant], path: FilePath) -> list[str]:
    pairs = [it.strip().removeprefix(_LABEL).partition("=") for it in selector.split(",")]
    if not all(all(pair) for pair in pairs):
        raise TenantError(f"'{selector}' names no label and value. Write it as label:ring=canary.")
    wanted = {(key.strip(), value.strip()) for key, _, value in pairs}
    if names := [name for name, tenant in tenants.items() if wanted <= tenant.labels.items()]:
        return names
    known = sorted({f"{_LABEL}{k}={v}" for it in tenants.values() for k, v in it.labels.items()})
    hint = did_you_mean(selector, known) or (f" It has {listed(known)}." if known else "")
    raise TenantError(f"No tenant in {path} has {selector}.{hint}")
