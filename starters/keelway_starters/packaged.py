"""The starters that come with Keelway."""

from importlib.resources import files
from pathlib import Path

from keelway_starters import Starter

TEMPLATES = Path(str(files("keelway_starters") / "templates"))

COMPANY_DAILY = Starter(str(TEMPLATES), "company-daily")
COMPANY_DEFAULT = Starter(str(TEMPLATES), "company-default")
COMPANY_MINIMAL = Starter(str(TEMPLATES), "company-minimal")
COMPANY_ML = Starter(str(TEMPLATES), "company-ml")
COMPANY_MULTI_TENANT = Starter(str(TEMPLATES), "company-multi-tenant")
COMPANY_SPARK = Starter(str(TEMPLATES), "company-spark")


def is_packaged(name: str, templates: Path = TEMPLATES) -> bool:
    return name in {folder.name for folder in templates.iterdir() if is_starter(folder)}


def is_starter(folder: Path) -> bool:
    return (folder / "starter.yml").is_file() or (folder / "cookiecutter.json").is_file()
