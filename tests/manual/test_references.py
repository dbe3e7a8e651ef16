import re

import pytest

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
