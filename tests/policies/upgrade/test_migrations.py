"""Migrations that ship with a starter, and the safe fixes of a company's rules."""
# ruff: noqa: E501

import json
import re
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keelway_policies.policy import load_policy
from keelway_policies.upgrade import Upgrader, read_record
from keelway_starters.creation import create_project
from keelway_starters.record import Record
from tests.policies.upgrade.repositories import (
    PLATFORM,
    RECORD,
    Starter,
    commit,
    git,
    numbered,
    upgrade,
    write,
)

TIDY = "python: {acme.text.clean: acme.text.tidy}"
EVERYTHING = """
python:
  acme.text.clean: acme.text.tidy
  acme.text.slug: acme.names.slugify
  acme.db: acme.sql
  acme.geo: acme_geo
  oldlib: newlib
  shop.tools.load: shop.tools.read
  shop.old: shop.new
  acme.api.Client.query: acme.api.Client.fetch
arguments:
  acme.text.tidy: {cols: columns}
  acme.api.Client.fetch: {q: sql}
  acme.api.Client: {host: url}
  acme.io.Lake: {zone: tier}
datasets: {acme.io.OldLake: acme.io.Lake, pandas.CSVDataset: acme.io.CSV}
config:
  parameters: {model.lr: model.rate}
  globals: {bucket: lake}
  catalog: {"*.metadata.owner": "*.metadata.team"}
"""
MARKED = {
    "a.py": "from acme.text import «clean→tidy», other  # keep\n«clean→tidy»(x, «cols→columns»=1)\ndef f(clean):\n    return clean(cols=1)\n",
    "b.py": "from acme.text import «clean→tidy» as c\nimport functools\nfunctools.partial(c, «cols→columns»=2)\n",
    "c.py": "import acme.text as t\nfrom acme import text\nt.«clean→tidy»(«cols→columns»=1)\ntext.«clean→tidy».cache_clear()\n",
    "d.py": "import acme.text«→\nfrom acme.names import slugify»\n«acme.text.slug→slugify»('a')\n",
    "e.py": "from acme.«text import slug→names import slugify»\nfrom acme.«db→sql» import connect\nimport acme.«db→sql»\nacme.«db→sql».run(«slug→slugify»)\n",
    "f.py": "«from acme import geo→import acme_geo»\n«geo→acme_geo».near()\n",
    "g.py": "import «oldlib→newlib».a\nimport «oldlib→newlib».b\nfrom «oldlib→newlib».c import d\n«oldlib→newlib».a.f('oldlib', 'oldlib.csv')\n",
    "h.py": "from unittest import mock\nmock.patch('acme.text.«clean→tidy»')\nfrom other.text import clean\nclean(cols=1)\n",
    "i.py": "from acme.api import Client\nclient = Client()\nclient.«query→fetch»(«q→sql»='x')\ndef f(c: Client):\n    c.«query→fetch»()\n",
    "j.py": "inputs = ['params:model.«lr→rate»', 'params:model.lr_decay', 'params:lr']\n",
    "k.py": "import acme.text as t\nf = t.«clean→tidy»\nf(«cols→columns»=1)\ngetattr(t, '«clean→tidy»')\npatch.object(t, '«clean→tidy»')\nprint(t, 'clean')\n",
    "l.py": "from acme.api import Client\nclass A(Client):\n    def __init__(self, host):\n        super().__init__(«host→url»=host)\nclass B(Client): ...\nA(host=1), B(«host→url»=1)\n",
    "m.py": "from acme.api import *\nClient(«host→url»=1)\n",
    "o.py": "try:\n    from acme.api import Client\nexcept ImportError:\n    Client = None\nClient(«host→url»=1)\n",
    "bin/report": "#!/usr/bin/env python\nimport acme.«db→sql»\n",
    "src/shop/a/relative.py": "from ..tools import «load→read»\nfrom ..«old→new» import x\nfrom .. import tools\nfrom .old import y\n«load→read»(tools.«load→read»)\n",
    "src/shop/a/whole.py": "from .. import «old→new»\n«old→new».x()\n",
    "src/shop/client.py": "from acme.api import Client\n",
    "src/shop/user.py": "from .client import Client\nClient(«host→url»=1).«query→fetch»()\n",
    "src/shop/text/__init__.py": "from acme.text import «→tidy as »clean\n",
    "Makefile": "run:\n\tkeelway run --params model.«lr→rate»=1,other.model.lr=2\n",
    "conf/base/parameters.yml": "model:\n  «lr→rate»: 1  # step\n  half: ${model.«lr→rate»}\n  same: ${.«lr→rate»}\nother: {lr: 2, name: oldlib}\n",
    "conf/base/globals.yml": "«bucket→lake»: s3://x\n",
    "conf/base/catalog.yml": "a:\n  type: acme.io.«OldLake→Lake»\n  «zone→tier»: ${globals:«bucket→lake»}\n  metadata: {«owner→team»: me}\nb: {type: «kedro_datasets.pandas.CSVDataset→acme.io.CSV», zone: 1}\n",
    "n.ipynb": json.dumps({"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "source": ["from acme.text import «clean→tidy»\n", "«clean→tidy»(1)"]}]}, ensure_ascii=False),
}  # fmt: skip


def side(which):
    return {path: re.sub(r"(?s)«(.*?)→(.*?)»", which, text) for path, text in MARKED.items()}


def ship(starter, name, text, files=None):
    write(starter.folder, {f"migrations/{name}.yml": f"version: 1\nwhy: Clearer.\n{text}\n"})
    starter.release(files or {})


def test_every_kind_of_rename_follows_imports_and_aliases(starter):
    project = starter.project({}, side(r"\1"))
    ship(starter, "0001-names", EVERYTHING)
    assert "`acme.text.clean` is now `acme.text.tidy` (migration 0001-names)" in upgrade(project)
    assert {path: (project / path).read_text() for path in MARKED} == side(r"\2")
    assert read_record(project).migrations == ["0001-names"]
    assert "Already up to date" in upgrade(commit(project))


def test_going_back_takes_the_renames_back(starter):
    ours = {
        path: text
        for path, text in side(r"\1").items()
        if path in ("b.py", "c.py", "i.py", "Makefile")
    }
    project = starter.project({}, ours)
    git(starter.folder, "tag", "v1")
    ship(starter, "0001-names", EVERYTHING)
    assert "Migration 0001-names: Clearer." in upgrade(project)
    upgrade(commit(project), "--to", "v1")
    assert {path: (project / path).read_text() for path in ours} == ours
    assert read_record(project).migrations == []


def test_they_apply_in_order_and_once(starter):
    code = "from acme import {0}, {1}\n{0}({1})\n"
    project = starter.project({}, {"a.py": code.format("a", "b")})
    ship(starter, "9-first", "python: {acme.a: acme.c}")
    ship(starter, "10-second", "python: {acme.b: acme.a}", {"new.py": "from acme import a\n"})
    upgrade(project)
    assert (project / "a.py").read_text() == code.format("c", "a")
    assert (project / "new.py").read_text() == "from acme import a\n"
    starter.release({"more.txt": "x\n"})
    upgrade(commit(project))
    assert (project / "a.py").read_text() == code.format("c", "a")


def test_a_new_project_has_had_them_and_an_old_name_that_returns_is_drift(starter):
    ship(starter, "0001-tidy", TIDY)
    project = starter.project({}, {"a.py": "from acme.text import clean\n"})
    output = upgrade(project, status=1)
    assert "a.py:1: `acme.text.clean` is now `acme.text.tidy`" in output
    assert "has drifted" in output
    assert git(project, "status", "--porcelain") == ""


def test_a_record_that_the_first_release_moved_on_still_gets_them(starter):
    ship(starter, "0001-tidy", TIDY)
    project = starter.project({})
    old_record = re.sub(r"migrations:\n.*\n", "", (project / RECORD).read_text())
    assert "Already up to date" in upgrade(commit(project, {RECORD: old_record}))
    upgrade(commit(project, {"a.py": "from acme.text import clean\n"}))
    assert (project / "a.py").read_text() == "from acme.text import tidy\n"
    assert read_record(project).migrations == ["0001-tidy"]


def test_a_rename_beside_the_teams_edit_is_no_conflict(starter):
    text = "from acme.text import {0}\n\ndef f(x):\n    x = {0}(x)\n    return {1}\n"
    project = starter.project(
        {"a.py": text.format("clean", "x")}, {"a.py": text.format("clean", "x + 1")}
    )
    ship(starter, "0001-tidy", TIDY, {"a.py": text.format("tidy", "x")})
    upgrade(project)
    assert (project / "a.py").read_text() == text.format("tidy", "x + 1")


def test_files_and_folders_move_with_the_teams_edits(starter):
    ours = {
        "deploy.sh": numbered((2, "ours")),
        "src/shop/sql/a.sql": "a\n",
        "Makefile": "x:\n\tsh deploy.sh\n",
    }
    starter.ask(package="shop")
    project = starter.project({"deploy.sh": numbered()}, ours)
    moves = "files:\n  deploy.sh: release.sh\n  src/{{ cookiecutter.package }}/sql/: queries"
    rewritten = numbered(*((n, f"new {n}") for n in range(4, 13)))
    ship(starter, "0001-move", moves, {"deploy.sh": None, "release.sh": rewritten})
    assert "Makefile:2: `deploy.sh` is now `release.sh`" in upgrade(project, status=1)
    assert (project / "release.sh").read_text() == rewritten.replace("line 2", "ours")
    assert (project / "queries/a.sql").read_text() == "a\n"
    assert not (project / "deploy.sh").exists()
    assert not (project / "src/shop/sql").exists()


def left_in(output):
    return re.findall(r"shop/(\S+:\d+):", output.partition("Left for you")[2].partition("\n\n")[0])


def test_imports_follow_a_moved_module_and_what_names_an_old_path_is_listed(starter):
    code = "from shop.{0} import x\nfrom .{0} import y\nsql = 'sql'\n"
    ours = {
        "src/shop/tools.py": "from .near import z\n",
        "src/shop/near.py": code.format("tools"),
        "sql/a.sql": "a\n",
        "conf/base/globals.yml": "query: sql/a.sql\nother: nosql/a.sql\n",
    }
    project = starter.project({}, ours)
    ship(starter, "0001-move", "files: {src/shop/tools.py: src/shop/lib/io.py, sql: queries}")
    left = left_in(upgrade(project, status=1))
    assert sorted(left) == ["conf/base/globals.yml:1", "src/shop/lib/io.py:1"]
    assert (project / "src/shop/near.py").read_text() == code.format("lib.io")


@pytest.mark.parametrize(
    "user",
    ["patch('shop.a.clean')", "from shop import a\npatch.object(a, 'clean')", "from shop.a import *\nclean()"],
)  # fmt: skip
def test_a_name_that_other_files_reach_through_a_module_stays_there(starter, user):
    ours = {"src/shop/a.py": "from acme.text import clean\n", "user.py": user}
    project = starter.project({}, ours)
    ship(starter, "0001-tidy", TIDY)
    upgrade(project)
    assert (project / "src/shop/a.py").read_text() == "from acme.text import tidy as clean\n"


def test_a_method_that_overrides_a_renamed_one_is_listed(starter):
    code = "from acme import Client\nclass A(Client):\n    def query(self): ...\nclass B:\n    def query(self): ...\n"
    project = starter.project({}, {"a.py": code})
    ship(starter, "0001-fetch", "python: {acme.Client.query: acme.Client.fetch}")
    assert left_in(upgrade(project, status=1)) == ["a.py:3"]


def test_a_key_that_an_anchor_shares_or_a_node_takes_whole_is_listed(starter):
    ours = {
        "conf/base/parameters.yml": "_d: &d {lr: 1}\nmodel: {<<: *d}\nother: *d\n",
        "conf/prod/parameters.yml": "_d: &d {lr: 1}\nmodel: {<<: *d}\n",
        "p.py": "node(fit, ['x', 'params:model'])\nnode(func=n.typed, inputs='params:model')\n",
        "n.py": "def fit(x, options):\n    M(**options)\nclass O:\n    lr: float = 1\n"
        "def typed(o: O): ...\ndef unrelated(options):\n    M(**options)\n",
    }
    project = starter.project({}, ours)
    ship(starter, "0001-rate", "config: {parameters: {model.lr: model.rate}}")
    left = left_in(upgrade(project, status=1))
    assert sorted(left) == ["conf/base/parameters.yml:1", "n.py:2", "n.py:4"]
    assert "rate" not in (project / "conf/base/parameters.yml").read_text()
    assert "{rate: 1}" in (project / "conf/prod/parameters.yml").read_text()


def test_what_cannot_be_rewritten_is_listed(starter):
    ours = {
        "a.py": "x = 1\nlegacy_connect()\n",
        "a.md": "legacy_connect()\n",
        "b.py": "def train(options):\n    return options['lr']\n",
        ".gitignore": "conf/local\n",
        "conf/local/parameters.yml": "model: {lr: 1}\n",
    }
    project = starter.project({}, ours)
    manual = r"manual: [{find: 'legacy_connect\(', in: '**/*.py', do: Use acme.db.}]"
    ship(starter, "0001-db", manual + "\nconfig: {parameters: {model.lr: model.rate}}")
    left = left_in(upgrade(project, status=1))
    assert left == ["a.py:2", "b.py:2", "conf/local/parameters.yml:1"]
    assert (project / "conf/local/parameters.yml").read_text() == "model: {lr: 1}\n"
    assert "a.py:2: Use acme.db. (migration 0001-db)" in upgrade(commit(project), status=1)
    upgrade(commit(project, {"a.py": "x = 1\n"}))


def test_a_conflict_does_not_lose_or_repeat_them(starter):
    ours = {"a.txt": "ours\n", "a.py": "from acme.text import clean\n"}
    project = starter.project({"a.txt": "old\n"}, ours)
    ship(starter, "0001-tidy", TIDY, {"a.txt": "theirs\n"})
    upgrade(project, status=1)
    write(project, {"a.txt": "both\n"})
    upgrade(project, "--continue")
    assert (project / "a.py").read_text() == "from acme.text import tidy\n"
    assert read_record(project).migrations == ["0001-tidy"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pyton: {a.b: a.c}", ":3: There is no key 'pyton' here. Did you mean 'python'?"),
        ("python:\n  a.b: a.c(); import os", ":4: 'a.b' must be a full Python name"),
        ("python: {a.b: a.c, a.c: a.b}", ":3: 'a.c' is both an old and a new name"),
        ("config: {parameters: {a.b: c.d}}", ":3: Only the last part of a key can change"),
        ("files: {a: ../b}", ":3: Both paths must lie inside the project"),
        ("manual: [{find: '(', do: x}]", ":3: 'find' is no regular expression"),
        ("manual: [{find: a}]", ":3: This entry of 'manual' needs 'do'"),
    ],
)
def test_a_mistake_in_one_is_named_and_nothing_is_written(starter, text, message):
    project = starter.project({})
    ship(starter, "0001-bad", text, {"a.txt": "a\n"})
    assert f"migrations/0001-bad.yml{message}" in upgrade(project, status=2)
    assert git(project, "status", "--porcelain") == ""


RULE = '''
from keelway_policies.findings import Finding, Severity
from keelway_policies.rules.registry import rule

@rule("no-old-host", severity=Severity.ERROR)
def no_old_host(project, policy):
    """The old host is gone."""
    for source in project.scripts:
        if (at := source.text.find("old.example")) >= 0:
            edit = source.edit(at, at + 3, "new")
            yield Finding(source.position(at), "The old host is gone.", edits=(edit,))
'''


def company_rule(folder):
    """An installed package, for whoever has the folder on their path."""
    files = {
        "acme_rules.py": RULE,
        "acme_rules-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme-rules\nVersion: 1\n",
        "acme_rules-1.dist-info/entry_points.txt": "[keelway.rules]\nacme = acme_rules\n",
    }
    write(folder, files)
    return str(folder)


def test_safe_fixes_of_company_rules_are_applied_unless_waived(starter, keelway, tmp_path):
    project = starter.project({}, dict.fromkeys(("a.sh", "b.sh"), "curl old.example\n"))
    waiver = "{rule: no-old-host, path: b.sh, reason: Kept., owner: ops, expires: 2999-01-01}"
    write(tmp_path, {"policy.yml": f"plugins: {{acme-rules: '>=1'}}\nwaivers: [{waiver}]\n"})
    env = {"PYTHONPATH": company_rule(tmp_path / "site"), "KEELWAY_POLICY": tmp_path / "policy.yml"}
    assert "rewritten. The old host is gone." in keelway("upgrade", cwd=project, env=env).output
    assert (project / "a.sh").read_text() == "curl new.example\n"
    assert (project / "b.sh").read_text() == "curl old.example\n"


LINES = [
    "from acme.text import clean", "from acme.text import clean as c, slug, other",
    "from acme import text, geo", "import acme.text", "import acme.db, oldlib.a", "tidy = 1",
    "clean(1, cols=2)", "text.slug(text.clean)", "acme.text.slug(acme.db.x)", "oldlib.a.b()",
    "from acme.text import *", "def f(clean): return clean", "geo.near(); slugify = 2",
]  # fmt: skip


@settings(max_examples=60)
@given(st.lists(st.sampled_from(LINES), min_size=1, max_size=7), st.booleans())
def test_no_line_of_the_team_is_lost_to_a_migration(lines, is_moved):
    """Each keeps its comment and its order, the file stays Python, and a second run is idle."""
    code = "".join(f"{line}  # team {n}\nown_{n} = {n}\n" for n, line in enumerate(lines))
    with tempfile.TemporaryDirectory() as name:
        starter = Starter(Path(name))
        wanted = Record("shop-starter", PLATFORM, str(starter.folder))
        project = create_project(wanted, Path(name), asking=False)
        write(project, {"a.py": code})
        text = f"why: Clearer.\n{EVERYTHING}" + "files: {a.py: b.py}\n" * is_moved
        write(starter.folder, {"migrations/1.yml": text})
        upgrader = Upgrader(load_policy(), Path(name, "cache"))
        upgrader.plan(project).apply()
        after = (project / ("b.py" if is_moved else "a.py")).read_text()
        assert not upgrader.plan(project).has_changes
    compile(after, "a.py", "exec")
    own = r"# team \d|own_\d = \d"
    assert re.findall(own, after) == re.findall(own, code)
