"""The tables of the history, and the steps that bring an older file up to date."""

import sqlite3
from hashlib import sha256

FORMAT_VERSION = 2
TABLE_NAMES = ("attempts", "steps", "saves", "notes")
_OWNER = "project TEXT NOT NULL, tenant TEXT NOT NULL"
_TABLES = (
    # A resumed run, or one task of an orchestrated run, is another attempt with the same run id.
    # `process` tells this process from all others, `details` is an `AttemptDetails`.
    # One that is `pruned` is no longer shown, and stays only for results that are still in use.
    """CREATE TABLE attempts (
        id {serial}, {owner}, env TEXT NOT NULL, run_id TEXT NOT NULL, save_version TEXT NOT NULL,
        started DOUBLE PRECISION NOT NULL, ended DOUBLE PRECISION, status TEXT NOT NULL,
        host TEXT, pid BIGINT, process TEXT, heartbeat DOUBLE PRECISION, arguments TEXT NOT NULL,
        details TEXT NOT NULL, error TEXT, cpu_seconds DOUBLE PRECISION, peak_bytes BIGINT,
        parameters TEXT, pruned INTEGER NOT NULL DEFAULT 0
    )""",
    "CREATE INDEX attempts_by_run ON attempts (project, tenant, run_id)",
    "CREATE INDEX attempts_by_version ON attempts (project, tenant, save_version)",
    "CREATE INDEX attempts_by_status ON attempts (project, tenant, status)",
    # One try of one work item. `recipe` and `facts` are the planner's.
    """CREATE TABLE steps (
        id {serial}, {owner}, attempt BIGINT NOT NULL, name TEXT NOT NULL, key TEXT NOT NULL,
        status TEXT NOT NULL, started DOUBLE PRECISION, seconds DOUBLE PRECISION, outputs TEXT,
        error TEXT, recipe TEXT, facts TEXT, datasets TEXT
    )""",
    "CREATE INDEX steps_by_attempt ON steps (attempt)",
    "CREATE INDEX steps_by_recipe ON steps (project, tenant, name, key, recipe, id)",
    # The latest finished save to each place, and every one since that began and did not end.
    """CREATE TABLE saves (
        id {serial}, {owner}, place TEXT NOT NULL, attempt BIGINT NOT NULL,
        dataset TEXT NOT NULL, ended INTEGER NOT NULL, found TEXT, left_behind TEXT
    )""",
    "CREATE INDEX saves_by_place ON saves (place)",
    # What many steps share, such as the digests of the code that a run had loaded.
    """CREATE TABLE notes (
        {owner}, key TEXT NOT NULL, body TEXT NOT NULL, written DOUBLE PRECISION NOT NULL,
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
        ), error, NULL, NULL, NULL, 0 FROM old_attempts""",
    """INSERT INTO steps
        (project, tenant, attempt, name, key, status, started, seconds, outputs, error)
        SELECT :project, :tenant, attempt, name, '', status, started, seconds, outputs, error
        FROM nodes ORDER BY rowid""",
    """INSERT INTO saves (project, tenant, place, attempt, dataset, ended)
        SELECT :project, :tenant, place_key(location), attempt, '', ended
        FROM old_saves ORDER BY attempt""",
    # `results` and `seals` only let `--stale-only` skip, on evidence that was not enough.
    *(f"DROP TABLE {name}" for name in ("old_attempts", "nodes", "old_saves", "results", "seals")),
)


def tables(serial: str) -> list[str]:
    """`serial` is the database's type for a key that counts up, and is never used twice."""
    return [statement.format(serial=serial, owner=_OWNER) for statement in _TABLES]


def place_key(location: str) -> str:
    """How `saves` names a place. A location may hold a secret, and masking could merge two."""
    return sha256(location.encode(errors="replace")).hexdigest()[:24]


def migrate(connection: sqlite3.Connection, version: int, project: str, tenant: str) -> None:
    """Call inside a transaction. The runs of version 1 become those of whoever opens it."""
    connection.create_function("place_key", 1, place_key)
    new = tables("INTEGER PRIMARY KEY AUTOINCREMENT")
    steps = [*_SET_VERSION_1_ASIDE, *new, *_COPY_VERSION_1] if version == 1 else new
    for statement in steps:
        connection.execute(statement, {"project": project, "tenant": tenant})
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
