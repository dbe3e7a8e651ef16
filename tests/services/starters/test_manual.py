"""The pages whose commands a reader types, followed as they are written."""

from tests.services.fleet.gitea_server import running_gitea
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

    shell.follow((repository / "docs/tutorial.md").read_text(encoding="utf-8"))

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


def test_a_company_builds_its_platform_without_a_fork(repository, wheel, install, tmp_path):
    shell = Shell(
        tmp_path,
        install(wheel, "pip"),
        # git finds the page's server in this folder.
        GIT_CONFIG_COUNT=1,
        GIT_CONFIG_KEY_0=f"url.{(tmp_path / 'acme-platform').as_uri()}.insteadOf",
        GIT_CONFIG_VALUE_0="https://git.example.com/acme-platform.git",
    )

    shell.follow((repository / "docs/your-platform.md").read_text(encoding="utf-8"))

    owners = next(tmp_path.glob("acme-platform/starter/*/CODEOWNERS"))
    owners.write_text(owners.read_text() + "/conf/prod/ @acme/platform\n")
    shell.run(
        "git -C ../acme-platform commit -qam 'Own production config'\n"
        "rm conf/base/catalog_budget.yml\n"
        "git init -q && git add . && git commit -qm Start && keelway upgrade"
    )
    merged = (shell.folder / "CODEOWNERS").read_text()
    assert merged == "* @acme/churn\n/conf/prod/ @acme/platform\n"
