"""The image that a Dockerfile's last stage is built on."""

import re
from typing import NamedTuple

from keelway.errors import Position
from keelway_policies.editing.source import SourceFile

_INSTRUCTION = re.compile(r"^[ \t]*(ARG|FROM)[ \t]+((?:.*\\\r?\n)*.*)", re.I | re.MULTILINE)
_VARIABLE = re.compile(r"\$(?:\{(\w+)(?::?-([^}$]*))?\}|(\w+))")
_LONGEST_REFERENCE = 500


class Image(NamedTuple):
    #: With its registry, if it names one. Build arguments without a default stay as written.
    name: str
    tag: str
    digest: str
    position: Position


def base_image(dockerfile: SourceFile) -> Image | None:
    arguments: dict[str, str] = {}
    stages: dict[str, Image] = {}
    image = None

    def filled(text: str) -> str:
        known = _VARIABLE.sub(lambda m: arguments.get(m[1] or m[3]) or m[2] or m[0], text)
        return known[:_LONGEST_REFERENCE]

    for match in _INSTRUCTION.finditer(dockerfile.text):
        words = [w for w in match[2].split() if not w.startswith("--") and w != "\\"]
        if match[1].upper() == "ARG" and image is None:
            pairs = (word.partition("=") for word in words)
            arguments |= {name: filled(value.strip("\"'")) for name, _, value in pairs}
        elif match[1].upper() == "FROM" and words:
            reference, _, digest = filled(words[0].strip("\"'")).partition("@")
            name, tag = re.fullmatch(r"(.*?)(?::([^:/]*))?", reference).groups("")  # type: ignore[union-attr]
            position = dockerfile.position(match.start(1))
            image = stages.get(reference.lower()) or Image(name, tag, digest, position)
            stages |= {alias.lower(): image for alias in words[2:3]}
    return image
