"""Reads fleet.yml."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn
from urllib.parse import urlsplit

from keelway.config.shape import nearest, read_shaped
from keelway.errors import did_you_mean, listed
from keelway_policies.fleet.errors import FleetError

FORMAT_VERSION = 1
FIRST_WAVE = "pilot"
_FORGE_KINDS = ("github", "gitlab", "gitea")
_SOURCES = ("repo", "org", "path")
_SEGMENT = r"(?!\.+(?:/|$))[\w.-]+"

_TEXT = {"type": ["string", "integer", "null"], "expected": "one piece of text, in quotes"}


def _mapping(*texts: str, **others: Any) -> dict[str, Any]:
    keys = dict.fromkeys(texts, _TEXT) | others
    return {"type": "object", "properties": keys, "additionalProperties": False}


_NAMES = {"type": ["array", "string", "null"], "items": {"type": ["string", "integer"]}}
_OPTIONS = {"reviewers": _NAMES, "labels": _NAMES, "automerge": {"type": ["boolean", "null"]}}
_WAVE = {
    "if": {"type": "object"},
    "then": _mapping("name", **_OPTIONS) | {"required": ["name"]},
    "else": _TEXT,
}
SCHEMA = _mapping(
    "policy",
    "tenants",
    **_OPTIONS,
    version={"maximum": FORMAT_VERSION, "enum": [FORMAT_VERSION, str(FORMAT_VERSION)]},
    forge=_mapping("kind", "url", "token_env") | {"type": ["object", "null"]},
    waves={"type": ["array", "null"], "items": _WAVE},
    repos={
        "type": "array",
        "minItems": 1,
        "items": _mapping(*_SOURCES, "topic", "team", "wave", **_OPTIONS),
        "expected": "a list, with items such as '- repo: org/name'",
    },
) | {"required": ["repos"]}

_Keys = tuple[str | int, ...]


@dataclass(frozen=True)
class ForgeSettings:
    kind: str
    url: str
    token_env: str


@dataclass(frozen=True)
class RequestOptions:
    """What is done with a repository's upgrade request, beyond opening it."""

    reviewers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    automerge: bool = False


@dataclass(frozen=True)
class Entry:
    """One item of `repos`. Exactly one of `repo`, `org` and `path` is set."""

    repo: str | None = None
    org: str | None = None
    path: str | None = None
    topic: str | None = None
    team: str | None = None
    wave: str | None = None
    options: RequestOptions = RequestOptions()


@dataclass(frozen=True)
class Fleet:
    folder: Path
    forge: ForgeSettings | None
    policy: str | None
    entries: tuple[Entry, ...]
    # In rollout order. None, always last, is the wave of the repositories that name none.
    waves: tuple[str | None, ...]
    tenants: Path | None


def read_fleet(path: Path) -> Fleet:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise FleetError(
            f"Cannot read {path}: {error.strerror}. Name the fleet's file with --fleet."
        ) from None
    return _Reader(content, path).fleet()


class _Reader:
    def __init__(self, content: bytes, path: Path) -> None:
        self._path = path
        self._document = read_shaped(content, str(path), SCHEMA, FleetError)

    def fleet(self) -> Fleet:
        top = self._document.data
        forge = self._forge(top["forge"]) if top.get("forge") is not None else None
        declared = [it if isinstance(it, dict) else {"name": it} for it in top.get("waves") or ()]
        by_wave = {name: it for it in declared if (name := _texts(it).get("name"))}
        entries = self._entries(top, by_wave, has_forge=forge is not None)
        folder = self._path.resolve().parent
        policy = _texts(top).get("policy")
        if policy and "://" not in policy and not policy.startswith("git@"):
            policy = str(folder / Path(policy).expanduser())
        waves = self._waves(None if top.get("waves") is None else list(by_wave), entries)
        tenants = _texts(top).get("tenants")
        tenants_file = folder / Path(tenants).expanduser() if tenants else None
        return Fleet(folder, forge, policy, entries, (*waves, None), tenants_file)

    def _forge(self, data: dict[str, Any]) -> ForgeSettings:
        values = _texts(data)
        kind = values.get("kind", "").lower()
        if kind not in _FORGE_KINDS:
            self._fail(
                ("forge", "kind"),
                f"'kind' must be one of {listed(_FORGE_KINDS)}.{did_you_mean(kind, _FORGE_KINDS)}",
            )
        url = values.get("url", "").rstrip("/")
        if not re.fullmatch(r"(?i)https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~-]*)?", url):
            self._fail(
                ("forge", "url"),
                "'url' must be the forge's web address, such as https://git.example.com, "
                "with no user name or token in it.",
            )
        if "/api/v" in urlsplit(url).path or urlsplit(url).hostname == "api.github.com":
            self._fail(("forge", "url"), "'url' must be the forge's web address, not its API's.")
        token_env = values.get("token_env", "FORGE_TOKEN")
        # Tokens have small letters, so one that is pasted here by mistake is never echoed.
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", token_env):
            self._fail(
                ("forge", "token_env"),
                "'token_env' must be the name, in capitals, of the environment variable "
                "that holds the token, such as FORGE_TOKEN.",
            )
        return ForgeSettings(kind, url, token_env)

    def _entries(
        self, top: dict[str, Any], by_wave: dict[str, dict[str, Any]], *, has_forge: bool
    ) -> tuple[Entry, ...]:
        entries, seen = [], set()
        for index, item in enumerate(top["repos"]):
            keys = ("repos", index)
            texts = {key: text for key, text in _texts(item).items() if key not in _OPTIONS}
            options = _options(top, by_wave.get(texts.get("wave", ""), {}), item)
            entry = Entry(**texts, options=options)
            if sum(getattr(entry, source) is not None for source in _SOURCES) != 1:
                self._fail(keys, f"An item of 'repos' needs exactly one of {listed(_SOURCES)}.")
            if entry.topic and not entry.org:
                self._fail(keys, "'topic' picks repositories of an 'org', which this item lacks.")
            if not entry.path and not has_forge:
                self._fail(keys, "This item is on a forge, so the file needs a 'forge' section.")
            if entry.repo and not re.fullmatch(rf"{_SEGMENT}(/{_SEGMENT})+", entry.repo):
                self._fail(keys, "'repo' must be an owner and a name, such as data/flight-ops.")
            if entry.org and not re.fullmatch(rf"{_SEGMENT}(/{_SEGMENT})*", entry.org):
                self._fail(keys, "'org' must be the name of an organisation or a group.")
            identity = (entry.repo and entry.repo.casefold(), entry.org, entry.topic, entry.path)
            if identity in seen:
                name = entry.repo or entry.org or entry.path
                self._fail(keys, f"'{name}' is listed twice. Keep one of the two items.")
            seen.add(identity)
            entries.append(entry)
        return tuple(entries)

    def _waves(self, waves: list[str] | None, entries: tuple[Entry, ...]) -> list[str]:
        if waves is None:
            used = dict.fromkeys(entry.wave for entry in entries if entry.wave)
            return sorted(used, key=_default_order)
        for index, entry in enumerate(entries):
            if entry.wave and entry.wave not in waves:
                self._fail(
                    ("repos", index, "wave"),
                    f"'waves' does not list '{entry.wave}'.{did_you_mean(entry.wave, waves)}",
                )
        return waves

    def _fail(self, keys: _Keys, message: str) -> NoReturn:
        raise FleetError(f"{nearest(self._document, *keys)}: {message}")


def _options(*levels: dict[str, Any]) -> RequestOptions:
    """For each key, the last level that has it wins."""
    given = {key: it[key] for it in levels for key in _OPTIONS if it.get(key) is not None}

    def names(key: str) -> tuple[str, ...]:
        written = given.get(key, ())
        parts = written.split(",") if isinstance(written, str) else map(str, written)
        return tuple(filter(None, map(str.strip, parts)))

    reviewers = tuple(name.removeprefix("@") for name in names("reviewers"))
    return RequestOptions(reviewers, names("labels"), given.get("automerge", False))


def _texts(mapping: dict[str, Any]) -> dict[str, str]:
    """Its values that are text or a number, without the empty ones."""
    texts = {key: str(value).strip() for key, value in mapping.items() if type(value) in (str, int)}
    return {key: text for key, text in texts.items() if text}


def _default_order(wave: str) -> tuple[bool, bool, int]:
    """Pilots, then numbered waves by number, then the others as the file first names them."""
    return wave.casefold() != FIRST_WAVE, not wave.isdecimal(), int(wave) if wave.isdecimal() else 0
