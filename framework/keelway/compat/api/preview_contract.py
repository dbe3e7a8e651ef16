"""What a node's `preview_fn` may return, for a viewer such as Kedro-Viz to show."""

from dataclasses import asdict, dataclass, field
from typing import Any

from keelway.errors import InvalidTypeError


def assert_json_value(data: Any, path: str = "$") -> None:
    if isinstance(data, dict):
        for key, item in data.items():
            _expect(f"The key {key!r} in {path}", key, str)
            assert_json_value(item, f"{path}.{key}")
    elif isinstance(data, list | tuple):
        for index, item in enumerate(data):
            assert_json_value(item, f"{path}[{index}]")
    elif not isinstance(data, str | int | float | None):
        raise InvalidTypeError(f"{path} is a {type(data).__name__}, which JSON cannot hold.")


def _expect(what: str, value: Any, kind: type) -> None:
    if not isinstance(value, kind):
        raise InvalidTypeError(f"{what} must be a {kind.__name__}, not {type(value).__name__}.")


@dataclass(frozen=True)
class BasePreview:
    meta: dict[str, Any] | None = field(default=None, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        payload = asdict(self)
        assert_json_value(payload)
        return payload


@dataclass(frozen=True)
class _TextualPreview(BasePreview):
    content: str

    def __post_init__(self) -> None:
        _expect(f"The content of a {type(self).__name__}", self.content, str)


@dataclass(frozen=True)
class TextPreview(_TextualPreview):
    kind: str = field(default="text", init=False)


@dataclass(frozen=True)
class MermaidPreview(_TextualPreview):
    kind: str = field(default="mermaid", init=False)


@dataclass(frozen=True)
class ImagePreview(_TextualPreview):
    """`content` is a URL or a data URI."""

    kind: str = field(default="image", init=False)


@dataclass(frozen=True)
class CustomPreview(BasePreview):
    renderer_key: str
    content: dict[str, Any]
    kind: str = field(default="custom", init=False)

    def __post_init__(self) -> None:
        if not isinstance(self.renderer_key, str) or not self.renderer_key.strip():
            raise InvalidTypeError("A CustomPreview needs the name of its renderer first.")
        _expect("The content of a CustomPreview", self.content, dict)


PreviewPayload = TextPreview | MermaidPreview | ImagePreview | CustomPreview
