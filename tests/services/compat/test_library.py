"""The same calls on Kedro and on Keelway, as libraries."""

import json
import os
import re
from itertools import groupby

import pytest

from tests.services.compat.engines import (
    PROBES,
    kedro,
    kedro_with_plugins,
    keelway_alone,
    keelway_beside_kedro,
)


def agree(theirs, ours):
    if "raises" in theirs and "raises" in ours:
        # Whatever catches Kedro's error must catch Keelway's.
        is_caught = set(theirs["raises"]) <= set(ours["raises"])
        return is_caught and theirs | {"raises": None} == ours | {"raises": None}
    return theirs == ours


@pytest.mark.parametrize(
    "probe", ["api_calls", "random_config", "random_patterns", "random_pipelines"]
)
def test_calls_give_what_they_give_in_kedro(probe, tmp_path):
    theirs = kedro().probe(probe, tmp_path / "kedro")
    ours = keelway_alone().probe(probe, tmp_path / "keelway")

    for outcome in (*theirs.values(), *ours.values()) if probe == "random_pipelines" else ():
        outcome.pop("warns", None)  # See ADVISED_ON.
    assert sum("gives" in outcome for outcome in theirs.values()) > 60
    differences = [
        f"{label}\n  Kedro:   {outcome}\n  Keelway: {ours.get(label)}"
        for label, outcome in theirs.items()
        if agree(outcome, ours.get(label, {})) == label.endswith("# differs")
        # Kedro cannot soft-merge a list with a block. Keelway takes the later of the two.
        and not (probe == "random_config" and outcome == {"raises": ["TypeError"]})
    ]
    assert not differences, "\n".join(differences)


def test_a_teams_tests_see_what_they_see_on_kedro(tmp_path):
    def seen_on(engine, folder):
        folder.mkdir()
        alone = "-c", os.devnull, "--noconftest", "-p", "no:cacheprovider"
        suite = PROBES / "team_suite.py", f"--basetemp={folder / 'temp'}"
        engine.script("-m", "pytest", *alone, *suite, cwd=folder)
        return json.loads((folder / "observed.json").read_text())

    theirs = seen_on(kedro(), tmp_path / "kedro")
    ours = seen_on(keelway_beside_kedro(), tmp_path / "keelway")

    raising = [name for name, outcome in theirs.items() if "raises" in outcome]
    assert raising == ["test_an_unknown_pipeline", "test_missing_credentials"]
    differences = [
        f"{name}\n  Kedro:   {outcome}\n  Keelway: {ours[name]}"
        for name, outcome in theirs.items()
        if agree(outcome, ours[name]) == name.endswith("_differs")
    ]
    assert not differences, "\n".join(differences)


# docs/authors/from-kedro.md gives the reasons.
# Each has a name, a pattern for the calls so far, and one
# for Kedro's outcome.
KNOWN_DIFFERENCES = [
    (
        "Kedro trips over itself",
        r"n\.func = \S+.*$|n < m$|to_config.*$|get_type.*$",
        "AttributeError|TypeError|KeyError",
    ),
    ("Kedro trips over a config file that holds a list", r'"- 1"', "AttributeError"),
    ("A node keeps its name", r"n\.func = (?s:.*)n\.name.*$", "gives"),
    (
        "A node with `outputs=[]` returns something",
        r"n = .*, \[\], (?s:.*)n\.inputs, .*\)$",
        "ValueError",
    ),
    (
        "No entry is versioned",
        r"^(?!.*versioned)c = .*from_config(?s:.*)Version\(.*$",
        "VersionAlready",
    ),
    ("`to_config` keeps memory entries", r'"MemoryDataset"(?s:.*)to_config.*$', "gives"),
    ("A cache prints only its dataset", r"d = CachedDataset(?s:.*)repr\(d\).*$", "gives"),
    (
        "Bad arguments are refused even where nothing uses them",
        r'"gentle"|regex="\("\)\)$|"prod"',
        "gives",
    ),
    (
        "A value that is replaced is not resolved",
        r'conf/base/\S+ "a: .*\$\{',
        "Interpolation|Grammar",
    ),
]
# Kedro gives advice on these, as a warning.
ADVISED_ON = r'partial\(|"a\.b"|"b\.c"|Pipeline.*namespace="'


def test_sequences_of_calls_give_what_they_give_in_kedro(tmp_path):
    theirs = kedro().probe("random_calls", tmp_path / "kedro")
    ours = keelway_alone().probe("random_calls", tmp_path / "keelway")

    differences, agreed = [], 0
    for sequence, labels in groupby(theirs, lambda label: label.partition(".")[0]):
        calls = ""
        for label in labels:
            calls = f"{calls}\n{label.partition(': ')[2]}".lstrip()
            outcomes = theirs[label], ours[label]
            if re.search(ADVISED_ON, calls):
                outcomes = [outcome | {"warns": None} for outcome in outcomes]
            if agree(*outcomes):
                agreed += 1
                continue
            if not any(
                re.search(called, calls) and re.search(outcome, str(theirs[label]))
                for _, called, outcome in KNOWN_DIFFERENCES
            ):
                both = f"Kedro:   {theirs[label]}\nKeelway: {ours[label]}"
                differences.append(f"{sequence}\n{calls}\n{both}")
            break  # The two are in different states from here on.
    assert not differences, "\n\n".join(differences)
    assert sum("raises" in outcome for outcome in theirs.values()) > 500
    assert agreed > 0.95 * len(theirs)


NOT_SERVED = [
    # The words, colours and state of what Kedro prints. Ours are our own.
    r"(_HELP|_MESSAGE|LOGO|ORANGE|BRIGHT_BLACK|EXCEPTIONS_PREFIX|VERBOSE_EXISTS|RICH_INSTALLED)$",
    # Where Kedro's own template lies, how its prompts are numbered, and a variable of a loop.
    r"starters:(\w+_PATH|\w*TOOLS_\w+|starter_spec)",
    # The server is matched by its requests and answers, and has other classes behind them.
    r"server\.models:|http_server:(Run|Error|Health|Snapshot|lifespan)",
    # Private methods by name, and a manager process that Keelway does not start.
    r":(MERGING_IMPLEMENTATIONS|ParallelRunnerManager)",
    # A module's logger, and constants of the standard library.
    r":(logger|TYPE_CHECKING|FIRST_COMPLETED|ALL_COMPLETED)$",
    # Kedro's constructor also takes its caches.
    r":KedroContext$",
]


def takes_the_same_calls(theirs, ours):
    positional = [name for name, kind, _ in theirs if kind == "POSITIONAL_OR_KEYWORD"]
    keywords = {name for name, kind, _ in theirs if kind == "KEYWORD_ONLY"}
    optional = {name for name, _, is_required in theirs if not is_required}
    names = [name for name, kind, _ in ours if not kind.startswith("VAR")]
    required = {name for name, kind, needed in ours if needed and not kind.startswith("VAR")}
    return (
        names[: len(positional)] == positional
        and keywords <= set(names)
        and required <= {*positional, *keywords} - optional
    )


def test_no_public_name_or_parameter_of_kedro_is_missing(tmp_path):
    theirs = kedro_with_plugins().probe("public_names", tmp_path / "kedro")
    listing = tmp_path / "kedro" / "observed.json"
    keelway_beside_kedro().script(PROBES / "public_names.py", listing, cwd=tmp_path)
    ours = json.loads((tmp_path / "observed.json").read_text())

    assert len(theirs) > 700
    lacking = {
        path: f"{path}\n  Kedro:   {wanted}\n  Keelway: {ours[path]}"
        for path, wanted in theirs.items()
        if ours[path] == "missing"
        or (wanted and ours[path] is not None and not takes_the_same_calls(wanted, ours[path]))
    }
    differences = [it for path, it in lacking.items() if not re.search("|".join(NOT_SERVED), path)]
    assert not differences, "\n".join(differences)
    assert [it for it in NOT_SERVED if not any(re.search(it, path) for path in lacking)] == []


def test_no_command_or_flag_of_kedro_is_missing(tmp_path):
    theirs = kedro().probe("command_lines", tmp_path / "kedro")
    ours = keelway_alone().probe("command_lines", tmp_path / "keelway")

    assert "run --from-nodes" in theirs
    assert sorted(set(theirs) - set(ours)) == []
