"""How often the model that `tradeoff` chooses meets its limit in the whole population.

python -m simulations.limits [--repeats 50]
"""

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import fairdial as fd

PEOPLE = 200_000
CASES = [
    # criterion, limit, people, two groups only, rows a person
    ("demographic_parity", 0.05, 4000, True, 1),
    ("demographic_parity", 0.09, 4000, False, 1),
    ("equalized_odds", 0.12, 4000, True, 1),
    ("s_correlation", 0.05, 4000, False, 1),
    ("demographic_parity", 0.06, 3000, False, 1),
    ("demographic_parity", 0.04, 3000, False, 1),
    ("equal_opportunity", 0.03, 3000, True, 1),
    ("demographic_parity", 0.08, 1000, True, 4),
]


def true_unfairness(model, people, criterion):
    score = model.predict_proba(people)[:, 1]
    if criterion == "s_correlation":
        return fd.s_correlation(score, people["race"]).abs().max()
    audit = fd.audit(people, sensitive="race", outcome="repaid", score=score)
    return audit.criteria.set_index("criterion")["gap"][criterion]


def revisited(people, visits, seed):
    """So many rows for each person, which differ only in a column that is noise."""
    if visits == 1:
        return people
    rows = people.loc[people.index.repeat(visits)].reset_index(names="who")
    return rows.assign(application_hour=np.random.default_rng(seed).integers(24, size=len(rows)))


def repeat(criterion, limit, size, two_groups, repeats, methods=None, visits=1):
    """The chosen model's unfairness in the population, for each repeat; NaN if none was chosen."""

    def draw(n, seed):
        people = fd.datasets.make_loans(n, random_state=seed)
        return people.assign(race=people["race"] == "A") if two_groups else people

    people, found = draw(PEOPLE, 10**6), []
    for seed in range(repeats):
        result = fd.tradeoff(
            revisited(draw(size, seed), visits, seed),
            person="who" if visits > 1 else None,
            sensitive="race",
            outcome="repaid",
            criterion=criterion,
            limit=limit,
            methods=methods,
            n_jobs=1,
            random_state=seed,
        )
        model = result.model
        found.append(np.nan if model is None else true_unfairness(model, people, criterion))
    return np.array(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=50)
    repeats, rows = parser.parse_args().repeats, []
    runs = Parallel(n_jobs=-1)(
        delayed(repeat)(*case[:4], repeats, visits=case[4]) for case in CASES
    )
    for (criterion, limit, size, two_groups, visits), found in zip(CASES, runs, strict=True):
        chosen = found[~np.isnan(found)]
        rows.append(
            {
                "criterion": criterion,
                "limit": limit,
                "people": size,
                "groups": 2 if two_groups else 3,
                "rows each": visits,
                "chosen": len(chosen) / repeats,
                "met": np.mean(chosen <= limit) if len(chosen) else np.nan,
                "mean": chosen.mean() if len(chosen) else np.nan,
            }
        )
    print(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
