"""The asking side of the preloaded parent: has a process forked, and sees it to its end."""

import json
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

from keelway.project import Project
from keelway.server.jobs import (
    GRACE_SECONDS,
    Exited,
    Job,
    Outcome,
    Problem,
    Served,
    Started,
    signal_group,
)

# Not multiprocessing, which would import the main script again, and start its server again.
_PARENT = """
import json, sys
descriptor, sys.path[:], served = json.loads(sys.argv[1])
from keelway.server.parent import Served, serve
serve(descriptor, Served(*served))
"""


class Launcher:
    def __init__(self, served: Served) -> None:
        self._served = served
        self._lock = threading.Lock()
        self._parent: subprocess.Popen[bytes] | None = None
        self._forked_parent: int | None = None
        # To a process that was forked ahead of its job, so that no job waits for a fork.
        self._spare: Connection | None = None

    def fork(self, project: Project) -> None:
        """In place of `start`, for a command that has no threads yet.

        The parent is then a copy of this process, with all that the command line has set up.
        """
        from keelway.server.parent import serve  # A server's own process needs no session.

        self._control, theirs = socket.socketpair()
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        if pid := os.fork():
            self._forked_parent = pid
            return theirs.close()
        try:
            self._control.close()
            os.setsid()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            serve(theirs.detach(), self._served, project)
        finally:
            os._exit(0)

    def start(self) -> None:
        """Also replaces a parent that has died, unless that was forked."""
        if self._forked_parent:
            return
        if self._parent is not None:
            if self._parent.poll() is None:
                return
            self._control.close()
            self._drop_spare()
        self._control, theirs = socket.socketpair()
        with theirs:
            setup = json.dumps([theirs.fileno(), sys.path, self._served], default=str)
            self._parent = subprocess.Popen(
                [sys.executable, "-c", _PARENT, setup],
                cwd=self._served.project_path,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                # Ctrl-C is for the server, which then stops each run in good order.
                start_new_session=True,
            )

    def stop(self) -> None:
        with self._lock:
            self._drop_spare()
            if self._forked_parent:
                self._control.close()
                os.kill(self._forked_parent, signal.SIGKILL)
                os.waitpid(self._forked_parent, 0)
            elif self._parent is not None:
                self._control.close()
                self._parent.kill()
                self._parent.wait()

    def execute(self, job: Job, must_stop: Callable[[], object]) -> Outcome:
        """Once `must_stop`, the process gets SIGTERM and then SIGKILL. It never outlives this."""
        try:
            for _ in range(2):  # A spare may have died while it waited.
                with self._take_spare() as pipe:
                    while not pipe.poll(0.1):
                        if must_stop():
                            return _failed("It was stopped before its process had started.")
                    with suppress(EOFError):
                        if isinstance(first := pipe.recv(), Started) and not pipe.poll():
                            pipe.send(job)
                            return _supervise(pipe, first.pid, must_stop)
        except OSError as error:
            return _failed(f"No process could be started: {error}.")
        return _failed("No process could be started: it ended at once.")

    def _take_spare(self) -> Connection:
        with self._lock:
            self.start()
            pipe, self._spare = self._spare or self._ask_for_process(), None
            self._spare = self._ask_for_process()
        return pipe

    def _ask_for_process(self) -> Connection:
        pipe, theirs = multiprocessing.Pipe()
        with theirs:
            socket.send_fds(self._control, [b"."], [theirs.fileno()])
        return pipe

    def _drop_spare(self) -> None:
        if self._spare:
            self._spare.close()
            self._spare = None


def _supervise(pipe: Connection, pid: int, must_stop: Callable[[], object]) -> Outcome:
    kill_at = None
    try:
        while True:
            message = pipe.recv() if pipe.poll(0.1) else None
            if isinstance(message, Outcome):
                signal_group(pid, signal.SIGKILL)
                return message
            if isinstance(message, Exited):
                return _death(message.code)
            if kill_at is None and must_stop():
                signal_group(pid, signal.SIGTERM)
                kill_at = time.monotonic() + GRACE_SECONDS
            if kill_at and time.monotonic() > kill_at:
                signal_group(pid, signal.SIGKILL)
    except (EOFError, OSError):
        return _failed("The run's process, or the one that forked it, was lost.")


def _death(code: int) -> Outcome:
    how = f"was killed by signal {-code}" if code < 0 else f"ended with status {code}"
    hint = " The system kills like this when memory runs out." if code == -9 else ""
    return _failed(f"The run's process {how} before the run was over.{hint}")


def _failed(message: str) -> Outcome:
    return Outcome(problem=Problem("RunError", message))
