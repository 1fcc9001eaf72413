"""Every job of `sweep_jobs`, through every interface, at several sizes and shapes.

    python -m benchmarks sweep [SHAPE ...] [ROWS ...] [WORD OF A JOB'S NAME ...]

Each figure goes to standard error as it is measured, and each shape's table to standard output.
"""

import sys
import tempfile
import time
import warnings
from collections import defaultdict
from pathlib import Path

import polars as pl

import fairdial as fd
from benchmarks import tables
from benchmarks.sweep_jobs import Command, file_jobs, python_jobs
from benchmarks.timing import duration, peak_memory, seconds

SHAPES = {
    "narrow": {"groups": 2},
    "groups": {"groups": 200},
    "levels": {"groups": 2, "levels": 5000},
    "blanks": {"groups": 2, "blanks": 0.3},
    "wide": {"groups": 2, "columns": 500},
}
SIZES = (1000, 100_000, 1_000_000)
TOO_FAST = 15
"""Growth by more than this for ten times the rows is listed; n log n gives 12."""
SLOW = 30
"""A job that takes more seconds than this is not repeated at a larger size or through polars."""


def measure(job):
    """Seconds and MiB; None if the job is refused."""
    try:
        if isinstance(job, Command):
            return job.measure()
        taken, memory = peak_memory(lambda: _once(job))
        return seconds(job) if taken < 1 else taken, memory
    except fd.InputError as error:
        print(f"Refused: {error}", file=sys.stderr)
        return None


def _once(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def _jobs(shape, rows, folder):
    table = tables.generated(rows, **SHAPES[shape])
    names = tables.features(table)
    yield from (("pandas", *job) for job in python_jobs(table, names, folder))
    table = pl.from_pandas(table)
    yield from (("polars", *job) for job in python_jobs(table, names, folder))
    yield from (("file", *job) for job in file_jobs(table, folder))


def _growth(found):
    """What grows too fast between two sizes that are tenfold apart."""
    for rows, (taken, memory) in found.items():
        if before := found.get(rows // 10):
            if taken > TOO_FAST * before[0]:
                yield f"time grows {taken / before[0]:.0f}×"
            if memory > TOO_FAST * max(before[1], 10):
                yield f"memory grows {memory / max(before[1], 1):.0f}×"


def main(only):
    warnings.simplefilter("ignore", UserWarning)
    words = [word for word in only if word not in SHAPES and not word.isdigit()]
    sizes = [int(word) for word in only if word.isdigit()] or SIZES
    for shape in [name for name in SHAPES if name in only] or SHAPES:
        results, slow = defaultdict(dict), set()
        for rows in sizes:
            with tempfile.TemporaryDirectory() as folder:
                for interface, name, job in _jobs(shape, rows, Path(folder)):
                    if name in slow or (words and not any(word in name for word in words)):
                        continue
                    if found := measure(job):
                        results[name, interface][rows] = found
                        slow |= {name} if found[0] > SLOW else set()
                        figures = duration(found[0]), f"{found[1]:.0f} MiB"
                        print(shape, rows, interface, name, *figures, file=sys.stderr)
        print(f"\n{shape}: {', '.join(f'{rows:,}' for rows in sizes)} rows; MiB at the largest")
        for (name, interface), found in results.items():
            times = "".join(f"{duration(found[n][0]) if n in found else '-':>10}" for n in sizes)
            memory = found[max(found)][1]
            print(f"{name:45}{interface:7}{times}{memory:7.0f}", *_growth(found), flush=True)
