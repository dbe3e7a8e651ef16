from keelway.errors import KeelwayError


class TenantError(KeelwayError):
    """The tenants file is wrong, or a run would leave its tenant's bounds."""


class TenantsFileError(TenantError):
    """The fault is in the tenants file. The message may name any tenant, so it is not for one."""
