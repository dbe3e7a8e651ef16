"""The code in this process that can change without a new version, as it was when imported."""

import os
import sys
import time
from contextlib import suppress
from functools import cache
from types import CodeType, ModuleType
from typing import NamedTuple

from keelway.kedro_names import PACKAGE

_FRAMEWORK = os.path.dirname(os.path.dirname(__file__))
# In a checkout of Keelway these lie outside site-packages, and still go by their version.
_PLATFORM = ("keelway", "keelway_plugins", "keelway_policies", "keelway_starters", PACKAGE)
_INSTALLED = (
    f"{os.path.dirname(os.__file__)}/",
    f"{_FRAMEWORK}/",
    *(f"{folder}/{name}/" for folder in sys.path for name in _PLATFORM[1:4]),
)
_IMPORTED_AT = time.time()

# By file: its text, in the order of import.
_texts: dict[str, bytes] = {}
# By file: its module's variables, from when a run first looked at it.
_namespaces: dict[str, dict[str, object]] = {}
# By package: its folder, and the files that were imported before its project was opened.
_projects: dict[str, tuple[str | None, frozenset[str]]] = {}
# The modules that were there before any import was observed.
_unobserved: set[str] = set()
# By file: what its code read and may have kept, by the name that keeps it and the read's key.
_kept_reads: dict[str, dict[tuple[str, str], str]] = {}
# The files that own code has written.
written: set[str] = set()
_changes = [0]
_has_unseen_input = [False]


class Loaded(NamedTuple):
    """What one process has loaded for a project."""

    # By module: its file, and its text.
    modules: dict[str, tuple[str, bytes]]
    # Own modules that whoever opened the project had imported. They count if the project's do so.
    earlier: dict[str, str]
    kept_reads: dict[tuple[str, str, str], str]
    libraries: frozenset[str]
    has_unseen_input: bool


def add_project(package: str, folder: str | None) -> None:
    if not _projects:
        _unobserved.update(sys.modules)
    if package not in _projects or _projects[package][0] != folder:
        _projects[package] = folder, frozenset(_texts)
        _changes[0] += 1


def is_installed(file: str) -> bool:
    """A project's own package is not, even in site-packages: its version need not have moved."""
    is_packaged = "-packages/" in file or file.startswith(_INSTALLED)
    return is_packaged and not any(
        folder and file.startswith(f"{folder}/") for folder, _ in _projects.values()
    )


def folders() -> list[str]:
    """The folders on `sys.path` from which own code can be imported."""
    return [it for it in sys.path if os.path.isabs(it) and not is_installed(f"{it}/")]


def is_loaded(file: str) -> bool:
    return file in _texts


def imported(file: str) -> None:
    with open(file, "rb") as opened:
        _texts[file] = opened.read()
    _kept_reads.pop(file, None)
    _changes[0] += 1


def text_of(file: str) -> bytes:
    """The text of a module that was imported unobserved, marked if it may have changed since."""
    if file not in _texts:
        with suppress(OSError):
            imported(file)
            if os.stat(file).st_ctime > _process_start():
                _texts[file] += b"\nimported_by_process(%d)\n" % os.getpid()
    return _texts.get(file, b"")


def keep_read(file: str, name: str, key: str, value: str) -> None:
    if _kept_reads.setdefault(file, {}).get((name, key)) != value:
        _kept_reads[file][name, key] = value
        _changes[0] += 1


def note_unseen_input() -> None:
    _has_unseen_input[0] = True
    _changes[0] += 1


def keeping_state(code: CodeType) -> str | None:
    """The top-level name around this code, if it may remember things between calls."""
    return _keeping_state(_texts[code.co_filename], code.co_firstlineno)


@cache
def _keeping_state(text: bytes, line: int) -> str | None:
    from keelway.planning.statements import keeping_state_at  # Most runs parse nothing.

    return keeping_state_at(text, line)


def names_of(value: object) -> list[tuple[str, str]]:
    """Each own module's file that holds this very object, with its name there."""
    return [
        (file, name)
        for file, namespace in list(_namespaces.items())
        for name, held in list(namespace.items())
        if held is value
    ]


def version() -> tuple[int, int]:
    """Changes whenever `loaded` might."""
    return len(sys.modules), _changes[0]


def loaded(package: str) -> Loaded:
    before = _projects.get(package, (None, frozenset[str]()))[1]
    modules, earlier, libraries = {}, {}, set()
    for name, module in list(sys.modules.items()):
        top = name.partition(".")[0]
        # By its real type, since cffi's libraries only claim to be modules.
        is_module = issubclass(type(module), ModuleType)
        if top in libraries or top in sys.stdlib_module_names or not is_module:
            continue
        # Not `getattr`, which would make a lazily loaded module load.
        file = object.__getattribute__(module, "__dict__").get("__file__")
        if not isinstance(file, str) or name in ("__main__", "__mp_main__"):
            continue
        if top in _PLATFORM or is_installed(file):
            libraries.add(top)
        elif file not in _texts and name not in _unobserved and _is_being_imported(module):
            continue  # By another thread, which is about to note its text.
        elif f"{name}.".startswith(f"{package}.") or (file in _texts and file not in before):
            modules[name] = file, text_of(file)
            _namespaces[file] = vars(module)
        else:
            earlier[name] = file
    reads = {
        (file, *key): value
        for file, found in list(_kept_reads.items())
        for key, value in list(found.items())
    }
    return Loaded(modules, earlier, reads, frozenset(libraries), _has_unseen_input[0])


def _is_being_imported(module: ModuleType) -> bool:
    spec = object.__getattribute__(module, "__dict__").get("__spec__")
    return bool(getattr(spec, "_initializing", False))


def _process_start() -> float:
    with suppress(OSError, AttributeError), open("/proc/self/stat", "rb") as file:
        ticks = int(file.read().rpartition(b")")[2].split()[19])
        age = time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")
        return time.time() - age
    return _IMPORTED_AT
