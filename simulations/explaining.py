"""False alarms and power of the search for subgroups; coverage of shares and of paired differences.

python -m simulations.explaining [--repeats 1000] [subgroups | shares | paired ...]

Adult's errors need the public tables in the folder FAIRDIAL_DATA.
"""

import argparse
import os
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import fairdial as fd

ROWS, FLAT_RATE = 20_000, 0.15


def flat(rng, n=ROWS):
    """Twelve columns, a third of them categories, and errors that have nothing to do with them."""
    table = pd.DataFrame({f"x{j}": rng.random(n) for j in range(8)})
    for j, levels in enumerate((5, 2, 12, 60)):
        table[f"kind{j}"] = pd.Categorical.from_codes(rng.integers(levels, size=n), range(levels))
    return table, rng.random(n) < FLAT_RATE


def pocket(table, share, depth):
    """About this share of a flat table, by so many conditions."""
    if depth == 1:
        return table["x0"] > 1 - share
    within = table["kind0"] == 3
    if depth == 2:
        return within & (table["x0"] > 1 - 5 * share)
    side = np.sqrt(5 * share)
    return within & (table["x0"] > 1 - side) & (table["x1"] < side)


@cache
def _adult():
    """Adult's columns, and a model's errors on rows that it was not fitted on."""
    table = fd.read_table(Path(os.environ["FAIRDIAL_DATA"]) / "adult.csv")
    y = table.pop("income")
    model = fd.AdjustedClassifier(limit=None, random_state=0).fit(table[ROWS:], y[ROWS:])
    return table[:ROWS], model.predict(table[:ROWS]) != y[:ROWS].to_numpy()


def adult(rng):
    table, errors = _adult()
    order = rng.permutation(ROWS)
    return table.iloc[order].reset_index(drop=True), errors[order]


ADULT_POCKETS = {
    1: lambda x: x["occupation"] == "Tech-support",
    2: lambda x: (x["occupation"] == "Sales") & (x["age"] >= 50),
    3: lambda x: (x["sex"] == "Female") & (x["race"] == "Black") & (x["age"] < 35),
}


def search(table, errors, **arguments):
    return fd.find_subgroups(
        table, outcome=np.zeros(len(table), bool), prediction=errors, **arguments
    )


def false_alarms(repeats, kind, seed=0):
    """How often anything is reported where the errors have nothing to do with the columns."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(repeats):
        table, errors = adult(rng) if kind == "Adult, shuffled" else flat(rng, 4000)
        if kind == "skewed amounts":
            amounts = {
                "outcome": np.zeros(len(table)),
                "prediction": rng.lognormal(0, 1.2, len(table)),
            }
            result = fd.find_subgroups(table, **amounts, task="regression", metric="mean_error")
        elif kind == "eight rows a person":
            person = np.arange(len(table)) // 8
            errors = rng.random(len(table)) < rng.beta(0.3, 1.7, len(table))[person]
            result = search(
                table.iloc[person].reset_index(drop=True),
                errors,
                person=person,
                features=list(table),
            )
        else:
            result = search(table, rng.permutation(errors))
        found.append(len(result.found) > 0)
    return np.mean(found)


def power(draw, planted, extra, repeats, seed=0):
    """How often a subgroup is reported that is mostly the planted one and holds most of it.

    Also the planted one's share, and, on a flat background, how often intervals hold the truth.
    """
    rng, found, held = np.random.default_rng(seed), [], []
    fresh = flat(rng, 200_000)[0] if draw is flat else None
    for _ in range(repeats):
        table, errors = draw(rng)
        inside = planted(table).to_numpy()
        errors = errors | (inside & (rng.random(len(table)) < extra / (1 - errors[inside].mean())))
        result = search(table, errors)
        members = [result.members(i, table) for i in range(len(result.found))]
        found.append(any((x & inside).sum() > 0.5 * max(x.sum(), inside.sum()) for x in members))
        for row in result.found.itertuples() if fresh is not None else ():
            own, harmed = result.members(row.Index, fresh), planted(fresh).to_numpy()
            held.append(row.low <= extra * (harmed[own].mean() - harmed[~own].mean()) <= row.high)
    covered = np.mean(held) if held else np.nan
    return pd.Series({"share": inside.mean(), "found": np.mean(found), "covered": covered})


def subgroups(repeats):
    kinds = ("flat", "Adult, shuffled", "skewed amounts", "eight rows a person")
    print("False alarms", {kind: false_alarms(repeats // 2, kind) for kind in kinds}, flush=True)
    cases = [(0.01, 0.25), (0.02, 0.15), (0.03, 0.25), (0.1, 0.05), (0.1, 0.1)]
    found = {
        ("flat", depth, share, extra): power(
            flat, partial(pocket, share=share, depth=depth), extra, repeats // 20
        )
        for share, extra in cases
        for depth in (1, 2, 3)
    }
    for depth, planted in ADULT_POCKETS.items():
        for extra in (0.15, 0.3):
            found["Adult", depth, 0, extra] = power(adult, planted, extra, repeats // 20)
    print(pd.DataFrame(found).T.round(3).to_string(), flush=True)


def _applicants(rng, n_group, n_reference, rows_each=1):
    group = np.repeat(np.arange(n_group + n_reference) < n_group, rows_each)
    own = rng.normal(size=(n_group + n_reference, 3)).repeat(rows_each, axis=0)
    x = own + 0.4 * rng.normal(size=own.shape) - np.outer(group, [0.8, 0.4, 0])
    table = pd.DataFrame(x, columns=list("uvw"))
    return table.assign(group=np.where(group, "b", "a"), person=np.arange(len(x)) // rows_each)


def _approves(rows):
    return rows["u"] + rows["v"] * (rows["w"] > 0) + 0.5 * rows["w"] > 0


def share_coverage(n_group, n_reference, rows_each, repeats, seed=0):
    rng, held = np.random.default_rng(seed), []

    def shares(table, **arguments):
        found = fd.find_drivers(
            _approves, table, sensitive="group", reference="a", features=list("uvw"), **arguments
        )
        return found.shares.set_index("feature").sort_index()

    truth = np.mean([shares(_applicants(rng, 12_000, 12_000))["share"] for _ in range(20)], axis=0)
    for _ in range(repeats):
        found = shares(_applicants(rng, n_group, n_reference, rows_each), person="person")
        held.append((found["low"] <= truth) & (truth <= found["high"]))
    return np.mean(held)


def shares(repeats):
    cases = ((50, 2000, 1), (500, 500, 1), (2000, 8000, 1), (100, 300, 6))
    print(
        "Coverage of shares",
        {x: share_coverage(*x, repeats // 2).round(3) for x in cases},
        flush=True,
    )


def scored(rng, n, rows_each=1):
    group = rng.integers(2, size=n).repeat(rows_each)
    noise = (
        rng.normal(size=(3, n)).repeat(rows_each, axis=1) + rng.normal(size=(3, len(group)))
    ) / 1.4
    merit = 1.3 * noise[0] - 0.8 * group
    return pd.DataFrame(
        {
            "group": group,
            "person": np.arange(len(group)) // rows_each,
            "outcome": rng.random(len(group)) < expit(merit),
            "old": expit(merit + 0.6 * noise[1] - 0.3 * group),
            "new": expit(merit + 0.5 * noise[2] + 0.2 * group),
        }
    )


def paired_coverage(n, rows_each, repeats, seed=0):
    """By metric. A gap is counted where its pair is the population's, in either order."""
    rng, held = np.random.default_rng(seed), []

    def differences(table):
        found = fd.compare(
            table, sensitive="group", outcome="outcome", scores=["old", "new"], person="person"
        )
        rows = found.differences[
            ~found.differences["metric"].isin(["gained", "lost", "equalized_odds"])
        ]
        gaps = rows["against"].notna()
        turned = np.where(gaps & (rows["group"] == 1), -1, 1)
        ends = np.sort(rows[["low", "difference", "high"]].to_numpy() * turned[:, None], axis=1)
        keys = [rows["metric"], rows["group"].mask(gaps, "gap").astype(str)]
        return pd.DataFrame(ends, keys, ["low", "difference", "high"])

    truth = differences(scored(rng, 600_000))["difference"]
    for _ in range(repeats):
        found = differences(scored(rng, n, rows_each)).reindex(truth.index)
        held.append((found["low"] <= truth) & (truth <= found["high"]))
    return pd.concat(held).groupby(level=0).mean()


def paired(repeats):
    found = {x: paired_coverage(*x, repeats) for x in ((100, 1), (1000, 1), (200, 6))}
    print("Coverage of paired differences", pd.DataFrame(found).round(3).to_string(), sep="\n")


def main():
    parts = {part.__name__: part for part in (subgroups, shares, paired)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    for name in options.names or parts:
        parts[name](options.repeats)


if __name__ == "__main__":
    main()
