"""Parquet: a file, or the parts of one table."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from fairdial.errors import InputError, listing, quoted
from fairdial.tables.files import source
from fairdial.tables.files.source import Batch, Source, literal_path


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
    keys: list[dict[str, Any]] = [{} for _ in paths]
    if root is not None:
        parts = ds.dataset(
            list(map(str, paths)), partitioning="hive", partition_base_dir=os.path.abspath(root)
        )
        fields += [field for field in parts.schema if field.name not in stored.names]
        keys = [ds.get_partition_keys(part.partition_expression) for part in parts.get_fragments()]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        wanted, done = [fields[position] for position in positions], 0
        inside = [field.name for field in wanted if field.name in stored.names]
        for path, key in zip(paths, keys, strict=True):
            with pq.ParquetFile(path, pre_buffer=False) as file:
                for batch in file.iter_batches(source.BATCH_ROWS, columns=inside):
                    columns = [
                        batch[field.name].cast(field.type)
                        if field.name in inside
                        else pa.repeat(pa.scalar(key.get(field.name), field.type), len(batch))
                        for field in wanted
                    ]
                    yield Batch(columns, np.arange(len(batch)) + done + 1)
                    done += len(batch)

    def scan(connection: Any, positions: Sequence[int]) -> Any:
        names = [fields[position].name for position in positions]
        partitioned = any(name not in stored.names for name in names)
        # DuckDB lets any `key=value` folder on the path, even above the root, replace a column.
        folders = {
            part.split("=")[0].lower() for path in paths for part in path.parts if "=" in part
        }
        if partitioned and folders & {name.lower() for name in stored.names}:
            return None
        relation = connection.read_parquet(
            list(map(literal_path, paths)),
            hive_partitioning=partitioned,
            union_by_name=len(paths) > 1,
        )
        if not set(names) <= set(relation.columns):
            return None
        return relation.project(", ".join(f"#{relation.columns.index(n) + 1}" for n in names))

    return Source(
        [field.name for field in fields],
        batches,
        typed=True,
        n_rows=sum(count for count, _ in footers),
        scan=scan,
    )
