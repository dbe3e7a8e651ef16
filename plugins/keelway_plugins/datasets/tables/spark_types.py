"""Has Spark read a CSV file with the column types of its contract, in place of those it infers."""

# The libraries are extras and slow to import, so each is imported where it is used.
from collections.abc import Callable
from typing import Any

from keelway_plugins.datasets.tables.column_types import ColumnTypes


def with_contract_types(frame: Any, read_as: Callable[[Any], Any], contract: ColumnTypes) -> Any:
    """`frame` has inferred types, and `read_as` reads its file again with a given schema."""
    from pyspark.sql import functions, types

    wanted = contract.of(frame.columns)
    fields = [it for it in frame.schema if it.name in wanted]
    texts = {it.name for it in fields if wanted[it.name].kind == "text"}
    if any(frame.schema[name].dataType != types.StringType() for name in texts):
        as_text = {name: types.StructField(name, types.StringType()) for name in texts}
        frame = read_as(types.StructType([as_text.get(it.name, it) for it in frame.schema]))
    for field in fields:
        kind, dtype, _ = wanted[field.name]
        if kind == "text" or field.dataType == dtype:
            continue
        if isinstance(field.dataType, types.NumericType):
            name = "`{}`".format(field.name.replace("`", "``"))
            changed = functions.expr(f"try_cast({name} AS {dtype.simpleString()})")
            # Where a value would change, the contract reports the column.
            if frame.where(~changed.eqNullSafe(functions.col(name))).isEmpty():
                frame = frame.withColumn(field.name, changed)
    return frame
