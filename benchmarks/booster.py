"""The default learner, the remedies that meet a limit and the search, beside the peers."""

import warnings
from functools import partial

import numpy as np
from scipy import special

import fairdial as fd
from benchmarks import tables
from benchmarks.peers import for_lightgbm
from benchmarks.targets import excess_loss
from benchmarks.timing import HEADER, Job, Side, compare
from fairdial.learners.trees.binning import Binning
from fairdial.learners.trees.booster import Booster, Output, TreeShape
from fairdial.stats.columns import Target
from fairdial.tables.encoder import encode, learn_features
from fairdial.tables.table import Table

LIMITS = np.linspace(0.15, 0.03, 13)


def problems(groups=2):
    """Each one's name, features, outcome and groups, and some more rows to test on."""
    for name, file, outcome, positive, attribute in (
        ("COMPAS", "compas1.csv", "two_year_recid", "Yes", "race"),
        ("Adult", "adult.csv", "income", ">50K", "sex"),
    ):
        X = tables.public(file).drop(columns="decile_score", errors="ignore")
        y, s = 1 * (X.pop(outcome) == positive).to_numpy(), X.pop(attribute)
        yield name, X, y, s
    for name, rows in (("200k × 20", 200_000), ("1M × 20", 1_000_000)):
        data = tables.generated(rows, groups=groups)
        yield name, data[tables.features(data)], data["outcome"].to_numpy(), data["group"]


def hundred_trees(X, y, n_jobs):
    """From the frame, as LightGBM's defaults have it. Returns what predicts."""
    features, columns = learn_features(Table(X), list(X))
    output = Output(Binning.of(columns, n_jobs).apply(columns, n_jobs), Target(y, 2), 0)
    booster = Booster(output, TreeShape(31, 20, 0.1), np.arange(len(y)), np.arange(0), n_jobs)
    booster.grow(100)
    trees = booster.ensemble(100)
    return lambda new: special.expit(trees.predict(encode(Table(new), features))[:, 0])


def _as_accurate(X, y, *_):
    """On average over five splits of up to 50,000 of the rows.

    One split is too few: on the generated tables, LightGBM differs from itself by up to three
    standard errors when it is given 250 bins for 255.
    """
    coded, excess = for_lightgbm.categorical(X), []
    for seed in range(5):
        rows = np.random.default_rng(seed).permutation(len(y))[:50_000]
        train, test = np.split(rows, [len(rows) * 7 // 10])
        peer = for_lightgbm.model().fit(coded.iloc[train], y[train])
        ours = hundred_trees(X.iloc[train], y[train], 2)(X.iloc[test])
        excess.append(excess_loss(ours, peer.predict_proba(coded.iloc[test])[:, 1], y[test]))
    return np.mean(excess) <= 1


def trees():
    for name, X, y, _ in problems():
        for threads in (1, 2):
            peer = partial(for_lightgbm.model(n_jobs=threads).fit, for_lightgbm.categorical(X), y)
            yield Job(
                f"100 trees of 31 leaves, {name}, threads: {threads}",
                "LightGBM",
                2 if len(y) >= 1_000_000 else 2.5,
                partial(hundred_trees, X, y, threads),
                Side(peer),
                partial(_as_accurate, X, y),
                repeats=3 if len(y) > 100_000 else 7,
            )


def adjustment():
    for groups in (2, 6):
        for name, X, y, s in list(problems(groups))[1 if groups == 2 else 2 :]:
            model = fd.AdjustedClassifier(sensitive="s", random_state=0)
            yield Job(
                f"AdjustedClassifier.fit, {name}, {groups} groups",
                "one LightGBM fit",
                1 / 3,
                partial(model.fit, X.assign(s=s), y),
                Side(partial(for_lightgbm.model().fit, for_lightgbm.categorical(X), y)),
                lambda ours, theirs: ours.limit_met_,
                repeats=3 if len(y) > 100_000 else 7,
            )


def _in_fits(what, most, make, agree):
    """Jobs on Adult and on a million rows, that may take so many LightGBM fits."""
    for name, X, y, s in problems():
        if name in most:
            peer = Side(partial(for_lightgbm.model().fit, for_lightgbm.categorical(X), y))
            ours, repeats = make(X.assign(s=s), y), 1 if len(y) > 100_000 else 5
            yield Job(
                f"{what}, {name}", "one LightGBM fit", 1 / most[name], ours, peer, agree, repeats
            )


def retraining():
    model = fd.RetrainedClassifier(for_lightgbm.model(), sensitive="s", random_state=0)
    return _in_fits(
        "RetrainedClassifier(LGBMClassifier())",
        {"Adult": 15, "1M × 20": 6},
        lambda X, y: partial(model.fit, X, y),
        lambda ours, _: ours.limit_met_,
    )


def search():
    return _in_fits(
        "the default search",
        {"Adult": 20, "1M × 20": 6},
        lambda X, y: partial(fd.tradeoff, X.assign(y=y), sensitive="s", outcome="y"),
        lambda ours, _: ours.chosen is not None,
    )


def limits():
    from benchmarks.peers.for_oxonfair import Sweep

    _, X, y, s = next(problem for problem in problems() if problem[0] == "Adult")
    coded, codes = for_lightgbm.categorical(X), 1 * (s == "Male").to_numpy()

    def theirs():
        sweep = Sweep(coded, y, codes)
        return [sweep.meet(limit) for limit in LIMITS]

    model = fd.AdjustedClassifier(sensitive="s", random_state=0)
    ours = partial(model.fit_limits, X.assign(s=s), y, LIMITS)
    met = lambda models, _: all(each.limit_met_ for each in models)  # noqa: E731
    yield Job("thirteen limits, Adult", "OxonFair", 2, ours, Side(theirs), met)


def main(only):
    print(HEADER)
    for jobs in (trees, adjustment, limits, retraining, search):
        for job in jobs() if not only or jobs.__name__ in only else ():
            with warnings.catch_warnings(action="ignore"):
                print(compare(job), flush=True)
