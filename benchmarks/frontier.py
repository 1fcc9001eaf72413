"""Adjustment against fairlearn's ExponentiatedGradient, with the same learner."""

import time
import warnings
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split

import fairdial as fd
from benchmarks import tables
from benchmarks.peers import for_fairlearn, for_scikit_learn

CASES = {
    # file, outcome, positive, attribute, the group that is set against the rest
    "COMPAS": ("compas1.csv", "two_year_recid", "Yes", "race", "African-American"),
    "Adult": ("adult.csv", "income", ">50K", "sex", "Male"),
    "law school": ("law_school_admissions.csv", "bar", True, "race1", "white"),
}
SPLITS, POINTS = 3, 10
SHARES = (0.8, 0.6, 0.4)
"""The gaps at which errors are compared, as shares of the plain learner's."""
PEER_BOUNDS = (0.55, 0.35, 0.2, 0.02)
"""Shares of the same. fairlearn bounds each group's distance from the overall rate."""


def one_split(data, y, criterion, seed):
    """Both sides' held-out (gap, error) from the plain learner down, and seconds for ten points."""
    matrix = for_scikit_learn.coded(data.drop(columns="s"))
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, random_state=seed, stratify=y)
    learner = HistGradientBoostingClassifier(early_stopping=True, random_state=seed)

    def point(decisions):
        audit = fd.audit(
            sensitive=data["s"].to_numpy()[test], outcome=y[test], prediction=decisions
        )
        return audit.criteria.set_index("criterion")["gap"][criterion], np.mean(
            decisions != y[test]
        )

    plain = point(learner.fit(matrix[train], y[train]).predict(matrix[test]))
    start = time.perf_counter()
    adjusted = fd.AdjustedClassifier(learner, sensitive="s", criterion=criterion, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        models = adjusted.fit_limits(
            data.iloc[train], y[train], plain[0] * np.linspace(1.1, 0.1, POINTS)
        )
    middle = time.perf_counter()
    training = matrix[train], y[train], data["s"].to_numpy()[train]
    peers = [
        for_fairlearn.reduction(learner, criterion, plain[0] * share, *training)
        for share in PEER_BOUNDS
    ]
    times = middle - start, (time.perf_counter() - middle) * POINTS / len(peers)
    ours = [plain, *(point(model.predict(data.iloc[test])) for model in models)]
    theirs = [plain, *(point(peer.predict(matrix[test], random_state=seed)) for peer in peers)]
    return ours, theirs, times, len(test)


def error_at(curves, gap):
    """Along the mean curve over the splits; NaN if that never gets down to the gap."""
    mean = np.mean(curves, axis=0)
    for (wider, before), (narrower, after) in pairwise(mean):
        if narrower <= gap < wider:
            return np.interp(gap, [narrower, wider], [after, before])
    return np.nan


def main(only):
    rows = []
    for name, (file, outcome, positive, attribute, group) in CASES.items():
        data = tables.public(file).drop(columns="decile_score", errors="ignore")
        y = 1 * (data.pop(outcome) == positive).to_numpy()
        data["s"] = data.pop(attribute) == group
        for criterion in (
            ("demographic_parity", "equalized_odds") if not only or name in only else ()
        ):
            ours, theirs, times, sizes = zip(
                *(one_split(data, y, criterion, s) for s in range(SPLITS)), strict=True
            )
            gap, error = np.mean(ours, axis=0)[0]
            row = {"table": name, "criterion": criterion, "plain": f"{error:.3f} at {gap:.3f}"}
            for share in SHARES:
                row[f"at {share:.0%}"] = " / ".join(
                    f"{error_at(side, gap * share):.3f}" for side in (ours, theirs)
                )
            seconds = np.mean(times, axis=0)
            row["SE"] = f"{np.sqrt(error * (1 - error) / sizes[0]):.3f}"
            row["seconds"] = f"{seconds[0]:.1f} / {seconds[1]:.0f}"
            rows.append(row | {"ratio": f"{seconds[1] / seconds[0]:.0f}×"})
            print(" | ".join(rows[-1].values()), flush=True)
    print(
        "\nHeld-out error and time, ours / fairlearn's",
        pd.DataFrame(rows).to_string(index=False),
        sep="\n",
    )
