"""Coverage, false alarms and power of audits with confounders, segments, persons or probabilities.

python -m simulations.designs [--repeats 1000] [NAME ...]
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, ndtri

import fairdial as fd

SCORED = {"sensitive": "group", "reference": "a", "outcome": "outcome", "score": "score"}
DECIDED = {"sensitive": "group", "reference": "a", "prediction": "decision"}
PROBABLE = {"sensitive": fd.GroupProbabilities({"a": "p_a", "b": "p_b", "c": "p_c"})}
SHARES = np.array([0.6, 0.25, 0.15])
LABELS = np.array(["a", "b", "c"])
POPULATION = 1_500_000


def scored(rng, codes, noise, gap, shared=0.0):
    """`noise` is standard normal; half are selected, and of group b `gap` fewer."""
    latent = noise + ndtri(0.5 - gap) * (codes == 1)
    own = np.sqrt(1 - np.var(shared)) * rng.normal(size=len(codes)) + shared
    score = expit(latent)
    return pd.DataFrame({"group": LABELS[codes], "score": score, "outcome": ndtr(own) < score})


def persons(rng, gap, scale=1):
    """300 people with about 12 rows each, whose scores correlate by 0.6."""
    n = 300 * scale
    person = np.repeat(np.arange(n), 1 + rng.poisson(11, n))
    codes = rng.choice(3, n, p=SHARES)[person]
    noise = np.sqrt(0.6) * rng.normal(size=n)[person] + np.sqrt(0.4) * rng.normal(size=len(person))
    return scored(rng, codes, noise, gap, 0.6 * rng.normal(size=n)[person]).assign(person=person)


def clinics(rng, gap, scale=1):
    """40 clinics of about 90 patients of all groups. Each treats group b in its own way."""
    n = 40 * scale
    clinic = np.repeat(np.arange(n), rng.integers(30, 150, n))
    codes = rng.choice(3, len(clinic), p=SHARES)
    effect = 0.5 * rng.normal(size=n)[clinic] + 0.2 * rng.normal(size=(n, 3))[clinic, codes]
    noise = effect + np.sqrt(0.71) * rng.normal(size=len(clinic))
    return scored(rng, codes, noise, gap).assign(person=clinic)


def with_probabilities(rng, codes):
    """Calibrated ones, from a noisy sign of each person's group."""
    sign = rng.normal(size=(len(codes), 3)) + 1.3 * np.eye(3)[codes]
    odds = SHARES * np.exp(1.3 * sign)
    return {f"p_{x}": p for x, p in zip(LABELS, odds.T / odds.sum(axis=1), strict=True)}


def probabilities(rng, gap, scale=1, by_place=0.0):
    """5,000 people. A part of the effect may go through the probabilities, and not the group."""
    codes = rng.choice(3, 5000 * scale, p=SHARES)
    columns = with_probabilities(rng, codes)
    noise = rng.normal(size=len(codes)) + by_place * ndtri(0.5 - gap) * columns["p_b"]
    return scored(rng, codes, noise, gap * (1 - by_place)).assign(**columns)


def confounded(rng, gap, scale=1, n_rows=3000, rows_each=1):
    """Seven confounders tell the group and the decision. The chance of b is lower by `gap`."""
    n = n_rows * scale // rows_each
    codes = rng.choice(3, n, p=SHARES)
    x = rng.normal(size=(n, 5)) + np.array([0, -0.5, 0.2])[codes, None]
    kinds = rng.binomial(4, np.array([0.5, 0.35, 0.6])[codes, None], (n, 2))
    merit = x[:, 0] + 0.5 * x[:, 1] * (x[:, 2] > 0) + np.sin(x[:, 3]) + 0.3 * (kinds[:, 0] - 2)
    chance = 0.3 + 0.55 * expit(1.5 * merit) - gap * (codes == 1)
    chance += rng.choice([-0.1, 0.1], n) * (rows_each > 1)
    people = pd.DataFrame(np.column_stack([x, kinds]), columns=GIVEN)
    people = people.assign(
        group=LABELS[codes], person=np.arange(n), **with_probabilities(rng, codes)
    )
    rows = np.repeat(np.arange(n), rows_each)
    return people.iloc[rows].assign(decision=rng.random(len(rows)) < chance[rows])


def priced(rng, gap, scale=1):
    """5,000 loans, priced by a sheet of credit scores with some discretion. Its deviation is 1."""
    codes = rng.choice(3, 5000 * scale, p=SHARES)
    credit = rng.normal(np.array([730, 670, 710])[codes], 50)
    sheet = np.array([2.6, 2.0, 1.4, 0.9, 0.4, 0])[np.digitize(credit, [620, 660, 700, 740, 780])]
    price = 5 + 1.2 * sheet + rng.normal(0, 0.3, len(codes)) - gap * (codes == 1)
    return pd.DataFrame({"group": LABELS[codes], "credit": credit, "decision": price})


def segmented(rng, gap, scale=1):
    """Fifty segments of 200 rows, each with its own rate. The gap is in the first alone."""
    segment, codes = np.arange(10_000 * scale) % 50, rng.integers(2, size=10_000 * scale)
    chance = np.linspace(0.6, 0.3, 50)[segment] - gap * (codes == 1) * (segment == 0)
    decision = rng.random(len(codes)) < chance
    return pd.DataFrame({"group": LABELS[codes], "segment": segment, "decision": decision})


GIVEN = [f"x{k}" for k in range(7)]


@dataclass(frozen=True)
class Design:
    draw: Callable
    arguments: dict
    criterion: str = "demographic_parity"
    gap: float = 0.1
    """The one at which coverage is measured."""
    most: float = 0.45
    """The largest gap that the design can have."""


_GIVEN = DECIDED | {"given": GIVEN}
DESIGNS = {
    "given, seven confounders": Design(confounded, _GIVEN, "conditional_parity", most=0.3),
    "given, a price sheet": Design(priced, DECIDED | {"given": "credit"}, "conditional_parity"),
    "given with person": Design(
        partial(confounded, rows_each=4),
        _GIVEN | {"person": "person"},
        "conditional_parity",
        most=0.3,
    ),
    "given with probabilities": Design(
        partial(confounded, n_rows=10_000), _GIVEN | PROBABLE, "conditional_parity", most=0.3
    ),
    "segments": Design(segmented, DECIDED | {"by": "segment", "favorable": True}, most=0.6),
    "person": Design(persons, SCORED | {"person": "person"}),
    "person, clinics": Design(clinics, SCORED | {"person": "person"}),
    "probabilities, by group": Design(probabilities, SCORED | PROBABLE),
    "probabilities, by place": Design(partial(probabilities, by_place=1), SCORED | PROBABLE),
    "probabilities, by both": Design(partial(probabilities, by_place=0.5), SCORED | PROBABLE),
}
_COUNTS = ("count", "people", "tn", "fp", "fn", "tp")


def figures(audit):
    """{(kind, metric, group): (value, low, high)}."""
    found = {
        ("figure", row.metric, row.group): (row.value, row.low, row.high)
        for row in audit.metrics.itertuples()
        if row.metric not in (*_COUNTS, "smd")
    }
    for row in audit.disparities.to_dict("records"):
        for kind in ("difference", "ratio"):
            found[kind, row["metric"], row["group"]] = [
                row[kind + x] for x in ("", "_low", "_high")
            ]
    return found


def covered(design, repeats, seed=0):
    """Whether each interval held the truth, by kind of figure and metric."""
    rng, hits = np.random.default_rng(seed), []
    truth = _truth(design, rng)
    for _ in range(repeats):
        audit = fd.audit(design.draw(rng, design.gap), **design.arguments)
        for label, part in (audit.segments or {None: audit}).items():
            for key, (_, low, high) in figures(part).items():
                if not np.isnan(true := truth(label, *key) + 0 * low):
                    hits.append((*key[:2], low <= true <= high))
    return pd.DataFrame(hits, columns=["kind", "metric", "held"])


def _truth(design, rng):
    """A function of the segment, and of a key of `figures`."""
    if "given" in design.arguments:
        return lambda _, kind, metric, group: (
            -design.gap * (group == "b")
            if kind == "difference" and metric.startswith("conditional")
            else np.nan
        )
    if "by" in design.arguments:

        def of_segment(segment, kind, metric, group):
            a = np.linspace(0.6, 0.3, 50)[segment]
            own = a - design.gap * (group == "b" and segment == 0)
            found = {"figure": own, "difference": own - a, "ratio": own / a}[kind]
            return found if metric == "selection_rate" else np.nan

        return of_segment
    scale = POPULATION // len(design.draw(rng, design.gap))
    found = figures(fd.audit(design.draw(rng, design.gap, scale), **SCORED))
    return lambda _, *key: found[key][0]


def alarms(design, gap, repeats, seed=0):
    """How often the design's criterion finds a disparity; how often any does; the impact gate."""
    rng, found = np.random.default_rng(seed), []
    for _ in range(repeats):
        audit = fd.audit(design.draw(rng, gap), **design.arguments)
        names = (
            [design.criterion] if "given" in design.arguments else set(audit.criteria["criterion"])
        )
        gate = not audit.passes("four_fifths") if len(audit.impact) else np.nan
        found.append([not audit.passes(design.criterion), not all(map(audit.passes, names)), gate])
    return pd.Series(np.mean(found, axis=0), ["criterion", "any", "four_fifths"])


def detectable_gap(design, repeats):
    """The gap that the design's criterion finds 80% of the time."""
    low, high = 0.0, design.most
    for step in range(6):
        gap = (low + high) / 2
        found = alarms(design, gap, repeats, step)["criterion"] >= 0.8
        low, high = (low, gap) if found else (gap, high)
    return (low + high) / 2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1000)
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    for name, design in DESIGNS.items():
        if options.names and not name.startswith(tuple(options.names)):
            continue
        repeats = options.repeats // (2 if "given" in design.arguments or name == "segments" else 1)
        held = covered(design, repeats)
        each = 100 * held.groupby(["kind", "metric"])["held"].mean()
        false = (100 * alarms(design, 0, repeats)).round(1).dropna().to_dict()
        print(
            f"{name}: covers {100 * held['held'].mean():.1f}%, from {each.min():.1f} "
            f"{each.idxmin()} to {each.max():.1f} {each.idxmax()}; false alarms (%) {false}; "
            f"finds a gap of {detectable_gap(design, max(repeats // 10, 1)):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
