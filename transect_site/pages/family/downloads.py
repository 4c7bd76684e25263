"""A family's tables as CSV and Parquet, put together from rows that each run has packed."""

import codecs
import io
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import pyarrow as pa
from pyarrow import compute, csv, ipc, parquet

from transect_site.pages.folder import File
from transect_site.pages.rate_exports import WRITERS, text_tables
from transect_site.rates import FamilyRates
from transect_site.rates.table import RATES, rates_table
from transect_site.store.door import Door
from transect_site.store.records import Entry
from transect_site.support.grouping import grouped
from transect_site.tables.arrow import as_stream, one_table, to_arrow
from transect_site.tables.layer_tables import layers_to_arrow, stack
from transect_site.tables.run_tables import ROW_TYPES

ROWS_FILE = "rows.arrow"
BUILT_IN = "built-in/"
"""Keeps a built-in table apart from a layer's of the same name, which keeps its address."""

# A spreadsheet runs a cell that starts with one of these as a formula, quoted or not.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


class _PackedTable(NamedTuple):
    """Some rows of a table, as Arrow's IPC messages."""

    name: str
    is_shared: bool
    """Whether its rows are of no one run, so that several runs may have them alike."""
    schema: bytes
    rows: bytes

    @classmethod
    def of(cls, name: str, is_shared: bool, table: pa.Table) -> "_PackedTable":
        rows = b"".join(batch.serialize() for batch in table.to_batches() if batch)
        return cls(name, is_shared, table.schema.serialize().to_pybytes(), rows)


def packed_rows(entry: Entry, door: Door) -> bytes:
    """A run's rows of every table."""
    analysis, layers, own = door.analysis(entry), door.layers(entry), door.tables(entry)
    filled = (name for name in ROW_TYPES if getattr(own, name))
    tables = {BUILT_IN + name: one_table(analysis.identity, own, name) for name in filled}
    tables |= layers_to_arrow([(entry.identity, layers)])
    shared = {table.name for layer in layers for table in layer.tables if table.shared}
    packed = (_PackedTable.of(name, name in shared, table) for name, table in tables.items())
    return _pack(packed)


def joined_rows(packed: Iterable[bytes]) -> bytes:
    """Many runs' packed rows as one such pack, which is far quicker to read."""
    return _pack(
        _PackedTable.of(name, is_shared, table)
        for name, parts in _unpack(packed).items()
        for is_shared, table in _tables(parts)
    )


def read_rows(packed: Iterable[bytes]) -> dict[str, list[pa.Table]]:
    """Each table's parts. Rows that a layer gave to several runs alike are there once."""
    unpacked = _unpack(packed)
    return {name: [table for _, table in _tables(unpacked.pop(name))] for name in list(unpacked)}


def _pack(tables: Iterable[_PackedTable]) -> bytes:
    return as_stream(pa.Table.from_pylist([table._asdict() for table in tables]))


def _unpack(packed: Iterable[bytes]) -> dict[str, list[_PackedTable]]:
    columns = (ipc.open_stream(data).read_all().to_pydict().values() for data in packed)
    found = dict.fromkeys(table for pack in columns for table in map(_PackedTable, *pack))
    return grouped((table.name, table) for table in found)


def _tables(parts: Iterable[_PackedTable]) -> Iterator[tuple[bool, pa.Table]]:
    """A schema and any number of batches make a stream, so one call reads many runs' rows.

    Shared rows stay apart, so that they can still be told from those of another block of runs.
    """
    for (schema, shared), alike in groupby(parts, lambda x: (x.schema, x.is_shared and x)):
        stream = b"".join([schema, *(part.rows for part in alike)])
        yield bool(shared), ipc.open_stream(stream).read_all().combine_chunks()


def own_tables(parts: Mapping[str, Sequence[pa.Table]]) -> dict[str, pa.Table]:
    """The tables that every family has, even with no rows."""
    tables = {}
    for name, empty in to_arrow([]).items():
        rows = pa.concat_tables([empty, *parts.get(BUILT_IN + name, ())]).combine_chunks()
        tables[BUILT_IN + name if name in parts else name] = rows
    return tables


def layer_tables(parts: Mapping[str, Sequence[pa.Table]]) -> dict[str, pa.Table]:
    return {name: stack(parts[name]) for name in sorted(parts) if not name.startswith(BUILT_IN)}


def rates_download(family: str, rates: FamilyRates, taken: Container[str]) -> dict[str, pa.Table]:
    """`taken` has the names of the layers' tables."""
    return {BUILT_IN + RATES if RATES in taken else RATES: rates_table({family: rates.rows})}


def rate_exports(family: str, rates: FamilyRates) -> Iterator[File]:
    tables = list(text_tables({family: rates.rows}))
    for suffix, write in WRITERS.items():
        yield f"data/{RATES}{suffix}", write(tables)


def download_files(tables: Mapping[str, pa.Table]) -> Iterator[File]:
    for name, table in tables.items():
        yield f"data/{name}.csv", as_csv(table)
        yield f"data/{name}.parquet", _parquet(table)


def as_csv(table: pa.Table) -> bytes:
    columns = [
        compute.replace_substring_regex(column, _FORMULA, r"'\1", max_replacements=1)
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
        else column
        for column in table.columns
    ]
    file = io.BytesIO()
    csv.write_csv(pa.table(columns, table.column_names), file)
    # Without the mark, Excel reads the file in the machine's legacy encoding.
    return codecs.BOM_UTF8 + file.getvalue()


def _parquet(table: pa.Table) -> bytes:
    file = io.BytesIO()
    parquet.write_table(table, file, compression="zstd")
    return file.getvalue()
