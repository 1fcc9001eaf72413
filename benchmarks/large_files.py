"""Audits of files larger than memory, side by side with DuckDB's own work on them.

    python -m benchmarks large_files [ROWS]

Each figure comes from a process of its own, so that peak memory is that job's. Times are the best
of three after a warm-up, and leave out start-up.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import duckdb

import fairdial as fd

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


def measure(path, job):
    """The seconds and the peak MiB of an audit or, for the job "duckdb", of a bare GROUP BY."""
    duckdb.execute("SET enable_progress_bar = false")
    times = []
    for _ in range(4):
        start = time.perf_counter()
        if job == "duckdb":
            read = duckdb.read_csv if path.suffix == ".csv" else duckdb.read_parquet
            read(str(path)).aggregate("race, repaid, approved, count(*)").fetchall()
        else:
            fd.audit(path, sensitive="race", outcome="repaid", **AUDITS[job])
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return min(times[1:]), peak / (2**20 if sys.platform == "darwin" else 2**10)


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main(only):
    rows = int(only[0]) if only else 100_000_000
    files = [("parquet", rows, (2, 6)), ("parquet", rows // 10, None), ("csv", rows // 5, (3, 3))]
    print("| file | rows | audit of | DuckDB, s | fairdial, s | ratio | target | peak MiB |")
    print("|---|---|---|---|---|---|---|---|")
    for suffix, n_rows, targets in files:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"rows.{suffix}")
            apart(write, path, n_rows)
            peer, _ = apart(measure, path, "duckdb")
            for position, job in enumerate(AUDITS):
                seconds, peak = apart(measure, path, job)
                target = f"{targets[position]}" if targets else ""
                print(
                    f"| {suffix} | {n_rows:,} | {job} | {peer:.2f} | {seconds:.2f} "
                    f"| {seconds / peer:.1f} | {target} | {peak:.0f} |",
                    flush=True,
                )
