"""The default learner's held-out loss on each public table, beside LightGBM's at its defaults."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit

import fairdial as fd
from benchmarks import tables
from benchmarks.peers import for_lightgbm
from benchmarks.real_tables import CASES, losses

SPLITS = 3


def excess(X, y, classes, people=None, weight=None, splits=SPLITS):
    """Our squared error less LightGBM's, in standard errors of LightGBM's: the mean over splits."""
    groups, found = np.arange(len(y)) if people is None else people.to_numpy(), []
    weights, coded = np.ones(len(y)) if weight is None else weight, for_lightgbm.categorical(X)
    own = X if people is None else X.assign(who=people)
    for train, test in GroupShuffleSplit(splits, test_size=0.3, random_state=0).split(X, y, groups):
        kind = fd.AdjustedClassifier if classes else fd.AdjustedRegressor
        ours = kind(limit=None, person=None if people is None else "who", random_state=0)
        peer, fitted = for_lightgbm.model(classes), None if weight is None else weight[train]
        ours.fit(own.iloc[train], y.iloc[train], sample_weight=fitted)
        scaled = None if weight is None else fitted / fitted.mean()
        peer.fit(coded.iloc[train], y.iloc[train], sample_weight=scaled)
        shares = weights[test] / weights[test].sum()
        mine, theirs = (
            losses(*x, y.iloc[test]) for x in ((ours, own.iloc[test]), (peer, coded.iloc[test]))
        )
        by_person = pd.Series(shares * (theirs - shares @ theirs)).groupby(groups[test]).sum()
        found.append(shares @ (mine - theirs) / np.sqrt((by_person**2).sum()))
    return np.mean(found)


def problems():
    """Each one's name, and the arguments of `excess`."""
    for case in CASES:
        data = case.table()
        people = data.pop(case.person) if case.person else None
        y = data.pop(case.outcome)
        yield str(case), (data.drop(columns=case.sensitive), y, case.task != "regression", people)
    nhanes = tables.public("nhanes.csv").drop(columns=["ID", "Race1"])
    for outcome, classes in (("Diabetes", True), ("BPSysAve", False)):
        data = nhanes.dropna(subset=outcome)
        y, weight = data.pop(outcome), data.pop("WTINT2YR").to_numpy()
        yield f"nhanes: {outcome}, weighted", (data, y, classes, None, weight)
    crime = tables.public("communities_and_crime.csv").astype({"county": str})
    y = crime.pop("ViolentCrimesPerPop")
    yield "communities_and_crime, county as levels", (crime, y, False)
    for rows, levels in ((5000, 100), (50_000, 100), (50_000, 5000), (200_000, 0)):
        data = tables.generated(rows, levels=levels)
        for outcome in ("outcome", "amount"):
            name = f"generated: {rows:,} rows, {levels:,} levels, {outcome}"
            yield name, (data[tables.features(data)], data[outcome], outcome == "outcome")


def main(only):
    print("| table | rows | excess over LightGBM's loss, in standard errors |\n|---|---|---|")
    for name, arguments in problems():
        if not only or any(word in name for word in only):
            print(f"| {name} | {len(arguments[1]):,} | {excess(*arguments):+z.1f} |", flush=True)
