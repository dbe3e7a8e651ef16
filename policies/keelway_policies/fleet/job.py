"""What is the same for every repository in one command."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from keelway_policies.fleet.login import GitLogin
from keelway_policies.policy import Policy


@dataclass(frozen=True)
class Job:
    """Each command has its own scratch folder, so a worker can tell jobs apart by it."""

    scratch: Path
    policy: Policy = field(compare=False)
    login: GitLogin | None
    to: str | None = None
    verify: str | None = None
    dry_run: bool = False
    relock: bool = False

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="keelway-fleet-", ignore_cleanup_errors=True) as name:
        yield Path(name).resolve()
