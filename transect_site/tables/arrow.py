"""Rows to Arrow tables and dataframes, with the same columns and types when there are none."""

import io
from collections.abc import Iterable
from datetime import datetime
from functools import cache
from typing import TYPE_CHECKING, Any, get_args, get_origin

import pyarrow as pa
from pydantic.fields import FieldInfo

from transect_site.tables.layers import ColumnKind
from transect_site.tables.run_tables import ROW_TYPES, Identity, Tables

if TYPE_CHECKING:
    import pandas as pd

ARROW_TYPES: dict[ColumnKind, pa.DataType] = {
    "boolean": pa.bool_(),
    "integer": pa.int64(),
    "number": pa.float64(),
    "time": pa.timestamp("us", tz="UTC"),
    "text": pa.string(),
}
_KINDS: dict[Any, ColumnKind] = {bool: "boolean", int: "integer", float: "number", datetime: "time"}


def columns(table: str) -> dict[str, FieldInfo]:
    """A table's own columns: first those that say what a row is, then those it shares."""
    row = ROW_TYPES[table]
    declared = (name for base in row.__mro__ for name in getattr(base, "__annotations__", ()))
    return {name: row.model_fields[name] for name in declared if name in row.model_fields}


def column_kind(field: FieldInfo) -> ColumnKind:
    if get_origin(field.annotation) is tuple:
        return "text"
    options = (field.annotation, *get_args(field.annotation))
    return next((kind for declared, kind in _KINDS.items() if declared in options), "text")


@cache
def _schema(table: str) -> pa.Schema:
    fields = Identity.model_fields | columns(table)
    return pa.schema({name: ARROW_TYPES[column_kind(field)] for name, field in fields.items()})


def to_arrow(runs: Iterable[tuple[Identity, Tables]]) -> dict[str, pa.Table]:
    """Stack runs' rows. Each run's are let go once converted, so `runs` may be a generator."""
    parts = {table: [_schema(table).empty_table()] for table in ROW_TYPES}
    for identity, tables in runs:
        for table, found in parts.items():
            if getattr(tables, table):
                found.append(one_table(identity, tables, table))
    return {table: pa.concat_tables(found).combine_chunks() for table, found in parts.items()}


def one_table(identity: Identity, tables: Tables, table: str) -> pa.Table:
    shared = identity.model_dump()
    rows = [vars(row) | shared for row in getattr(tables, table)]
    # A tuple is written with spaces between its items, since a CSV file has no lists.
    for name in _tuple_columns(table):
        for row in rows:
            row[name] = " ".join(map(str, row[name]))
    # One call converts all the columns, and a call costs more than a short run's rows do.
    return pa.Table.from_struct_array(pa.array(rows, _row_type(table)))


@cache
def _row_type(table: str) -> pa.StructType:
    return pa.struct(_schema(table))


@cache
def _tuple_columns(table: str) -> list[str]:
    return [name for name, field in columns(table).items() if get_origin(field.annotation) is tuple]


def as_stream(table: pa.Table) -> bytes:
    """A table in Arrow's own format, compressed. `pyarrow.ipc.open_stream` reads it."""
    file = io.BytesIO()
    options = pa.ipc.IpcWriteOptions(compression="zstd", use_threads=False)
    with pa.ipc.new_stream(file, table.schema, options=options) as writer:
        writer.write_table(table)
    return file.getvalue()


def to_pandas(table: pa.Table) -> "pd.DataFrame":
    import pandas as pd

    nullable = {
        pa.bool_(): pd.BooleanDtype(),
        pa.int64(): pd.Int64Dtype(),
        pa.float64(): pd.Float64Dtype(),
        pa.string(): pd.StringDtype(),
    }
    frame: pd.DataFrame = table.to_pandas(types_mapper=nullable.get)
    return frame


def one_frame(identity: Identity, tables: Tables, table: str) -> "pd.DataFrame":
    if getattr(tables, table):
        return to_pandas(one_table(identity, tables, table))
    return _empty_frame(table).copy(deep=False)


@cache
def _empty_frame(table: str) -> "pd.DataFrame":
    return to_pandas(_schema(table).empty_table())
