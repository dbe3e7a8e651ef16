"""What Kedro-format starters import: their declaration, and the step that drops unchosen tools."""

import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

# For each tool of `new --tools`: its files, and its tables in pyproject.toml.
_TOOLS = {
    "Linting": ([], ["tool.ruff"]),
    "Testing": (["tests"], ["tool.pytest", "tool.coverage"]),
    "Custom Logging": (["conf/logging.yml"], []),
    "Documentation": (["docs"], ["project.optional-dependencies.docs"]),
}
_EXAMPLE_PIPELINES = ("data_processing", "data_science", "reporting")


@dataclass(slots=True)
class KedroStarterSpec:
    alias: str
    template_path: str
    directory: str | None = None
    origin: str = field(default="", init=False, repr=False)


def setup_template_tools(
    selected_tools_list: str,
    requirements_file_path: Path,
    pyproject_file_path: Path,
    python_package_name: str,
    example_pipeline: str,
) -> None:
    """Called by a starter's `post_gen_project` script, inside the project that it has just made."""
    unchosen = [parts for tool, parts in _TOOLS.items() if tool not in selected_tools_list]
    tables = [table for _, tool_tables in unchosen for table in tool_tables]
    if "Linting" not in selected_tools_list and "Testing" not in selected_tools_list:
        tables.append("project.optional-dependencies.dev")
    _drop_tables(Path(pyproject_file_path), tables)
    _remove(Path(path) for paths, _ in unchosen for path in paths)
    if example_pipeline != "True":
        if "Data Structure" not in selected_tools_list:
            _remove([Path("data")])
        # The PySpark tool is cut from a whole example project.
        if "PySpark" in selected_tools_list:
            _drop_example(python_package_name, Path(requirements_file_path))


def _drop_tables(file: Path, tables: list[str]) -> None:
    import tomlkit  # Slow to import, and listing the starters needs none.

    document = tomlkit.parse(file.read_bytes())
    for *parents, last in (table.split(".") for table in tables):
        holder = document
        for parent in parents:
            holder = holder.get(parent, {})
        holder.pop(last, None)
    file.write_text(tomlkit.dumps(document), encoding="utf-8")


def _drop_example(package: str, requirements: Path) -> None:
    patterns = ["data/01_raw/*.csv", "data/01_raw/*.xlsx", "conf/base/parameters_*.yml"]
    for name in _EXAMPLE_PIPELINES:
        patterns += [f"src/{package}/pipelines/{name}", f"tests/pipelines/{name}"]
    _remove([path for pattern in patterns for path in Path().glob(pattern)])
    Path("conf/base/catalog.yml").write_bytes(b"")
    text = re.sub(r"(?m)^seaborn\b.*\n?", "", requirements.read_text(encoding="utf-8"))
    requirements.write_text(re.sub(r"(?<=kedro-datasets)\[.*?]", "", text), encoding="utf-8")


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
