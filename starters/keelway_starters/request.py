"""What the options of `keelway new`, and its `--config` file, ask for."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from keelway_starters.errors import StarterError
from keelway_starters.origin import locate, platform_source
from keelway_starters.record import Record
from keelway_starters.tools import chosen_tools, wants_example
from keelway_starters.yaml_file import read_mapping

_DEFAULT = "company-default"
_FROM_TOOLS = "from-tools"


def requested(
    *,
    name: str | None,
    starter: str | None,
    checkout: str | None,
    directory: str | None,
    tools: str | None,
    example: str | None,
    config: Path | None,
    ci: str | None,
    platform: str | None,
) -> tuple[Record, Path]:
    """The starter with its answers, and the folder to make the project in. Flags beat the file."""
    answers: dict[str, Any] = read_mapping(config) if config else {}
    flags = {"project_name": name, "tools": tools, "example_pipeline": example, "_ci": ci}
    given = (*answers.items(), *flags.items())
    answers = {key: value for key, value in given if value is not None}
    if config and "project_name" not in answers:
        raise StarterError(f"{config} needs a project_name.")
    parent = Path(str(answers.pop("output_dir", "."))).expanduser().resolve()
    if not parent.is_dir():
        raise StarterError(f"{config}: the output_dir {parent} is not a folder. Create it first.")
    if starter is None and (checkout or directory):
        raise StarterError("--checkout and --directory say where a starter is. Add --starter.")
    if "tools" in answers or "example_pipeline" in answers:
        if starter:
            raise StarterError(
                "A starter brings its own tools and example. Choose one or the other."
            )
        starter = _FROM_TOOLS
        answers |= _tool_answers(answers.pop("tools", ""), answers.pop("example_pipeline", "n"))
    wanted = locate(starter or _DEFAULT, checkout, directory, platform_source(platform))
    return replace(wanted, answers=answers), parent


def _tool_answers(tools: object, example: object) -> dict[str, str]:
    chosen = chosen_tools(
        ",".join(map(str, tools)) if isinstance(tools, list) else str(tools or "")
    )
    engine = "spark" if "pyspark" in chosen else "pandas"
    return {"tools": chosen, "example": engine if wants_example(example) else "none"}
