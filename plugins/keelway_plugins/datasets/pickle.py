"""Any Python object. Loading a pickle runs code, so load only what your own team saved."""

import os
from importlib import import_module
from typing import Any

from keelway.errors import DatasetError
from keelway.io import Version
from keelway_plugins.datasets.file_dataset import DESCRIBED, Arguments, FileDataset


class PickleDataset(FileDataset[Any, Any]):
    """`backend` is a module with pickle's `load` and `dump`, such as joblib or dill."""

    _DESCRIBED = (*DESCRIBED, "backend")

    def __init__(
        self,
        *,
        filepath: str | os.PathLike[str],
        backend: str = "pickle",
        load_args: Arguments | None = None,
        save_args: Arguments | None = None,
        version: Version | None = None,
        credentials: Arguments | None = None,
        fs_args: Arguments | None = None,
        metadata: Arguments | None = None,
    ) -> None:
        try:
            module = import_module(backend)
        except ImportError as error:
            raise DatasetError(f"The backend '{backend}' is not installed. Install it.") from error
        if not (hasattr(module, "load") and hasattr(module, "dump")):
            raise DatasetError(f"The backend '{backend}' has no load() and dump(), as pickle has.")
        self._backend = backend
        super().__init__(
            filepath=filepath,
            load_args=load_args,
            save_args=save_args,
            version=version,
            credentials=credentials,
            fs_args=fs_args,
            metadata=metadata,
        )

    def load(self) -> Any:
        with self._reading() as file:
            return import_module(self._backend).load(file, **self._load_args)

    def save(self, data: Any) -> None:
        with self._writing() as file:
            import_module(self._backend).dump(data, file, **self._save_args)
