"""The known differences that a project's files give a sign of. The manual has them all."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from keelway.plugins.entry_points import PLATFORM, entry_points


class Difference(NamedTuple):
    # Searched for in each line.
    sign: str
    text: str


def _type(names: str) -> str:
    return rf"""\btype["']?: *["']?({names})(?![\w.])"""


def in_config() -> list[Difference]:
    approved = (it.name for it in entry_points("keelway.datasets") if it.distribution == PLATFORM)
    return [
        Difference(
            _type("|".join(map(re.escape, approved))),
            "A short type gives Keelway's dataset, which saves atomically. Put kedro_datasets. "
            "before the type to keep the other.",
        ),
        Difference(
            _type(r"pandas\.(CSV|Excel)Dataset"),
            "A table with another separator, a title or empty rows is read as the clean table, or "
            "the load stops. A named index is saved.",
        ),
        Difference(
            _type(r"partitions\.IncrementalDataset"),
            "Files that arrive behind the checkpoint are read. A missing folder stops the run.",
        ),
        Difference(
            _type(r"partitions\.\w+"), "Hidden files are not partitions, and linked folders are."
        ),
        Difference(
            r"""\bmode: *["']?a[b+t]?\b""",
            "A save in mode 'a' appends. Where the format cannot be appended to, the run stops.",
        ),
        Difference(r"(?i)\boverwrite: *true", "Overwriting partitions removes only partitions."),
        Difference(
            r"\bvalidator:",
            "A mask or a list of complaints that a validator returns is its verdict, and a file is "
            "read with its schema's types.",
        ),
        Difference(
            r"(:|-) +(0\d+|NO|\d+(:[0-5]\d)+) *$|[\[,] *NO *[,\]]",
            "Values such as 01234, NO and 12:30 stay text, or stop the run until they are quoted.",
        ),
    ]


IN_CODE = [
    Difference(
        r"\bfind_pipelines\((?!.*raise_errors=True)",
        "If a pipeline cannot be imported, a run that may need it stops.",
    ),
    Difference(
        r"^\s*yield\b", "A generator node whose chunks would replace each other stops the run."
    ),
    Difference(r"^\s*async def\b", "The body of an async node is run."),
    Difference(r"\bsys\.exit\(", "A node that calls sys.exit(0) fails the run."),
    Difference(
        r"def (before|after)_(node_run|dataset_\w+)\b",
        "Node and dataset hooks are called in the workers of ParallelRunner too.",
    ),
    Difference(
        r"def on_(node|pipeline)_error\b", "Error hooks fire on Ctrl-C, SIGTERM and a dead worker."
    ),
    Difference(r"^DATA_CATALOG_CLASS\b", "The catalog's class must be a subclass of DataCatalog."),
    Difference(
        r"class \w+\(.*Runner\)",
        "Under a runner with its own loop, retries and --keep-going have no effect.",
    ),
    Difference(
        r"""(patch|setattr)\(\s*["']kedro\.""",
        "Patching a name in a kedro module does not reach Keelway's own code. Patching a method "
        "of a class does.",
    ),
    Difference(r"\bcaplog\b|\braises\(.*match=", "Log lines and error messages have other words."),
    Difference(
        r"""runtime_params *= *\{.*["']\w+\.[\w.]+["'] *:""",
        "A dotted key in runtime_params stops the run where it would miss the nested value.",
    ),
]


def touching(
    differences: list[Difference], paths: Iterable[Path]
) -> Iterator[tuple[str, list[tuple[Path, int]]]]:
    """Each difference that has a sign in these files, with the lines."""
    signs = {re.compile(it.sign): list[tuple[Path, int]]() for it in differences}
    for path in filter(Path.is_file, paths):
        content = path.read_bytes()
        encoding = "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        for number, line in enumerate(content.decode(encoding, "replace").splitlines(), 1):
            code = line[:1000].partition("#")[0]
            for sign, places in signs.items():
                if sign.search(code):
                    places.append((path, number))
    for difference, places in zip(differences, signs.values(), strict=True):
        if places:
            yield difference.text, places
