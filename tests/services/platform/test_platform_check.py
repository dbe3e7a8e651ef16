"""`keelway platform check` fails for each way in which a platform can be broken."""

import re

import pytest

from tests.policies.gate.projects import write
from tests.services.starters.shell import Shell

PROJECT = "starter/{{cookiecutter.repo_name}}"


@pytest.fixture
def platform(tmp_path, wheel):
    """A shell in a platform that has one release, and whose address no server answers."""
    shell = Shell(tmp_path)
    shell.run(
        "keelway platform new acme --url https://git.example.com/data/acme.git && cd acme\n"
        "git init -q -b main && git add . && git commit -qm Start && git tag v1"
    )

    def check(status=1):
        output = shell.run(f"keelway platform check --platform-source {wheel}", status=status)
        return re.findall(r"(?m)^FAILED +(.*)", output), output

    shell.check = check
    return shell


def replace(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_uncommitted_faults_in_the_package_the_starter_and_the_policy_are_each_found(platform):
    platform.run("git tag --delete v1")
    replace(platform.folder / "src/acme_platform/hooks.py", "self.team, ", "self.teem, ")
    replace(platform.folder / "policy.yml", "locked:", "lokced:")
    write(platform.folder, {f"{PROJECT}/tests/test_own.py": "def test_it(): assert 1 == 2"})
    write(platform.folder, {"fleet.yml": "repos: none"})
    before = platform.run("git status --short; git log --oneline")

    failed, output = platform.check()

    assert failed == ["fleet.yml: read", *(f"starter, new: {it}" for it in ("run", "test", "gate"))]
    for words in ("teem", "assert 1 == 2", "Did you mean 'locked'?", "There is no tag yet"):
        assert words in output
    assert platform.run("git status --short; git log --oneline") == before


def test_a_requirement_that_only_the_owner_has_installed_is_missed(platform):
    write(
        platform.folder,
        {f"{PROJECT}/src/{{{{cookiecutter.python_package}}}}/settings.py": "import pandas"},
    )
    platform.run("git tag --delete v1")

    failed, output = platform.check()

    assert "starter, new: run" in failed
    assert "No module named 'pandas'" in output


def test_a_release_that_works_only_for_new_projects_fails(platform):
    # An upgrade runs no script of a starter.
    change = {
        "starter/hooks/post_gen_project.py": "open('OWNERS', 'w').close()",
        f"{PROJECT}/tests/test_owners.py": "def test_it(): open('OWNERS').close()",
    }
    write(platform.folder, change)
    platform.run("git add . && git commit -qm Owners && git tag v2")

    assert platform.check()[0] == ["starter, from v1: test"]


def test_a_shallow_clone_cannot_say_that_there_is_no_tag(platform):
    platform.run(
        "git commit -q --allow-empty -m Later\n"
        "git clone -q --depth 1 file://$PWD ../shallow && cd ../shallow"
    )

    assert platform.check()[0] == ["starter: upgrade"]
