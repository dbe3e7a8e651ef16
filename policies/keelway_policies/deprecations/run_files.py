"""Deprecated options in the YAML files that `run --config` reads."""

import posixpath
import re
from collections.abc import Iterator

import yaml

from keelway_policies.deprecations.command_lines import COLON, COLON_PARAMETERS, FLAGS
from keelway_policies.deprecations.uses import Use
from keelway_policies.editing import yaml_edits
from keelway_policies.editing.yaml_edits import Pair, pairs, position
from keelway_policies.findings import Edit
from keelway_policies.model import SourceFile
from keelway_policies.model.repository.scripts import compose

_RUN_KEY = re.compile(r"""(?m)^(\s*\{)?\s{0,4}["']?run["']?\s*:""")
_OTHER_CONFIG = re.compile(r"(^|/)(parameters|globals|\.)")


def find(source: SourceFile, named_files: set[str]) -> Iterator[Use]:
    """`named_files` are those that a command line is seen to pass; others have only `run`."""
    is_named = posixpath.basename(source.path) in named_files
    if not _RUN_KEY.search(source.text) or (_OTHER_CONFIG.search(source.path) and not is_named):
        return
    for root in compose(source):
        top = pairs(root)
        if "run" in top and (is_named or len(top) == 1):
            yield from _in_options(source, pairs(top["run"].value))


def _in_options(source: SourceFile, written: dict[str, Pair]) -> Iterator[Use]:
    options = {name.replace("_", "-"): pair for name, pair in written.items()}
    for name, (key, value) in options.items():
        place = position(source, key)
        if name == "params" and isinstance(value.value, str) and COLON.search(value.value):
            edits = yaml_edits.rename(source, value, COLON.sub(r"\1=", value.value))
            yield Use(COLON_PARAMETERS, place, edits)
        elif entry := FLAGS.get(f"--{name.removeprefix('is-')}"):
            flag, _, argument = entry.new.removeprefix("--").partition("=")
            new = flag.replace("-", "_")
            edits = () if flag in options else yaml_edits.rename(source, key, new)
            if argument:
                edits = _as_argument(source, value, argument.partition("=")[0], edits)
            yield Use(entry, place, edits, key.value, f"{new}: {argument}" if argument else new)


def _as_argument(
    source: SourceFile, value: yaml.Node, name: str, renamed: tuple[Edit, ...]
) -> tuple[Edit, ...]:
    if not renamed or not value.tag.endswith(":bool"):
        return ()
    quote = '"' * source.path.endswith(".json")
    text = f"{quote}{name}={yaml.safe_load(value.value)}{quote}"
    return renamed + yaml_edits.rename(source, value, text)
