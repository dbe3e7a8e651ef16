import pytest

from tests.services.fleet.gitea_server import running_gitea


@pytest.fixture(scope="session")
def host():
    with running_gitea() as gitea:
        yield gitea
