"""Parquet: a file, or the parts of one table."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fairdial.errors import InputError, listing, quoted
from fairdial.files import source
from fairdial.files.source import UNTYPED, Batch, Source, literal_path


def open_parquet(paths: list[Path], root: Path | None = None) -> Source:
    """Folders named `key=value` below `root` give columns too."""
    paths = [path.absolute() for path in paths]
    footers = [(f.num_rows, f.schema.to_arrow_schema()) for f in map(pq.read_metadata, paths)]
    schemas = [schema for _, schema in footers]
    for path, schema in zip(paths, schemas, strict=True):
        if differing := sorted(set(schema.names) ^ set(schemas[0].names)):
            raise InputError(
                f"{quoted(path.name)} and {quoted(paths[0].name)} differ in the columns "
                f"{listing(differing)}. Give the parts of one table."
            )
    stored = schemas[0]
    if len(paths) > 1:
        stored = pa.unify_schemas(schemas, promote_options="permissive")
    fields = [field for field in stored if not field.name.startswith("__index_level_")]
    keys = [{} if root is None else _folder_keys(path, root) for path in paths]
    for name in dict.fromkeys(name for key in keys for name in key if name not in stored.names):
        # As in a text file, 01 is a code, and not the number 1.
        values = [key[name] for key in keys if key.get(name) is not None]
        whole = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", str(value)) for value in values)
        fields.append(pa.field(name, pa.int64() if whole else pa.string()))

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        wanted, done = [fields[position] for position in positions], 0
        inside = [field.name for field in wanted if field.name in stored.names]
        for path, key in zip(paths, keys, strict=True):
            with pq.ParquetFile(path, pre_buffer=False) as file:
                for batch in file.iter_batches(source.BATCH_ROWS, columns=inside):
                    columns = [
                        batch[field.name].cast(field.type)
                        if field.name in inside
                        else pa.repeat(pa.scalar(key.get(field.name)).cast(field.type), len(batch))
                        for field in wanted
                    ]
                    yield Batch(columns, np.arange(len(batch)) + done + 1)
                    done += len(batch)

    def scan(connection: Any, positions: Sequence[int]) -> Any:
        names = [fields[position].name for position in positions]
        if not set(names) <= set(stored.names):
            return None
        relation = connection.read_parquet(
            list(map(literal_path, paths)),
            hive_partitioning=False,
            union_by_name=len(paths) > 1,
        )
        if not set(names) <= set(relation.columns):
            return None
        return relation.project(", ".join(f"#{relation.columns.index(n) + 1}" for n in names))

    mark = (schemas[0].metadata or {}).get(UNTYPED)
    return Source(
        [field.name for field in fields],
        batches,
        typed=mark is None,
        decimal="." if mark is None else mark.decode() or None,
        n_rows=sum(count for count, _ in footers),
        scan=scan,
    )


def _folder_keys(path: Path, root: Path) -> dict[str, str | None]:
    folders = Path(os.path.relpath(path, root)).parts[:-1]
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {name: None if value == "__HIVE_DEFAULT_PARTITION__" else value for name, value in pairs}
