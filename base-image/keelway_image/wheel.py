"""Packs the running Keelway as a wheel, so that an image gets this very code.

Its source may be a private repository or a folder that a build cannot reach.
"""

from base64 import urlsafe_b64encode
from collections.abc import Iterator
from hashlib import sha256
from importlib.metadata import distribution
from importlib.resources import files
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

_PACKAGES = (
    "keelway", "keelway_ci", "keelway_image", "keelway_plugins", "keelway_policies",
    "keelway_starters",
)  # fmt: skip
_WHEEL = "Wheel-Version: 1.0\nGenerator: keelway\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def write_wheel(folder: Path) -> Path:
    installed = distribution("keelway")
    info = f"keelway-{installed.version}.dist-info"
    contents = dict(_package_files())
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        if text := installed.read_text(name):
            contents[f"{info}/{name}"] = text.encode()
    contents[f"{info}/WHEEL"] = _WHEEL.encode()
    record = [f'"{name}",sha256={_digest(data)},{len(data)}\n' for name, data in contents.items()]
    contents[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    path = folder / f"keelway-{installed.version}-py3-none-any.whl"
    with ZipFile(path, "w") as wheel:
        for name, data in contents.items():
            # With no date of its own, the same code always gives the same wheel.
            wheel.writestr(ZipInfo(name), data, ZIP_DEFLATED)
    return path


def _package_files() -> Iterator[tuple[str, bytes]]:
    for package in _PACKAGES:
        root = Path(str(files(package)))
        for path in sorted(root.rglob("*")):
            name = path.relative_to(root.parent)
            if path.is_file() and "__pycache__" not in name.parts:
                yield name.as_posix(), path.read_bytes()


def _digest(data: bytes) -> str:
    return urlsafe_b64encode(sha256(data).digest()).rstrip(b"=").decode()
