"""Upgrading many local repositories, beside cruft.

Both get one template, made from the default starter, and the same change to it. Each ends with
the result committed on a branch. Keelway also clones, applies pins and codemods, and runs the
gate twice. cruft takes one repository at a time, and Keelway by default one for each core.
"""

import json
import shutil

from tests.benchmarks.harness import Row
from tests.policies.fleet.scenes import BRANCH, FleetCommand, commit, git

ROOT = "{{ cookiecutter.repo_name }}"
CRUFT = """
    for repository in */; do (
        cd "$repository" && git switch -qc "$1" && "$0" update --skip-apply-ask --checkout v2 &&
        git add --all && git -c user.name=Team -c user.email=team@example.com commit -qm Upgrade
    ) || exit 1; done
"""


def measure(bench):
    few, many = (3, 12) if bench.quick else (100, 1000)
    cruft = bench.peer("cruft", "cruft==2.16.0") / "cruft"
    starter = _starter(bench).as_uri()
    ours, theirs = bench.folder / "ours", bench.folder / "theirs"
    ours.mkdir()
    theirs.mkdir()
    bench.run(bench.keelway, "new", "-n", "flights", "-s", starter, "--checkout", "v1", cwd=ours)
    bench.run(cruft, "create", "--no-input", "--checkout", "v1", starter, cwd=theirs)
    for folder in (ours, theirs):
        readme = (folder / "flights/README.md").read_text(encoding="utf-8")
        commit(folder / "flights", {"README.md": f"The team's own line.\n\n{readme}"})

    def upgrade(count, *options):
        folder = _copies(ours, count)
        FleetCommand(folder, [f"r{number}" for number in range(count)])
        return bench.run(bench.keelway, "fleet", "upgrade", "--to", "v2", *options, cwd=folder)

    alone = upgrade(few, "--jobs=1")
    small = upgrade(few)
    peer = bench.run("sh", "-c", CRUFT, cruft, BRANCH, cwd=_copies(theirs, few))
    for number in range(few):
        results = [_files(folder / f"{few}/r{number}") for folder in (ours, theirs)]
        assert results[0] == results[1] != _files(ours / "flights", "main")
    yield Row(f"Upgrade {few} repositories", small.seconds, "cruft", peer.seconds, at_least=5)
    yield Row("The same with `--jobs 1`", alone.seconds, "cruft", peer.seconds, at_least=5)

    large, base, limit = upgrade(many), f"{few} of them", 1.2 * many / few
    work = f"Upgrade {many:,} repositories"
    yield Row(work, large.seconds, base, small.seconds, at_most=limit)
    yield Row(f"{work}, peak memory", large.peak_mib, base, small.peak_mib, "MiB", at_most=limit)


def _starter(bench):
    """A plain cookiecutter template, since cruft cannot read the packaged starter's layers."""
    bench.run(bench.keelway, "new", "--name", "specimen")
    specimen, starter = bench.folder / "specimen", bench.folder / "starter"
    (specimen / ".keelway-starter.yml").unlink()
    for path in filter(lambda path: path.is_file(), specimen.rglob("*")):
        name = str(path.relative_to(specimen)).replace("specimen", ROOT)
        content = path.read_bytes().replace(b"{{", b"{{ '{{' }}")
        (starter / ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (starter / ROOT / name).write_bytes(content.replace(b"specimen", ROOT.encode()))
    questions = {"project_name": "flights", "repo_name": "{{ cookiecutter.project_name }}"}
    git(commit(starter, {"cookiecutter.json": json.dumps(questions)}), "tag", "v1")
    for name in ("README.md", "pyproject.toml", "conf/base/catalog.yml"):
        with (starter / ROOT / name).open("a") as file:
            file.write("\n# New in the second revision.\n")
    git(commit(starter, {f"{ROOT}/SUPPORT.md": "Ask the platform team.\n"}), "tag", "v2")
    return starter


def _copies(folder, count):
    shutil.rmtree(folder / str(count), ignore_errors=True)
    for number in range(count):
        shutil.copytree(folder / "flights", folder / f"{count}/r{number}")
    return folder / str(count)


def _files(repository, branch=BRANCH):
    lines = git(repository, "ls-tree", "-r", branch).splitlines()
    return [line for line in lines if not line.endswith((".cruft.json", ".keelway-starter.yml"))]
