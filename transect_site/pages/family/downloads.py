"""A family's tables as CSV and Parquet."""

import codecs
import io
from collections.abc import Iterator, Mapping

import pyarrow as pa
from pyarrow import compute, csv, parquet

from transect_site.pages.folder import File

# A spreadsheet runs a cell that starts with one of these as a formula, quoted or not.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def download_files(tables: Mapping[str, pa.Table]) -> Iterator[File]:
    for name, table in tables.items():
        yield f"data/{name}.csv", _csv(table)
        yield f"data/{name}.parquet", _parquet(table)


def _csv(table: pa.Table) -> bytes:
    columns = [
        compute.replace_substring_regex(column, _FORMULA, r"'\1", max_replacements=1)
        if pa.types.is_string(column.type)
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
