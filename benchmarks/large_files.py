"""Audits of files larger than memory, side by side with DuckDB's own work on them.

    python -m benchmarks large_files [ROWS]

Each file is written by one process and audited by another, whose peak memory is given whole.
"""

import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import duckdb
import numpy as np

import fairdial as fd
from benchmarks.peers import for_duckdb
from benchmarks.timing import HEADER, Job, Side, compare

ROWS = """
    SELECT ['A', 'A', 'A', 'B', 'B', 'C', 'D', 'E'][1 + floor(8 * u)::INTEGER] AS race,
        v ** (0.8 + 0.4 * u) AS score,
        (w < score)::INTEGER AS repaid,
        (score >= 0.5)::INTEGER AS approved
    FROM (SELECT random() AS u, random() AS v, random() AS w FROM range({rows}))
"""
AUDITS = {"decisions": {"prediction": "approved"}, "scores": {"score": "score"}}


def write(path, rows):
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(f"COPY ({ROWS.format(rows=rows)}) TO ?", [str(path)])


def agree(audit, counts):
    repaid = counts[counts["repaid"] == 1].pivot_table("n", "race", "approved", "sum")
    tpr = audit.by_group("tpr").droplevel("attribute")["tpr"].sort_index()
    return np.allclose(tpr, repaid[1] / repaid.sum(axis=1), rtol=1e-12, atol=0)


def measure(path, rows, kind, most):
    job = Job(
        f"audit of {kind}, {rows:,} rows of {path.suffix[1:]}",
        f"{most} DuckDB `GROUP BY`s",
        1,
        partial(fd.audit, path, sensitive="race", outcome="repaid", **AUDITS[kind]),
        Side(partial(for_duckdb.counts, path, "race", "repaid", "approved"), most),
        agree,
    )
    row = compare(job)
    return f"{row} {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} |"


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(only):
    rows = int(only[0]) if only else 100_000_000
    files = [("parquet", rows, (2, 6)), ("parquet", rows // 10, (2, 6)), ("csv", rows // 5, (3, 3))]
    print(HEADER.replace("\n", " process's peak MiB |\n|---"))
    for suffix, n_rows, targets in files:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"rows.{suffix}")
            apart(write, path, n_rows)
            for kind, most in zip(AUDITS, targets, strict=True):
                print(apart(measure, path, n_rows, kind, most), flush=True)
