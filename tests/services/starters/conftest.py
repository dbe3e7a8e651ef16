import shutil
import sys
from pathlib import Path

import pytest

from keelway.git import git
from tests.services.programs import program
from tests.services.starters.shell import Shell

CHECKOUT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A git repository of the checkout's files as they are now, committed or not."""
    root = tmp_path_factory.mktemp("repository") / "keelway"
    listing = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    for name in listing.split("\0"):
        if (CHECKOUT / name).is_file():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, root / name)
    Shell(root).run("git init -q -b main && git add --all --force && git commit -qm Keelway")
    return root


@pytest.fixture(scope="session")
def wheel(repository, tmp_path_factory):
    """Built from the source distribution, so that both are tried."""
    folder = tmp_path_factory.mktemp("dist")
    Shell(repository).run(f"{program('uv')} build --quiet --out-dir {folder}")
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Make an environment with these requirements, outside the checkout."""

    def make(*requirements):
        uv, venv = program("uv"), tmp_path_factory.mktemp("venv")
        quoted = " ".join(f"'{requirement}'" for requirement in requirements)
        Shell(venv).run(
            f"{uv} venv --quiet --no-project --python {sys.executable} .\n"
            f"{uv} pip install --quiet --python . {quoted}"
        )
        return venv

    return make
