import io
import os
import subprocess
import sys
import tarfile
import textwrap
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import pytest
from hypothesis import settings

from tests.services.programs import free_port, server

os.environ.update(KEDRO_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1", AWS_EC2_METADATA_DISABLED="true")
os.environ.update(MLFLOW_DISABLE_TELEMETRY="true")
# Or each of the many processes that tests start would compile every library anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def keelway():
    """Run the real program. The result's `output` is stdout and stderr together."""

    def run(*args, cwd=None, env=None, status=0, input=None, timeout=300):
        result = subprocess.run(
            [sys.executable, "-m", "keelway", *map(str, args)],
            cwd=cwd,
            env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
            input=input or "",
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        result.output = result.stdout + result.stderr
        assert status is None or result.returncode == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def write_files():
    """Write `{relative path: text or bytes}` under a folder. Text is dedented."""

    def write(root, files):
        for name, content in files.items():
            path = Path(root, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                content = textwrap.dedent(content).removeprefix("\n").encode()
            path.write_bytes(content)
        return Path(root)

    return write


@pytest.fixture(scope="session")
def moto_endpoint(tmp_path_factory):
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with server(command, port, tmp_path_factory.mktemp("moto") / "log"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture
def s3(moto_endpoint, monkeypatch):
    """A new bucket on moto, to which every AWS client is sent."""
    import s3fs

    settings = {
        "AWS_ENDPOINT_URL": moto_endpoint,
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "moto-takes-any-key",
        "AWS_DEFAULT_REGION": "us-east-1",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    fs = s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
    bucket = f"bucket-{uuid4().hex}"
    fs.mkdir(bucket)
    return SimpleNamespace(url=f"s3://{bucket}", bucket=bucket, endpoint=moto_endpoint, fs=fs)


LAST_RELEASE = "79a4cdb"
PACKAGE_FOLDERS = ("framework", "plugins", "starters", "policies", "ci-templates", "base-image")


@pytest.fixture(scope="session")
def released_source(tmp_path_factory):
    """The source of the last release, taken from git's history."""
    folder = tmp_path_factory.mktemp("release")
    command = ["git", "archive", LAST_RELEASE, "pyproject.toml", *PACKAGE_FOLDERS]
    archive = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("git's history lacks the release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder
