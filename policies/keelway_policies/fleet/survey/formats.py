"""What a reader must expect in storage, whichever library writes it."""

from keelway_policies.model import Dataset
from keelway_policies.model.config.catalog import wrapped
from keelway_policies.model.repository.requirements import table

# The settings that change what is written, each with its usual value.
_USUAL = {
    "sep": ",", "header": "true", "decimal": ".", "encoding": "utf8", "orient": "columns",
    "lines": "false", "sheet_name": "sheet1", "filename_suffix": "",
}  # fmt: skip
_SAME_SETTING = {"delimiter": "sep", "separator": "sep", "include_header": "header"}


def format_of(dataset: Dataset) -> str:
    """Such as `versioned csv (sep ';')`."""
    entries = [*wrapped(dataset.entry)]
    kind = dataset.types[-1].rpartition(".")[2] if dataset.types else ""
    is_spark = kind == "SparkDataset"
    kind = {"SparkDataset": "parquet", "DeltaTableDataset": "delta"}.get(kind, kind)
    name = str(entries[-1].get("file_format") or kind.removesuffix("Dataset")).lower()
    given = {"header": "false"} if is_spark and name == "csv" else {}
    for entry in entries:
        settings = entry | table(entry, "fs_args", "open_args_save") | table(entry, "save_args")
        given |= {_SAME_SETTING.get(key, key): str(it) for key, it in settings.items()}
    unusual = [
        f"{key} {given[key]!r}"
        for key, usual in _USUAL.items()
        if given.get(key, usual).lower().replace("utf-", "utf") != usual
    ]
    versioned = "versioned " * any(it.get("versioned") for it in entries)
    return versioned + name + f" ({', '.join(unusual)})" * bool(unusual)
