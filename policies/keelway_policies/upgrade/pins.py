"""Finds the pins of Keelway, its plugins, base images and CI templates in any file's text."""

import posixpath
import re
from collections.abc import Collection, Iterator
from enum import Enum
from typing import NamedTuple

from packaging.utils import canonicalize_name

from keelway_policies.editing import layout
from keelway_policies.model import SourceFile
from keelway_policies.model.repository.scripts import is_dockerfile
from keelway_policies.policy import Policy

_HOLDS_PINS = re.compile(
    r"(.*/)?([\w.-]*(requirements|constraints)[\w.-]*\.(txt|in)|requirements/[\w.-]+\.(txt|in)"
    r"|pyproject\.toml|setup\.(py|cfg)|tox\.ini|(gnu)?makefile|justfile|jenkinsfile"
    r"|devcontainer\.json|[^/]*\.(mk|sh|bash|ps1|ya?ml))",
    re.IGNORECASE,
)
_CLAUSE = r"(?:[=~!<>]=|[<>])[ \t]*\d[\w.*+!]*"
_REQUIREMENT = re.compile(
    r"(?<![\w./@$-])(?P<name>[A-Za-z][\w.-]{0,80})(?:\[[^\]\n]{0,2000}\])?[ \t]*"
    rf"(?:(?P<range>{_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*)|@[ \t]*(?P<url>[a-z+]+://[^\s\"';]+))"
)
_POETRY = re.compile(
    r"""(?m)^(?P<name>[\w.-]+)[ \t]*=[ \t]*(?:\{[^}\n]*?version[ \t]*=[ \t]*)?"""
    r"""["'](?P<range>[\^~=<>\d][^"'\n]*)["']"""
)
_SOURCE_VARIABLE = re.compile(r"""\bKEELWAY_SOURCE["']?[ \t]*[:=][ \t]*["']?([a-z+]+://[^\s"']+)""")
_IMAGE = re.compile(
    r"(?<![\w./:-])(?P<name>[\w./-]{1,200}(?::\d+/[\w./-]{1,200})?):"
    r"(?:(?P<tag>\w[\w.-]*(?:@sha256:\w+)?)|\$\{?(?P<variable>\w+))"
)
_TEMPLATE = re.compile(r"""\b(?:uses|component):[ \t]*["']?(?P<name>[\w.:/-]+)@(?P<ref>[\w./-]+)""")
_REPOSITORY = re.compile(
    r"""(?m)^([ \t-]*)(?:repo|project|name):[ \t]*["']?([\w.:@+-]*/[\w./-]+)"""
)
_REF = re.compile(r"""[ \t-]*re[fv]:[ \t]*["']?(?:refs/tags/)?([\w./-]+)""")


class Form(Enum):
    RANGE = "range"
    POETRY_RANGE = "Poetry's range"
    URL = "source"
    IMAGE = "image tag"
    TEMPLATE = "template ref"


class Pin(NamedTuple):
    form: Form
    name: str
    value: str
    #: Where the value starts in the file's text.
    start: int

    @property
    def key(self) -> tuple[Form, str]:
        return Form.RANGE if self.form is Form.POETRY_RANGE else self.form, self.name


def holds_pins(path: str) -> bool:
    return is_dockerfile(path) or _HOLDS_PINS.fullmatch(path) is not None


def pins_in(source: SourceFile, policy: Policy, others: Collection[str] = ()) -> list[Pin]:
    """`others` are packages to look for beside Keelway, Kedro and their plugins."""
    found = [*_requirements(source, policy, others), *_images(source, policy)]
    if source.path.endswith((".yml", ".yaml")):
        found += _templates(source)
    live = (pin for pin in found if not re.search(r"(^|\s)#", layout.before(source, pin.start)))
    return sorted(set(live), key=lambda pin: pin.start)


def _requirements(source: SourceFile, policy: Policy, others: Collection[str]) -> Iterator[Pin]:
    def is_pinned(name: str) -> bool:
        return name in ("keelway", "kedro") or policy.is_plugin(name) or name in others

    for found in _REQUIREMENT.finditer(source.text):
        if is_pinned(name := canonicalize_name(found["name"])):
            form, group = (Form.URL, "url") if found["url"] else (Form.RANGE, "range")
            yield Pin(form, name, found[group], found.start(group))
    for found in _POETRY.finditer(source.text) if "[tool.poetry" in source.text else ():
        if is_pinned(name := canonicalize_name(found["name"])):
            yield Pin(Form.POETRY_RANGE, name, found["range"], found.start("range"))
    for found in _SOURCE_VARIABLE.finditer(source.text):
        yield Pin(Form.URL, "keelway", found[1], found.start(1))


def _images(source: SourceFile, policy: Policy) -> Iterator[Pin]:
    for found in _IMAGE.finditer(source.text):
        name = posixpath.basename(found["name"])
        if name != "keelway-base" and not policy.approves_image(found["name"]):
            continue
        if found["tag"]:
            yield Pin(Form.IMAGE, name, found["tag"], found.start("tag"))
        elif given := re.search(
            rf"""\b{found["variable"]}\s*[?:]?[=:]\s*["']?(\w[\w.-]*)""", source.text
        ):
            yield Pin(Form.IMAGE, name, given[1], given.start(1))


def _templates(source: SourceFile) -> Iterator[Pin]:
    """GitHub's `uses`, GitLab's `include`, Azure's `repositories` and pre-commit's `repos`."""
    for found in _TEMPLATE.finditer(source.text):
        if "keelway" in found["name"] or "/.github/workflows/" in found["name"]:
            name = found["name"].partition("/.github/")[0]
            yield Pin(Form.TEMPLATE, name, found["ref"], found.start("ref"))
    for found in _REPOSITORY.finditer(source.text):
        line = source.position(found.start(2)).line
        for number in _lines_of_item(source, line, len(found[1])) if "keelway" in found[2] else ():
            if ref := _REF.match(source.lines[number - 1]):
                name = found[2].removesuffix(".git")
                yield Pin(Form.TEMPLATE, name, ref[1], source.offset(number, ref.start(1)))


def _lines_of_item(source: SourceFile, line: int, column: int) -> Iterator[int]:
    """Those of the keys that stand beside one in the same mapping."""

    def lead(number: int) -> str:
        text = source.lines[number - 1]
        return text[: len(text) - len(text.lstrip(" -"))]

    first = line
    while first > 1 and "-" not in lead(first)[:column] and len(lead(first - 1)) >= column:
        first -= 1
    for number in range(first, len(source.lines) + 1):
        is_blank = source.lines[number - 1].strip()[:1] in ("", "#")
        is_outside = len(lead(number)) < column or "-" in lead(number)[:column]
        if number > first and is_outside and not is_blank:
            return
        if len(lead(number)) == column:
            yield number
