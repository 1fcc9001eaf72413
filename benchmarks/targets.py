"""Each job that has a speed target, beside its peer."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import fairdial as fd
from benchmarks import tables
from benchmarks.peers import for_fairlearn, for_ranger, for_scikit_learn, for_scipy
from benchmarks.timing import HEADER, Job, Side, compare

COMPAS = {"sensitive": "race", "outcome": "two_year_recid"}


def excess_loss(ours, theirs, actual):
    """Our squared error less theirs, in standard errors of theirs."""
    errors = (theirs - actual) ** 2
    return (((ours - actual) ** 2).mean() - errors.mean()) / (errors.std() / np.sqrt(len(errors)))


def as_good(ours, theirs, actual):
    return excess_loss(ours, theirs, actual) <= 1


def tau():
    large, compas = tables.generated(1_000_000, 10), tables.compas()
    peer = Side(lambda: for_scipy.tau_table(large[["score"]], large["group"]))
    ours = partial(fd.s_correlation, large["score"], large["group"])
    yield Job("S-correlation, 1M rows", "SciPy", 10, ours, peer, np.allclose)
    cases = {
        "COMPAS": (compas, "race", compas.columns.drop([*COMPAS.values()])),
        "1M × 10": (large, "group", tables.features(large)),
    }
    for name, (data, sensitive, features) in cases.items():
        yield Job(
            f"tau table with intervals, {name}",
            "SciPy, no intervals",
            5,
            partial(fd.find_proxies, data, sensitive=sensitive, features=features),
            Side(partial(for_scipy.tau_table, data[features], data[sensitive])),
            lambda ours, theirs: np.allclose(ours.correlations["tau"], theirs),
            repeats=3,
        )


def audits():
    compas = tables.public("compas1.csv")
    compas = compas.assign(
        group=compas["race"],
        outcome=1 * (compas["two_year_recid"] == "Yes"),
        decision=1 * (compas["decile_score"] >= 5),
    )
    cases = [
        ("1M rows", tables.generated(1_000_000, 10), "fairlearn, no intervals", 300, None),
        ("COMPAS", compas, "fairlearn, 1,000 bootstrap rounds (20 timed)", 5000, 20),
    ]
    for name, data, peer, target, rounds in cases:
        run = partial(for_fairlearn.audit, data["outcome"], data["decision"], data["group"], rounds)
        yield Job(
            f"audit with intervals, {name}",
            peer,
            target,
            partial(fd.audit, data, sensitive="group", outcome="outcome", prediction="decision"),
            Side(run, 1000 / (rounds + 1) if rounds else 1),
            lambda ours, theirs: np.allclose(ours.by_group(*theirs.columns), theirs),
            repeats=2,
        )


def designs():
    table, rng = tables.generated(1_000_000, 10), np.random.default_rng(0)
    shares = rng.dirichlet(np.full(6, 0.3), len(table))
    table = table.assign(
        job=rng.integers(100, size=len(table)),
        person=rng.integers(200_000, size=len(table)),
        **{f"p{k}": shares[:, k] for k in range(6)},
    )
    audit = partial(fd.audit, table, sensitive="group", outcome="outcome")
    cases = {
        "by 100 segments": {"by": "job"},
        "with person": {"person": "person"},
        "with six probabilities": {
            "sensitive": fd.GroupProbabilities({k: f"p{k}" for k in range(6)})
        },
    }
    for name, arguments in cases.items():
        yield Job(
            f"audit of 1M decisions {name}",
            "four plain audits of scores",
            1,
            partial(audit, prediction="decision", **arguments),
            Side(partial(audit, score="score"), 4),
            lambda ours, theirs: np.allclose(
                *(x.overall.set_index("metric")["value"][["tpr", "fpr"]] for x in (ours, theirs))
            ),
        )


def _forest_jobs(name, X, y, trees, n_fit):
    """Fits are compared on all the rows of `n_fit`, and their accuracy on a split of the table."""
    matrix, cut = for_scikit_learn.coded(X), len(y) * 4 // 5
    model = fd.DeweightedForestClassifier(n_estimators=trees, random_state=0)

    def accurate(ours, theirs):
        if n_fit == len(y):
            ours = fd.DeweightedForestClassifier(**model.get_params()).fit(X[:cut], y[:cut])
            theirs = for_scikit_learn.forest(matrix[:cut], y[:cut], trees)
        return as_good(
            ours.predict_proba(X[cut:])[:, 1], theirs.predict_proba(matrix[cut:])[:, 1], y[cut:]
        )

    fit, peer_fit = (
        partial(model.fit, X[:n_fit], y[:n_fit]),
        partial(for_scikit_learn.forest, matrix[:n_fit], y[:n_fit], trees),
    )
    repeats = 7 if n_fit == len(y) else 2
    yield Job(f"forest fit, {name}", "scikit-learn", 14, fit, Side(peer_fit), accurate, repeats)
    yield Job(
        f"forest predict, {name}",
        "scikit-learn",
        2,
        partial(fit().predict_proba, X[:n_fit]),
        Side(partial(peer_fit().predict_proba, matrix[:n_fit])),
        lambda ours, theirs: np.corrcoef(ours[:, 1], theirs[:, 1])[0, 1] > 0.98,
    )


def forests():
    X = tables.compas().drop(columns="race")
    y = (X.pop("two_year_recid") == "Yes").to_numpy()
    yield from _forest_jobs("COMPAS, 500 trees", X, y, 500, len(y))
    if for_ranger.available():
        yield Job(
            "forest fit, COMPAS, 500 trees",
            "ranger",
            4,
            partial(fd.DeweightedForestClassifier().fit, X, y),
            Side(partial(for_ranger.forest, tables.path("compas1.csv")), self_timed=True),
            lambda ours, brier: (
                abs(((ours.oob_decision_function_[:, 1] - y) ** 2).mean() - brier) < 0.003
            ),
            repeats=3,
        )
    large = tables.generated(250_000)
    yield from _forest_jobs(
        "200k × 20, 50 trees",
        large[tables.features(large)],
        large["outcome"].to_numpy(),
        50,
        200_000,
    )


def neighbors():
    compas, adult = (
        tables.compas().drop(columns="race"),
        tables.public("adult.csv").drop(columns="sex"),
    )
    for name, X, outcome, target in (
        ("COMPAS", compas, "two_year_recid", 4),
        ("Adult", adult, "income", 2),
    ):
        y = X.pop(outcome)
        y = (y == y.max()).to_numpy()
        yield Job(
            f"neighbours, fit and predict, {name}",
            "scikit-learn",
            target,
            lambda X=X, y=y: fd.DeweightedNeighborsClassifier().fit(X, y).predict_proba(X),
            Side(
                partial(for_scikit_learn.neighbors, for_scikit_learn.coded(X, name == "COMPAS"), y)
            ),
            lambda ours, theirs, y=y: as_good(ours[:, 1], theirs[:, 1], y),
        )


def fair_ridge():
    compas, census = tables.compas(), tables.public("svcensus.csv").astype({"occ": str})
    recid, wage = compas.pop("two_year_recid"), census.pop("wageinc")
    cases = [
        (
            "binomial, COMPAS",
            fd.FairRidgeClassifier,
            compas,
            recid,
            "race",
            for_scikit_learn.logistic,
            6.5,
        ),
        (
            "Gaussian, census",
            fd.FairRidgeRegressor,
            census,
            wage,
            "gender",
            for_scikit_learn.least_squares,
            4,
        ),
    ]
    for name, kind, X, y, sensitive, plain, fits in cases:
        matrix = for_scikit_learn.coded(X)
        coded_y = y.to_numpy() if y is wage else (y == "Yes").to_numpy()
        unbounded = kind(sensitive=sensitive, unfairness=1).fit(X, y).score(X, y)
        yield Job(
            f"fair ridge, {name}",
            f"{fits:g} plain fits",
            1,
            partial(kind(sensitive=sensitive, unfairness=0.02).fit, X, y),
            Side(partial(plain, matrix, coded_y), fits),
            lambda ours, theirs, score=unbounded, data=(matrix, coded_y): (
                abs(theirs.score(*data) - score) < 1e-3 and abs(ours.unfairness_ - 0.02) < 1e-6
            ),
        )
    individual, parity = (
        partial(
            fd.FairRidgeClassifier(sensitive="race", unfairness=0.1, definition=name).fit,
            compas,
            recid,
        )
        for name in ("individual", "parity")
    )
    yield Job(
        "fair ridge, `individual`",
        "2 `parity` fits",
        1,
        individual,
        Side(parity, 2),
        lambda a, b: abs(a.unfairness_ - b.unfairness_) < 1e-6,
    )


def search():
    compas = tables.compas()
    matrix = for_scikit_learn.coded(compas.drop(columns=[*COMPAS.values()]))
    yield Job(
        "default trade-off search, COMPAS",
        "3 scikit-learn forest fits",
        1,
        partial(fd.tradeoff, compas, **COMPAS),
        Side(partial(for_scikit_learn.forest, matrix, compas["two_year_recid"], 500), 3),
        lambda ours, _: ours.candidates["method"].nunique() == 9 and ours.model is not None,
        repeats=3,
    )


def startup():
    def command(*words):
        return lambda: subprocess.run([*map(str, words)], capture_output=True).returncode

    program, numpy = Path(sys.executable).with_name("fairdial"), "import numpy"
    options = [
        "--sensitive",
        "race",
        "--outcome",
        "two_year_recid",
        "--score",
        "decile_score",
        "--threshold",
        "5",
    ]
    cases = [
        ("`import fairdial`", command(sys.executable, "-c", "import fairdial"), numpy),
        ("`fairdial --help`", command(program, "--help"), numpy),
        (
            "`fairdial audit`, COMPAS",
            command(program, "audit", tables.path("compas1.csv"), *options),
            "import pandas, duckdb, scipy.special",
        ),
    ]
    for name, ours, imports in cases:
        peer = Side(command(sys.executable, "-c", imports), 2)
        yield Job(name, f"twice `{imports}`", 1, ours, peer, lambda a, b: a == b == 0, repeats=7)
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "table.csv"), Path(folder, "model")
        tables.public("compas1.csv")[:1000].to_csv(table, index=False)
        command(program, "fit", table, *options[:4], "--method", "ridge", "--save", model)()
        yield Job(
            "`fairdial predict`, ridge, 1,000 rows",
            "1.3 × `fairdial audit`",
            1,
            command(program, "predict", model, table),
            Side(command(program, "audit", table, *options), 1.3),
            lambda a, b: a == b == 0,
            repeats=7,
        )


GROUPS = {
    jobs.__name__: jobs
    for jobs in (tau, audits, designs, forests, neighbors, fair_ridge, search, startup)
}


def main(only):
    print(HEADER)
    for name, jobs in GROUPS.items():
        for job in jobs() if not only or name in only else ():
            print(compare(job), flush=True)
