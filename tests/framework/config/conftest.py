import pytest

from keelway import OmegaConfigLoader


@pytest.fixture
def loader(tmp_path, write_files, monkeypatch):
    """A loader over these files, whose paths start at the environment."""
    monkeypatch.chdir(tmp_path)

    def make(files, **arguments):
        write_files(tmp_path / "conf", files)
        arguments = {"base_env": "base", "default_run_env": "local"} | arguments
        return OmegaConfigLoader("conf", **arguments)

    return make


@pytest.fixture
def parameters(loader):
    return lambda content, **arguments: loader({"base/parameters.yml": content}, **arguments)[
        "parameters"
    ]
