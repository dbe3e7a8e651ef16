"""Digests of files and of plain data."""

import io
import os
import pickle
from hashlib import sha256
from importlib import import_module
from pathlib import Path
from typing import Any

_DATA_LIBRARIES = frozenset(
    {
        "builtins",
        "collections",
        "copyreg",
        "datetime",
        "decimal",
        "numpy",
        "pandas",
        "pyarrow",
        "zoneinfo",
    }
)


def text_digest(value: object) -> str:
    return sha256(repr(value).encode()).hexdigest()[:32]


def files_digest(root: Path, pattern: str = "*") -> str:
    """Of one file, or of the names and contents of the matching files under a folder."""
    digest = sha256()
    for path in sorted(root.rglob(pattern)) if root.is_dir() else [root]:
        if path.is_file():
            name = os.fsencode(path.relative_to(root))
            digest.update(b"%s\0%d\0" % (name, path.stat().st_size))
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
    return digest.hexdigest()[:32]


def source_digest(package: str) -> str:
    return "".join(files_digest(Path(path), "*.py") for path in import_module(package).__path__)


def data_digest(data: Any) -> str | None:
    """None for anything but plain data: other objects behave by code that their bytes leave out."""
    sink = _Digesting()
    try:
        _PlainDataPickler(sink, protocol=5).dump(data)
    except Exception:
        return None
    return sink.digest.hexdigest()[:32]


class _Digesting(io.RawIOBase):
    def __init__(self) -> None:
        self.digest = sha256()

    def write(self, block: Any) -> int:
        view = block.raw() if isinstance(block, pickle.PickleBuffer) else memoryview(block)
        self.digest.update(view)
        return view.nbytes


class _PlainDataPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        module = value.__module__ if callable(value) else type(value).__module__
        if (module or "builtins").partition(".")[0] not in _DATA_LIBRARIES:
            raise pickle.PicklingError(module)
        return NotImplemented
