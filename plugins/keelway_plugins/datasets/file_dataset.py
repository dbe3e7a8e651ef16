"""The base of every dataset that is one file: versions, any storage, and atomic saves."""

import io
import os
from abc import ABC
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from typing import IO, Any, ClassVar, cast

from keelway.errors import DatasetError
from keelway.io import AbstractVersionedDataset, Version
from keelway.io.dataset import Loaded, Saved
from keelway.io.paths import get_protocol_and_path
from keelway_plugins.datasets.libraries import require
from keelway_plugins.datasets.storage import Drafts, storage_at

Arguments = dict[str, Any]
_TEXT_ARGUMENTS = ("encoding", "errors", "newline")


class FileDataset(AbstractVersionedDataset[Saved, Loaded], ABC):
    """Subclasses load inside `with self._reading()` and save inside `with self._writing()`."""

    DEFAULT_LOAD_ARGS: ClassVar[Arguments] = {}
    DEFAULT_SAVE_ARGS: ClassVar[Arguments] = {}
    _LIBRARIES: ClassVar[tuple[str, ...]] = ()
    _ENCODING_FIX = "name its encoding with fs_args: {open_args_load: {encoding: ...}}"
    # Set while this file is one of several that are published together.
    _drafts: Drafts | None = None

    def __init__(
        self,
        *,
        filepath: str | os.PathLike[str],
        load_args: Arguments | None = None,
        save_args: Arguments | None = None,
        version: Version | None = None,
        credentials: Arguments | None = None,
        fs_args: Arguments | None = None,
        metadata: Arguments | None = None,
    ) -> None:
        require(self, *self._LIBRARIES)
        if not isinstance(filepath, str | os.PathLike) or not os.fspath(filepath):
            raise DatasetError(f"'filepath' is {filepath!r}. Give a path or a URL.")
        get_protocol_and_path(filepath, version)  # Refuses versions where there can be none.
        options = dict(fs_args or {})
        self._fs_open_args_load: Arguments = dict(options.pop("open_args_load", None) or {})
        self._fs_open_args_save: Arguments = dict(options.pop("open_args_save", None) or {})
        self._storage = storage_at(filepath, {**(credentials or {}), **options})
        self._protocol = self._storage.protocol
        self._load_args = {**self.DEFAULT_LOAD_ARGS, **(load_args or {})}
        self._save_args = {**self.DEFAULT_SAVE_ARGS, **(save_args or {})}
        self.metadata = metadata
        self._appends = "a" in self._fs_open_args_save.get("mode", "")
        self._atomic = not self._appends
        if self._appends and version:
            raise DatasetError("A saved version never changes, so it cannot be appended to.")
        root = PurePosixPath(self._storage.root)
        super().__init__(root, version, self._storage.exists, self._storage.glob)

    @property
    def _fs(self) -> Any:
        return self._storage.filesystem

    def _load_path(self) -> str:
        if not self._version:
            return self._storage.root
        path = str(self._get_load_path())
        self._check_location(self._storage.location_of(path), write=False)
        return path

    def _save_path(self) -> str:
        return str(self._get_save_path()) if self._version else self._storage.root

    def _source(self) -> str | IO[bytes]:
        """For a library's reader: a local path, which it reads fastest, or else an open file."""
        path = self._load_path()
        arguments = _for_storage(self._fs_open_args_load)
        return path if self._protocol == "file" else self._storage.open(path, **arguments)

    @contextmanager
    def _reading(self, *, text: bool = False) -> Iterator[IO[Any]]:
        arguments = self._fs_open_args_load
        with ExitStack() as stack:
            path = self._load_path()
            file = stack.enter_context(self._storage.open(path, **_for_storage(arguments)))
            file = _through_codec(stack, file, path, "rb", arguments)
            yield _as_text(stack, file, {"encoding": "utf-8-sig"} | arguments) if text else file

    @contextmanager
    def _writing(self, path: str | None = None, *, text: bool = False) -> Iterator[IO[Any]]:
        """A file that takes the dataset's place when the block ends, unless the block raises."""
        arguments = self._fs_open_args_save
        path = path or self._save_path()
        is_new = (self._version and not self._replaces_version) or "x" in arguments.get("mode", "")
        mode = "a" if self._appends else "x" if is_new else "w"
        with ExitStack() as stack:
            drafts = self._drafts or stack.enter_context(Drafts())
            draft = self._storage.draft(path, mode=mode, **_for_storage(arguments))
            drafts.add(draft)
            # Opened by number, so that no library records the draft's name, as gzip would.
            flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
            number = os.open(draft.local_file, flags, 0o666)
            file: IO[bytes] = stack.enter_context(open(number, "wb"))
            file = _through_codec(stack, file, path, "wb", arguments)
            yield _as_text(stack, file, {"encoding": "utf-8"} | arguments) if text else file

    def _failure(self, action: str, error: Exception) -> DatasetError:
        failure = super()._failure(action, error)
        location = self._storage.location_of(self._storage.root)
        if action == "load" and isinstance(error, FileNotFoundError) and not self._version:
            return DatasetError(
                f"There is no file '{location}'. Correct 'filepath', or run the node that saves it."
            )
        if isinstance(error, UnicodeDecodeError):
            return DatasetError(
                f"'{location}' is not {error.encoding.upper()} text. Save it as UTF-8, or "
                f"{self._ENCODING_FIX}. Windows programs mostly write cp1252 or utf-16."
            )
        if action == "load" and isinstance(error, IsADirectoryError):
            return DatasetError(
                f"'{location}' is a folder. If it holds versions, add 'versioned: true'."
            )
        if isinstance(error, OSError) and "keelway-draft" in str(error.filename):
            return DatasetError(f"Could not save '{location}': {error.strerror}.")
        return failure

    def _exists(self) -> bool:
        return self._storage.exists(self._load_path())

    def _has_plain_file(self) -> bool:
        return self._storage.is_file(self._storage.root)

    def _locations(self) -> list[str]:
        return [self._storage.location_of(self._storage.root)]

    def _fingerprint(self) -> str | None:
        return self._storage.fingerprint(self._load_path()) if self.exists() else None

    def _describe(self) -> Arguments:
        return {
            "filepath": self._locations()[0],
            "load_args": self._load_args,
            "save_args": self._save_args,
            "version": self._version,
        }


def _for_storage(open_args: Arguments) -> Arguments:
    ours = ("mode", "compression", *_TEXT_ARGUMENTS)
    return {key: value for key, value in open_args.items() if key not in ours}


def _through_codec(
    stack: ExitStack, file: IO[bytes], path: str, mode: str, open_args: Arguments
) -> IO[bytes]:
    if not open_args.get("compression"):
        return file
    from fsspec.compression import compr
    from fsspec.core import get_compression

    codec = compr[get_compression(path, open_args["compression"])]
    return cast(IO[bytes], stack.enter_context(codec(file, mode=mode[0])))


def _as_text(stack: ExitStack, file: IO[bytes], open_args: Arguments) -> IO[str]:
    settings = {key: open_args[key] for key in _TEXT_ARGUMENTS if key in open_args}
    return stack.enter_context(io.TextIOWrapper(file, **settings))
