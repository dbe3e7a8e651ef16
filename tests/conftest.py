import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.update(KEDRO_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1", AWS_EC2_METADATA_DISABLED="true")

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
