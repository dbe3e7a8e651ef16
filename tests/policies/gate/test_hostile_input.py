"""The gate is safe on a repository that nobody has read, and never passes what it cannot read."""

import json
import os

import pytest

from tests.policies.gate.projects import (
    CATALOG,
    CLEAN,
    MORE_CATALOG,
    NODES,
    PIPELINE,
    REGISTRY,
    SETTINGS,
    commit_all,
    findings,
    git,
    make_project,
    places,
)

ALIASES = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
BROKEN = {
    "Python": {NODES: "def step():\n    return (1 +\n  ]  <<<"},
    "Python that no pipeline imports": {"src/shop/hooks.py": "x = 1\ndef (: <<<"},
    "settings": {SETTINGS: "CONF_SOURCE = = 1 <<<"},
    "a computed config folder": {SETTINGS: "import os\nCONF_SOURCE = os.environ['C'] <<<"},
    "a config folder elsewhere": {SETTINGS: "CONF_SOURCE = '../../..' <<<"},
    "patterns that would take years": {
        SETTINGS: "CONFIG_LOADER_ARGS = {'config_patterns': {'catalog': ['*' * 90 + 'z']}} <<<"
    },
    "YAML": {MORE_CATALOG: "a:\n  type: x\n b: c <<<"},
    "a key written twice": {MORE_CATALOG: "a: {type: x}\na: {type: y} <<<"},
    "a key in two files": {MORE_CATALOG: "totals: {type: MemoryDataset} <<<"},
    "a list for a catalog": {MORE_CATALOG: "- a <<<"},
    "a tag that runs code": {MORE_CATALOG: "a: !!python/object/apply:os.getcwd [] <<<"},
    "a missing global": {MORE_CATALOG: "a:\n  type: x\n  filepath: ${globals:nowhere} <<<"},
    "a reference to itself": {"conf/base/parameters.yml": "rate: ${rate} <<<"},
    "an unknown encoding": {NODES: "# coding: no-such <<<"},
    "pyproject.toml": {"pyproject.toml": "[tool.keelway]\npackage_name = shop <<<"},
    "no package name": {"pyproject.toml": "[tool.keelway]\npackage_name = '../x' <<<"},
    "a missing include": {"requirements.txt": "pandas\n-r absent.txt <<<"},
    "a lock file": {"uv.lock": "[[package <<<"},
}
OUTSIZE = {
    "a huge catalog": (CATALOG, b"#" * (9 << 20)),
    "a huge module": (NODES, b"#" * (9 << 20)),
    "nested YAML": (CATALOG, b"a: " + b"[" * 100_000),
    "expanding aliases": (CATALOG, ALIASES.encode()),
    "nested Python": (NODES, b"x = " + b"(" * 100_000),
    "a long chain": (NODES, b"x = " + b"-" * 100_000 + b"1"),
    "nested TOML": ("uv.lock", b"a = " + b"[" * 100_000),
    "nested JSON": ("Pipfile.lock", b"[" * 1_000_000),
    "NUL bytes": (NODES, b"x = 1\0"),
    "binary YAML": (CATALOG, bytes(range(256))),
}


def unreadable(root):
    found = findings(root, profile="minimal")
    return [
        f.position.path
        for f in found
        if f.rule == "unreadable-file" and f.severity.label == "error"
    ]


def test_no_project_code_runs_without_deep(tmp_path, run):
    trace = tmp_path / "trace"
    writes = (
        f"open({str(trace)!r}, 'w').close()\nimport pathlib\npathlib.Path({str(trace)!r}).touch()\n"
    )
    modules = ("src/shop/__init__.py", SETTINGS, NODES, PIPELINE)
    files = {path: writes + CLEAN[path] for path in modules}
    make_project(tmp_path, files | {"setup.py": writes, "conftest.py": writes, "yaml.py": writes})
    run("check", "--fix")
    assert not trace.exists()

    run("check", "--deep", "--profile", "minimal", status=None)
    assert trace.exists()


def test_a_program_that_the_repositorys_git_config_names_does_not_run(tmp_path):
    make_project(tmp_path, {"conf/local/parameters.yml": "rate: 1", "notes.txt": ""})
    commit_all(tmp_path)
    git(tmp_path, "config", "core.fsmonitor", "touch trace")
    assert findings(tmp_path) == []
    assert not (tmp_path / "trace").exists()


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_file_is_an_error_at_its_line(expect, case):
    (found,) = expect("unreadable-file", BROKEN[case], profile="minimal")
    assert found.severity.label == "error"


@pytest.mark.parametrize("case", OUTSIZE)
def test_a_file_past_a_limit_is_an_error(tmp_path, case):
    path, content = OUTSIZE[case]
    make_project(tmp_path, {path: content})
    assert unreadable(tmp_path) == [path]


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("conf/base/again", ".."),
        ("src/shop/pipelines/again", "."),
        (MORE_CATALOG, "catalog_more.yml"),
        (MORE_CATALOG, "absent.yml"),
        (SETTINGS, "settings.py"),
    ],
)
def test_a_link_that_leads_nowhere_is_an_error(tmp_path, link, target):
    make_project(tmp_path, {link: None})
    (tmp_path / link).symlink_to(target)
    assert unreadable(tmp_path) == [link]


@pytest.mark.parametrize(("link", "target"), [(MORE_CATALOG, "catalog.yml"), ("conf/prod", ".")])
def test_nothing_outside_the_repository_is_read(tmp_path, link, target):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/catalog.yml").write_text("confidential: {type: x.YDataset}")
    make_project(tmp_path / "shop")
    (tmp_path / "shop" / link).symlink_to(tmp_path / "private" / target)
    assert unreadable(tmp_path / "shop") == [link]
    assert "confidential" not in str(findings(tmp_path / "shop"))


def test_a_pipe_is_not_waited_for(tmp_path):
    make_project(tmp_path)
    os.mkfifo(tmp_path / MORE_CATALOG)
    os.mkfifo(tmp_path / "script")
    assert unreadable(tmp_path) == [MORE_CATALOG]


def test_a_huge_file_that_no_rule_reads_is_no_finding(tmp_path):
    make_project(tmp_path, {"data/big.py": b"(" * (9 << 20), "notes/big.csv": b"x" * (9 << 20)})
    assert findings(tmp_path) == []


def test_a_broken_scratch_file_is_only_a_warning(tmp_path):
    make_project(tmp_path, {"try.py": "print 'x'", "notebooks/a.ipynb": "{"})
    assert [found.severity.label for found in findings(tmp_path)] == ["warning"] * 2


def test_a_registry_that_never_returns_is_a_finding(tmp_path):
    make_project(tmp_path, {REGISTRY: "def register_pipelines():\n    return list(range(10**12))"})
    (found,) = findings(tmp_path, "unresolved-pipeline")
    assert "steps" in found.message


def test_names_cannot_write_to_the_terminal_or_the_ci_log(tmp_path, run):
    name = json.dumps("a\x1b[2J\n::stop-commands::x")
    make_project(tmp_path, {"conf/base/catalog\n::x.yml": f"{name}: {{type: MemoryDataset}}"})
    for style in ("text", "github"):
        output = run("check", "--format", style).output
        assert "stop-commands" in output
        assert "\x1b" not in output
        assert "\n::stop" not in output
        assert "\n::x" not in output


def test_files_saved_on_windows_give_the_same_findings(tmp_path):
    files = {
        "requirements.txt": "pandas\nkedro-docker <<<\n",
        "Dockerfile": "ARG B=python\nFROM $B <<<\n",
        "conf/base/credentials.yml": "db:\n  password: summer24 <<<\n",
    }
    marked = make_project(tmp_path, files)
    for path in filter(os.path.isfile, tmp_path.rglob("*")):
        encoding = "utf-16" if path.name in ("requirements.txt", "credentials.yml") else "utf-8-sig"
        path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert places(findings(tmp_path)) == marked
