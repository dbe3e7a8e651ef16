import re

import click
import pytest
import yaml
from click.testing import CliRunner

from keelway.compat.cli.program import cli
from keelway.errors import KeelwayError
from keelway_ci import JOBS, PROVIDERS, ci_files
from keelway_policies.editing.source import SourceFile
from keelway_policies.model.repository.commands import in_script

SOURCE = "git+https://git.example.com/data/keelway.git@v0.1.0"
COMMANDS = {
    "project": {"compat enable", "check", "graph"},
    "fleet-rollout": {"fleet upgrade", "fleet report"},
    "base-image": {"image build", "image verify"},
}


def add(*args, status=0):
    result = CliRunner().invoke(cli, ["ci", "add", *map(str, args)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def parsed(words):
    """The name of the command that these arguments call. Raises if it would refuse them."""
    command, names = cli, []
    while isinstance(command, click.Group):
        names.append(words.pop(0))
        command = command.get_command(click.Context(command), names[-1])
    _, surplus, _ = command.make_parser(click.Context(command)).parse_args(words)
    assert not surplus
    return " ".join(names)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("provider", PROVIDERS)
def test_templates_call_commands_and_options_that_exist(provider, job):
    files = [
        SourceFile(path, text.encode()) for path, text in ci_files(provider, SOURCE, job).items()
    ]
    lines = [line for file in files for line in in_script(file)]
    assert {parsed([word.text for word in line.arguments]) for line in lines} == COMMANDS[job]


@pytest.mark.parametrize("job", JOBS)
def test_github_jobs_that_run_code_can_only_read(job):
    for text in ci_files("github", SOURCE, job).values():
        workflow = yaml.safe_load(text)
        assert workflow["permissions"] == {"contents": "read"}
        for each in workflow["jobs"].values():
            steps = each.get("steps", [])
            assert "permissions" not in each or not any("run" in step for step in steps)
            for step in steps:
                assert "${{" not in step.get("run", "")
                if step.get("uses", "").startswith("actions/checkout"):
                    assert step["with"]["persist-credentials"] is False


@pytest.mark.parametrize("provider", PROVIDERS)
def test_the_source_stays_one_text_value(provider):
    source = 'file:///a b/é: "x" #1'
    text, _ = ci_files(provider, source).values()
    assert yaml.safe_load(re.search("KEELWAY_SOURCE: (.*)", text)[1]) == source


@pytest.mark.parametrize(
    "source", ["git+https://me:Gr4nite@example.com/k.git", "a\nb: c", "${{ secrets.X }}", " "]
)
def test_a_source_that_would_leak_or_be_expanded_is_refused(source):
    with pytest.raises(KeelwayError, match="The platform source") as refusal:
        ci_files("github", source)
    assert "Gr4nite" not in str(refusal.value)


def test_add_writes_the_files_and_can_be_run_again(tmp_path):
    add("github", tmp_path, "--platform-source", SOURCE)
    for path, text in ci_files("github", SOURCE).items():
        assert (tmp_path / path).read_text() == text
    assert add("github", tmp_path, "--platform-source", SOURCE).count("up to date") == 2


def test_add_names_this_installation_as_the_source(tmp_path):
    add("azure", tmp_path, "--job", "fleet-rollout")
    assert re.search(r'SOURCE: "[\w+]+://', (tmp_path / ".azure/fleet-rollout.yml").read_text())


def test_add_keeps_a_teams_own_file_and_says_what_belongs_in_it(tmp_path):
    own = tmp_path / ".gitlab-ci.yml"
    own.write_text("deploy: {script: [make]}")
    assert "- local: .gitlab/keelway.yml" in add("gitlab", tmp_path, status=1)
    assert own.read_text() == "deploy: {script: [make]}"
    assert (tmp_path / ".gitlab/keelway.yml").exists()

    add("gitlab", tmp_path, "--force")
    assert "include:" in own.read_text()
