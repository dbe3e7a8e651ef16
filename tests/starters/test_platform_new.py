"""`keelway platform new`. tests/services/platform installs and runs what it makes."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from keelway_ci import PROVIDERS
from keelway_policies.fleet.fleet_file import read_fleet

URL = "https://git.example.com/data/acme.git"


def test_the_repository_has_every_part_and_its_tests_pass(command):
    command("platform", "new", "acme", "--url", URL)

    for name in ("starter/migrations", "policy.yml", "fleet.yml", "src/acme_platform/rules.py"):
        assert Path("acme", name).exists()
    workflows = {file.stem for file in Path("acme/.github/workflows").iterdir()}
    assert workflows == {"platform", "base-image", "fleet-rollout"}
    for arguments in (["pytest", "-q"], ["ruff", "format", "--diff", "--line-length=100"]):
        subprocess.run([sys.executable, "-m", *arguments], cwd="acme", check=True)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_its_projects_pin_its_package_and_name_its_policy(command, commit, provider):
    command("platform", "new", "Acme", "--url", URL, "--ci", provider)
    revision = commit(Path("acme"))

    command("new", "--starter", "acme/starter", "--name", "churn")

    assert f"\nacme-platform @ git+{URL}@{revision}\n" in Path("churn/requirements.txt").read_text()
    assert yaml.safe_load(Path("churn/conf/base/hooks.yml").read_text())["audit"] == {
        "team": "churn"
    }
    assert f"git+{URL}" in next(Path("churn").glob(".*/**/keelway.yml")).read_text()
    assert "no findings" in command("check", "churn", "--policy", "acme", "--profile", "strict")


@pytest.mark.parametrize("url", [URL, f"git+{URL}", "git@git.example.com:data/acme.git"])
def test_the_fleet_starts_as_the_organisation_that_the_platform_is_in(command, url):
    command("platform", "new", "acme", "--url", url, "--ci", "gitlab")

    fleet = read_fleet(Path("acme/fleet.yml"))
    assert (fleet.forge.kind, fleet.forge.url) == ("gitlab", "https://git.example.com")
    assert [(entry.org, entry.topic) for entry in fleet.entries] == [("data", "keelway")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["../acme"], "cannot name a platform"),
        (["keelway"], "is taken"),
        (["acme", "--url", "acme.git"], "is not the address of a git repository"),
        (["acme", "--url", 'https://a/"b'], "is not the address of a git repository"),
        (["acme", "--url", "https://me:Gr4nite@git.example.com/a.git"], "holds a password"),
    ],
)
def test_a_bad_request_leaves_nothing_behind(command, arguments, cause):
    assert cause in command("platform", "new", *arguments, status=1)
    assert list(Path().iterdir()) == []


def test_without_a_url_it_works_from_its_folder(command):
    command("platform", "new", "acme")

    assert read_fleet(Path("acme/fleet.yml")).forge is None
    assert Path("acme").resolve().as_uri() in Path("acme/starter/cookiecutter.json").read_text()


def test_check_says_where_it_looked_for_a_starter(command):
    assert "has no starter in starter/" in command("platform", "check", status=1)
