"""How often a model that claims to meet its limit does so in the whole population.

python -m simulations.limits [--repeats 50] [adjusted | retrained | search | default ...]

`search` tries adjustment, retraining and ridge, and `default` every method.
"""

import argparse
import warnings
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import fairdial as fd

POPULATION = 400_000
"""Its own chance, an eighth of a sample's, is common to all the repeats."""
KINDS = {"adjusted": fd.AdjustedClassifier, "retrained": fd.RetrainedClassifier}
METHODS = {"search": ["adjusted", "retrained", "ridge"], "default": None}


@dataclass(frozen=True)
class Case:
    remedy: str
    groups: int
    limit: float | None = None
    min_ratio: float | None = None
    confidence: float = 0.9
    criterion: str = "demographic_parity"
    people: int = 6000
    visits: int = 1
    """Rows a person."""
    selection_rate: float = 0.6


CASES = [
    *(
        Case(remedy, groups, *bound, confidence)
        for remedy, groups, bound, confidence in product(
            [*KINDS, "search"], (2, 4), ((0.08, None), (None, 0.87)), (0.5, 0.9)
        )
    ),
    Case("default", 3, 0.09, people=4000),
    Case("default", 2, 0.08, criterion="equalized_odds", people=4000),
    Case("default", 3, 0.05, criterion="s_correlation", people=4000),
    Case("default", 2, 0.08, people=1000, visits=4),
]


def draw(n, groups, seed):
    """A fourth group is a part of the first, which tends to earn more."""
    people = fd.datasets.make_loans(n, random_state=seed)
    first = people["race"] == "A"
    if groups == 4:
        luck = np.random.default_rng(seed).lognormal(0, 1, n)
        people["race"] = people["race"].mask(first & (people["income"] * luck > 90_000), "D")
    return people.assign(race=first) if groups == 2 else people


def population(groups, size):
    people = draw(size, groups, 10**6)
    return people.astype(dict.fromkeys(people.select_dtypes(exclude="number"), "category"))


def revisited(people, visits, seed):
    """So many rows for each person, which differ only in a column that is noise."""
    if visits == 1:
        return people
    rows = people.loc[people.index.repeat(visits)].reset_index(names="who")
    return rows.assign(application_hour=np.random.default_rng(seed).integers(24, size=len(rows)))


def fitted(case, seed):
    """None if it does not claim to meet the limit."""
    rows = revisited(draw(case.people, case.groups, seed), case.visits, seed)
    names = ("limit", "min_ratio", "confidence", "criterion", "selection_rate")
    options = {name: getattr(case, name) for name in names}
    options |= {"sensitive": "race", "favorable": "Yes", "n_jobs": 1, "random_state": seed}
    options["person"] = "who" if case.visits > 1 else None
    if case.remedy in METHODS:
        return fd.tradeoff(rows, outcome="repaid", methods=METHODS[case.remedy], **options).model
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        model = KINDS[case.remedy](**options).fit(rows.drop(columns="repaid"), rows["repaid"])
    return model if model.limit_met_ else None


def truth(case, model, people):
    """In the population: the limited figure, whether it is within the limit, and the share."""
    score = model.predict_proba(people)[:, 1]
    if case.criterion == "s_correlation":
        figure = fd.s_correlation(score, people["race"]).abs().max()
    else:
        decisions = 1 * (score >= model.threshold_)
        audit = fd.audit(
            sensitive=people["race"], outcome=1 * (people["repaid"] == "Yes"), prediction=decisions
        )
        row = audit.criteria.set_index("criterion").loc[case.criterion]
        figure = row["gap" if case.min_ratio is None else "ratio"]
    met = figure <= case.limit if case.min_ratio is None else figure >= case.min_ratio
    return figure, met, np.mean(score >= model.threshold_)


def repeat(case, repeats, size=POPULATION):
    """The shares of repeats with a model, and of models that meet the limit; and their means."""
    models = (fitted(case, seed) for seed in range(repeats))
    people = population(case.groups, size)
    found = [truth(case, model, people) for model in models if model is not None]
    figure, met, share = np.reshape(found, (-1, 3)).T
    found = pd.DataFrame({"met": met, "figure": figure, "share": share})
    return {"claimed": len(found) / repeats, **found.mean(), "share sd": found["share"].std()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=50)
    parser.add_argument("remedies", nargs="*")
    arguments = parser.parse_args()
    cases = [case for case in CASES if case.remedy in (arguments.remedies or [case.remedy])]
    runs = Parallel(n_jobs=-1)(delayed(repeat)(case, arguments.repeats) for case in cases)
    rows = [vars(case) | found for case, found in zip(cases, runs, strict=True)]
    print(pd.DataFrame(rows).drop(columns="selection_rate").round(3).to_string(index=False))


if __name__ == "__main__":
    main()
