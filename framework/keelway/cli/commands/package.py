from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pathlib import Path
    from tarfile import TarInfo


@click.command()
def package() -> None:
    """Build a wheel and a config archive in dist/.

    The archive has every config environment but `local`. Install the wheel, then run
    `python -m PACKAGE --conf-source conf-PACKAGE.tar.gz`.
    """
    import subprocess
    import sys

    from keelway.errors import ProjectError
    from keelway.project import Project

    project = Project()
    dist, conf = project.path / "dist", project.path / project.settings.CONF_SOURCE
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
