"""Where data is: one value for all the spellings of a file, a folder, a database or a table."""

import os
import posixpath
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

_SAME_PROTOCOL = {
    "s3a": "s3", "s3n": "s3", "gcs": "gs", "local": "file",
    "abfss": "abfs", "az": "abfs", "wasb": "abfs", "wasbs": "abfs",
    "postgres": "postgresql", "mariadb": "mysql", "sqlserver": "mssql",
}  # fmt: skip
_DATABASE_PORTS = {
    "postgresql": 5432, "mysql": 3306, "mssql": 1433, "oracle": 1521, "redshift": 5439,
    "snowflake": 443, "databricks": 443, "bigquery": 443, "trino": 8080, "clickhouse": 8123,
    "cockroachdb": 26257, "db2": 50000,
}  # fmt: skip
DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21, "sftp": 22, **_DATABASE_PORTS}
_DEFAULT_SCHEMAS = {"postgresql": "public", "redshift": "public", "mssql": "dbo"}
# The options of a connection that replace a part of its URL. The others say only how to connect.
_OVERRIDES = {
    "host": "host hostaddr server servername unix_socket account dsn service read_default_file",
    "port": "port portnumber",
    "database": "database dbname databasename db catalog service_name",
    "schema": "schema currentschema",
}
_PART_SET_BY = {option: part for part, names in _OVERRIDES.items() for option in names.split()}
_URL = r"(?s)(?:jdbc:)?([\w*][\w.*-]+|\*)(?:\+\w+)?://(.*)"


class Location(NamedTuple):
    """A place where data is. It is hashable, holds no password, and never touches storage.

    Example:
        >>> Location.parse("s3://lake/raw").contains(Location.parse("S3A://lake//raw/a.csv"))
        True
    """

    #: One name for each kind of store: `file`, `s3`, `gs`, `abfs`, `postgresql` and so on.
    protocol: str
    #: The bucket, the host or the root of the disk, and then each folder, database or table.
    parts: tuple[str, ...]

    @classmethod
    def parse(cls, text: str | os.PathLike[str], base: str | None = None) -> "Location":
        """Read a path or a URL. Of a chained URL, the last link counts.

        Args:
            text: Such as `data/a.csv`, `s3://lake/a.csv` or `postgresql://host/shop`.
            base: The folder or URL where a relative path starts; by default the working folder.
                With `""`, a relative path stays relative.
        """
        protocol, path = protocol_and_rest(os.fspath(text))
        if protocol in _DATABASE_PORTS:
            return _in_database(protocol, path, {})
        if protocol != "file":
            path = re.split("[?#]", path)[0] if protocol in ("http", "https") else path
            host, _, path = path.partition("/")
            return cls(protocol, (_host(protocol, host), *_segments(f"/{path}")))
        path = os.path.expanduser(path).replace(os.sep, "/")
        if base != "" and not re.match("/|[A-Za-z]:/", path):
            return cls.parse(f"{base or os.getcwd()}/{path}")
        return cls("file", ("/",) * path.startswith("/") + _segments(path))

    @classmethod
    def in_database(
        cls,
        url: str,
        *,
        schema: str | None = None,
        table: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> "Location":
        """The database that a connection opens, or a schema or a table in it.

        Args:
            url: A SQLAlchemy or JDBC URL.
            schema: In MySQL this names a database, as `database.schema` does elsewhere.
            table: The table's own name, without its schema.
            options: The driver's own arguments, which may name another server than the URL.
        """
        protocol, rest = protocol_and_rest(url)
        if protocol == "file":
            place = cls.parse(url)
        else:
            default = _DEFAULT_SCHEMAS.get(protocol) if table else None
            given = {**(options or {}), **({"schema": schema} if schema else {})}
            place = _in_database(protocol, rest, given, default)
        return place.child(table) if table else place

    @property
    def is_local(self) -> bool:
        """Whether this is on the machine's own file system."""
        return self.protocol == "file"

    @property
    def is_database(self) -> bool:
        """Whether this is on a database server. A SQLite or DuckDB database is a file."""
        return self.protocol in _DATABASE_PORTS

    def child(self, name: str) -> "Location":
        """The file, folder or table of this name, directly inside this place."""
        return Location(self.protocol, (*self.parts, name))

    def parents(self) -> list["Location"]:
        """The places that contain this one, the nearest first. Use them to look up in a dict."""
        return [Location(self.protocol, self.parts[:n]) for n in range(len(self.parts) - 1, 0, -1)]

    def contains(self, other: "Location") -> bool:
        """Whether `other` is this place or lies inside it. `acme` does not contain `acme-2`."""
        return self.protocol == other.protocol and other.parts[: len(self.parts)] == self.parts

    def resolved(self) -> "Location":
        """Where a local path leads once its links are followed. This alone reads the disk."""
        return Location.parse(os.path.realpath(str(self))) if self.is_local else self

    def __str__(self) -> str:
        if self.is_local:
            return posixpath.join("", *self.parts)
        return f"{self.protocol}://{'/'.join(self.parts)}"


def split_url(text: str) -> tuple[str, str] | None:
    """A URL's protocol as it was written, in lower case, and the rest. None for a plain path."""
    url = re.fullmatch(_URL, text) if "://" in text else None
    return (url[1].lower(), url[2]) if url else None


def protocol_and_rest(text: str) -> tuple[str, str]:
    """The store that holds the data, and the path there as it was written."""
    if "::" in text and "://" in text:
        text = re.split(r"::(?![^\[]*\])", text)[-1]
    protocol, rest = split_url(text) or ("file", text)
    protocol = _SAME_PROTOCOL.get(protocol, protocol)
    if protocol in ("sqlite", "duckdb"):
        protocol, rest = "file", rest.removeprefix("/").partition("?")[0]
    is_drive = protocol == "file" and rest[:1] == "/" and rest[2:3] == ":"
    return protocol, rest[1:] if is_drive else rest


def _segments(path: str) -> tuple[str, ...]:
    return tuple(part for part in posixpath.normpath(path).split("/") if part not in ("", "."))


def _host(protocol: str, host: str) -> str:
    if protocol == "abfs":  # Here and for OCI, what stands before an '@' is no user.
        return host.lower().replace(".blob.core.", ".dfs.core.")
    if protocol in ("oci", "memory", "gdrive"):
        return host
    return host.rpartition("@")[2].lower().removesuffix(f":{DEFAULT_PORTS.get(protocol)}")


def _in_database(
    protocol: str, rest: str, options: Mapping[str, Any], default_schema: str | None = None
) -> Location:
    # A password may hold '/' and '?'.
    address, *query = re.split("[?;]", re.sub(r"^[^:/;]*(:[^@]*)?@", "", rest), maxsplit=1)
    host, _, path = address.partition("/")
    pairs: list[tuple[str, Any]] = []
    if query:
        from urllib.parse import unquote_plus  # Takes 2 ms to import, and most URLs have no query.

        pairs = re.findall(
            r"(\w+) *=([^&;]*)(?=[&;]|$)", unquote_plus(query[0]).replace("odbc_connect=", "")
        )
    given = {_PART_SET_BY.get(key.lower()): str(it) for key, it in (*pairs, *options.items())}
    name, port = re.findall(r"(?s)^(.*?)(?::(\d+))?\Z", host)[0]
    # ODBC writes a server as `tcp:name,port`.
    name = given.get("host", name).removeprefix("tcp:").replace(",", ":")
    port = given.get("port", "" if ":" in name.rpartition("]")[2] else port)
    database, *inside = _segments(f"/{path}") or ("",)
    database = given.get("database", database)
    if schema := given.get("schema", None if inside else default_schema):
        inside = [schema]
        if protocol in ("mysql", "clickhouse", "bigquery"):
            database, inside = schema, []
        elif "." in schema and protocol != "postgresql":
            database, *inside = (part.strip('[]"') for part in schema.split("."))
    names = [it.lower() if protocol in ("mssql", "snowflake") else it for it in (database, *inside)]
    host = _host(protocol, f"{name}:{port}" if port else name)
    return Location(protocol, (host, *(names if any(names) else ())))
