"""The most memory that this process has held."""

import re
import sys
from contextlib import suppress
from pathlib import Path


def reset_peak() -> None:
    """Only Linux can. Elsewhere the peak stays that of the process's whole life."""
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_bytes(b"5")


def peak_bytes() -> int | None:
    with suppress(OSError):
        if match := re.search(rb"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_bytes()):
            return int(match[1]) * 1024
    if sys.platform == "win32":
        return None
    import resource  # Windows has none.

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
