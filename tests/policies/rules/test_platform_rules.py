"""The rules about plugins, versions, images and CI."""

import pytest

from keelway_ci import PROVIDERS, ci_files
from keelway_policies.findings import Severity
from tests.policies.gate.projects import (
    MORE_CATALOG,
    ON_KEDRO,
    SETTINGS,
    findings,
    make_project,
    pyproject,
    write,
)

WORKFLOW = ".github/workflows/ci.yml"
RANGES = {"policy.yml": "plugins: {kedro-viz: '>=12,<13'}"}


def requiring(*lines):
    return {"pyproject.toml": pyproject(*lines)}


def locked(*packages):
    return "".join(
        f'[[package]]\nname = "{name}"{mark}\nversion = "{version}"\n\n'
        for name, version, mark in packages
    )


def workflow(*lines, mark=""):
    steps = "".join(f"      {line}\n" for line in lines)
    return {WORKFLOW: f"on: push{mark}\njobs:\n  test:\n    steps:\n{steps}"}


def without_caller(provider):
    (path, text), _ = ci_files(provider, "file:///keelway").items()
    first, _, rest = text.partition("\n")
    return {path: f"{first} <<<\n{rest}"}


FIRES = {
    "plugin-allowlist": {
        "pyproject.toml": requiring('"pandas",', '"kedro-docker>=0.6", <<<'),
        "an extra": {
            "pyproject.toml": pyproject()
            + '[project.optional-dependencies]\ndev = ["keelway_magic"] <<<'
        },
        "requirements.txt": {"requirements.txt": "pandas\nKedro_Docker[x]>=1 ; os_name!='' <<<"},
        "under src": {"src/requirements-dev.txt": "kedro.docker  # images <<<"},
        "included": {"requirements.txt": "-r deps/more.pip", "deps/more.pip": "kedro-docker <<<"},
        "from git": {"requirements.txt": "-e git+https://example.com/a/kedro-docker.git@v1 <<<"},
        "a wheel": {"requirements.txt": "./wheels/kedro_docker-0.6.0-py3-none-any.whl <<<"},
        "with hashes": {"requirements.txt": "kedro-docker==0.6 \\ <<<\n    --hash=sha256:ab"},
        "uv.lock": {"uv.lock": locked(("pandas", "2.2", ""), ("kedro-docker", "0.6", " <<<"))},
        "Pipfile": {"Pipfile": '[packages]\npandas = "*"\nkedro-docker = "*" <<<'},
        "Pipfile.lock": {"Pipfile.lock": '{"default": {\n"kedro-docker": {}}} <<<'},
        "Poetry": {
            "pyproject.toml": pyproject() + '[tool.poetry.dependencies]\nkedro-docker = "^0.6" <<<'
        },
        "conda": {"environment.yml": "dependencies:\n  - conda-forge::kedro-docker=0.6 <<<"},
        "setup.py": {"src/setup.py": "setup(install_requires=[\n'kedro-docker']) <<<"},
        "a file that pyproject.toml names": {
            "pyproject.toml": pyproject()
            + '[tool.setuptools.dynamic]\ndependencies = {file = "deps.txt"}',
            "deps.txt": "kedro-docker <<<",
        },
        "telemetry": requiring('"kedro-telemetry", <<<'),
        "outside its versions": RANGES | {"requirements.txt": "kedro-viz~=11.0 <<<"},
        "locked outside its versions": RANGES
        | requiring('"kedro-viz",')
        | {"poetry.lock": locked(("kedro-viz", "13.0.0", " <<<"))},
        "a tag outside its versions": RANGES
        | {"requirements.txt": "kedro-viz @ git+https://example.com/viz.git@v11.0.0 <<<"},
        "denied by name": {
            "policy.yml": "denied_plugins: [Spy_Hooks]",
            "requirements.txt": "spy-hooks <<<",
        },
    },
    "no-telemetry": {
        "consent": {".telemetry": "consent: true <<<"},
        "Kedro with no opt-out": {
            "pyproject.toml": ON_KEDRO["pyproject.toml"].replace('1.7",', '1.7", <<<')
        },
        "an image": ON_KEDRO | {"Dockerfile": "FROM python:3.12 <<<"},
    },
    "validation-stays-on": {
        "settings": {SETTINGS: "OFF = False\nDATASET_VALIDATION = OFF <<<"},
        "an image": {"Dockerfile": "FROM keelway-base:1\nENV KEDRO_DATASET_VALIDATION=0 <<<"},
        "a manifest": {"k8s/job.yml": "- name: KEELWAY_DATASET_VALIDATION <<<\n  value: 'false'"},
        "Python": {"main.py": "import os\nos.environ['KEDRO_DATASET_VALIDATION'] = 'off' <<<"},
        "one entry": {MORE_CATALOG: "x:\n  type: a.B\n  validator:\n    enabled: false <<<"},
    },
    "approved-base-image": {
        "not approved": {"Dockerfile": "FROM python:3.12-slim <<<"},
        "a look-alike name": {"Dockerfile": "FROM my-keelway-base:1 <<<"},
        "no tag": {"Containerfile": "FROM registry.example.com:5000/keelway-base <<<"},
        "latest": {"docker/app.Dockerfile": "ARG B=keelway-base:latest\nfrom ${B} <<<"},
        "the last stage": {"Dockerfile": "FROM keelway-base:1 AS build\nFROM alpine:3 <<<"},
        "another registry": {
            "policy.yml": "base_images: [registry.example.com/keelway-base]",
            "Dockerfile": "FROM other.example.com/keelway-base:1 <<<",
        },
    },
    "supported-version": {
        "a pin": requiring('"keelway==0.0.3", <<<'),
        "a git tag": {"policy.yml": "keelway_versions: '>=0.3'"}
        | requiring('"keelway[pandas] @ git+https://example.com/keelway.git@v0.2.0", <<<'),
        "an old Kedro": {
            "pyproject.toml": pyproject('"kedro==0.17.7", <<<', tool="kedro", version="0.17.7")
        },
    },
    "gate-in-ci": {
        "never called": workflow("- run: pytest", mark=" <<<"),
        "in a comment": workflow("- run: pytest", "# - run: keelway check", mark=" <<<"),
        "only named": workflow("- run: echo keelway check", mark=" <<<"),
        "its status is dropped": workflow("- run: keelway check --deep || true", mark=" <<<"),
        "allowed to fail": workflow(
            "- run: keelway check", "  continue-on-error: true", mark=" <<<"
        ),
        "piped": workflow("- run: keelway check 2>&1 | tee log", mark=" <<<"),
        "only reported": workflow("- run: keelway check || ./notify.sh", mark=" <<<"),
        "after set +e": workflow(
            "- run: |", "    set +e", "    keelway check", "    ls", mark=" <<<"
        ),
        "started by hand": {
            WORKFLOW: "on: workflow_dispatch <<<\njobs: {a: {steps: [{run: keelway check}]}}"
        },
        "a hidden GitLab job": {".gitlab-ci.yml": ".gate: {script: [keelway check]} <<<"},
        "in after_script": {".gitlab-ci.yml": "a: {after_script: [keelway check]} <<<"},
        "rules that never hold": {
            ".gitlab-ci.yml": "a: {script: [keelway check], rules: [{when: never}]} <<<"
        },
        "ignored by make": workflow("- run: make lint", mark=" <<<")
        | {"Makefile": "lint:\n\t-keelway check"},
        "another target of make": workflow("- run: make test", mark=" <<<")
        | {"Makefile": "lint:\n\tkeelway check\ntest:\n\tpytest"},
        "the policy is emptied": RANGES | workflow("- run: KEELWAY_POLICY= keelway check <<<"),
        "the policy is unset": RANGES | workflow("- run: unset KEELWAY_POLICY; keelway check <<<"),
        "switched off": workflow("- if: false", "  run: keelway check", mark=" <<<"),
        "a hook that CI does not run": workflow("- run: pytest", mark=" <<<")
        | {".pre-commit-config.yaml": "repos: [{hooks: [{id: keelway-check}]}]"},
        "an optional GitLab job": {
            ".gitlab-ci.yml": "gate: <<<\n  script: [keelway check]\n  allow_failure: true"
        },
        "the starter's files are gone": {
            ".keelway-starter.yml": "files:\n  README.md: ab\n  .gitlab-ci.yml: cd <<<"
        },
        **{f"{name}'s template is not called": without_caller(name) for name in PROVIDERS},
    },
}
PASSES = {
    "plugin-allowlist": {
        "approved": {"requirements.txt": 'Kedro_Viz[docs]>=12 ; python_version>"3.9"'},
        "the default set": requiring(
            '"kedro-datasets[pandas]",', '"kedro-mlflow",', '"kedro-airflow",', '"kedro",'
        ),
        "a comment": {"requirements.txt": "# kedro-docker\npandas  # not kedro-docker"},
        "a like name": {"requirements.txt": "kedrology\nnot-kedro-docker"},
        "within its versions": RANGES | {"requirements.txt": "kedro-viz>=11"},
        "a loop of includes": {"requirements.txt": "-r requirements.txt"},
    },
    "no-telemetry": {
        "on Keelway": {"Dockerfile": "FROM python:3.12"},
        "refused": ON_KEDRO | {".telemetry": "consent: false"},
        "off in the image": ON_KEDRO | {"Dockerfile": "FROM python:3\nENV DO_NOT_TRACK=1"},
    },
    "validation-stays-on": {
        "switched on": {"run.sh": "export KEDRO_DATASET_VALIDATION=1"},
        "a comment": {"run.sh": "# KEDRO_DATASET_VALIDATION=0", SETTINGS: "# DATASET_VALIDATION=0"},
        "a test": {"tests/test_a.py": "env = {'KEDRO_DATASET_VALIDATION': '0'}"},
        "a warning": {MORE_CATALOG: "x:\n  type: a.B\n  validator: {severity: warn}"},
    },
    "approved-base-image": {
        "a version tag": {"Dockerfile": "FROM registry.example.com/data/keelway-base:0.1.0"},
        "a digest": {"Dockerfile": "FROM --platform=linux/amd64 keelway-base@sha256:ab12"},
        "an argument": {"Dockerfile": "ARG BASE=keelway-base:0.1\nFROM $BASE"},
        "a build stage": {"Dockerfile": "FROM node:22 AS a\nFROM keelway-base:1 AS b\nFROM b"},
    },
    "supported-version": {
        "a range": requiring('"keelway~=0.1",'),
        "a folder": requiring('"keelway @ file:///opt/keelway",'),
        "Kedro 1.7": ON_KEDRO,
    },
    "gate-in-ci": {
        "no CI": {},
        "a step": workflow("- run: uv run keelway check --deep"),
        "a module": workflow("- run: python -m keelway check"),
        "beside an optional step": workflow(
            "- run: pytest", "  continue-on-error: true", "- run: keelway check"
        ),
        "through make": workflow("- run: make lint") | {"Makefile": "lint:\n\tkeelway check"},
        "through a target's needs": workflow("- run: make -j2")
        | {"Makefile": ".PHONY: all\nall: lint\n\nlint:\n\truff check\n\n\tkeelway check"},
        "piped with pipefail": workflow("- run: keelway check | tee log", "  shell: bash"),
        "its status is kept": workflow("- run: keelway check || { cat log; exit 1; }"),
        "set +e in another step": workflow("- run: set +e; ls", "- run: keelway check"),
        "an extended GitLab job": {
            ".gitlab-ci.yml": ".gate: {script: [keelway check]}\na: {extends: .gate}"
        },
        "one rule that never holds": {
            ".gitlab-ci.yml": "a: {script: [keelway check], rules: [{when: never}, {if: $A}]}"
        },
        "through a script": workflow("- run: ./ci/all.sh") | {"ci/all.sh": "keelway check"},
        "through pre-commit": workflow("- run: pre-commit run --all-files")
        | {".pre-commit-config.yaml": "repos: [{hooks: [{id: keelway-check}]}]"},
        "the platform's repository": {
            WORKFLOW: "on: push\njobs:\n  a:\n    uses: acme/ci/.github/workflows/keelway.yml@v1"
        },
        **{f"{name} as generated": ci_files(name, "file:///keelway") for name in PROVIDERS},
    },
}


@pytest.mark.parametrize(("rule", "case"), [(r, case) for r in FIRES for case in FIRES[r]])
def test_a_violation_is_found_at_its_line(expect, rule, case):
    assert expect(rule, FIRES[rule][case])


@pytest.mark.parametrize(("rule", "case"), [(r, case) for r in FIRES for case in PASSES[r]])
def test_a_look_alike_passes(expect, rule, case):
    assert not expect(rule, PASSES[rule][case])


def test_telemetry_that_only_kedro_brought_in_is_a_note(expect):
    lock = locked(("kedro", "1.7.0", ""), ("kedro-telemetry", "0.6.5", " <<<"))
    (found,) = expect("plugin-allowlist", ON_KEDRO | {"uv.lock": lock})
    assert found.severity is Severity.NOTE


def test_a_project_in_a_subfolder_is_covered_by_the_repositorys_ci(tmp_path):
    make_project(tmp_path / "teams" / "shop")
    (tmp_path / ".git").mkdir()
    write(tmp_path, workflow("- run: pytest"))
    assert [found.position.path for found in findings(tmp_path, "gate-in-ci")] == [WORKFLOW]

    write(tmp_path, ci_files("github", "file:///keelway"))
    assert findings(tmp_path) == []


def test_a_call_that_names_one_project_does_not_cover_its_neighbour(tmp_path):
    make_project(tmp_path / "checked")
    make_project(tmp_path / "forgotten")
    (tmp_path / ".git").mkdir()
    write(tmp_path, workflow("- run: keelway check --format github checked"))
    assert not findings(tmp_path / "checked", "gate-in-ci")
    assert findings(tmp_path / "forgotten", "gate-in-ci")
