"""The templates and the SARIF report, as the vendors' linters and schemas see them."""

import pytest

from keelway_ci import ci_files
from tests.policies.gate.projects import make_project, with_nodes, write
from tests.policies.policy.test_policy import OWN, waiver
from tests.services.programs import TOOLS, program
from tests.services.starters.shell import Shell

SOURCE = "git+https://git.example.com/data/keelway.git@v0.1.0#subdirectory=a"


@pytest.fixture(
    params=[["project", "shared-data", "fleet-rollout", "base-image"], ["platform"]], ids="+".join
)
def jobs(request):
    return request.param


def all_templates(folder, provider, jobs):
    options = {"policy": "git+https://other.example.com/acme.git", "projects": [".", "a/b"]}
    files = {}
    for job in jobs:
        files |= ci_files(provider, SOURCE, job, **options)
    write(folder, files)
    return " ".join(files)


def test_github_templates_pass_actionlint(tmp_path, jobs):
    paths = all_templates(tmp_path, "github", jobs)
    actionlint, shellcheck = (program(n, tool="ci-runners") for n in ("actionlint", "shellcheck"))
    Shell(tmp_path).run(f"git init -q && {actionlint} -shellcheck {shellcheck} {paths}")


@pytest.mark.parametrize(
    ("provider", "options"),
    [
        ("github", "--builtin-schema vendor.github-workflows"),
        ("github-enterprise", "--builtin-schema vendor.github-workflows"),
        ("gitlab", "--builtin-schema vendor.gitlab-ci --regex-variant nonunicode"),
        ("azure", "--builtin-schema vendor.azure-pipelines --regex-variant nonunicode"),
    ],
)
def test_templates_fit_their_schema(tmp_path, provider, options, jobs):
    paths = all_templates(tmp_path, provider, jobs)
    if provider == "gitlab" and "project" in jobs:
        # The checker reads one document a file, and the header of inputs is one of its own.
        header, jobs = (tmp_path / ".gitlab/keelway.yml").read_text().split("---\n")
        write(tmp_path, {".gitlab/keelway.yml": jobs, "header.yml": header})
        paths += " header.yml"
    if provider == "azure" and "project" in jobs:
        # Azure fills in a template's parameters before it looks at a job's name.
        steps = tmp_path / ".azure/keelway.yml"
        steps.write_text(steps.read_text().replace("${{ parameters.job }}", "keelway"))
    Shell(tmp_path).run(f"{program('check-jsonschema', tool='ci-checkers')} {options} {paths}")


def test_sarif_fits_its_schema(tmp_path, keelway):
    checker = program("check-jsonschema", tool="ci-checkers")
    odd = {"conf/base/catalog é.yml": "'[a](b)': {type: MemoryDataset}", "try.py": "("}
    make_project(tmp_path, with_nodes('Node(step, "totals", "chart"),') | odd)
    write(tmp_path, {OWN: waiver("named-nodes")})
    keelway(
        "check", "--format=sarif", "--profile=strict", "--output=gate.sarif", cwd=tmp_path, status=1
    )
    schema = TOOLS / "sarif/sarif-2.1.0-rtm.5.json"
    Shell(tmp_path).run(f"{checker} --regex-variant nonunicode --schemafile {schema} gate.sarif")
