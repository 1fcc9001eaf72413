"""The least that any audit of a file must do: count its rows by group, outcome and decision."""

import duckdb


def counts(path, *columns):
    duckdb.execute("SET enable_progress_bar = false")
    read = duckdb.read_csv if path.suffix == ".csv" else duckdb.read_parquet
    return read(str(path)).aggregate(f"{', '.join(columns)}, count(*) AS n").df()
