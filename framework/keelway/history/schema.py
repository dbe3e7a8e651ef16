"""The tables of the history, and the steps that bring an older file up to date."""

import sqlite3
from hashlib import sha256

FORMAT_VERSION = 2
_TABLES = (
    # A resumed run, or one task of an orchestrated run, is another attempt with the same run id.
    # `process` tells this process from all others, `details` is an `AttemptDetails`.
    """CREATE TABLE attempts (
        id INTEGER PRIMARY KEY, project TEXT NOT NULL, tenant TEXT NOT NULL, env TEXT NOT NULL,
        run_id TEXT NOT NULL, save_version TEXT NOT NULL, started REAL NOT NULL, ended REAL,
        status TEXT NOT NULL, host TEXT, pid INTEGER, process TEXT, heartbeat REAL,
        arguments TEXT NOT NULL, details TEXT NOT NULL, error TEXT
    )""",
    "CREATE INDEX attempts_by_run ON attempts (run_id)",
    "CREATE INDEX attempts_by_version ON attempts (save_version)",
    "CREATE INDEX attempts_by_status ON attempts (status)",
    # One try of one work item. `recipe` and `facts` are the planner's.
    """CREATE TABLE steps (
        id INTEGER PRIMARY KEY, attempt INTEGER NOT NULL, name TEXT NOT NULL, key TEXT NOT NULL,
        status TEXT NOT NULL, started REAL, seconds REAL, outputs TEXT, error TEXT,
        recipe TEXT, facts TEXT
    )""",
    "CREATE INDEX steps_by_attempt ON steps (attempt)",
    "CREATE INDEX steps_by_recipe ON steps (name, key, recipe)",
    # The latest finished save to each place, and every one since that began and did not end.
    """CREATE TABLE saves (
        id INTEGER PRIMARY KEY AUTOINCREMENT, place TEXT NOT NULL, attempt INTEGER NOT NULL,
        dataset TEXT NOT NULL, ended INTEGER NOT NULL, found TEXT, left_behind TEXT
    )""",
    "CREATE INDEX saves_by_place ON saves (place)",
    # What many steps share, such as the digests of the code that a run had loaded.
    """CREATE TABLE notes (
        project TEXT NOT NULL, tenant TEXT NOT NULL, key TEXT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (project, tenant, key)
    )""",
)
_SET_VERSION_1_ASIDE = (
    "DROP INDEX attempts_by_run",
    "DROP INDEX attempts_by_version",
    "ALTER TABLE attempts RENAME TO old_attempts",
    "ALTER TABLE saves RENAME TO old_saves",
)
_COPY_VERSION_1 = (
    """INSERT INTO attempts SELECT id, :project, :tenant,
        coalesce(json_extract(arguments, '$.env'), ''), run_id, save_version, started, ended,
        status, host, pid, NULL, NULL, arguments,
        json_object(
            'load_versions', json(coalesce(load_versions, '{}')),
            'started_nodes', json(CASE WHEN code IS NULL THEN 'false' ELSE 'true' END),
            'version_1_digests', json_array(code, config)
        ), error FROM old_attempts""",
    """INSERT INTO steps (attempt, name, key, status, started, seconds, outputs, error)
        SELECT attempt, name, '', status, started, seconds, outputs, error FROM nodes
        ORDER BY rowid""",
    """INSERT INTO saves (place, attempt, dataset, ended)
        SELECT place_key(location), attempt, '', ended FROM old_saves ORDER BY attempt""",
    # `results` and `seals` only let `--stale-only` skip, on evidence that was not enough.
    *(f"DROP TABLE {name}" for name in ("old_attempts", "nodes", "old_saves", "results", "seals")),
)


def place_key(location: str) -> str:
    """How `saves` names a place. A location may hold a secret, and masking could merge two."""
    return sha256(location.encode(errors="replace")).hexdigest()[:24]


def migrate(connection: sqlite3.Connection, version: int, project: str, tenant: str) -> None:
    """Call inside a transaction. The runs of version 1 become those of whoever opens it."""
    connection.create_function("place_key", 1, place_key)
    steps = [*_SET_VERSION_1_ASIDE, *_TABLES, *_COPY_VERSION_1] if version == 1 else _TABLES
    for statement in steps:
        connection.execute(statement, {"project": project, "tenant": tenant})
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
