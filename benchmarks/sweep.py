"""Every function, estimator and command, through every interface, at several sizes and shapes."""

import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import polars as pl

import fairdial as fd
from benchmarks import tables
from benchmarks.timing import duration, peak_memory, seconds
from fairdial.remedies.methods import METHODS

SHAPES = {
    # arguments of the generated table, and its sizes
    "narrow": ({"groups": 2}, (1000, 100_000, 1_000_000)),
    "groups": ({"groups": 200}, (1000, 100_000, 1_000_000)),
    "levels": ({"groups": 2, "levels": 5000}, (1000, 100_000, 1_000_000)),
    "wide": ({"groups": 2, "columns": 500}, (1000, 10_000, 100_000)),
}
OPTIONS = {"forest": {"n_estimators": 50}, "adjusted": {"min_group_size": 1, "limit": 0.1}}
TOO_FAST = 15
"""Time that grows by more than this for ten times the rows is listed; n log n gives 12."""


def python_jobs(data, names, shape):
    rows, audit = len(data), partial(fd.audit, data, sensitive="group")
    yield "s_correlation", partial(fd.s_correlation, data["score"], data["group"])
    yield "audit, decisions", partial(audit, outcome="outcome", prediction="decision")
    yield (
        "audit, scores",
        partial(audit, outcome="outcome", score="score", given="x1", favorable="high"),
    )
    yield "audit, regression", partial(audit, outcome="amount", prediction="x0")
    yield "audit, continuous S", partial(audit, sensitive="x0", outcome="outcome", score="score")
    yield "audit page", audit(outcome="outcome", score="score").to_html
    yield (
        "find_proxies",
        lambda: fd.find_proxies(data, sensitive="group", outcome="outcome", features=names).ranking,
    )
    X = data[[*names, "group"]]
    for method, kinds in METHODS.items():
        too_many = method == "adjusted" and shape == "groups"
        if too_many or (method == "neighbors" and rows > (10_000 if shape == "wide" else 100_000)):
            continue
        for kind, y in zip(kinds, (data["outcome"], data["amount"]), strict=True):
            model = kind(sensitive="group", **OPTIONS.get(method, {}))
            yield f"{kind.__name__} fit", partial(model.fit, X, y)
            if kind is kinds[0]:
                model = model if hasattr(model, "features_") else model.fit(X, y)
                yield f"{kind.__name__} predict", partial(model.predict, X)
                yield f"{kind.__name__} one row", partial(model.predict, X[:1])


def command_jobs(data, folder):
    def command(*words):
        program = Path(sys.executable).with_name("fairdial")
        return partial(
            subprocess.run, [program, *words], check=True, capture_output=True, cwd=folder
        )

    data.write_csv(folder / "table.csv")
    data.write_parquet(folder / "table.parquet")
    roles = ["--sensitive", "group", "--outcome", "outcome"]
    dropped = [*roles, "--drop", "amount", "--drop", "decision", "--drop", "score"]
    for file in ("table.csv", "table.parquet"):
        yield f"read_table {file}", partial(fd.read_table, folder / file)
        yield f"fairdial audit {file}", command("audit", file, *roles, "--score", "score")
    yield "fairdial proxies", command("proxies", "table.csv", *dropped)
    yield (
        "fairdial fit",
        command("fit", "table.csv", *dropped, "--method", "ridge", "--save", "model"),
    )
    yield "fairdial predict", command("predict", "model", "table.csv", "--output", "scored.csv")
    yield "load and save", lambda: fd.save_model(fd.load_model(folder / "model"), folder / "again")


def measure(run):
    start = time.perf_counter()
    memory = peak_memory(run)[1]
    taken = time.perf_counter() - start
    return seconds(run) if taken < 1 else taken, memory


def main(only):
    """`only` holds names of shapes, numbers of rows, and words that a job's name must contain."""
    warnings.simplefilter("ignore", UserWarning)
    words = [word for word in only if word not in SHAPES and not word.isdigit()]
    for shape in [name for name in SHAPES if name in only] or SHAPES:
        arguments, sizes = SHAPES[shape]
        sizes, results = [int(word) for word in only if word.isdigit()] or sizes, {}
        for rows in sizes:
            table = tables.generated(rows, **arguments)
            names, in_polars = tables.features(table), pl.from_pandas(table)
            with tempfile.TemporaryDirectory() as folder:
                interfaces = {
                    "pandas": python_jobs(table, names, shape),
                    "file": command_jobs(in_polars, Path(folder)),
                }
                if shape == "narrow":
                    interfaces["polars"] = python_jobs(in_polars, names, shape)
                for interface, jobs in interfaces.items():
                    for name, run in jobs:
                        if not words or any(word in name for word in words):
                            found = measure(run)
                            results.setdefault((name, interface), []).append(found)
                            print(shape, rows, interface, name, duration(found[0]), file=sys.stderr)
        print(f"\n{shape}: {', '.join(f'{rows:,}' for rows in sizes)} rows; MiB at the largest")
        for (name, interface), found in results.items():
            times = "".join(f"{duration(taken):>10}" for taken, _ in found)
            growth = found[-1][0] / found[-2][0] if len(found) > 1 else 0
            growth *= sizes[len(found) - 1] == 10 * sizes[len(found) - 2]
            flag = f"  grows {growth:.0f}×" if growth > TOO_FAST else ""
            print(f"{name:38}{interface:7}{times:30}{found[-1][1]:7.0f}{flag}", flush=True)
