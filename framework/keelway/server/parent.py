"""The preloaded parent: imports the project once, and forks a process for each job.

It is handed only a socket. The job goes straight to the child, so nothing that one request brought
is in the memory that the next inherits.
"""

import gc
import os
import select
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NoReturn

from keelway.project import Project
from keelway.runner.failures import raise_terminated
from keelway.server.child import execute
from keelway.server.jobs import GRACE_SECONDS, Exited, Served, Started, signal_group
from keelway.server.pages import copy_pages_ahead
from keelway.server.preloading import preload


def serve(descriptor: int, served: Served, opened: Project | None = None) -> None:
    control = socket.socket(fileno=descriptor)
    control.set_inheritable(False)
    if served.tenants:  # What the project builds here is every tenant's.
        os.environ.pop("KEELWAY_TENANT", None)
    project = preload(served, opened)
    # The collector would otherwise touch, and so copy, every inherited page in each child.
    gc.freeze()
    children: dict[int, Connection] = {}
    woken, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    while True:
        ready = select.select([control, woken], [], [])[0]
        if woken in ready:
            woken.recv(4096)
            _report_exits(children)
        if control in ready:
            _, descriptors, _, _ = socket.recv_fds(control, 1, 1)
            if not descriptors:
                return
            os.set_inheritable(descriptors[0], False)
            pipe = Connection(descriptors[0])
            sys.stdout.flush()
            if pid := os.fork():
                children[pid] = pipe
                continue
            signal.set_wakeup_fd(-1)
            inherited: list[socket.socket | Connection] = [control, woken, wake, *children.values()]
            for end in inherited:
                end.close()
            _be_child(pipe, served, project)


def _report_exits(children: dict[int, Connection]) -> None:
    for pid in list(children):
        ended, status = os.waitpid(pid, os.WNOHANG)
        if ended:
            signal_group(pid, signal.SIGKILL)
            with children.pop(pid) as pipe, suppress(OSError):
                pipe.send(Exited(os.waitstatus_to_exitcode(status)))


def _be_child(pipe: Connection, served: Served, project: Project | None) -> NoReturn:
    try:
        os.setsid()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGTERM, raise_terminated)
        # Python's own generator is seeded anew by a fork; NumPy's would repeat in every run.
        if generator := sys.modules.get("numpy.random"):
            generator.seed()
        pipe.send(Started(os.getpid()))
        if not pipe.poll():
            copy_pages_ahead()
        job = pipe.recv()
        threading.Thread(target=_end_with_server, args=[pipe], daemon=True).start()
        outcome = execute(served, project, job)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pipe.send(outcome)
    finally:
        os._exit(0)


def _end_with_server(pipe: Connection) -> None:
    """The next server reports this run as interrupted, so it must not go on saving."""
    pipe.poll(None)
    signal_group(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    signal_group(os.getpid(), signal.SIGKILL)
