"""The base class of every dataset."""

import inspect
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import deepcopy
from functools import wraps
from pathlib import PurePath
from typing import Any, Generic, TypeVar

from keelway.errors import DatasetError, KeelwayError, VersionNotFoundError
from keelway.io.dataset_types import stands_in_for
from keelway.io.definitions import build_dataset
from keelway.io.mocks import THEIRS, replacement, watch
from keelway.io.usage import Usage
from keelway.io.versions import Version
from keelway.kedro_names import DATASETS_PACKAGE
from keelway.masking import mask, mask_values, remember_secrets_in

Saved = TypeVar("Saved")
Loaded = TypeVar("Loaded")


class AbstractDataset(ABC, Generic[Saved, Loaded]):
    """Subclass this and write `load`, `save` and `_describe`; `_exists` and `_release` may follow.

    Whatever `load` or `save` raises reaches the caller as a `DatasetError` without secrets.

    Example:
        class LinesDataset(AbstractDataset):
            def __init__(self, filepath):
                self._filepath = Path(filepath)

            def load(self):
                return self._filepath.read_text().splitlines()

            def save(self, data):
                self._filepath.write_text(os.linesep.join(data))

            def _describe(self):
                return {"filepath": self._filepath}
    """

    # Its data is gone when the process ends.
    _EPHEMERAL = False
    # It cannot be used from a worker process.
    _SINGLE_PROCESS = False
    # What it loads cannot be used by two nodes at once.
    _SINGLE_THREAD = False
    # A save that fails or is killed leaves the earlier data whole.
    _atomic = False
    # A save adds to the earlier data, so saving twice doubles it.
    _appends = False
    # The keys of `_describe` that messages leave out, being long or apt to hold a secret.
    _UNSHOWN: tuple[str, ...] = ()
    # Set by the catalog in a tenant's run.
    _location_check: Callable[..., None] | None = None
    _init_call: tuple[tuple[Any, ...], dict[str, Any]] = ((), {})

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        own = vars(cls)
        if cls.__module__.startswith(f"{DATASETS_PACKAGE}."):
            watch(cls)
        if "__init__" in own and not own.get("_EPHEMERAL"):
            cls.__init__ = _recording(cls.__init__)  # type: ignore[method-assign]
        for name, wrap in (("load", cls._load_wrapper), ("save", cls._save_wrapper)):
            # Older datasets define `_load` and `_save` instead.
            method = own.get(name) or own.get(f"_{name}")
            if method is None and not hasattr(getattr(cls, name), "reports_errors"):
                method = getattr(cls, f"_{name}", None) or getattr(cls, name)
            if method is not None and not getattr(method, "__isabstractmethod__", False):
                wrapper = wrap(method)
                wrapper.reports_errors = True  # type: ignore[attr-defined]
                setattr(cls, name, wrapper)

    @classmethod
    def __subclasshook__(cls, other: type) -> Any:
        # Hooks pick their datasets by kedro-datasets' classes, and would pass over ours in silence.
        return stands_in_for(other, cls) or NotImplemented

    @classmethod
    def from_config(
        cls,
        name: str,
        config: dict[str, Any],
        load_version: str | None = None,
        save_version: str | None = None,
    ) -> "AbstractDataset[Any, Any]":
        """Build the dataset that a catalog entry describes.

        Args:
            name: What messages call the dataset.
            config: The entry: a `type`, and the arguments of that class.
            load_version: The version to load, if the entry says `versioned: true`.
            save_version: The version to save, likewise.

        Raises:
            DatasetError: The type is unknown, or does not take these arguments.
        """
        dataset: AbstractDataset[Any, Any] = build_dataset(name, config, load_version, save_version)
        return dataset

    @abstractmethod
    def load(self) -> Loaded:
        """Read the data.

        Raises:
            DatasetError: It cannot be read.
        """

    @abstractmethod
    def save(self, data: Saved) -> None:
        """Write the data.

        Raises:
            DatasetError: It cannot be written, or it is None.
        """

    @abstractmethod
    def _describe(self) -> dict[str, Any]:
        """The settings that tell this dataset from others, for messages."""

    @classmethod
    def _load_wrapper(cls, load: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(load)
        def reporting_load(self: "AbstractDataset[Any, Any]") -> Any:
            if self._location_check is not None:
                self._check_own_locations(write=False)
            if THEIRS and (mock := replacement(self, cls, "load")):
                return mock()
            try:
                return load(self)
            except KeelwayError:
                raise
            except Exception as error:  # A dataset's own code may raise anything.
                raise self._failure("load", error) from error

        return reporting_load

    @classmethod
    def _save_wrapper(cls, save: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(save)
        def reporting_save(self: "AbstractDataset[Any, Any]", data: Any) -> None:
            if data is None:
                raise DatasetError("None cannot be saved. Is the node missing a 'return'?")
            if self._location_check is not None:
                self._check_own_locations(write=True)
            if THEIRS and (mock := replacement(self, cls, "save")):
                mock(data)
                return
            try:
                save(self, data)
            except (KeelwayError, FileNotFoundError, NotADirectoryError):
                raise
            except Exception as error:  # A dataset's own code may raise anything.
                if isinstance(error, AttributeError | TypeError):
                    from keelway.io.wrong_data import misfit  # Only a mistake needs it.

                    if cause := misfit(type(self), data):
                        _mask_chain(error)
                        raise DatasetError(f"Could not save {self._label}: {cause}") from error
                raise self._failure("save", error) from error

        return reporting_save

    def _failure(self, action: str, error: Exception) -> DatasetError:
        remember_secrets_in(self._init_call)
        failure = DatasetError(f"Could not {action} {self._label}: {type(error).__name__}: {error}")
        _mask_chain(error)
        return failure

    def exists(self) -> bool:
        """Whether there is data to load, as `_exists` says.

        Raises:
            DatasetError: The storage cannot be asked.
        """
        for name in ("exists", "_exists") if THEIRS else ():
            if mock := replacement(self, AbstractDataset, name):
                return bool(mock())
        try:
            return self._exists()
        except VersionNotFoundError:
            return False
        except Exception as error:  # A dataset's own code may raise anything.
            raise self._failure("look for", error) from error

    def _exists(self) -> bool:
        self._logger.warning(
            "%s has no _exists(), so its data counts as missing.", type(self).__name__
        )
        return False

    def _can_tell_existence(self) -> bool:
        return type(self)._exists is not AbstractDataset._exists  # noqa: SLF001

    def release(self) -> None:
        """Let go of cached data."""
        try:
            self._release()
        except Exception as error:  # A dataset's own code may raise anything.
            raise self._failure("release", error) from error

    def _release(self) -> None:
        return None

    def _prepare_for_usage(self, usage: Usage) -> None:
        """Learn how the entry is used, perhaps more than once. A `DatasetError` stops a run."""
        return

    def _locations(self) -> list[str] | None:
        """The paths or URLs that this dataset reads and writes, or None if that cannot be told."""
        filepath = getattr(self, "_filepath", None)
        # A database dataset's file holds its query, not its data.
        if filepath is None or any(key.startswith("_connection") for key in vars(self)):
            return None
        protocol = getattr(self, "_protocol", None) or "file"
        prefix = getattr(self, "_fs_prefix", "") if protocol == "file" else f"{protocol}://"
        return [f"{prefix}{filepath}"]

    def _check_location(self, location: str | None, *, write: bool) -> None:
        if self._location_check is not None:
            self._location_check(location, write=write)

    def _check_own_locations(self, *, write: bool) -> None:
        locations = self._locations()
        for location in [None] if locations is None else locations:
            self._check_location(location, write=write)

    def _fingerprint(self) -> str | None:
        """A text that changes whenever the stored data does, or None if that cannot be told."""
        return None

    def _at(self, version: Version) -> "AbstractDataset[Saved, Loaded]":
        """A dataset that loads another version of this one's data."""
        raise DatasetError(f"{self._label} has no versions. Add 'versioned: true' to its entry.")

    def _copy(self, **attributes: Any) -> "AbstractDataset[Saved, Loaded]":
        copy = deepcopy(self)
        vars(copy).update(attributes)
        return copy

    def _init_config(self) -> dict[str, Any]:
        """The catalog entry that would build this dataset again."""
        args, kwargs = self._init_call
        names = list(inspect.signature(type(self).__init__).parameters)[1:]
        return {"type": type_name(type(self)), **dict(zip(names, args, strict=False)), **kwargs}

    @property
    def _logger(self) -> logging.Logger:
        return logging.getLogger(type(self).__module__)

    @property
    def _label(self) -> str:
        """For messages: the repr without its module, its path classes and its empty settings."""
        settings = {
            key: str(value) if isinstance(value, PurePath) else value
            for key, value in self._description().items()
            if not (isinstance(value, dict) and not value)
        }
        return _call_text(type(self).__name__, settings)

    def _description(self) -> dict[str, Any]:
        description = self._describe()
        settings = description.items() if isinstance(description, dict) else ()
        return {key: it for key, it in settings if key not in self._UNSHOWN}

    def _pretty_repr(self, description: dict[str, Any]) -> str:
        return _call_text(type_name(type(self)), description)

    def __repr__(self) -> str:
        return self._pretty_repr(self._description())


def _call_text(name: str, settings: dict[str, Any]) -> str:
    shown = (f"{key}={it!r}" for key, it in mask_values(settings).items() if it is not None)
    return mask(f"{name}({', '.join(shown)})")


def type_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"


def _recording(init: Callable[..., None]) -> Callable[..., None]:
    @wraps(init)
    def recording_init(self: AbstractDataset[Any, Any], *args: Any, **kwargs: Any) -> None:
        # The outermost call has the arguments that the user gave.
        vars(self).setdefault("_init_call", (args, kwargs))
        init(self, *args, **kwargs)

    return recording_init


def _mask_chain(error: BaseException | None) -> None:
    """Python prints a cause's own text in a traceback, so secrets are taken out of that too."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        error.args = tuple(mask(arg) if isinstance(arg, str) else arg for arg in error.args)
        if isinstance(error, OSError) and isinstance(error.filename, str):
            error.filename = mask(error.filename)
        error = error.__cause__ or error.__context__
