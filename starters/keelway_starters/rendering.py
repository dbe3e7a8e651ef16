"""Renders a starter at a revision, with given answers, in memory."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache as once
from functools import cached_property
from pathlib import Path

from jinja2 import TemplateError

from keelway import __version__
from keelway.errors import did_you_mean
from keelway.plugins import install_source
from keelway_ci import NO_CI, ci_files, is_ci_file
from keelway_starters.aliases import aliases
from keelway_starters.errors import SourceUnavailableError, StarterError
from keelway_starters.layers import Layer, stack
from keelway_starters.migrations import Migration, migration_files, read_migration
from keelway_starters.packaged import TEMPLATES, is_packaged
from keelway_starters.record import Record, file_hash, stays_inside
from keelway_starters.sources import fetch, fetch_platform, head_of, local_path
from keelway_starters.template import File, Template


@dataclass(frozen=True)
class Rendering:
    """A project's files by path, and the record that describes them."""

    wanted: Record
    files: dict[str, File]
    template: Template

    @cached_property
    def record(self) -> Record:
        return record_of(self.template, self.wanted, self.files)

    @property
    def migration_names(self) -> list[str]:
        return list(migration_files(self.template.layers))

    @property
    def migrations(self) -> list[Migration]:
        """In the order in which they apply."""
        files = migration_files(self.template.layers).values()
        return [read_migration(file, self.template.fill) for file in files]

    @property
    def keep(self) -> list[str]:
        """Globs of the files that teams must keep as they are."""
        fill, layers = self.template.fill, self.template.layers
        return [fill(str(glob), layer.file).rstrip("/") for layer in layers for glob in layer.keep]


def render(
    wanted: Record,
    cache: Path,
    *,
    from_platform_source: bool = False,
    known: Mapping[str, bytes] | None = None,
) -> Rendering:
    """No starter's script is run.

    With no `revision`, the newest is taken. Keelway's own templates are the installed ones, or with
    `from_platform_source` those of `wanted.platform_source`. What is fetched goes into `cache`, and
    is not fetched again while that folder lasts. `known` are contents that need no rendering.
    """
    layers, revision = layers_of(wanted, cache, from_platform_source)
    found = replace(wanted, revision=revision)
    template = template_of(layers, found)
    files = files_of(template, wanted, known)
    if from_platform_source:
        files |= _recorded_ci_files(template, wanted, files, cache)
    return Rendering(found, files, template)


def _recorded_ci_files(
    template: Template, record: Record, files: dict[str, File], cache: Path
) -> dict[str, File]:
    """The CI files as the project's own Keelway wrote them, so that a team's edits can be merged.

    Another Keelway's templates may want other values, so a file counts only if its hash is right.
    """
    changed = [
        path
        for path, file in files.items()
        if is_ci_file(path) and record.files.get(path) not in (None, file_hash(file.content))
    ]
    if not changed or record.answers.get("_ci", NO_CI) == NO_CI:
        return {}
    is_own = record.source is None and is_packaged(record.starter)
    with suppress(SourceUnavailableError, TemplateError):
        starters, _ = fetch_platform(
            record.platform_source, record.revision if is_own else None, cache.resolve()
        )
        in_wheel = starters.parents[1] / "keelway_ci"
        texts = ci_files(
            record.answers["_ci"],
            record.platform_source,
            policy=template.values.get("_policy"),
            templates=in_wheel
            if in_wheel.is_dir()
            else starters.parents[2] / "ci-templates/keelway_ci",
        )
        found = {path: File(texts[path].encode()) for path in changed if path in texts}
        return {
            path: it for path, it in found.items() if file_hash(it.content) == record.files[path]
        }
    return {}


def layers_of(
    wanted: Record, cache: Path, from_platform_source: bool = False
) -> tuple[list[Layer], str | None]:
    """The layers of a starter, and the revision that they turned out to have."""
    cache.mkdir(parents=True, exist_ok=True)
    cache = cache.resolve()
    is_own = wanted.source is None and is_packaged(wanted.starter)
    templates, revision = TEMPLATES, None
    if from_platform_source:
        pinned = wanted.revision if is_own else None
        try:
            templates, revision = fetch_platform(wanted.platform_source, pinned, cache)
        except SourceUnavailableError:
            if is_own or any(map(_is_packaged_layer, layers_of(wanted, cache)[0])):
                raise
    if is_own:
        folder = templates / wanted.starter
        revision = (revision or wanted.revision) if from_platform_source else installed_revision()
    elif wanted.source is None:
        folder, revision = _installed(wanted)
    else:
        folder, revision = fetch(wanted.source, wanted.revision, cache)
        if (
            not stays_inside(wanted.directory or "")
            or not (folder / (wanted.directory or "")).is_dir()
        ):
            raise StarterError(f"{wanted.source} has no folder '{wanted.directory}'.")
        folder /= wanted.directory or ""
    return stack(folder, wanted.answers, templates), revision


def _is_packaged_layer(layer: Layer) -> bool:
    return layer.folder.is_relative_to(TEMPLATES.resolve())


@once
def installed_revision() -> str:
    """The commit that this Keelway was installed from or, failing that, its version."""
    source = install_source() or ""
    if source.startswith("git+"):
        return source.partition("#")[0].rpartition("@")[2]
    is_folder = source.startswith("file:") and local_path(source).is_dir()
    return (is_folder and head_of(local_path(source))) or __version__


def _installed(wanted: Record) -> tuple[Path, str]:
    known = aliases()
    if wanted.starter not in known:
        raise SourceUnavailableError(
            f"No installed package offers the starter '{wanted.starter}'."
            f"{did_you_mean(wanted.starter, known)} See `keelway starter list`."
        )
    starter, distribution, version = known[wanted.starter]
    if wanted.revision not in (None, version):
        raise SourceUnavailableError(
            f"The starter '{wanted.starter}' comes with {distribution} {version}, "
            f"so its revision {wanted.revision} cannot be had."
        )
    return Path(starter.template_path, starter.directory or ""), version


def template_of(layers: list[Layer], record: Record) -> Template:
    """With `_revision`, by which a starter can pin a package that lies in its own repository."""
    answers = record.answers | {"_revision": record.revision or ""}
    return Template(layers, answers, record.platform_source)


def files_of(
    template: Template, record: Record, known: Mapping[str, bytes] | None = None
) -> dict[str, File]:
    """The starter's files, and those of the CI system that the project was made for."""
    provider, texts = record.answers.get("_ci", NO_CI), {}
    if provider != NO_CI:
        texts = ci_files(provider, record.platform_source, policy=template.values.get("_policy"))
    return {path: File(text.encode()) for path, text in texts.items()} | template.files(known)


def record_of(template: Template, wanted: Record, files: dict[str, File]) -> Record:
    """That of a project which has just these files."""
    hashes = {path: file_hash(files[path].content) for path in sorted(files)}
    migrations = list(migration_files(template.layers))
    return replace(wanted, files=hashes, migrations=migrations, not_taken={}, pending=None)
