"""Spark frames in files. Spark reads and writes; fsspec only looks for what is there."""

# The libraries are extras and slow to import, so each is imported where it is used.
import json
import os
import shutil
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar
from uuid import uuid4

from keelway.errors import DatasetError
from keelway.io import AbstractVersionedDataset, Version
from keelway.io.clearing import Clearing
from keelway.io.paths import get_protocol_and_path
from keelway.io.usage import Usage
from keelway.plugins import missing_extra
from keelway_plugins.datasets.storage import LocalStorage
from keelway_plugins.datasets.tables.column_types import ColumnTypes
from keelway_plugins.datasets.tables.spark_types import with_contract_types

# Table formats, such as Delta, are left out: they commit by themselves.
_FILE_FORMATS = frozenset({"avro", "csv", "json", "orc", "parquet", "text", "xml"})
# By default Spark turns a bad value into null, and ignores a header that contradicts the schema.
_STRICT_READING = {
    "csv": {"mode": "FAILFAST", "enforceSchema": "false"},
    "json": {"mode": "FAILFAST"},
}


class SparkDataset(AbstractVersionedDataset[Any, Any]):
    """`load_args` and `save_args` go to Spark's reader and writer. A save overwrites by default."""

    _SINGLE_PROCESS = True
    _usage = Usage("")
    # Set by the Spark hook. A process has one JVM, so this cannot belong to a project.
    session_config: ClassVar[dict[str, Any]] = {}
    # Jars cannot be added once the JVM has started, which may be for another dataset.
    _session_needs_s3: ClassVar[bool] = False

    _UNSHOWN = ("load_args", "save_args")

    def __init__(
        self,
        *,
        filepath: str,
        file_format: str = "parquet",
        load_args: dict[str, Any] | None = None,
        save_args: dict[str, Any] | None = None,
        version: Version | None = None,
        credentials: dict[str, Any] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self._protocol, path = get_protocol_and_path(filepath, version)
        if self._protocol == "file":
            self._url, path = "file:", Path(path).expanduser().absolute().as_posix()
        else:
            self._url = filepath.removesuffix(path).replace("s3://", "s3a://")
        super().__init__(PurePosixPath(path), version, self._is_complete, self._complete_matches)
        self._format = file_format.lower()
        self._load_args = _STRICT_READING.get(self._format, {}) | (load_args or {})
        self._save_args = {"mode": "overwrite"} | (save_args or {})
        self._credentials = credentials or {}
        self.metadata = metadata
        self._mode_is_given = "mode" in (save_args or {})
        self._overwrites = str(self._save_args["mode"]).lower() == "overwrite" and not version
        self._clearing = Clearing(self._locations()[0], "Spark's 'mode: overwrite'")
        self._appends = str(self._save_args["mode"]).lower() == "append"
        self._atomic = (
            self._protocol == "file"
            and self._format in _FILE_FORMATS
            and str(self._save_args["mode"]).lower() == "overwrite"
        )

    def _prepare_for_usage(self, usage: Usage) -> None:
        super()._prepare_for_usage(usage)
        self._usage = usage._replace(other_locations=dict)
        if usage.is_read or usage.is_written:
            self._note_store()
        if self._overwrites and usage.is_written and self._format in _FILE_FORMATS:
            self._clearing.prepare(usage)

    def _note_store(self) -> None:
        SparkDataset._session_needs_s3 |= self._url.startswith("s3a:")

    @classmethod
    def session(cls) -> Any:
        try:
            import pyspark
            from pyspark.sql import SparkSession
        except ImportError:
            raise missing_extra("Spark", "spark") from None
        if running := SparkSession.getActiveSession():
            return running
        config = cls.session_config
        if cls._session_needs_s3:
            from keelway_plugins.datasets.spark_s3 import with_s3

            config = with_s3(config, Path(os.environ.get("SPARK_HOME") or pyspark.__path__[0]))
        return SparkSession.builder.config(map=config).getOrCreate()

    def load(self) -> Any:
        self._note_store()
        path = self._get_load_path()
        self._restore(path)
        reader, arguments = self.session().read, dict(self._load_args)
        if schema := arguments.pop("schema", None):
            reader = reader.schema(self._schema(schema))
        url = f"{self._url}{path}"
        frame = reader.load(url, self._format, **arguments)
        if schema or self._format != "csv" or not (contract := ColumnTypes(self._usage, "pyspark")):
            return frame
        return with_contract_types(
            frame, lambda it: reader.schema(it).load(url, self._format, **arguments), contract
        )

    def save(self, data: Any) -> None:
        if not type(data).__module__.startswith("pyspark."):
            raise DatasetError(
                f"{self._label} saves Spark frames, not a {type(data).__name__} from "
                f"{type(data).__module__.partition('.')[0]}. Convert it with createDataFrame."
            )
        path = self._get_save_path()
        self._restore(path)
        if self._overwrites:
            self._clearing.check()
            self._check_only_spark_wrote(path)
        if not self._atomic or self._replaces_only_some_partitions(data):
            data.write.save(f"{self._url}{path}", self._format, **self._save_args)
            return
        # Spark's own overwrite deletes the old data first, and only then computes the new.
        staged = Path(path.with_name(f".keelway-draft-{uuid4().hex}"))
        try:
            data.write.save(f"{self._url}{staged.as_posix()}", self._format, **self._save_args)
            _remove(_previous(path))
            if os.path.exists(path):
                os.rename(path, _previous(path))
            os.rename(staged, path)
        finally:
            self._restore(path)
            _remove(staged)
        _remove(_previous(path))

    def _check_only_spark_wrote(self, path: PurePosixPath) -> None:
        """An overwrite removes the whole folder, so the default one must find nothing else."""
        if self._mode_is_given or self._protocol != "file" or self._format not in _FILE_FORMATS:
            return
        for file in LocalStorage(str(path)).files_under(str(path), follow_links=False):
            if not os.path.basename(file).startswith(("part-", "_")):
                raise DatasetError(
                    f"A save replaces the folder '{path}', but Spark did not write '{file}'. "
                    "Move that file, or add save_args: {mode: overwrite} to remove it."
                )

    def _replaces_only_some_partitions(self, data: Any) -> bool:
        options = {key.lower(): value for key, value in self._save_args.items()}
        default = data.sparkSession.conf.get("spark.sql.sources.partitionOverwriteMode")
        mode = str(options.get("partitionoverwritemode", default)).lower()
        return mode == "dynamic" and "partitionby" in options

    def _restore(self, path: PurePosixPath) -> None:
        """A folder takes two renames to replace, and a run can be killed between them."""
        if self._protocol == "file" and not os.path.exists(path) and _previous(path).exists():
            os.rename(_previous(path), path)

    def _schema(self, schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        import fsspec
        from pyspark.sql.types import StructType

        if "filepath" in schema:
            self._check_location(schema["filepath"], write=False)
            with fsspec.open(schema["filepath"], **schema.get("credentials", {})) as file:
                schema = json.loads(file.read())
        return StructType.fromJson(schema)

    @cached_property
    def _fs(self) -> Any:
        import fsspec

        return fsspec.filesystem(self._protocol, use_listings_cache=False, **self._credentials)

    def _is_complete(self, path: str) -> bool:
        """On object storage the files of a version appear one by one, and this marker last."""
        is_marked = self._version and self._protocol != "file" and self._format in _FILE_FORMATS
        return bool(self._fs.exists(f"{path}/_SUCCESS" if is_marked else path))

    def _complete_matches(self, pattern: str) -> list[str]:
        return list(filter(self._is_complete, self._fs.glob(pattern)))

    def _exists(self) -> bool:
        path = str(self._get_load_path())
        return self._is_complete(path) or ("*" in path and bool(self._fs.glob(path)))

    def _locations(self) -> list[str]:
        return [f"{'' if self._protocol == 'file' else self._url}{self._filepath}"]

    def _describe(self) -> dict[str, Any]:
        return {
            "filepath": self._locations()[0],
            "file_format": self._format,
            "load_args": self._load_args,
            "save_args": self._save_args,
            "version": self._version,
        }


def _previous(path: PurePosixPath) -> Path:
    return Path(path.with_name(f".{path.name}.previous"))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
