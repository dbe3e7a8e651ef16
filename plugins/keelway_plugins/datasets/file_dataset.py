"""The base of every dataset that is one file: versions, any storage, and atomic saves."""

import io
import os
from abc import ABC
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import PurePath, PurePosixPath
from types import MappingProxyType
from typing import IO, TYPE_CHECKING, Any, ClassVar, TypeVar

from keelway.errors import DatasetError
from keelway.io import AbstractVersionedDataset, Version
from keelway.io.dataset import Loaded, Saved
from keelway.io.paths import get_protocol_and_path
from keelway.io.save_modes import take_mode
from keelway.io.usage import Usage
from keelway_plugins.datasets.appending import JOINABLE_COMPRESSIONS, Addition
from keelway_plugins.datasets.compression import compression_of, through_codec
from keelway_plugins.datasets.libraries import require
from keelway_plugins.datasets.storage import Draft, Drafts, LocalStorage, storage_at

if TYPE_CHECKING:
    from keelway_plugins.datasets.tables.parquet_folders import Conflict

Arguments = dict[str, Any]
_Dataset = TypeVar("_Dataset", bound="FileDataset[Any, Any]")
DESCRIBED = ("filepath", "protocol", "load_args", "save_args", "version")
_TEXT_ARGUMENTS = ("encoding", "errors", "newline")
_INSTEAD = "Remove 'mode: a', or save each batch as a file with partitions.PartitionedDataset."


class FileDataset(AbstractVersionedDataset[Saved, Loaded], ABC):
    """Subclasses load inside `with self._reading()` and save inside `with self._writing()`.

    One whose format can be added to also says how, in `_addition`.
    """

    DEFAULT_LOAD_ARGS: ClassVar[Arguments] = {}
    DEFAULT_SAVE_ARGS: ClassVar[Arguments] = {}
    # Code that was written for kedro-datasets finds these in `_save_args`, unless the entry has
    # them. Our own saves go by `_given_save_args`.
    _implied_save_args: Mapping[str, Any] = MappingProxyType({})
    # The keys of `_describe`, each of which is an attribute with `_` before it.
    _DESCRIBED: ClassVar[tuple[str, ...]] = DESCRIBED
    _LIBRARIES: ClassVar[tuple[str, ...]] = ()
    # The `save_args` with which its library saves a folder of partitions.
    _PARTITION_ARGUMENTS: ClassVar[tuple[str, ...]] = ()
    # Its library is given text, so an encoding in `load_args` or `save_args` is ours to apply.
    _OPENS_TEXT = False
    _ENCODING_FIX = "name its encoding with fs_args: {open_args_load: {encoding: ...}}"
    # Set while this file is one of several that are published together.
    drafts: Drafts | None = None
    _usage = Usage("")
    _size_after_append: int | None = None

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
        # kedro-datasets' partitions print themselves by way of a dataset with an empty path.
        if not isinstance(filepath, str | os.PathLike) or (version and not os.fspath(filepath)):
            raise DatasetError(f"'filepath' is {filepath!r}. Give a path or a URL.")
        self._has_path = bool(os.fspath(filepath))
        get_protocol_and_path(filepath, version)  # Refuses versions where there can be none.
        options = dict(fs_args or {})
        self._fs_open_args_load: Arguments = dict(options.pop("open_args_load", None) or {})
        self._fs_open_args_save: Arguments = dict(options.pop("open_args_save", None) or {})
        self._load_args = {**self.DEFAULT_LOAD_ARGS, **(load_args or {})}
        self._save_args = {**self.DEFAULT_SAVE_ARGS, **(save_args or {})}
        if implied := self._implied_save_args:
            self._implied_save_args = {
                k: it for k, it in implied.items() if k not in self._save_args
            }
            self._save_args |= self._implied_save_args
        # The libraries never see a URL, so what they would have passed to fsspec is passed here.
        as_for_pandas = [it.pop("storage_options", {}) for it in (self._save_args, self._load_args)]
        access = {**(credentials or {}), **options} or as_for_pandas[1] or as_for_pandas[0] or {}
        self._storage = storage_at(filepath, access)
        self._protocol = self._storage.protocol
        self.metadata = metadata
        if self._OPENS_TEXT:
            _move_text_arguments(self._load_args, self._fs_open_args_load)
            _move_text_arguments(self._save_args, self._fs_open_args_save)
        self._mode = take_mode(self._save_args, self._fs_open_args_save)
        self._appends = self._mode == "a"
        self._is_in_folders = any(map(self._save_args.get, self._PARTITION_ARGUMENTS))
        self._atomic = not (self._appends or self._is_in_folders)
        if self._appends and version:
            raise DatasetError("A saved version never changes, so it cannot be appended to.")
        super().__init__(self._filepath, version, self._storage.exists, self._storage.glob)

    @property
    def _filepath(self) -> PurePosixPath:
        path: PurePosixPath | None = vars(self).get("_filepath")
        return path or PurePosixPath(self._storage.root)

    @_filepath.setter
    def _filepath(self, path: str | PurePath) -> None:
        """Kedro's hooks and plugins assign this, and count on the data moving with it."""
        whole = PurePosixPath(PurePath(path).as_posix())
        if whole != PurePosixPath(self._storage.root):
            self._storage = self._storage.moved_to(str(whole))
        vars(self)["_filepath"] = whole

    @property
    def _given_save_args(self) -> Arguments:
        implied = self._implied_save_args
        given = self._save_args.items()
        return {key: it for key, it in given if key not in implied or it is not implied[key]}

    @property
    def _fs(self) -> Any:
        return self._storage.filesystem

    def at_local_path(self: _Dataset, path: str, drafts: Drafts | None) -> _Dataset:
        """This dataset's settings on another local file, twenty times as fast as building it."""
        other = object.__new__(type(self))
        attributes = other.__dict__ = self.__dict__.copy()
        attributes.pop("_filepath", None)
        attributes["_storage"], attributes["drafts"] = LocalStorage(path), drafts
        return other

    def _prepare_for_usage(self, usage: Usage) -> None:
        if not self._has_path:
            raise DatasetError("'filepath' is ''. Give a path or a URL.")
        super()._prepare_for_usage(usage)
        self._usage = usage._replace(other_locations=dict)
        if usage.in_run and usage.is_written and self._appends:
            self._check_can_append()

    def _addition(self) -> Addition | None:
        """How a save joins the earlier content, or None if this format cannot be added to."""
        return None

    def _check_can_append(self) -> None:
        addition = self._addition()
        if addition is None:
            cause = f"as {type(self).__name__} writes it, what is added could not be read back"
        elif addition.compression not in JOINABLE_COMPRESSIONS:
            cause = f"nothing can follow the end of a {addition.compression} archive"
        elif not self._storage.can_append:
            cause = "its store has no lock or conditional write to keep two appends apart"
        else:
            return
        raise DatasetError(f"'{self._location}' cannot be appended to: {cause}. {_INSTEAD}")

    def _text_addition(self, **settings: Any) -> Addition:
        """An `Addition` with the encoding and the compression that `fs_args` name."""
        arguments = self._fs_open_args_save
        compression = compression_of(self._storage.root, arguments.get("compression"))
        encoding = arguments.get("encoding") or "utf-8"
        return Addition(encoding=encoding, compression=compression)._replace(**settings)

    @property
    def _location(self) -> str:
        return self._storage.location_of(self._storage.root)

    def _load_path(self) -> str:
        if not self._version:
            return self._storage.root
        path = str(self._get_load_path())
        self._check_location(self._storage.location_of(path), write=False)
        return path

    def _save_path(self) -> str:
        return str(self._get_save_path()) if self._version else self._storage.root

    def _opened(self, *, lazily: bool = False) -> Any:
        """The stored bytes, for a `with` block or, `lazily`, for a reader that reads later."""
        opener = self._storage.snapshot if lazily else self._storage.reading
        return opener(self._load_path(), **_for_storage(self._fs_open_args_load))

    @staticmethod
    def _as_source(file: IO[bytes]) -> str | IO[bytes]:
        """For a library's reader: the path of a whole local file, which it reads fastest."""
        is_plain = isinstance(getattr(file, "raw", None), io.FileIO) and file.seekable()
        return file.name if is_plain and isinstance(file.name, str) else file

    @contextmanager
    def _reading(self, *, text: bool = False) -> Iterator[IO[Any]]:
        arguments = self._fs_open_args_load
        with ExitStack() as stack:
            file = self._through_codec(stack, stack.enter_context(self._opened()), "r", arguments)
            yield _as_text(stack, file, {"encoding": "utf-8-sig"} | arguments) if text else file

    @contextmanager
    def _writing(
        self, path: str | None = None, *, text: bool = False, addition: Addition | None = None
    ) -> Iterator[IO[Any]]:
        """A file that takes the dataset's place when the block ends, unless the block raises.

        Where the dataset appends, it takes uncompressed text, which is then added.
        """
        arguments = self._fs_open_args_save
        with ExitStack() as stack:
            drafts = self.drafts or stack.enter_context(Drafts())
            file = stack.enter_context(drafts.writing(self._draft(path, addition)))
            if not self._appends:
                file = self._through_codec(stack, file, "w", arguments)
            yield _as_text(stack, file, {"encoding": "utf-8"} | arguments) if text else file

    def _write_partitions(self, write: Callable[[str], None], conflict: "Conflict") -> None:
        """For a dataset that `_is_in_folders`. `write` saves to the local folder that it gets."""
        from keelway_plugins.datasets.tables.parquet_folders import replace_partitions

        if self._mode != "w":
            raise DatasetError("A save replaces the partitions that it holds. Remove 'mode'.")
        replace_partitions(self._storage, self._save_path(), write, conflict)

    def _read_bytes(self) -> bytes:
        """What `_reading` gives, but quicker for the many small files of a partitioned dataset."""
        if not self._fs_open_args_load:
            return self._storage.read(self._load_path())
        with self._reading() as file:
            content: bytes = file.read()
            return content

    def _write_text(self, text: str) -> None:
        """What `_writing` does, but quicker for the many small files of a partitioned dataset."""
        if self.drafts and not self._fs_open_args_save and os.linesep == "\n":
            content = str.encode(text)
            self.drafts.write(self._draft(), content)
            return
        with self._writing(text=True) as file:
            file.write(text)

    def _draft(self, path: str | None = None, addition: Addition | None = None) -> Draft:
        if self._appends:
            self._check_can_append()
        is_new = self._mode == "x" or bool(self._version and not self._replaces_version)
        open_args = self._fs_open_args_save and _for_storage(self._fs_open_args_save)
        draft = self._storage.draft(path or self._save_path(), is_new=is_new, **open_args)
        if self._mode == "a" and (addition := addition or self._addition()):
            return draft._replace(publish=partial(self._append, draft, addition), needs_sync=False)
        return draft

    def _append(self, draft: Draft, addition: Addition) -> None:
        saved = draft.read()
        draft.discard()
        size = None

        def change(earlier: IO[bytes]) -> bytes:
            nonlocal size
            before = earlier.seek(0, os.SEEK_END)
            is_as_left = bool(addition.compression) and before == self._size_after_append
            added = addition.bytes_after(earlier, saved, ends_line=is_as_left)
            size = before + len(added) if added else None
            return added

        open_args = _for_storage(self._fs_open_args_save)
        self._storage.update(draft.target, change, appends=True, **open_args)
        self._size_after_append = size

    def _through_codec(
        self, stack: ExitStack, file: IO[bytes], mode: str, open_args: Arguments
    ) -> IO[bytes]:
        method = open_args and compression_of(self._storage.root, open_args.get("compression"))
        return stack.enter_context(through_codec(file, method, mode)) if method else file

    def _failure(self, action: str, error: Exception) -> DatasetError:
        failure = super()._failure(action, error)
        location = self._location
        if action == "load" and isinstance(error, FileNotFoundError) and not self._version:
            return DatasetError(
                f"There is no file '{location}'. Correct 'filepath', or run the node that saves it."
            )
        if action == "save" and isinstance(error, FileExistsError):
            if self._version:
                return DatasetError(f"Another run has just saved this version of '{location}'.")
            if self._mode == "x":
                return DatasetError(
                    f"'{location}' exists, and 'mode: x' never replaces a file. Move the file "
                    "away, or remove that setting."
                )
        if isinstance(error, UnicodeDecodeError):
            return DatasetError(
                f"'{location}' is not {error.encoding.upper()} text. Save it as UTF-8, or "
                f"{self._ENCODING_FIX}. Windows programs mostly write cp1252 or utf-16."
            )
        if action == "load" and os.path.isfile(location) and not os.path.getsize(location):
            return DatasetError(f"'{location}' is empty. Save it again, or run the node that does.")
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
        return [self._location]

    def _fingerprint(self) -> str | None:
        return self._storage.fingerprint(self._load_path()) if self.exists() else None

    def _describe(self) -> Arguments:
        return {key: getattr(self, f"_{key}") for key in self._DESCRIBED}

    def _description(self) -> Arguments:
        """Messages show the file as one path or URL, and no argument that is only implied."""
        shown = super()._description()
        if shown.get("filepath") == self._filepath:
            shown["filepath"] = self._location
            shown.pop("protocol", None)
        if shown.get("save_args") is self._save_args:
            shown["save_args"] = self._given_save_args
        return shown


def _for_storage(open_args: Arguments) -> Arguments:
    ours = ("mode", "compression", *_TEXT_ARGUMENTS)
    return {key: value for key, value in open_args.items() if key not in ours}


def _move_text_arguments(library_args: Arguments, open_args: Arguments) -> None:
    for key in library_args.keys() & _TEXT_ARGUMENTS:
        open_args.setdefault(key, library_args.pop(key))


def _as_text(stack: ExitStack, file: IO[bytes], open_args: Arguments) -> IO[str]:
    settings = {key: open_args[key] for key in _TEXT_ARGUMENTS if key in open_args}
    return stack.enter_context(io.TextIOWrapper(file, **settings))
