"""Tenants: teams or customers whose data must not mix."""

from keelway.tenancy.errors import TenantError
from keelway.tenancy.tenant import Tenant
from keelway.tenancy.tenants_file import read_tenants, tenant_in_force

__all__ = ["Tenant", "TenantError", "read_tenants", "tenant_in_force"]
