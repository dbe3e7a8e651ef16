"""The program's commands, under the names and in the groups that Kedro keeps them in."""

from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import click

from keelway.cli.main import cli
from keelway.compat.api.cli_utils import CommandCollection
from keelway.compat.api.startup import bootstrap_project
from keelway.compat.api.utils_module import is_kedro_project
from keelway.compat.cli.added_commands import command_groups
from keelway.kedro_names import GLOBAL_COMMANDS, PROJECT_COMMANDS


def _command(words: str) -> Any:
    command: Any = cli
    for word in words.split():
        command = command.get_command(click.Context(command), word)
    return command


def _group(*names: str) -> click.Group:
    return click.Group("kedro", [_command(name) for name in sorted(names)])


global_commands = _group(*GLOBAL_COMMANDS - {"info"})
project_commands = _group(*PROJECT_COMMANDS)
catalog_cli = _group("catalog")
create_cli = _group("new", "starter")
jupyter_cli = _group("jupyter")
pipeline_cli = _group("pipeline")
registry_cli = _group("registry")
server_cli = _group("server")
new = _command("new")
starter = _command("starter")
list_starters = _command("starter list")
pipeline = _command("pipeline")
create_pipeline = _command("pipeline create")
delete_pipeline = _command("pipeline delete")


class PipelineArtifacts(NamedTuple):
    """The three folders that belong to one pipeline."""

    pipeline_dir: Path
    pipeline_tests: Path
    pipeline_conf: Path


class KedroCLI(CommandCollection):
    """The `keelway` program, for tests that invoke it as an object."""

    def __init__(self, project_path: Path) -> None:
        self._metadata = bootstrap_project(project_path) if is_kedro_project(project_path) else None
        super().__init__(("Project", self.project_groups), ("Global", self.global_groups))

    @property
    def global_groups(self) -> list[click.Group]:
        return [_group("info"), global_commands]

    @property
    def project_groups(self) -> list[click.Group]:
        added = [group for _, group in command_groups()]
        return [*added, project_commands] if self._metadata else added

    def main(
        self,
        args: Any = None,
        prog_name: str | None = None,
        complete_var: str | None = None,
        standalone_mode: bool = True,
        **extra: Any,
    ) -> Any:
        program = import_module("keelway.__main__").cli
        return program.main(args, prog_name, complete_var, standalone_mode, **extra)
