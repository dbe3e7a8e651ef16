"""Every other page of the manual, followed in a new project.

A page names another starter with `<!-- starter: NAME -->`, and says why a block is not run with
`<!-- not run: REASON -->` on the line above it.
"""

import re

import pytest

from tests.manual.references import ROOT
from tests.services.starters.shell import Shell

# test_manual.py follows these, from a fresh clone.
FROM_A_CLONE = ("tutorial.md", "your-platform.md")
PAGES = [
    page
    for page in sorted(ROOT.glob("docs/*/*.md"))
    if page.name not in FROM_A_CLONE and re.search(r"(?<!-->)\n```sh\n", page.read_text("utf-8"))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_can_be_followed_as_it_is_written(page, tmp_path):
    text = page.read_text("utf-8")
    starter = re.search(r"<!-- starter: (\S+) -->", text)
    shell = Shell(tmp_path)
    shell.run(
        f"keelway new --name flight-ops --starter {starter[1] if starter else 'company-default'}\n"
        "cd flight-ops && git init -qb main && git add . && git commit -qm Start"
    )

    shell.follow(text)
