"""A user's terminal, and the pages of the manual typed into it."""

import os
import re
import subprocess
import sys
from pathlib import Path

_BLOCK = re.compile(
    r"^(<!-- not run: .+? -->\n)?```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.M | re.S
)
_FILE_NAME = re.compile(r"(?:#|//) (Add to )?(\S*[./]\S*\w)\n")


class Shell:
    """Keeps its folder and its variables from one command to the next."""

    def __init__(self, folder, venv=None, **variables):
        self.folder = Path(folder)
        unset = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "VIRTUAL_ENV", "PYTEST_", "KEELWAY_")
        self.env = {key: text for key, text in os.environ.items() if not key.startswith(unset)}
        programs = Path(venv, "bin") if venv else Path(sys.executable).parent
        self.env["PATH"] = f"{programs}{os.pathsep}{self.env['PATH']}"
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.com"}
        self.env |= {"GIT_ALLOW_PROTOCOL": "file"} | {k: str(v) for k, v in variables.items()}

    def log_in(self, forge, settings_file):
        """As a person whose git knows their token."""
        helper = f"!f() {{ echo username=me; echo password={forge.token}; }}; f"
        settings_file.write_text(f'[credential "{forge.url}"]\nhelper = "{helper}"\n')
        self.env |= {"GIT_CONFIG_GLOBAL": str(settings_file), "GIT_ALLOW_PROTOCOL": "file:http"}

    def run(self, commands, status=0):
        result = subprocess.run(
            ["bash", "-ec", f"trap 'printf \"\\0\"; env -0' EXIT\n{commands}"],
            cwd=self.folder,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=600,
        )
        output, *variables = result.stdout.split("\0")
        # Also after a failure, so that a server which the commands started can be stopped.
        self.env = dict(variable.split("=", 1) for variable in variables if variable)
        assert result.returncode == status, f"{commands}\n{output}"
        self.folder = Path(self.env["PWD"])
        return output

    def follow(self, text):
        """Do what a page says, and compare with the output that it shows, where `…` is any text.

        A block whose first line is a comment with a path is that file. Python that starts with an
        import is run. Any other block that is not `sh` is only shown to the reader.
        """
        for is_left_out, language, body, shown in _BLOCK.findall(text):
            name = _FILE_NAME.match(body)
            if is_left_out:
                continue
            if language == "python" and body.startswith(("from ", "import ")):
                self.run(f"python - <<'END_OF_PROGRAM'\n{body}END_OF_PROGRAM")
            elif language == "sh":
                output = self.run(body, status=1 if "# fails" in body else 0)
                for line in shown.splitlines():
                    pattern = ".*".join(map(re.escape, line.strip().split("…")))
                    assert re.search(pattern, output), f"{line!r} is not in:\n{output}"
            elif name:
                file = self.folder / name[2]
                file.parent.mkdir(parents=True, exist_ok=True)
                with open(file, "a" if name[1] else "w", encoding="utf-8") as written:
                    written.write(body[name.end() :])
