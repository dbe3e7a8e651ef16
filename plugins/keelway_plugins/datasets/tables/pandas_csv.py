"""Says what the `load_args` of a pandas CSV entry have settled about its file."""

from collections.abc import Mapping
from typing import IO, Any

from keelway_plugins.datasets.compression import compression_of
from keelway_plugins.datasets.tables.column_types import ColumnTypes
from keelway_plugins.datasets.tables.csv_cleaning import SavedCSV
from keelway_plugins.datasets.tables.csv_layout import Given, Wording
from keelway_plugins.datasets.tables.header import names_in
from keelway_plugins.datasets.tables.stray_rows import Advice

_WORDING = Wording(
    separator="sep",
    skip="skiprows",
    decimal_comma='decimal: ",", thousands: "."',
    decimal_point='decimal: ".", thousands: ","',
    long_rows="{index_col: 0} if each row starts with its label, or {skiprows: N} for a title",
    stray_rows=Advice(
        keep="skiprows: {above}",
        skip_second="skiprows: {rows}",
        skip_last="skiprows: {above}, skipfooter: {count}, engine: python",
    ),
)
# With these, the user has described a syntax of the file's own.
_OWN_SYNTAX = frozenset(
    {"comment", "delim_whitespace", "dialect", "doublequote", "escapechar", "lineterminator"}
    | {"quotechar", "quoting", "skip_blank_lines"}
)


def saved_csv(
    file: IO[bytes], location: str, arguments: Mapping[str, Any], contract: ColumnTypes
) -> SavedCSV | None:
    """The file, ready to be examined, or None if the arguments leave nothing to find."""
    separator = arguments.get("sep", arguments.get("delimiter", ","))
    compression = compression_of("", arguments["compression"])
    if arguments.keys() & _OWN_SYNTAX or len(separator or "") != 1 or compression == "tar":
        return None
    dtype, missing = arguments.get("dtype") or {}, arguments.get("na_values")
    is_by_column, dates = isinstance(dtype, Mapping), arguments.get("parse_dates")
    texts = [name for name in dtype if not _is_number(dtype[name])] if is_by_column else []
    given = Given(
        location,
        _WORDING,
        separator=separator if arguments.keys() & {"sep", "delimiter"} else None,
        has_header=bool(arguments.keys() & {"header", "names", "skiprows", "skipfooter"}),
        has_long_rows=bool(arguments.keys() & {"index_col", "on_bad_lines", "usecols"}),
        has_numbers=bool(arguments.keys() & {"decimal", "thousands"})
        or not (is_by_column or _is_number(dtype)),
        text_columns={
            *texts,
            *contract.text_columns(),
            *(arguments.get("converters") or ()),
            *map(str, dates if isinstance(dates, list) else ()),
        },
        missing=list(map(str, missing if isinstance(missing, list) else [missing or ""])),
        names={*names_in(arguments), *contract.named},
        has_end=arguments.get("nrows") is not None,
    )
    encoding, errors = arguments.get("encoding"), arguments.get("encoding_errors")
    return SavedCSV(file, given, encoding or "utf-8", errors or "strict", compression)


def _is_number(dtype: Any) -> bool:
    return any(word in str(dtype).lower() for word in ("int", "float", "double"))
