"""Every estimator and the default search on each public table, beside scikit-learn's models."""

import time
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.model_selection import GroupShuffleSplit

import fairdial as fd
from benchmarks import tables
from benchmarks.peers import for_scikit_learn
from fairdial.remedies.methods import estimator_methods


@dataclass(frozen=True)
class Case:
    file: str
    sensitive: str
    outcome: str
    task: str = "binary"
    positive: object = None
    drop: tuple = ()
    person: str | None = None
    count: str | None = None

    def __str__(self):
        return f"{self.file}: {self.outcome}"

    def table(self):
        data = fd.read_table(tables.path(f"{self.file}.csv"), drop=self.drop, outcome=self.outcome)
        if self.count:
            data = data.loc[data.index.repeat(data.pop(self.count))]
        return data.dropna(subset=self.outcome).reset_index(drop=True)


CASES = [
    Case("adult", "sex", "income", positive=">50K"),
    Case("berkeley", "gender", "decision", positive="Admitted", count="applicants"),
    Case("communities_and_crime", "racepctblack", "ViolentCrimesPerPop", "regression"),
    Case("compas1", "race", "two_year_recid"),
    Case("credit_data", "Marital", "Status", positive="good"),
    Case("german_credit", "Gender", "Credit_risk", positive="GOOD"),
    Case("hmda", "race", "high_priced"),
    Case("law_school_admissions", "race1", "bar"),
    Case("mortgageSE", "black", "deny"),
    Case("national_longitudinal_survey", "gender", "income06", "regression"),
    Case("nhanes", "Race1", "Diabetes", drop=("ID", "WTINT2YR")),
    Case("nhanes", "Gender", "BPSysAve", "regression", drop=("ID", "WTINT2YR")),
    Case("obesity_levels", "Gender", "NObeyesdad", "multiclass"),
    Case("propublica", "race", "two_year_recid", drop=("is_recid",)),
    Case("svcensus", "gender", "wageinc", "regression"),
    Case("taiwan_credit", "SEX", "default_payment_next_month", drop=("ID",)),
    Case("wage_panel", "race", "union", person="person"),
    Case("wage_panel", "race", "log_wage", "regression", person="person"),
]
DIAL_OFF = {
    "forest": {"random_state": 0},
    "fair-ridge": {"unfairness": 1},
    "bounded-correlation": {"unfairness": 1},
    "adjusted": {"limit": None, "random_state": 0},
}


COMPARED = {name: x for name, x in estimator_methods().items() if name != "retrained"}
"""With the dial off, retraining gives the model that adjustment does."""


def losses(model, X, y):
    """Each row's squared error, over all classes."""
    if is_classifier(model):
        return ((model.predict_proba(X) - (y.to_numpy()[:, None] == model.classes_)) ** 2).sum(1)
    return (model.predict(X) - y.to_numpy()) ** 2


def against_peers(case, data, trees=500):
    """By method, with its dial off: our held-out loss less the peer's, in its standard errors."""
    X, y = data.drop(columns=case.outcome), data[case.outcome]
    people = X[case.person] if case.person else np.arange(len(X))
    train, test = next(GroupShuffleSplit(1, test_size=0.3, random_state=0).split(X, y, people))
    found = {}
    for method, declared in COMPARED.items():
        if case.task == "multiclass" and method in ("bounded-correlation", "adjusted"):
            continue
        options = DIAL_OFF.get(method, {}) | ({"n_estimators": trees} if method == "forest" else {})
        ours = declared.estimator_class(case.task != "regression")(
            sensitive=case.sensitive, person=case.person, **options
        )
        tested = test
        if ours.needs_sensitive and X[case.sensitive].nunique() <= 20:
            tested = test[X[case.sensitive].iloc[test].isin(X[case.sensitive].iloc[train])]
        unused = [case.person] if ours.needs_sensitive else [case.person, case.sensitive]
        columns = X.drop(columns=unused, errors="ignore")
        peer = for_scikit_learn.counterpart(method, case.task != "regression", columns, trees)
        mine = losses(ours.fit(X.iloc[train], y.iloc[train]), X.iloc[tested], y.iloc[tested])
        peer.fit(columns.iloc[train], y.iloc[train])
        theirs = pd.Series(losses(peer, columns.iloc[tested], y.iloc[tested]))
        by_person = (theirs - theirs.mean()).groupby(np.asarray(people)[tested]).sum()
        found[method] = (mine.mean() - theirs.mean()) * len(tested) / np.sqrt((by_person**2).sum())
    return found


def search(case, data):
    options = {"positive": case.positive, "person": case.person, "task": case.task}
    return fd.tradeoff(data, sensitive=case.sensitive, outcome=case.outcome, **options)


def main(only):
    print("| table |", " | ".join(COMPARED), "| search: loss | unfairness | seconds |")
    print("|---" * (len(COMPARED) + 4) + "|")
    for case in (case for case in CASES if not only or case.file in only):
        data = case.table()
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            excess = against_peers(case, data)
        start = time.perf_counter()
        result = search(case, data)
        cells = [f"{excess[method]:+z.1f}" if method in excess else "" for method in COMPARED]
        for name in ("loss", "unfairness"):
            cells.append(
                " → ".join(
                    f"{value:,.5g}" if value > 100 else f"{value:.3f}"
                    for value in result.held_out[name]
                )
            )
        print(f"| {case} | {' | '.join(cells)} | {time.perf_counter() - start:.0f} |", flush=True)
