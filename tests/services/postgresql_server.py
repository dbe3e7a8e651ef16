"""A real PostgreSQL that asks for a password."""

import glob
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import psycopg

from tests.services.programs import free_port, program

PASSWORD = "right-horse-battery"


class PostgreSQL:
    def __init__(self, folder):
        # Debian keeps the server's programs off the PATH.
        found = glob.glob("/usr/lib/postgresql/*/bin/initdb")
        self._initdb = Path(max(found, default=None) or program("initdb"))
        # PostgreSQL refuses root, and another user cannot enter pytest's temporary folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self.folder, self.port = Path(folder), free_port()
        self.url = f"postgresql://ada:{PASSWORD}@127.0.0.1:{self.port}/postgres"
        (self.folder / "password").write_text(PASSWORD)
        for path in (self.folder, self.folder / "password") if self._user else ():
            shutil.chown(path, self._user)
        login = "-U", "ada", "-A", "scram-sha-256", "--pwfile=password"
        self._run("initdb", *login, "-E", "UTF8", "-N")

    def _run(self, name, *arguments):
        command = [self._initdb.with_name(name), "-D", "data", *arguments]
        options = {"cwd": self.folder, "user": self._user, "stdout": subprocess.DEVNULL}
        subprocess.run(command, check=True, timeout=300, **options)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -F"
        self._run("pg_ctl", "start", "-t", "240", "-l", "log", "-o", options)

    def stop(self):
        """As a crash would."""
        self._run("pg_ctl", "stop", "-m", "immediate")

    def new_database(self):
        """The URL of an empty one."""
        name = f"d{uuid4().hex}"
        execute(self.url, f"CREATE DATABASE {name}")
        return f"{self.url.rpartition('/')[0]}/{name}"


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def running_postgresql():
    with tempfile.TemporaryDirectory() as folder:
        server = PostgreSQL(folder)
        server.start()
        try:
            yield server
        finally:
            server.stop()
