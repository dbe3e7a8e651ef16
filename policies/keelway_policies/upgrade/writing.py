"""Writes a set of files to the working tree: all of them, or none."""

import os
import signal
import stat
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from keelway.files import replacing
from keelway_policies.upgrade.errors import UpgradeError
from keelway_starters.template import File


def write_all(root: Path, changes: Mapping[str, File | None]) -> Callable[[], None]:
    """Gives a function that puts everything back."""
    # Deletions go first, since a file may give way to a folder of its name.
    ordered = sorted(changes.items(), key=lambda change: change[1] is not None)
    with ExitStack() as undo:
        with _uninterrupted():
            for path, file in ordered:
                try:
                    _change(root, root / path, file, undo)
                except OSError as error:
                    raise UpgradeError(
                        f"{root / path} cannot be written: {error.strerror}. Nothing was changed."
                    ) from error
        return undo.pop_all().close


def remove(root: Path, place: Path) -> None:
    """With the folders that it leaves empty."""
    place.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in place.parents[: max(0, len(place.parents) - len(root.parts))]:
            folder.rmdir()


def _change(root: Path, place: Path, file: File | None, undo: ExitStack) -> None:
    mode = stat.S_IMODE(place.stat().st_mode) if place.is_file() else None
    old = place.read_bytes() if mode is not None else None
    if file is None:
        remove(root, place)
    else:
        _write(place, file.content, mode, file.is_executable)
    if old is None:
        undo.callback(remove, root, place)
    else:
        undo.callback(_write, place, old, mode, bool((mode or 0) & stat.S_IXUSR))


def _write(place: Path, content: bytes, mode: int | None, is_executable: bool) -> None:
    with replacing(place) as file:
        file.write(content)
        mode = stat.S_IMODE(os.stat(file.name).st_mode) if mode is None else mode
        if is_executable != bool(mode & stat.S_IXUSR):
            mode = mode | (mode & 0o444) >> 2 if is_executable else mode & ~0o111
        os.chmod(file.name, mode)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C and SIGTERM wait the few milliseconds until the tree is whole again."""
    is_main = threading.current_thread() is threading.main_thread()
    held: list[int] = []
    handlers = {
        number: signal.signal(number, lambda caught, _: held.append(caught))
        for number in (signal.SIGINT, signal.SIGTERM) * is_main
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in held[:1]:
            signal.raise_signal(caught)
