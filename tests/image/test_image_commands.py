"""Docker and Podman need an engine, so a program that notes its calls stands in for each."""

import json
import os
import sys
import zipfile
from importlib.metadata import requires
from importlib.resources import files

import pytest
from click.testing import CliRunner
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from keelway.cli.main import cli
from keelway_image.command import DEFAULT_EXTRAS

STAND_IN = """#!{python} -IS
import json, pathlib, shutil, sys
here = pathlib.Path(__file__).parent
name, verb = pathlib.Path(__file__).name, sys.argv[1]
if verb == "version":
    sys.exit((here / "no-engine").exists())
(here / "call").write_text(json.dumps([name, *sys.argv[1:]]))
if verb == "build":
    shutil.copytree(sys.argv[-1], here / "context", dirs_exist_ok=True)
else:
    print((here / verb).with_suffix(".json").read_text())
"""
CONFIG = {
    "User": "10001",
    "Entrypoint": ["dumb-init", "--"],
    "Cmd": ["keelway", "run"],
    "Env": [
        "DO_NOT_TRACK=1",
        "KEDRO_DISABLE_TELEMETRY=1",
        "MLFLOW_DISABLE_TELEMETRY=true",
        "KEELWAY_MP_CONTEXT=spawn",
    ],
    "Labels": {
        f"org.opencontainers.image.{key}": "x"
        for key in ("title", "version", "created", "revision")
    },
}
INSIDE = {
    "uid": 10001,
    "installed": {"keelway": "1", "PyYAML": "6"},
    "pinned": {"keelway": "1", "pyyaml": "6"},
    "kedro_is_keelway": True,
    "policy_fault": None,
    **{key: [] for key in ("build_tools", "writable", "private", "unapproved")},
}


@pytest.fixture
def engines(tmp_path, monkeypatch):
    for name in ("docker", "podman"):
        (tmp_path / name).write_text(STAND_IN.format(python=sys.executable))
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("KEELWAY_IMAGE_ENGINE", "KEELWAY_POLICY", "PIP_CERT"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def image(*arguments):
    return CliRunner().invoke(cli, ["image", *map(os.fspath, arguments)])


def test_build_hands_the_engine_this_keelway_the_policy_and_the_plugins(engines):
    (engines / "policy.yml").write_text("version: 1\nprofile: strict\n")
    options = (
        "--policy",
        engines / "policy.yml",
        "--with",
        "kedro-datasets==9.0",
        "--base",
        "slim:1",
    )
    assert image("build", "--tag", "base:2", *options).exit_code == 0
    call = json.loads((engines / "call").read_text())
    assert call[0] == "docker"
    assert {"--tag=base:2", "--build-arg=BASE=slim:1", "--pull"} <= set(call)
    context = engines / "context"
    assert "strict" in (context / "policy.yml").read_text()
    assert "kedro-datasets==9.0" in (context / "requirements.txt").read_text()
    (wheel,) = (context / "wheels").iterdir()
    with zipfile.ZipFile(wheel) as packed:
        assert packed.read("keelway/errors.py") == (files("keelway") / "errors.py").read_bytes()


def test_a_docker_client_without_an_engine_is_passed_over(engines):
    (engines / "no-engine").touch()
    assert image("build").exit_code == 0
    assert json.loads((engines / "call").read_text())[0] == "podman"
    (engines / "podman").unlink()
    assert "Docker, Podman or buildah is needed" in image("build").output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--extras", "panda"], "Did you mean 'pandas'"),
        (["--with", "kedro-viz"], "NAME==VERSION"),
        (["--with", "keelway==1"], "cannot add keelway"),
        (["--policy", "missing.yml"], "no such file"),
    ],
)
def test_a_wrong_option_is_refused_before_the_build(engines, options, message):
    assert message in image("build", *options).output
    assert not (engines / "call").exists()


@pytest.mark.parametrize(
    ("config", "inside", "fault"),
    [
        ({}, {}, None),
        ({"User": "keelway"}, {}, "USER is not a number"),
        ({"Cmd": ["/bin/sh", "-c", "keelway run"]}, {}, "a shell would keep signals"),
        ({}, {"installed": {"keelway": "1", "PyYAML": "5"}}, "no longer has 'pyyaml==6'"),
        ({}, {"installed": INSIDE["installed"] | {"kedro_telemetry": "1"}}, "is installed"),
        ({}, {"writable": ["/etc/keelway"]}, "its user can change"),
        ({}, {"build_tools": ["gcc"]}, "it has 'gcc'"),
        ({}, {"unapproved": ["kedro-other 1"]}, "does not approve"),
        ({}, {"private": ["/app/conf/local/credentials.yml"]}, "credentials.yml"),
    ],
)
def test_verify_finds_what_a_project_image_has_undone(engines, config, inside, fault):
    (engines / "image.json").write_text(json.dumps([{"Config": CONFIG | config}]))
    (engines / "run.json").write_text(json.dumps(INSIDE | inside))
    result = image("verify", "flights:1")
    assert (result.exit_code, result.output.count("FAILED")) == (bool(fault), bool(fault))
    assert (fault or "ok") in result.output


def test_the_constraints_pin_what_the_default_extras_require():
    lines = files("keelway_image").joinpath("constraints.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    for required in map(Requirement, requires("keelway")):
        places = [{"extra": name, "python_version": "3.13"} for name in DEFAULT_EXTRAS.split(",")]
        if required.marker is None or any(map(required.marker.evaluate, places)):
            name = canonicalize_name(required.name)
            versions = [pin.version for each in pins if each.name == name for pin in each.specifier]
            assert versions, f"{name} is not pinned; constraints.txt says how to refresh it"
            assert all(version in required.specifier for version in versions), name
