"""Sees which files and variables a project's own code reads, through Python's audit hook.

Own code is all that no installed distribution holds. An audit hook and the environment belong to
the process, so this module's state does too. Opening a project starts it.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import FrameType
from typing import Any

from keelway.planning import fingerprints, own_code
from keelway.planning.reads import (
    CHANGE_BY_THEMSELVES,
    EVERY_VARIABLE,
    FILE,
    FOLDER,
    VARIABLE,
    Reads,
    variable_in,
)

# Beyond these modules, the stack holds whoever started the run and not what the run called.
_ENGINE = ("keelway.runner", "keelway.session", "keelway.project.project", "keelway.planning.track")
_PLUMBING = ("os", "collections.abc", "_collections_abc", __name__)
_REMOVES_OLD_DRAFTS = "keelway_plugins.datasets.storage.drafts"
_START_PROCESSES = ("subprocess", "multiprocessing.", "concurrent.futures.")
_reads_by_thread: dict[int, Reads] = {}
_set_by_libraries: set[str] = set()


class _Pause(threading.local):
    """Keelway's own reading, for a fingerprint, is not the project's."""

    is_on = False


_pause = _Pause()


def start(package: str, folder: str | None) -> None:
    """Call before the project's package is imported."""
    own_code.add_project(package, folder)
    _install()


@cache
def _install() -> None:
    events = frozenset(_HANDLERS)
    # By way of a closure, since the hook is still called after Python has emptied this module.
    sys.addaudithook(lambda event, arguments: _audit(event, arguments) if event in events else None)
    os.environ.__class__ = getattr(os, "environb", os.environ).__class__ = _ObservedEnvironment


def collect_in(reads: Reads | None) -> None:
    """Count what this thread reads, and what threads without a node read, towards one node."""
    if reads is None:
        del _reads_by_thread[threading.get_ident()]
    else:
        _reads_by_thread[threading.get_ident()] = reads


def note_unknowable(name: str) -> None:
    """The caller has read a value that no later run can look up, so it always counts as changed."""
    with paused():
        _Caller(VARIABLE).note(VARIABLE, name, lambda _: "unknown")


@contextmanager
def paused() -> Iterator[None]:
    was_on, _pause.is_on = _pause.is_on, True
    try:
        yield
    finally:
        _pause.is_on = was_on


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if _pause and not _pause.is_on:
        _pause.is_on = True
        try:
            # What goes wrong here would be raised in the user's call, which meets it by itself.
            with suppress(OSError, ValueError, TypeError):
                _HANDLERS[event](*arguments)
        finally:
            _pause.is_on = False


class _ObservedEnvironment(os._Environ):  # type: ignore[type-arg]
    """Python has no audit event for reading a variable."""

    def __getitem__(self, name: str) -> Any:
        if not _pause.is_on:
            _audit("variable", (os.fsdecode(name) if isinstance(name, bytes) else name,))
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        _audit("variable", (None,))
        return super().__iter__()


class _Caller:
    """Who is reading: the own code on the stack, and the nodes that it counts for."""

    def __init__(self, kind: str) -> None:
        self.own: list[FrameType] = []
        self.is_under_engine = False
        # The library's function that own code has called, if the read is made there.
        self._called: FrameType | None = None
        self.nodes: list[Reads] = []
        frame: FrameType | None = _outside_plumbing()
        while frame:
            file, module = frame.f_code.co_filename, frame.f_globals.get("__name__") or ""
            if own_code.is_loaded(file):
                self.own.append(frame)
            elif module.startswith(_ENGINE):
                self.is_under_engine = True
                break
            elif not self.own and file.startswith("<frozen importlib"):
                return  # What a library reads as it is imported goes with its version.
            elif not self.own:
                self._called = frame if "-packages/" in file else None
            frame = frame.f_back
        mine = _reads_by_thread.get(threading.get_ident())
        nodes = [mine] if mine else list(_reads_by_thread.values())
        self.nodes = [
            it for it in nodes if self.own or (kind in it.watched and (mine or kind == FILE))
        ]

    def note(self, kind: str, name: str, evaluate: Any) -> None:
        key = f"{kind}:{name}"
        keepers = self._keepers()
        nodes = [it for it in self.nodes if key not in it.found and not it.ignores(kind, name)]
        if keepers or nodes:
            value = evaluate(nodes[0] if nodes else Reads())
            for node in nodes:
                node.found[key] = value
            for keeper in keepers:
                own_code.keep_read(*keeper, key, value)

    def _keepers(self) -> list[tuple[str, str]]:
        """The code that may keep what it reads for other nodes: an import, a hook or a cache."""
        files = [frame.f_code.co_filename for frame in self.own]
        is_import = any(frame.f_code.co_name == "<module>" for frame in self.own)
        if is_import or (self.own and self.is_under_engine and not self.nodes):
            return [(files[0], "")]
        names = (own_code.keeping_state(frame.f_code) for frame in self.own)
        caches = [(file, name) for file, name in zip(files, names, strict=True) if name]
        # A library's object in a module, such as Jinja's environment, may be a cache too.
        owner = self._called.f_locals.get("self") if self._called and self.own else None
        return caches + (own_code.names_of(owner) if owner is not None else [])


def _outside_plumbing() -> FrameType:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__") in _PLUMBING:
        frame = frame.f_back
    return frame


def _data_path(path: Any) -> str | None:
    if path is None or isinstance(path, int):
        return None
    text = os.fsdecode(path)
    if text.endswith(".pyc") or ".pyc." in text or own_code.is_loaded(text):
        return None  # Code is judged as code, also where a traceback or `inspect` reads it.
    text = os.path.abspath(text)
    is_system = text.startswith(("/proc/", "/sys/", "/dev/"))
    return None if is_system or own_code.is_installed(text) else text


def _opened(path: Any, mode: Any = None, flags: int = os.O_RDONLY) -> None:
    if (file := _data_path(path)) is None:
        return
    is_emptied = flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
    if not is_emptied and not os.path.isdir(file):
        _Caller(FILE).note(FILE, file, lambda reads: reads.fingerprint(file))
    if flags & (os.O_WRONLY | os.O_RDWR):
        _wrote(file, appends=bool(flags & os.O_APPEND))


def _wrote(path: Any, *, appends: bool = False) -> None:
    file = os.path.abspath(os.fsdecode(path))
    mine = _reads_by_thread.get(threading.get_ident())
    for reads in [mine] if mine else list(_reads_by_thread.values()):
        reads.written.setdefault(file, appends)
    if _Caller(FILE).own:
        own_code.written.add(file)


def _made_temporary(path: Any) -> None:
    for reads in list(_reads_by_thread.values()):
        reads.ignored.append(os.fsdecode(path))


def _listed(path: Any) -> None:
    is_tidying = _outside_plumbing().f_globals.get("__name__") == _REMOVES_OLD_DRAFTS
    if not is_tidying and (folder := _data_path("." if path is None else path)):
        _Caller(FOLDER).note(FOLDER, folder, lambda reads: fingerprints.of_listing(folder))


def _read_variable(name: str | None) -> None:
    frame = sys._getframe(2)
    is_one_of_all = name is None
    while frame.f_back and frame.f_globals.get("__name__") in _PLUMBING:
        is_one_of_all |= frame.f_code.co_name in ("__iter__", "copy")
        frame = frame.f_back
    is_own = own_code.is_loaded(frame.f_code.co_filename)
    if (is_one_of_all or not is_own) and name in CHANGE_BY_THEMSELVES:
        return
    if not is_own and name in _set_by_libraries:
        return
    # Libraries copy the environment for a subprocess, or search it for a proxy, all the time.
    module = frame.f_globals.get("__name__") or ""
    if (
        is_one_of_all
        and not is_own
        and not any(map(module.__contains__, ("setting", "env", "conf")))
    ):
        return
    kind = VARIABLE if name else EVERY_VARIABLE
    _Caller(VARIABLE).note(kind, name or "", lambda reads: variable_in(os.environ, name or ""))


def _set_variable(name: bytes, value: bytes) -> None:
    """What a library tells itself during a run goes with its version, and is no input."""
    frame = _outside_plumbing()
    is_own = own_code.is_loaded(frame.f_code.co_filename)
    while frame.f_back and not frame.f_globals.get("__name__", "").startswith(_ENGINE):
        frame = frame.f_back
    if frame.f_back and not is_own:
        _set_by_libraries.add(text := os.fsdecode(name))
        for reads in list(_reads_by_thread.values()):
            reads.found.pop(f"{VARIABLE}:{text}", None)


def _executed(code: Any) -> None:
    file = getattr(code, "co_filename", "<")
    if file.startswith("<") or code.co_name != "<module>" or own_code.is_installed(file):
        return
    frame = _outside_plumbing()
    for _ in range(2):
        frame = frame.f_back or frame
    if frame.f_code.co_name in ("_load_unlocked", "_exec"):
        own_code.imported(file)
    elif os.path.isfile(file):  # As with `runpy`, which leaves no module to follow.
        _Caller(FILE).note(FILE, os.path.abspath(file), lambda reads: reads.fingerprint(file))


def _unpickled(module: str, name: str) -> None:
    for reads in list(_reads_by_thread.values()):
        reads.unpickled.add((module, name.partition(".")[0]))


def _connected(*arguments: Any) -> None:
    caller = _Caller(FOLDER)
    mine = _reads_by_thread.get(threading.get_ident())
    if mine and FOLDER in mine.watched and caller.nodes:
        mine.doubt = "it uses the network"
    elif caller.own and not mine:
        own_code.note_unseen_input()


def _started_program(*arguments: Any) -> None:
    """Or a pool of processes, whose reads are not seen from here."""
    frame = _outside_plumbing()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_START_PROCESSES):
        frame = frame.f_back
    if own_code.is_loaded(frame.f_code.co_filename):
        if mine := _reads_by_thread.get(threading.get_ident()):
            mine.doubt = "it starts another program"
        else:
            own_code.note_unseen_input()


_HANDLERS: dict[str, Any] = {
    "open": _opened,
    "sqlite3.connect": lambda path: _opened(path if os.path.isfile(path) else None),
    "os.rename": lambda source, target, *rest: _wrote(target),
    "tempfile.mkdtemp": _made_temporary,
    "tempfile.mkstemp": _made_temporary,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "variable": _read_variable,
    "os.putenv": _set_variable,
    "exec": _executed,
    "pickle.find_class": _unpickled,
    "socket.connect": _connected,
    "subprocess.Popen": _started_program,
    "os.system": _started_program,
    "os.fork": _started_program,
}
