"""The pages whose commands a reader types, followed as they are written."""

import os
from pathlib import Path

import yaml

from tests.services.fleet.gitea_server import running_gitea
from tests.services.programs import free_port, program
from tests.services.starters.shell import Shell

NEWS = "Ask before you add a dependency.\n"


def test_the_tutorial_from_a_fresh_clone_to_a_merged_upgrade(repository, tmp_path):
    shell = Shell(tmp_path, TMPDIR=tmp_path)
    shell.run(f"git clone -q {repository} upstream && git clone -q upstream keelway")
    parts = next((tmp_path / "upstream").glob("starters/*/templates/parts"))
    for part, file in (("platform", "AGENTS.md"), ("project", "conf/base/catalog.yml")):
        template = next((parts / part).glob(f"*/{file}"))
        template.write_text(f"# {NEWS}{template.read_text()}")
    shell.run("git -C upstream commit -qam 'Add a convention'")

    page = (repository / "docs/authors/tutorial.md").read_text(encoding="utf-8")
    first, on_production = page.split("## Try a change on production's data")
    shell.follow(first)

    assert shell.run("git branch --show-current; git status --short") == "main\n"
    assert NEWS in (shell.folder / "AGENTS.md").read_text()
    catalog = (shell.folder / "conf/base/catalog.yml").read_text()
    assert NEWS in catalog
    assert "worst_hours:" in catalog
    assert list(tmp_path.glob("keelway-try-*/flight-ops/data/08_reporting/carrier_delays.csv"))

    shell.run(f"git clone -q . {tmp_path}/before && git -C {tmp_path}/before reset -q --hard HEAD~")
    by_hand = shell.run("git rev-parse HEAD^{tree}")
    assert shell.run(f"git -C {tmp_path}/before rev-parse HEAD^{{tree}}") != by_hand
    merged = upgraded_by_pull_request(shell, tmp_path / "before")
    assert shell.run(f"git -C {merged} rev-parse HEAD^{{tree}}") == by_hand

    follow_on_minio(shell, on_production, tmp_path)


def follow_on_minio(shell, text, folder):
    programs = Path(program("minio", tool="minio")).parent
    shell.env["PATH"] += f"{os.pathsep}{programs}"
    shell.env |= {"HOME": str(folder), "MINIO_CALLHOME_ENABLE": "off"}
    steps, last = text.replace(":9000", f":{free_port()}").split("Commit the change, and stop")
    try:
        shell.follow(steps)
        assert "Access Denied" in shell.run("keelway run --env prod", status=1)
        same = shell.run("keelway catalog diff departures --against prod")
        assert "departures equals prod.\nprod: s3://flights/" in same
        assert "| Changed | 0 |" not in (summary := summary_of_the_ci_job(shell, folder))
        assert "### carrier_delays differs from prod." in summary
        assert "| flights |" in summary
        assert "American Airlines" not in summary
        shell.follow(last)
    except BaseException:
        shell.run('[ -z "$MINIO_PID" ] || kill "$MINIO_PID" || true')
        raise


def summary_of_the_ci_job(shell, folder):
    """The job's last step, in a clone of the branch that has none of the author's results."""
    author = shell.folder
    shell.run(f"git clone -q . {folder}/job && git diff | git -C {folder}/job apply")
    shell.run(f"cd {folder}/job && git commit -qam Change && keelway ci add github --job data-diff")
    job = yaml.safe_load((shell.folder / ".github/workflows/data-diff.yml").read_text())
    (folder / "step.sh").write_text(job["jobs"]["keelway-diff"]["steps"][-1]["run"])
    shell.run(
        "KEELWAY_DIFFS=carrier_delays:carrier KEELWAY_DEFER=prod BASE=$(git rev-parse origin/main) "
        f"GITHUB_STEP_SUMMARY={folder}/summary.md bash {folder}/step.sh; cd {author}"
    )
    return (folder / "summary.md").read_text()


def upgraded_by_pull_request(shell, project):
    name = "data/flight-ops"
    with running_gitea() as gitea:
        gitea.push(project, name)
        fleet = project.with_name("fleet.yml")
        fleet.write_text(f"forge: {{kind: gitea, url: '{gitea.url}'}}\nrepos: [{{repo: {name}}}]\n")
        shell.env |= {"FORGE_TOKEN": gitea.token, "GIT_ALLOW_PROTOCOL": "file:http"}
        shell.run(f"keelway fleet upgrade --fleet {fleet}")
        [request] = gitea.requests(name)
        gitea.merge(name, request["number"])
        return gitea.clone(name, project.with_name("merged"))


def test_from_a_new_platform_to_a_merged_upgrade(repository, wheel, install, tmp_path):
    """Only what a person does in the forge's web pages is not a command of the manual."""
    with running_gitea() as gitea:
        gitea.add_repository("data/acme", empty=True)
        gitea.add_repository("data/churn", topics=["keelway"], empty=True)
        shell = Shell(tmp_path, install(wheel, "pip"), FORGE_TOKEN=gitea.token)
        shell.log_in(gitea, tmp_path / "gitconfig")
        page = (repository / "docs/owners/your-platform.md").read_text(encoding="utf-8")
        page = page.replace("https://git.example.com", gitea.url)
        before, after = page.split("## The team merges it")

        shell.follow(before)
        [request] = gitea.requests("data/churn")
        gitea.merge("data/churn", request["number"])
        shell.follow(after)

    pin = shell.run("grep acme-platform requirements.txt").strip().rpartition("@")[2]
    assert shell.run(f"git -C ../acme describe --tags {pin}") == "v1.1.0\n"
