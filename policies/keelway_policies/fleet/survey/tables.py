"""The SQL tables that a catalog entry is or reads, with their server where it is known."""

import posixpath
import re
from typing import Any

from keelway.io import Location
from keelway.io.queries import Table, sources_in, table_of
from keelway_policies.fleet.survey.locations import Place
from keelway_policies.model import Dataset, ProjectModel
from keelway_policies.model.config.catalog import wrapped
from keelway_policies.model.config.environments import UNKNOWN
from keelway_policies.model.repository.requirements import table as mapping_at

# In place of UNKNOWN, whose brackets would end a name in SQL.
_UNKNOWN_NAME = "__unknown__"
# What a run, Jinja, `str.format` or a driver fills in, before the query runs.
_PLACEHOLDER = re.compile(
    rf"(?s){UNKNOWN}|\{{\{{.*?\}}\}}|\$?\{{[\w.]*\}}|%(\(\w+\))?s\b|(?<!:):\w+"
)
_ANY_MACHINE = re.compile(r"(localhost|127\.0\.0\.1|)(:\d+)?")


def is_query(dataset: Dataset) -> bool:
    entry = _innermost(dataset)
    return isinstance(entry.get("sql"), str) or "Query" in str(entry.get("type"))


def is_in_database(dataset: Dataset) -> bool:
    entry = _innermost(dataset)
    # Beside a file, as in ibis.FileDataset, a table's name is only a label.
    is_table = isinstance(_table_name(entry), str) and entry.keys().isdisjoint(("filepath", "path"))
    return is_table or is_query(dataset)


def credentials_name(dataset: Dataset) -> str | None:
    name = _innermost(dataset).get("credentials")
    return name if isinstance(name, str) else None


def table_places(
    dataset: Dataset, model: ProjectModel, environment: str, base: str
) -> list[Place | None]:
    """None stands for a table whose name only a run knows."""
    entry = _innermost(dataset)
    url = _connection(entry, model, environment)
    return [table and _place(table, url, base) for table in _tables(dataset, model)]


def _innermost(dataset: Dataset) -> dict[str, Any]:
    return [*wrapped(dataset.entry)][-1]


def _table_name(entry: dict[str, Any]) -> object:
    return entry.get("table_name") or entry.get("table")


def _tables(dataset: Dataset, model: ProjectModel) -> list[Table | None]:
    entry = _innermost(dataset)
    name, sql = _table_name(entry), entry.get("sql")
    if isinstance(name, str) and not name.lstrip().startswith("("):
        # Snowflake, BigQuery and Hive each have their own key for a schema.
        schemas = (entry.get(key) for key in ("schema", "dataset", "database"))
        schema = next((it for it in schemas if isinstance(it, str)), None)
        usual = entry | {"table_name": name, "database": schema}
        sides = [True] * dataset.is_written + [False]
        tables = [it for saving in sides if (it := table_of(usual, saving=saving))]
        return [next((it for it in tables if it.schema), tables[0])]
    if isinstance(path := entry.get("filepath"), str) and model.files.exists(path):
        # Not `tables_read`, which would open a file outside the repository.
        source = model.files.read(posixpath.normpath(path))
        sql = source.text if source else None
    sources = dict.fromkeys(sources_in(_PLACEHOLDER.sub(_UNKNOWN_NAME, str(name or sql or ""))))
    # With `reads`, the entry itself says what a function or a file hides.
    return [it for it in sources if it or not dataset.entry.get("reads")]


def _place(table: Table, url: str | None, base: str) -> Place | None:
    if _is_open(table.name):
        return None
    if _is_open(table.schema or ""):
        table, url = Table(None, table.name), None
    if url and re.match(r"(?i)(jdbc:)?(sqlite|duckdb)", url) and not _is_open(url):
        return Place(f"{Location.parse(url, base)}/{table}", table, "file")
    if url and Location.parse(url).is_database:
        location = Location.in_database(url, schema=table.schema, table=table.name)
        if not _is_open(str(location)) and not _ANY_MACHINE.fullmatch(location.parts[0]):
            return Place(str(location), table, "known")
    return Place(str(table), table, "unknown")


def _is_open(text: str) -> bool:
    return UNKNOWN in text or _UNKNOWN_NAME in text


def _connection(entry: dict[str, Any], model: ProjectModel, environment: str) -> str | None:
    """The database's URL, from the entry or from a credentials file in the repository."""
    given = entry.get("credentials")
    block = _credentials(given, model, environment) if isinstance(given, str) else mapping_at(given)
    if ibis := mapping_at(entry, "connection") | block if "connection" in entry else None:
        backend, database = ibis.get("backend"), ibis.get("database", "")
        if backend in ("duckdb", "sqlite"):
            return f"{backend}:///{database}"
        port = f":{ibis['port']}" if "port" in ibis else ""
        return f"{backend}://{ibis.get('host', '')}{port}/{database}"
    url = block.get("con") or entry.get("con") or entry.get("url")
    return re.sub(r"\$\{.*?\}+", UNKNOWN, url) if isinstance(url, str) else None


def _credentials(name: str, model: ProjectModel, environment: str) -> dict[str, Any]:
    """As written: resolving them would read this machine's variables."""
    for folder in (environment, model.settings.base_env):
        for file in model.config_files:
            is_there = file.environment == folder and "credentials" in file.path
            if is_there and name in mapping_at(file.document.data):
                return mapping_at(file.document.data, name)
    return {}
