import re

import click
import pytest

from keelway.cli.main import cli
from tests.manual.references import GENERATED, ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))]


@pytest.mark.parametrize("name", GENERATED)
def test_the_references_are_current(name):
    hint = "If the change is meant, run: python -m tests.manual.references"
    assert (ROOT / name).read_text("utf-8") == GENERATED[name](), hint


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_in_the_manual_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_every_command_in_the_manual_is_where_a_test_looks_for_it():
    hidden = re.compile(r"(?m)^```(bash|console|shell)$|^\$ keelway")
    assert [page.name for page in PAGES if hidden.search(page.read_text("utf-8"))] == []


def unknown_in(words):
    """The first subcommand or flag that the command does not have."""
    command = cli
    while isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        name, *words = words
        if not (command := command.get_command(click.Context(command), name)):
            return name
    flags = {"--help", *(it for each in command.params for it in each.opts + each.secondary_opts)}
    given = (word.partition("=")[0].strip("[]") for word in words)
    return next((it for it in given if it.startswith("--") and it not in flags), None)


def test_every_command_that_the_manual_names_exists_with_those_flags():
    named = [
        line
        for page in PAGES
        if page.name not in ("cli.md", "python-api.md")
        for line in re.findall(r"(?m)(?:^|`|&& )keelway ([^`&#|\n]+)", page.read_text("utf-8"))
    ]
    assert len(named) > 100
    unknown = {unknown_in(line.split()) for line in named}
    assert unknown == {None, "viz"}, "Kedro-Viz brings its own command."


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in prose(PAGES[0])
    ] == []


def test_every_file_that_the_architecture_names_exists():
    bases = [ROOT, ROOT / "framework/keelway", ROOT / "policies/keelway_policies"]
    named = re.findall(
        r"`([\w/]+/(?:\w+\.py)?)`", prose(ROOT / "docs/contributors/architecture.md")
    )
    assert named
    assert [path for path in named if not any((base / path).exists() for base in bases)] == []
