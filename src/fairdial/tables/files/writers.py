"""Batches of rows as a CSV, TSV or Parquet file."""

import csv
import gzip
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fairdial.errors import InputError, quoted
from fairdial.tables.files.source import Source
from fairdial.writing import FORMULA, PLAIN_NUMBER, whole_file

_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".zip", ".feather")


def check_suffix(path: str | None) -> None:
    if path is not None and path.lower().removesuffix(".gz").endswith(_NOT_WRITTEN):
        raise InputError(
            f"output={quoted(path)} is a format that cannot be written. "
            "End the name in .csv, .tsv, .csv.gz or .parquet."
        )


def write_batches(batches: Iterator[pa.Table], path: str, source: Source) -> None:
    """Write the file whole or not at all."""
    name = Path(path).name.lower()
    with whole_file(path) as scratch:
        if name.endswith((".parquet", ".pq")):
            first = next(batches)
            with pq.ParquetWriter(scratch, first.schema) as writer:
                for batch in chain([first], batches):
                    writer.write_table(batch)
        else:
            if name.removesuffix(".gz").endswith(".tsv"):
                source = replace(source, delimiter="\t")
            with gzip.open(scratch, "wb") if name.endswith(".gz") else scratch.open("wb") as stream:
                for text in as_text(batches, source):
                    stream.write(text.encode())


def as_text(batches: Iterator[pa.Table], source: Source) -> Iterator[str]:
    """Each batch as CSV, with the source's separator and decimal mark, and no live formulas."""
    delimiter, mark = source.delimiter, source.decimal or "."
    for number, batch in enumerate(batches):
        text = io.StringIO()
        # With this line end, a cell that holds either of its characters is quoted.
        writer = csv.writer(text, delimiter=delimiter, lineterminator="\r\n")
        if number == 0:
            writer.writerow(_cells(pa.array(batch.column_names), mark))
        writer.writerows(zip(*(_cells(column, mark) for column in batch.columns), strict=True))
        yield text.getvalue()


def _cells(column: Any, mark: str) -> list[Any]:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if mark != "." and pa.types.is_floating(column.type):
        return [repr(value).replace(".", mark) for value in column.to_pylist()]
    if column.type not in (pa.string(), pa.large_string(), pa.string_view()):
        return column.to_pylist()
    column = column.cast(pa.string())
    live = pc.and_not(*(pc.match_substring_regex(column, rule) for rule in (FORMULA, PLAIN_NUMBER)))
    if pc.any(live).as_py():
        column = pc.if_else(live, pc.binary_join_element_wise("'", column, ""), column)
    return column.to_numpy(zero_copy_only=False).tolist()
