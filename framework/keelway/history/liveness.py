"""Whether the process of a recorded run is still there, on this host or on another."""

import os
from contextlib import suppress
from functools import cache

BEAT_SECONDS = 2
LAPSE_SECONDS = 20


def host_name() -> str:
    """`socket.gethostname`, without the 3 ms that importing `socket` takes."""
    return os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")


def process_identity(pid: int) -> str | None:
    """Tells a live process from all others, also from a later one with its number. Linux only."""
    with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
        state, *fields = file.read().rpartition(b")")[2].split()
        return None if state == b"Z" else f"{_machine()} {fields[18].decode()}"
    return None


def is_alive(host: str, pid: int, identity: str | None, silent_seconds: float) -> bool:
    """A process that can be seen from here is asked. Any other goes by its heartbeat."""
    if host == host_name():
        if identity and identity.startswith(f"{_machine()} ") and _machine():
            return process_identity(pid) == identity
        if not identity and os.name == "posix":
            try:
                os.kill(pid, 0)
            except OSError as error:
                return isinstance(error, PermissionError)
            return True
    return silent_seconds < LAPSE_SECONDS


@cache
def _machine() -> str:
    """Containers may share a host name and a kernel, and still not see each other's processes."""
    with suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
        return f"{boot.read().strip()}/{os.stat('/proc/self/ns/pid').st_ino}"
    return ""
