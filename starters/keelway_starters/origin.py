"""Turns what was typed for `--starter` and `--platform-source` into places that can be recorded."""

import re
from pathlib import Path

from keelway.errors import did_you_mean
from keelway.git import git
from keelway.masking import mask
from keelway.plugins import install_source
from keelway_starters.aliases import aliases
from keelway_starters.errors import StarterError
from keelway_starters.packaged import is_packaged
from keelway_starters.record import Record
from keelway_starters.sources import head_of, is_url


def platform_source(given: str | None) -> str:
    """Where the project will install Keelway from. The bare name is somebody else's on PyPI."""
    source = given or install_source()
    if source is None:
        raise StarterError(
            "This Keelway does not know where it was installed from, and the project must name a "
            "source for it. Pass --platform-source with its git URL, folder or wheel."
        )
    if not is_url(source) and Path(source).expanduser().exists():
        return Path(source).expanduser().resolve().as_uri()
    source = re.sub(r"^([\w.-]+@[\w.-]+):", r"git+ssh://\1/", source)
    if not re.fullmatch(r"[a-z][a-z0-9+]*://[\w%+,./:=@#&?~-]+", source, re.ASCII):
        raise StarterError(
            f"--platform-source {source!r} is not a folder, a wheel or a URL that pip takes, "
            "such as git+https://git.example.com/platform/keelway.git@v1."
        )
    refuse_secret(source)
    is_git = re.search(r"\.git/?(@[^#]*)?(#.*)?$", source) and not source.startswith("git+")
    return f"git+{source}" if is_git else source


def locate(starter: str, checkout: str | None, directory: str | None, platform: str) -> Record:
    """An alias comes before a folder of the same name, which `./name` reaches."""
    known = {} if is_packaged(starter) else aliases()
    source = starter
    if is_packaged(starter) or starter in known:
        if directory:
            raise StarterError(
                f"--directory is for a folder or a URL, and '{starter}' is an alias."
            )
        if is_packaged(starter) or not is_url(known[starter].starter.template_path):
            if checkout:
                raise StarterError(
                    f"'{starter}' comes with an installed package, so it has no other revision. "
                    "Leave out --checkout, or install the release that you want."
                )
            return Record(starter, platform)
        source, directory = known[starter].starter
    if is_url(source):
        refuse_secret(source)
        return Record(starter, platform, source, directory, checkout)
    folder = Path(source).expanduser().resolve()
    if not folder.is_dir():
        raise StarterError(
            f"'{starter}' is not a starter's alias, a folder or a git URL."
            f"{did_you_mean(starter, known)} See `keelway starter list`."
        )
    name = Path(directory or folder).name
    if head_of(folder):
        # An older revision can only be cloned from the repository's root.
        root = Path(git("rev-parse", "--show-toplevel", cwd=folder).removesuffix("\n")).resolve()
        inside = folder.relative_to(root) / (directory or "")
        folder, directory = root, inside.as_posix() if inside.parts else None
    return Record(name, platform, str(folder), directory, checkout)


def refuse_secret(url: str) -> None:
    """Raise if a URL that will be committed holds a password or a token."""
    if mask(url) != url or re.match(r"(git\+)?https?://[^/@]{20,}@", url):
        raise StarterError(
            "The URL holds a password or token, and would be written into the project. "
            "Leave it out, and let a git credential helper or ~/.netrc supply it."
        )
