"""What the sweep times: each public function, estimator and command, on one generated table."""

import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import fairdial as fd
from fairdial.remedies.methods import estimator_methods
from fairdial.report.tables import write_tables

LIMITED = {"min_group_size": 5, "limit": 0.1}
OPTIONS = {"forest": {"n_estimators": 50}, "adjusted": LIMITED, "retrained": LIMITED}
MOST_NEIGHBORS = 100_000
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(done.returncode)
"""


@dataclass(frozen=True)
class Command:
    """Started by a small process, since a child's peak memory begins at its parent's."""

    words: list[str]
    folder: Path

    def measure(self):
        """Seconds and MiB."""
        program = Path(sys.executable).with_name("fairdial")
        done = subprocess.run(
            [sys.executable, "-c", _LAUNCHER, program, *self.words],
            capture_output=True,
            text=True,
            cwd=self.folder,
        )
        if done.returncode == 2:
            raise fd.InputError(done.stderr.strip())
        if done.returncode:
            raise RuntimeError(done.stderr)
        return tuple(map(float, done.stdout.split()))


def python_jobs(data, names, folder):
    """Pairs of a name and a call. Models and results are used only if their own job was run."""
    audit = partial(fd.audit, data, sensitive="group")
    yield "s_correlation", partial(fd.s_correlation, data["score"], data["group"])
    yield "audit, decisions", partial(audit, outcome="outcome", prediction="decision")
    scores = partial(audit, outcome="outcome", score="score", favorable="high")
    yield from _made("audit, scores", scores, folder)
    yield "audit, a numeric confounder", partial(scores, given="x1")
    yield (
        "audit, against the rest",
        partial(audit, outcome="outcome", score="score", reference="rest"),
    )
    yield "audit, regression", partial(audit, outcome="amount", prediction="x0")
    yield "audit, continuous S", partial(audit, sensitive="x0", outcome="outcome", score="score")
    yield from _designs(data)
    yield from _explaining(data, names, folder)
    hunt = partial(fd.find_proxies, data, sensitive="group", outcome="outcome", features=names)
    yield "find_proxies, tau", hunt
    yield from _made("find_proxies", lambda: (found := hunt(), found.ranking)[0], folder)
    yield from _estimators(data[[*names, "group"]], data["outcome"], data["amount"], folder)
    for task, outcome in (("classes", "outcome"), ("regression", "amount")):
        search = partial(
            fd.tradeoff, data, sensitive="group", outcome=outcome, features=names, min_group_size=5
        )
        yield from _made(f"tradeoff, {task}", search, folder)


def _designs(data):
    """Audits by segment, by person and from probabilities."""
    rows = np.arange(len(data))
    audit = partial(fd.audit, data, sensitive="group", outcome="outcome", score="score")
    yield "audit, 20 segments", partial(audit, by=rows % 20)
    yield "audit, person", partial(audit, person=rows // 3)
    chances = np.random.default_rng(0).dirichlet([0.3] * 4, len(data))
    estimated = fd.GroupProbabilities(dict(zip("abcd", chances.T, strict=True)))
    yield "audit, probabilities", partial(audit, sensitive=estimated)


def _explaining(data, names, folder):
    roles = {"outcome": "outcome", "score": "score", "features": names}
    yield from _made("find_subgroups", partial(fd.find_subgroups, data, **roles), folder)
    drivers = partial(fd.find_drivers, None, data, sensitive="group", **roles)
    yield from _made("find_drivers, stand-in", drivers, folder)
    models = {"old": data["score"], "new": data["score"] ** 2}
    comparison = partial(fd.compare, data, sensitive="group", outcome="outcome", scores=models)
    yield from _made("compare", comparison, folder)


def _made(name, make, folder):
    results = []
    yield name, lambda: results.append(make())
    if results:
        yield from _showing(name, results[-1], folder)


def _showing(name, result, folder):
    yield f"{name}: print", partial(repr, result)
    yield f"{name}: page", result.to_html
    yield f"{name}: to_dict", result.to_dict
    yield f"{name}: write_tables", partial(write_tables, result, folder / "tables")


def _estimators(X, classes, amounts, folder):
    scorer = fd.make_scorer("demographic_parity", sensitive="group", min_group_size=5)
    for method, declared in estimator_methods().items():
        if method == "neighbors" and len(X) > MOST_NEIGHBORS:
            continue
        for kind, y in ((declared.classifier, classes), (declared.regressor, amounts)):
            model, name = kind(sensitive="group", **OPTIONS.get(method, {})), kind.__name__
            yield f"{name} fit", partial(model.fit, X, y)
            if not hasattr(model, "features_"):
                continue
            yield f"{name} predict", partial(model.predict, X)
            yield f"{name} one row", partial(model.predict, X[:1])
            if y is classes:
                yield f"{name} save_model", partial(fd.save_model, model, folder / "saved")
                yield f"{name} load_model", partial(fd.load_model, folder / "saved")
            if kind is fd.DeweightedRidgeClassifier:
                yield f"{name} make_scorer", partial(scorer, model, X, y)
                yield f"{name} find_drivers", partial(fd.find_drivers, model, X, sensitive="group")
            if kind is fd.FairRidgeClassifier:
                yield f"{name} coefficient_path", partial(model.coefficient_path, X, y)


def file_jobs(data, folder):
    """`data` is a polars frame."""

    def command(name, words):
        return f"fairdial {name}", Command(words.split(), folder)

    data.write_csv(folder / "table.csv")
    data.write_parquet(folder / "table.parquet")
    roles = "--sensitive group --outcome outcome"
    features = f"{roles} --drop amount --drop decision --drop score"
    for kind in ("csv", "parquet"):
        file = f"table.{kind}"
        yield f"read_table, {kind}", partial(fd.read_table, folder / file)
        yield command(f"audit, {kind}", f"audit {file} {roles} --score score")
        yield command(f"proxies, {kind}", f"proxies {file} {features}")
        scored = f"{file} --outcome outcome --score score --drop amount --drop decision"
        yield command(f"subgroups, {kind}", f"subgroups {scored}")
        yield command(f"drivers, {kind}", f"drivers {scored} --sensitive group")
        models = "--score score --prediction decision"
        yield command(f"compare, {kind}", f"compare {file} {roles} {models}")
        yield command(f"fit, {kind}", f"fit {file} {features} --method ridge --save model")
        if (folder / "model").exists():
            yield command(f"predict, {kind}", f"predict model {file} --output scored.{kind}")
    yield command("tradeoff, csv", f"tradeoff table.csv {features} --min-group-size 5")
    yield "make_loans", partial(fd.datasets.make_loans, len(data))
    if len(data) <= 1000:
        yield command("demo", "demo")
