# `keelway --help` loads this module, so each function imports what it alone needs.
import sys
from typing import TYPE_CHECKING

import click

from keelway.errors import ProjectError

if TYPE_CHECKING:
    from pathlib import Path
    from tarfile import TarInfo

    from keelway.project import Project


@click.command()
def package() -> None:
    """Build a wheel and a config archive in dist/.

    The archive has every config environment but `local`, and none of them may hold a secret.
    Install the wheel, then run `python -m PACKAGE --conf-source conf-PACKAGE.tar.gz`.
    """
    import subprocess

    from keelway.project import Project

    project = Project()
    dist, conf = project.path / "dist", project.path / project.settings.CONF_SOURCE
    if conf.is_dir():
        _refuse_secrets(project, conf)
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", str(dist), str(project.path)]
    # Not from the project's folder, where the `build/` of an earlier run would be the module.
    if subprocess.run(build, cwd=sys.prefix).returncode:
        raise ProjectError("The wheel could not be built. The lines above give the cause.")
    if not conf.is_dir():
        click.echo(f"No config is archived: {project.settings.CONF_SOURCE} is not a folder.")
        return
    archive = dist / f"conf-{project.package_name}.tar.gz"
    _archive(conf, archive)
    click.echo(f"Archived the config, without local, in {archive.relative_to(project.path)}.")


def _refuse_secrets(project: "Project", conf: "Path") -> None:
    from keelway.config import ConfigError, OmegaConfigLoader
    from keelway.config.literal_secrets import literal_secrets_under

    own_patterns = project.settings.CONFIG_LOADER_ARGS.get("config_patterns") or {}
    loader = OmegaConfigLoader(conf)
    patterns = [*loader.config_patterns["credentials"], *own_patterns.get("credentials", ())]
    loader.files.relative_to = project.path
    local = f"{loader.files.shown('local')}/"
    patterns += [f"*/{pattern}" for pattern in patterns]
    found = literal_secrets_under(loader.files, "", patterns)
    if lines := [
        f"{at}: '{key}' holds a secret." for at, key in found if not at.path.startswith(local)
    ]:
        fix = "Nothing was packaged. Write ${oc.env:NAME} in a credentials file, or use conf/local."
        raise ConfigError("\n".join([*lines, fix]))


def _archive(conf: "Path", archive: "Path") -> None:
    import tarfile

    from keelway.files import replacing

    def shared(member: "TarInfo") -> "TarInfo | None":
        inside = member.name.split("/")[1:]
        # The folder `local` itself stays, since Kedro refuses an archive without it.
        is_local = len(inside) > 1 and inside[0] == "local"
        is_hidden = any(part.startswith(".") or part == "__pycache__" for part in inside)
        return None if is_local or is_hidden else member

    with replacing(archive) as file, tarfile.open(archive, "w:gz", file, dereference=True) as tar:
        tar.add(conf, conf.name, filter=shared)
