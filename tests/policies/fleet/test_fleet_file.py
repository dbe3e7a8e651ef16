from dataclasses import astuple

import pytest

from keelway_policies.fleet.fleet_file import read_fleet
from tests.policies.fleet.scenes import invoke

FORGE = "forge: {kind: gitea, url: 'https://git.example.com', token_env: UNSET_FORGE_TOKEN}\n"
CLEAN = f"""{FORGE}repos:
  - {{repo: data/flight-ops, team: équipe, wave: late}}
  - {{org: analytics, topic: keelway, wave: 10}}
  - {{path: ../churn, wave: 2}}
  - {{path: ../trial, wave: pilot}}
"""


def read(folder, content):
    (folder / "fleet.yml").write_bytes(content)
    return read_fleet(folder / "fleet.yml")


def test_pilots_go_first_then_numbers_then_names(tmp_path):
    assert read(tmp_path, CLEAN.encode()).waves == ("pilot", "2", "10", "late", None)


def test_the_file_may_order_the_waves(tmp_path):
    fleet = read(tmp_path, f"waves: [late, 10, 2, pilot]\n{CLEAN}".encode())
    assert fleet.waves == ("late", "10", "2", "pilot", None)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.replace("gitea", "Gitea").replace(".com'", ".com/'").encode(),
        f"---\n# Our fleet\nversion: 1\n{CLEAN}".encode(),
    ],
    ids=["bom", "utf-16", "crlf", "capital and slash", "heading"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    assert read(tmp_path, saved) == read(tmp_path, CLEAN.encode())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "fleet.yml:1: The file needs 'repos'"),
        ("repos: [", "fleet.yml"),
        ("version: 2\nrepos: [{path: a}]", "fleet.yml:1: This file has version 2, which needs"),
        ("repo:\n- path: a", "fleet.yml:1: There is no key 'repo' here. Did you mean 'repos'?"),
        (
            "repos:\n- path: a\n  taem: x",
            "fleet.yml:3: There is no key 'taem' here. Did you mean 'team'?",
        ),
        ("repos:\n- path: a\n- path: a", "fleet.yml:3: 'a' is listed twice"),
        ("repos:\n- {path: a, repo: b/c}", "exactly one of"),
        ("repos:\n- {path: a, team: [x, y]}", "'team' must be one piece of text"),
        ("repos:\n- repo: a/b", "needs a 'forge' section"),
        ("waves: [pilot]\nrepos:\n- {path: a, wave: pilots}", "Did you mean 'pilot'?"),
        ("automerge: 'no'\nrepos: [{path: a}]", "fleet.yml:1: 'automerge' must be true or false"),
        ("waves:\n- {name: a, label: x}\nrepos: [{path: a}]", "yml:2: There is no key 'label'"),
        ("policy: absent.yml\nrepos:\n- path: a", "absent.yml"),
        (f"{FORGE}repos:\n- repo: a/../b", "must be an owner and a name"),
        (f"{FORGE}repos:\n- repo: a/b", "Set UNSET_FORGE_TOKEN to an access token"),
        (CLEAN.replace("gitea", "gitae"), "Did you mean 'gitea'?"),
        (CLEAN.replace(".com'", ".com/api/v1'"), "not its API's"),
        (CLEAN.replace("//git", "//me:madeup1@git"), "no user name or token"),
        (CLEAN.replace("UNSET_FORGE_TOKEN", "madeup1"), "the name, in capitals"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_echoed(tmp_path, text, message):
    (tmp_path / "fleet.yml").write_text(text, encoding="utf-8")
    output = invoke("fleet", "status", "--fleet", tmp_path / "fleet.yml", status=2).output
    assert message in output
    assert "madeup1" not in output


def test_a_repositorys_options_win_over_its_waves_and_those_over_the_fleets(tmp_path):
    text = """
reviewers: ["@ana", data/platform]
labels: platform, upgrade
automerge: true
waves: [{name: pilot, automerge: false, labels: [pilot]}, early]
repos:
  - {path: a, wave: pilot}
  - {path: b, wave: pilot, automerge: true, reviewers: []}
  - {path: c, wave: early}
"""
    fleet, reviewers = read(tmp_path, text.encode()), ("ana", "data/platform")
    assert fleet.waves == ("pilot", "early", None)
    assert [astuple(entry.options) for entry in fleet.entries] == [
        (reviewers, ("pilot",), False),
        ((), ("pilot",), True),
        (reviewers, ("platform", "upgrade"), True),
    ]
