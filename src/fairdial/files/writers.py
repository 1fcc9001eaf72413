"""Batches of rows as a CSV, TSV or Parquet file."""

import gzip
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from fairdial.errors import InputError, quoted
from fairdial.files.csv_text import as_text
from fairdial.files.source import UNTYPED, Source
from fairdial.runtime.writing import whole_file

_NOT_WRITTEN = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".ndjson", ".zip", ".feather")
_GZIP_LEVEL = 4
"""Several times as fast as Python's default of 9, for files a few percent larger."""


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
            marks = {} if source.typed else {UNTYPED: source.decimal or ""}
            with pq.ParquetWriter(scratch, first.schema.with_metadata(marks)) as writer:
                for batch in chain([first], batches):
                    writer.write_table(batch)
        else:
            delimiter = "\t" if name.removesuffix(".gz").endswith(".tsv") else source.delimiter
            with (
                gzip.open(scratch, "wb", _GZIP_LEVEL)
                if name.endswith(".gz")
                else scratch.open("wb") as stream
            ):
                stream.writelines(as_text(batches, delimiter, source.decimal))
