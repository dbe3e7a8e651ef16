"""The same calls on Kedro and on Keelway, as libraries."""

import json

import pytest

from tests.services.compat.engines import PROBES, kedro, keelway_alone


def agree(theirs, ours):
    if "raises" in theirs and "raises" in ours:
        # Whatever catches Kedro's error must catch Keelway's.
        return set(theirs["raises"]) <= set(ours["raises"])
    return theirs == ours


@pytest.mark.parametrize(
    "probe", ["api_calls", "random_config", "random_patterns", "random_pipelines"]
)
def test_calls_give_what_they_give_in_kedro(probe, tmp_path):
    theirs = kedro().probe(probe, tmp_path / "kedro")
    ours = keelway_alone().probe(probe, tmp_path / "keelway")

    assert sum("gives" in outcome for outcome in theirs.values()) > 60
    differences = [
        f"{label}\n  Kedro:   {outcome}\n  Keelway: {ours.get(label)}"
        for label, outcome in theirs.items()
        if agree(outcome, ours.get(label, {})) == label.endswith("# differs")
        # Kedro cannot soft-merge a list with a block. Keelway takes the later of the two.
        and not (probe == "random_config" and outcome == {"raises": ["TypeError"]})
    ]
    assert not differences, "\n".join(differences)


# Public by their spelling only: the state of Kedro's error printing, and the cache arguments at the
# end of the context's constructor.
KEDROS_INTERNALS = (".COOKIECUTTER_EXCEPTIONS_PREFIX", ".VERBOSE_EXISTS", ":KedroContext")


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
    theirs = kedro().probe("public_names", tmp_path / "kedro")
    listing = tmp_path / "kedro" / "observed.json"
    keelway_alone().script(PROBES / "public_names.py", listing, cwd=tmp_path)
    ours = json.loads((tmp_path / "observed.json").read_text())

    assert len(theirs) > 400
    differences = [
        f"{path}\n  Kedro:   {wanted}\n  Keelway: {ours[path]}"
        for path, wanted in theirs.items()
        if not path.endswith(KEDROS_INTERNALS)
        and (
            ours[path] == "missing"
            or (wanted and ours[path] is not None and not takes_the_same_calls(wanted, ours[path]))
        )
    ]
    assert not differences, "\n".join(differences)


def test_no_command_or_flag_of_kedro_is_missing(tmp_path):
    theirs = kedro().probe("command_lines", tmp_path / "kedro")
    ours = keelway_alone().probe("command_lines", tmp_path / "keelway")

    assert "run --from-nodes" in theirs
    assert sorted(set(theirs) - set(ours)) == []
