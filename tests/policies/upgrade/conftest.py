import os

import pytest

from tests.policies.upgrade.repositories import Starter


@pytest.fixture(autouse=True)
def plain_git(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.delenv("KEELWAY_POLICY", raising=False)


@pytest.fixture
def starter(tmp_path):
    return Starter(tmp_path)
