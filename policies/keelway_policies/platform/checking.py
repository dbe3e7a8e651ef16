"""Makes a new and an upgraded project of each starter, then installs, runs, tests and gates it."""

import json
import shlex
import sys
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from keelway.errors import KeelwayError
from keelway.git import git
from keelway_policies.fleet.fleet_file import read_fleet
from keelway_policies.platform.environment import Environment, StepError, run_step
from keelway_policies.platform.snapshot import Snapshot, commit_index
from keelway_policies.policy import load_policy
from keelway_starters.layers import stack, variables_of
from keelway_starters.packaged import TEMPLATES

PASSED, FAILED, SKIPPED = "ok", "FAILED", "skipped"
_PROJECT = "trial-project"


class Step(NamedTuple):
    outcome: str
    #: A file, or a starter and the kind of project that was made from it.
    subject: str
    action: str
    detail: str = ""


#: Gives whether the step passed.
_Attempt = Generator[Step, None, bool]


@dataclass
class PlatformCheck:
    platform: Snapshot
    scratch: Path
    keelway_source: str
    profile: str | None = None

    def steps(self, starters: list[str]) -> Iterator[Step]:
        """Each as soon as it is done. A step that others depend on ends its starter if it fails."""
        if (fleet := self.platform.folder / "fleet.yml").is_file():
            yield from _attempt("fleet.yml", "read", lambda: read_fleet(fleet))
        policy = self._policy
        if policy and not (yield from _attempt("policy.yml", "read", lambda: load_policy(policy))):
            return
        for number, starter in enumerate(starters):
            yield from self._try_starter(starter, self.scratch / str(number))

    @property
    def _policy(self) -> str:
        file = self.platform.folder / "policy.yml"
        return str(file) if file.is_file() else ""

    def _try_starter(self, starter: str, folder: Path) -> Iterator[Step]:
        name, commit = Path(starter).name, self.platform.commit
        subject, new = f"{name}, new", Environment(folder / "new-venv", self._policy)
        made = _attempt(
            subject, "generate", lambda: self._generate(starter, commit, folder / "new")
        )
        if not (yield from made) or not (
            yield from self._use(subject, starter, folder / "new", new)
        ):
            return
        tag = self.platform.last_tag()
        if tag is None and self.platform.is_shallow:
            advice = "This clone is shallow, so its tags are unknown. Run `git fetch --unshallow`."
            yield Step(FAILED, name, "upgrade", advice)
        elif tag is None:
            yield Step(SKIPPED, name, "upgrade", "There is no tag yet to upgrade from.")
        elif not self.platform.has(starter, tag):
            yield Step(SKIPPED, name, "upgrade", f"The tag {tag} does not have this starter.")
        else:
            subject, old = f"{name}, from {tag}", folder / "old"
            if (
                yield from _attempt(
                    subject, "upgrade", lambda: self._upgrade(starter, tag, old, new)
                )
            ):
                yield from self._use(
                    subject, starter, old, Environment(folder / "old-venv", self._policy)
                )

    def _generate(self, starter: str, revision: str, parent: Path) -> None:
        parent.mkdir(parents=True)
        run_step(
            *(sys.executable, "-m", "keelway", "new", "--name", _PROJECT),
            *("--starter", self.platform.repository, "--directory", starter),
            *("--checkout", revision, "--platform-source", self.keelway_source),
            cwd=parent,
            env={"KEELWAY_POLICY": self._policy},
        )
        project = _project_in(parent)
        git("init", "--quiet", cwd=project)
        git("add", "--all", cwd=project)
        commit_index(project)

    def _upgrade(self, starter: str, tag: str, parent: Path, newest: Environment) -> None:
        """In the new project's environment, whose rules may bring fixes of their own."""
        self._generate(starter, tag, parent)
        target = ("--to", self.platform.commit, "--platform-source", self.keelway_source)
        newest.python("keelway", "upgrade", *target, cwd=_project_in(parent))

    def _use(self, subject: str, starter: str, parent: Path, venv: Environment) -> _Attempt:
        """Gives whether the project could be installed."""
        project = _project_in(parent)
        layers = stack(self.platform.repository / starter, {}, TEMPLATES)
        options = shlex.split(variables_of(layers).get("_run_options", ""))
        installed = _attempt(
            subject, "install", lambda: venv.install(project, self.platform, self.keelway_source)
        )
        if not (yield from installed):
            return False
        yield from _attempt(
            subject, "run", lambda: venv.python("keelway", "run", *options, cwd=project)
        )
        if any(project.glob("**/test_*.py")) or any(project.glob("**/*_test.py")):
            yield from _attempt(subject, "test", lambda: venv.python("pytest", "-q", cwd=project))
        else:
            yield Step(SKIPPED, subject, "test", "The project has no tests.")
        yield from self._gate(subject, project, venv)
        return True

    def _gate(self, subject: str, project: Path, venv: Environment) -> Iterator[Step]:
        text = project.parent / "gate.txt"
        command = ["keelway", "check", "--deep", "--format=json", f"--report=text={text}"]
        command += [f"--profile={self.profile}"] if self.profile else []
        try:
            report = json.loads(venv.python(*command, cwd=project, check=False))
        except StepError as error:
            yield Step(FAILED, subject, "gate", str(error))
            return
        # A team may lag behind the policy. Here, what is not known is a slip in it.
        has_passed = report["passed"] and not report["unknown_to_this_version"]
        yield Step(
            PASSED if has_passed else FAILED, subject, "gate", text.read_text("utf-8").strip()
        )


def _attempt(subject: str, action: str, work: Callable[[], object]) -> _Attempt:
    try:
        work()
    except KeelwayError as error:
        yield Step(FAILED, subject, action, str(error))
        return False
    yield Step(PASSED, subject, action)
    return True


def _project_in(parent: Path) -> Path:
    """The starter chooses the folder's name."""
    return next(filter(Path.is_dir, parent.iterdir()))
