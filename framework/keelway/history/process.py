"""What a run's process was started from, and what it has used."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def commit_of(project: Path) -> str | None:
    """Read from git's files, since starting git would make a short run a tenth longer."""
    if given := os.environ.get("KEELWAY_GIT_COMMIT"):
        return given
    with suppress(OSError, ValueError, StopIteration):
        own = next(it / ".git" for it in (project, *project.parents) if (it / ".git").exists())
        if own.is_file():  # A worktree or a submodule.
            own = own.parent / own.read_text().removeprefix("gitdir:").strip()
        head = (own / "HEAD").read_text().strip()
        if not head.startswith("ref: "):
            return head
        branch, link = head.removeprefix("ref: "), own / "commondir"
        common = own / link.read_text().strip() if link.exists() else own
        if (common / branch).exists():
            return (common / branch).read_text().strip()
        packed = (common / "packed-refs").read_text().splitlines()
        return next(line.split()[0] for line in packed if line.endswith(f" {branch}"))
    return None


def peak_bytes() -> int | None:
    """The most memory that this process has held."""
    # On Linux, `getrusage` starts at the peak of whatever started the process.
    with suppress(OSError), open("/proc/self/status", "rb") as status:
        return next((int(it.split()[1]) * 1024 for it in status if it.startswith(b"VmHWM")), None)
    if sys.platform == "darwin":
        import resource  # Windows has none.

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return None
