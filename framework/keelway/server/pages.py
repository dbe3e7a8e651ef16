"""Has a forked process copy its parent's memory while it still waits for its job.

A fork copies each page when it is first written to, and Python writes to all that it touches. Those
2,300 faults were half of the time of a run of one node.
"""

import ctypes
import sys

# Linux's numbers. Before 5.14 it refuses them, and the pages are copied later as usual.
_POPULATE_READ, _POPULATE_WRITE = 22, 23
# A larger parent has imported libraries whose work outweighs the faults, and is better shared.
_LARGEST_BYTES = 64 << 20


def copy_pages_ahead() -> None:
    if sys.platform != "linux":
        return
    with open("/proc/self/maps", "rb") as maps:
        regions = [line.split()[:2] for line in maps]
    wanted = []
    for span, mode in regions:
        start, end = (int(address, 16) for address in span.split(b"-"))
        if mode in (b"rw-p", b"r-xp"):
            wanted.append((start, end - start, _POPULATE_WRITE if b"w" in mode else _POPULATE_READ))
    if sum(size for _, size, advice in wanted if advice == _POPULATE_WRITE) <= _LARGEST_BYTES:
        advise = ctypes.CDLL(None).madvise
        for start, size, advice in wanted:
            advise(ctypes.c_void_p(start), ctypes.c_size_t(size), advice)
