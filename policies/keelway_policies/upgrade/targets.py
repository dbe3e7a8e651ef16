"""Decides which revision of the starter, and which Keelway, a project moves to."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from keelway import __version__
from keelway.plugins import install_source
from keelway_policies.upgrade.errors import UpgradeError
from keelway_policies.upgrade.references import is_version, numbers, place_of, ref_of, with_ref
from keelway_starters.errors import SourceUnavailableError
from keelway_starters.packaged import is_packaged
from keelway_starters.record import Record
from keelway_starters.rendering import Rendering, installed_revision, render
from keelway_starters.sources import fetch, local_path, subjects_between, tags_of


@dataclass
class Target:
    rendering: Rendering
    tag: str | None = None
    #: Whether it comes before the project's revision.
    is_earlier: bool = False
    reasons: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Targets:
    """Remembers what it asked of git, so that a fleet asks once."""

    def __init__(self, folder: Path, to: str | None, platform_source: str | None) -> None:
        self._folder, self._to, self._given = folder, to, platform_source
        self._installed = install_source()
        self._subjects = cache(subjects_between)
        self._tags = cache(tags_of)

    def platform_for(self, named: str | None) -> str | None:
        """The source of Keelway to pin. A folder on this machine never replaces a shared one."""
        if self._given or not named or not self._installed:
            return self._given or named or self._installed
        is_private = self._installed.startswith("file:") and not named.startswith("file:")
        return named if is_private else self._installed

    def old_rendering(self, record: Record, new: Rendering) -> Rendering | None:
        """None where the recorded revision cannot be had."""
        same = (
            path for path, digest in new.record.files.items() if record.files.get(path) == digest
        )
        known = {path: new.files[path].content for path in same}
        is_installed = _is_own(record) and record.revision == installed_revision()
        for from_platform_source in (False,) if is_installed else (True, False):
            try:
                return render(
                    record, self._folder, from_platform_source=from_platform_source, known=known
                )
            except SourceUnavailableError:
                continue
        return None

    def target_for(self, record: Record) -> Target:
        platform = self.platform_for(record.platform_source) or record.platform_source
        wanted = replace(record, platform_source=platform, revision=None)
        if _is_own(record):
            target = self._in_keelway(wanted)
        else:
            target = Target(render(replace(wanted, revision=self._to), self._folder))
        old, new = record.revision, target.rendering.record.revision
        source = (
            _repository(target.rendering.record.platform_source)
            if _is_own(record)
            else record.source
        )
        if new and source and (tags := self._tags(source, new, self._folder)):
            target.tag = self._to if self._to in tags else tags[0]
        if old and new and old != new:
            target.reasons = self._subjects(source, old, new, self._folder) if source else []
            target.is_earlier = not target.reasons and self._is_before(new, old, source)
            if target.is_earlier and not self._to:
                raise UpgradeError(
                    f"The project is on {record.starter} at {old}, which is newer than {new}. "
                    "Install a newer Keelway or, to go back on purpose, name a revision with --to."
                )
        return target

    def _is_before(self, one: str, other: str, source: str | None) -> bool:
        if is_version(one) and is_version(other):
            return numbers(one) < numbers(other)
        return source is not None and bool(self._subjects(source, one, other, self._folder))

    def _in_keelway(self, wanted: Record) -> Target:
        """A packaged starter's revisions are those of Keelway itself."""
        platform, to = wanted.platform_source, self._to
        is_installed = platform == self._installed
        if is_installed and (to is None or to in (__version__, installed_revision())):
            return Target(render(wanted, self._folder))
        try:
            if to or not self._given:
                wanted = self._at(wanted, to)
            return Target(render(wanted, self._folder, from_platform_source=True))
        except SourceUnavailableError as error:
            if to:
                raise
            note = f"{error} The starter is taken from the installed Keelway, and the pin stays."
            return Target(render(wanted, self._folder), notes=[note])

    def _at(self, wanted: Record, ref: str | None) -> Record:
        repository = _repository(wanted.platform_source)
        if repository is None:
            raise SourceUnavailableError(
                f"{wanted.platform_source} is not a git repository, so it has no other revision."
            )
        self._folder.mkdir(parents=True, exist_ok=True)
        commit = fetch(repository, ref, self._folder)[1] or ""
        # A branch moves on, so only a version's tag is pinned by name.
        pinned = ref if ref and is_version(ref) else commit
        source = wanted.platform_source
        tag = ref_of(source)
        if not ref and is_version(tag) and tag in self._tags(repository, commit, self._folder):
            pinned = tag
        source = with_ref(source if source.startswith("git+") else f"git+{source}", pinned)
        return replace(wanted, platform_source=source, revision=commit)


def _is_own(record: Record) -> bool:
    return record.source is None and is_packaged(record.starter)


def _repository(platform_source: str) -> str | None:
    if platform_source.startswith("git+"):
        return place_of(platform_source)
    is_folder = urlsplit(platform_source).scheme == "file"
    is_git = is_folder and (local_path(platform_source) / ".git").exists()
    return f"git+{platform_source}" if is_git else None
