"""Which names a project, its package and its pipelines can have."""

import keyword
import re
import sys

from keelway_starters.errors import StarterError

NAMES = ("project_name", "repo_name", "python_package")
# A package of one of these names would hide what every project imports, or its own folders.
_TAKEN = frozenset({
    "click", "conf", "fsspec", "jinja2", "kedro", "keelway", "keelway_ci", "keelway_image",
    "keelway_plugins", "keelway_policies", "keelway_starters", "matplotlib", "mlflow", "numpy",
    "omegaconf", "pandas", "pandera", "pluggy", "pyarrow", "pydantic", "pyspark", "pytest", "rich",
    "sklearn", "src", "test", "tests", "yaml",
})  # fmt: skip
_LONGEST = 50


def check_project_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9 _-]*[A-Za-z0-9]", name) or len(name) > _LONGEST:
        raise StarterError(
            f"{name!r} cannot name a project. Use 2 to {_LONGEST} of A-Z, a-z, digits, spaces, "
            "'-' and '_', with a letter first and a letter or digit last, such as 'flight-ops'."
        )


def check_folder_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .-]*", name):
        raise StarterError(
            f"{name!r} cannot name the project's folder. Use letters, digits, '-' and '_'."
        )


def check_package_name(name: str) -> None:
    check_module_name(name, "the project's package")
    if name in sys.stdlib_module_names or name in _TAKEN:
        raise StarterError(
            f"A package named '{name}' would hide the module of that name from the project. "
            f"Choose another name, such as '{name}-pipelines'."
        )


def check_module_name(name: str, what: str) -> None:
    if keyword.iskeyword(name):
        raise StarterError(f"'{name}' is a Python keyword, so it cannot name {what}.")
    if not re.fullmatch(r"(?!__)[A-Za-z_]\w+", name, re.ASCII):
        raise StarterError(
            f"{name!r} cannot name {what}, which Python must import. Use two or more of A-Z, a-z, "
            "digits and '_', with a letter first."
        )
