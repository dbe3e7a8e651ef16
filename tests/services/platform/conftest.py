from tests.services.starters.conftest import repository, wheel

__all__ = ["repository", "wheel"]
