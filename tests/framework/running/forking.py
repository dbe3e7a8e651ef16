"""Starts `keelway` by forking a process that has imported it, which takes a tenth of the time."""

import itertools
import json
import subprocess
import sys
import time
from types import SimpleNamespace

PARENT = """
import json, os, signal, sys
import keelway.__main__, keelway.cli.commands.run.execute, keelway.planning.reach
import keelway.planning.resuming, keelway.runner.processes.pool, keelway.session.run.shortcut
import keelway_plugins.datasets.json, keelway_plugins.datasets.partitions

signal.signal(signal.SIGCHLD, signal.SIG_IGN)
for line in sys.stdin:
    arguments, folder, variables, log = json.loads(line)
    if os.fork():
        continue
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if run := os.fork():
        with open(f"{log}.draft", "w") as status:
            status.write(str(os.waitstatus_to_exitcode(os.waitpid(run, 0)[1])))
        os.rename(f"{log}.draft", f"{log}.status")
        os._exit(0)
    output = os.open(log, os.O_CREAT | os.O_WRONLY | os.O_APPEND)
    os.dup2(output, 1), os.dup2(output, 2), os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.chdir(folder)
    os.environ.update(variables)
    sys.path[:0] = filter(None, [variables.get("PYTHONPATH")])
    sys.argv[1:], sys.dont_write_bytecode = arguments, True
    try:
        keelway.__main__.main()
    except SystemExit as stop:
        sys.stdout.flush()
        os._exit(stop.code or 0)
"""


class Forking:
    """Called as the `keelway` fixture is. A result's `stdout` and `stderr` both hold all output."""

    def __init__(self, folder, also="sys"):
        """`also` is one more module for the parent to import."""
        self._logs = (folder / str(number) for number in itertools.count())
        self._parent = subprocess.Popen(
            [sys.executable, "-c", f"import {also}{PARENT}"], stdin=subprocess.PIPE
        )

    def start(self, *args, cwd, env=None):
        log, variables = next(self._logs), {key: str(it) for key, it in (env or {}).items()}
        order = json.dumps([list(map(str, args)), str(cwd), variables, str(log)])
        self._parent.stdin.write(f"{order}\n".encode())
        self._parent.stdin.flush()
        return log

    def has_ended(self, log):
        return log.with_suffix(".status").exists()

    def result(self, log, status=None):
        while not self.has_ended(log):
            time.sleep(0.003)
        code, text = int(log.with_suffix(".status").read_text()), log.read_text()
        assert status in (None, code), text
        return SimpleNamespace(returncode=code, output=text, stdout=text, stderr=text)

    def __call__(self, *args, cwd, env=None, status=0):
        return self.result(self.start(*args, cwd=cwd, env=env), status)

    def close(self):
        self._parent.communicate()
