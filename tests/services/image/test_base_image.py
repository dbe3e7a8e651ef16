"""Builds the base image and a generated project's image with buildah, and runs in them."""

import json
import os
import subprocess

import pytest

from tests.framework.tenancy.projects import project_files
from tests.policies.gate.projects import commit_all, write
from tests.services.fleet.gitea_server import running_gitea
from tests.services.programs import TOOLS, program

BASE, PROJECT = "localhost/keelway-base:1", "localhost/flights:1"
LIBRARY = '[project]\nname = "acme-lib"\nversion = "1"\n'
STOPPED = project_files(
    "stopped",
    """
    import os, signal, time
    from kedro.pipeline import Node, Pipeline

    def wait():
        os.kill(os.getppid(), signal.SIGTERM)
        time.sleep(200)

    def register_pipelines():
        return {"__default__": Pipeline([Node(wait, None, "never")])}
    """,
    hooks="run_contract:",
)


class Buildah:
    def __init__(self, folder):
        (folder / "storage.conf").write_text(
            f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/graph"\nrunroot = "{folder}/run"\n'
        )
        self.env = {
            "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
            "BUILDAH_ISOLATION": "chroot",
            "KEELWAY_IMAGE_ENGINE": "buildah",
        }

    def __call__(self, *arguments, status=0):
        result = subprocess.run(
            [program("buildah"), *map(str, arguments)],
            env={**os.environ, **self.env},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=1200,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout.strip()

    def run_as_user(self, container, folder, place, *command, status=0):
        """The last line that the image's entry point prints, with the folder mounted."""
        for path in [folder, *folder.rglob("*")]:
            os.chown(path, 10001, 10001)
        config = json.loads(self("inspect", container))["OCIv1"]["config"]
        command = [*config["Entrypoint"], *(command or config["Cmd"])]
        output = self("run", f"--volume={folder}:{place}", container, "--", *command, status=status)
        return [json.loads(line) for line in output.splitlines()][-1]


@pytest.fixture(scope="module")
def buildah(tmp_path_factory, keelway):
    slim = TOOLS / "image/slim.tar"
    if not slim.is_file():
        report = pytest.fail if os.environ.get("CI") else pytest.skip
        report("there is no slim base to build on; .ci/install/image.sh makes one")
    buildah = Buildah(tmp_path_factory.mktemp("images"))
    container = buildah("from", "scratch")
    buildah("add", "--quiet", container, slim, "/")
    buildah("config", "--env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", container)
    buildah("commit", "--quiet", "--rm", container, "localhost/slim:1")
    options = "--base", "localhost/slim:1", "--no-pull", "--extras", "pandas,plots"
    keelway("image", "build", "--tag", BASE, *options, env=buildah.env, timeout=1200)
    yield buildah
    buildah("rm", "--all")
    buildah("rmi", "--all", "--force")


@pytest.fixture(scope="module")
def project(buildah, keelway, tmp_path_factory):
    parent = tmp_path_factory.mktemp("project")
    keelway("new", "--name", "flights", cwd=parent)
    folder = parent / "flights"
    (folder / "conf/local/credentials.yml").write_text("db: {password: made-up}")
    with running_gitea() as gitea:
        write(parent / "acme", {"pyproject.toml": LIBRARY, "acme_lib.py": ""})
        commit_all(parent / "acme")
        gitea.push(parent / "acme", "data/acme")
        with open(folder / "requirements.txt", "a") as requirements:
            requirements.write(f"acme-lib @ git+{gitea.url}/data/acme.git\n")
        (parent / "netrc").write_text(f"machine 127.0.0.1 login me password {gitea.token}\n")
        options = f"--build-arg=BASE_IMAGE={BASE}", f"--secret=id=netrc,src={parent}/netrc"
        if bundle := os.environ.get("PIP_CERT"):
            options += (f"--secret=id=ca_bundle,src={bundle}",)
        buildah("build", "--pull-never", *options, f"--tag={PROJECT}", folder)
    return folder


@pytest.fixture(scope="module")
def container(buildah, project):
    return buildah("from", "--pull-never", PROJECT)


def test_the_project_image_has_every_property_of_the_base(buildah, keelway, project):
    lines = keelway("image", "verify", PROJECT, env=buildah.env).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["ok"] * 11


def test_a_private_git_requirement_is_installed_and_its_login_is_not_kept(buildah, container):
    script = "python -c 'import acme_lib' && test ! -s /root/.netrc"
    buildah("run", "--user=0", container, "--", "sh", "-c", script)


def test_the_pipeline_runs_in_it_as_a_user_without_privileges(buildah, project, container):
    data = project / "data"
    ended = buildah.run_as_user(container, data, "/app/data")
    assert (ended["event"], ended["status"]) == ("run_ended", "succeeded")
    written = [path for path in data.glob("08_reporting/**/*") if path.name != ".gitkeep"]
    assert {path.stat().st_uid for path in written} == {10001}


def test_sigterm_to_the_entry_point_ends_the_run_with_its_event(
    buildah, container, write_files, tmp_path
):
    folder = write_files(tmp_path, STOPPED)
    ended = buildah.run_as_user(container, folder, "/app", "keelway", "run", status=143)
    assert ended["status"] == "interrupted"


def test_verify_names_each_property_that_an_image_lacks(buildah, keelway):
    result = keelway("image", "verify", "localhost/slim:1", env=buildah.env, status=1)
    failed = [line[8:].split(":")[0] for line in result.stdout.splitlines() if "FAILED" in line]
    assert failed == [
        "pinned versions",
        "policy",
        "telemetry off",
        "Kedro compatibility",
        "fixed start method",
        "non-root user",
        "signal handling",
        "OCI labels",
    ]
