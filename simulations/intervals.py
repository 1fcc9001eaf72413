"""How often the audit's intervals cover the truth, raise false alarms, and find a real gap.

python -m simulations.intervals [--repeats 4000]
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit

import fairdial as fd
from fairdial.fairness.metrics import RATES

COMPAS_SIZES = [2941, 28, 2055, 501, 14, 316]
GROUPS = 3
POPULATIONS = 40
PEOPLE = 30_000

KINDS = dict.fromkeys(RATES, "rate") | {
    "mean_prediction": "mean",
    "mean_error": "mean",
    "mae": "mean",
    "mse": "squared error",
    "brier": "squared error",
    "conditional_selection_rate": "conditional rate",
    "conditional_mean_prediction": "conditional mean",
}


def population(rng):
    """Three groups whose rates, accuracy and confounder differ by random amounts."""
    group = rng.integers(GROUPS, size=PEOPLE)
    stratum = rng.binomial(2, rng.uniform(0.3, 0.7, GROUPS)[group])
    signal = rng.uniform(-0.8, 0.8, GROUPS)[group] + rng.uniform(0, 0.6) * (stratum - 1)
    signal += rng.normal(0, rng.uniform(0.6, 1.6), PEOPLE)
    return pd.DataFrame(
        {
            "group": group,
            "age": group * rng.uniform(0, 1) + rng.normal(size=PEOPLE),
            "stratum": stratum,
            "outcome": rng.random(PEOPLE) < expit(signal),
            "score": expit(signal + rng.normal(0, rng.uniform(0.2, 1.5), PEOPLE)),
            "amount": 10 + signal + rng.normal(0, rng.uniform(0.5, 2, GROUPS)[group]),
            "estimate": 10 + signal,
            "weight": rng.uniform(0.5, 2, PEOPLE),
        }
    ).assign(decision=lambda people: people["score"] >= 0.5)


_COMMON = {"sensitive": "group", "reference": 0}
AUDITS = {
    "scores": {**_COMMON, "outcome": "outcome", "score": "score", "given": "stratum"},
    "weighted": {**_COMMON, "outcome": "outcome", "prediction": "decision", "weight": "weight"},
    "numbers": {**_COMMON, "outcome": "amount", "prediction": "estimate", "given": "stratum"},
    "continuous": {"sensitive": "age", "prediction": "estimate"},
}


def intervals(audit, name):
    """{(kind, which figure): (value, low, high)}."""
    found = {}
    prefix = "weighted " if name == "weighted" else ""
    for row in audit.metrics.itertuples():
        if row.metric == "s_correlation":
            of = {"weighted": "decisions", "continuous": "continuous S"}.get(name, "scores")
            found[f"{prefix}tau, {of}", row.group] = row.value, row.low, row.high
        elif name != "continuous" and row.metric not in ("count", "tn", "fp", "fn", "tp", "smd"):
            kind = prefix + KINDS.get(row.metric, row.metric)
            found[kind, (row.metric, row.group)] = row.value, row.low, row.high
    if name == "continuous":
        return found
    for row in audit.disparities.to_dict("records"):
        for part in ("difference", "ratio"):
            kind = f"{prefix}{KINDS.get(row['metric'], row['metric'])} {part}"
            found[kind, (row["metric"], row["group"])] = [
                row[part + x] for x in ("", "_low", "_high")
            ]
    for row in audit.criteria.itertuples():
        of = "means" if name == "numbers" else "rates"
        found[f"gap of {of}", (name, row.criterion)] = row.gap, row.low, row.high
        found["gap's ratio", (name, row.criterion)] = row.ratio, row.ratio_low, row.ratio_high
    return found


def coverage(size, repeats, seed=0):
    """By kind of interval, the share that hold the population's figure, at `size` rows a group."""
    rng, hits = np.random.default_rng(seed), {}
    for _ in range(POPULATIONS):
        people = population(rng)
        for name, arguments in AUDITS.items():
            truth = intervals(fd.audit(people, **arguments), name)
            for _ in range(repeats // POPULATIONS):
                sample = people.iloc[rng.integers(PEOPLE, size=GROUPS * size)]
                for key, (_, low, high) in intervals(fd.audit(sample, **arguments), name).items():
                    if key in truth and not np.isnan(truth[key][0] + low):
                        hits.setdefault(key[0], []).append(low <= truth[key][0] <= high)
    return pd.Series({kind: np.mean(found) for kind, found in sorted(hits.items())})


def findings(rng, sizes, rates):
    """Which criteria find a disparity when each group is selected at random, at its rate."""
    sizes = np.array(sizes)
    positives = rng.binomial(sizes, 0.5)
    totals = np.column_stack([sizes - positives, positives])
    selected = rng.binomial(totals, np.array(rates)[:, None])
    group, outcome, decision = np.indices((len(sizes), 2, 2)).reshape(3, -1)
    count = np.stack([totals - selected, selected], axis=-1).ravel()
    audit = fd.audit(sensitive=group, outcome=outcome, prediction=decision, count=count)
    return audit.criteria.set_index("criterion")["finding"] == "disparity"


def false_alarms(repeats, seed=0):
    """By selection rate: how often any criterion finds a disparity where all groups are alike."""
    rng = np.random.default_rng(seed)
    return pd.Series(
        {
            rate: np.mean([findings(rng, COMPAS_SIZES, [rate] * 6).any() for _ in range(repeats)])
            for rate in (0.005, 0.02, 0.05, 0.1, 0.3, 0.5)
        }
    )


def detectable_gap(size, rate, repeats, seed=0):
    """The gap above `rate` between two groups that demographic parity finds 80% of the time."""
    rng, low, high = np.random.default_rng(seed), 0.0, 1 - rate
    for _ in range(9):
        gap = (low + high) / 2
        found = [findings(rng, [size] * 2, [rate, rate + gap]) for _ in range(repeats)]
        power = np.mean([each["demographic_parity"] for each in found])
        low, high = (low, gap) if power >= 0.8 else (gap, high)
    return (low + high) / 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=4000)
    repeats = parser.parse_args().repeats
    covered = pd.DataFrame({size: coverage(size, repeats) for size in (15, 200, 2000)})
    print("Coverage (%), by rows a group", (100 * covered).round(1).to_string(), sep="\n")
    print("\nFalse alarms (%), by rate", (100 * false_alarms(repeats // 2)).to_string(), sep="\n")
    gaps = {
        rate: {size: detectable_gap(size, rate, repeats // 10) for size in (50, 200, 1000, 5000)}
        for rate in (0.05, 0.3)
    }
    print(
        "\nGap found 80% of the time, by rows a group and lower rate",
        pd.DataFrame(gaps).round(3),
        sep="\n",
    )


if __name__ == "__main__":
    main()
