from keelway.errors import KeelwayError


class DeployError(KeelwayError):
    """A project cannot be deployed as asked."""
