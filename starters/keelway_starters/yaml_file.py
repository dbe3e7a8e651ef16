from pathlib import Path
from typing import Any

from keelway.config.reader import read_yaml
from keelway_starters.errors import StarterError

_WORDS = {str: "text", list: "a list, such as [one, two]", dict: "`key: value` lines"}


def read_mapping(file: Path) -> dict[str, Any]:
    """A YAML file of keys and values. An empty file has none."""
    try:
        content = file.read_bytes()
    except OSError as error:
        raise StarterError(f"{file} cannot be read: {error.strerror}.") from None
    return parse_mapping(content, file)


def parse_mapping(content: bytes, file: Path) -> dict[str, Any]:
    data = read_yaml(content, str(file)).data or {}
    if not isinstance(data, dict):
        raise StarterError(f"{file} must hold `key: value` lines.")
    return {str(key): value for key, value in data.items()}


def check_format(file: Path, data: dict[str, Any], kinds: dict[str, Any]) -> None:
    """Refuse a file of another format version, or with a value of the wrong kind."""
    if data.get("version") != 1:
        raise StarterError(
            f"{file}: this Keelway reads `version: 1` of the format, not {data.get('version')!r}. "
            "Correct the file, or install a newer Keelway."
        )
    for key, kind in kinds.items():
        if not isinstance(data.get(key), kind):
            wanted = next(words for each, words in _WORDS.items() if issubclass(each, kind))
            raise StarterError(f"{file}: '{key}' must be {wanted}, not {data.get(key)!r}.")
