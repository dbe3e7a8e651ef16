from keelway.errors import KeelwayError


class TenantError(KeelwayError):
    """The tenants file is wrong, or a run would leave its tenant's bounds."""
