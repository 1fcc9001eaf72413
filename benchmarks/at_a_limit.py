"""What a limit costs on held-out rows: our remedies beside the peers', all on LightGBM.

error-parity is included if it can be imported.
"""

import warnings
from dataclasses import dataclass, field
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import fairdial as fd
from benchmarks import tables
from benchmarks.frontier import CASES
from benchmarks.peers import for_fairlearn, for_lightgbm
from benchmarks.peers.for_oxonfair import Sweep

SPLITS = 6
FREE = {"selection_rate": "free"}


@dataclass(frozen=True)
class Trial:
    table: str
    aim: dict
    peers: bool = False
    """They take a gap, with a free share and no margin."""
    settings: dict = field(default_factory=dict)


TRIALS = {
    "Adult": Trial("Adult", FREE | {"limit": 0.05, "confidence": 0.5}, peers=True),
    "law": Trial("law school", FREE | {"limit": 0.05, "confidence": 0.5}, peers=True),
    "COMPAS": Trial("COMPAS", FREE | {"limit": 0.05, "confidence": 0.5}, peers=True),
    "Adult-0.03": Trial("Adult", FREE | {"limit": 0.03, "confidence": 0.5}),
    "COMPAS-ratio": Trial(
        "COMPAS", {"selection_rate": 0.5, "min_ratio": 0.85, "confidence": 0.5, "favorable": 0}
    ),
    "hmda": Trial(
        "hmda",
        {
            "selection_rate": 0.7,
            "min_ratio": 0.78,
            "confidence": 0.5,
            "favorable": 0,
            "reference": "White",
            "min_group_size": 500,
        },
        settings={"monotone_constraints": [1, 1, -1, 1, 1, -1, -1, 1]},
    ),
}


def read(name):
    """The features, the outcome, the attribute, and the two groups that are compared."""
    if name == "hmda":
        X = tables.public("hmda.csv").drop(columns="sex")
        return X, X.pop("high_priced").to_numpy(), X.pop("race").to_numpy(), ("Black", "White")
    file, outcome, positive, attribute, group = CASES[name]
    X = tables.public(file).drop(columns="decile_score", errors="ignore")
    return (
        X,
        1 * (X.pop(outcome) == positive).to_numpy(),
        1 * (X.pop(attribute) == group).to_numpy(),
        (0, 1),
    )


def ours(trial, X, y, s, train, test, seed):
    """By model: its decisions and scores."""
    learner, rows = for_lightgbm.model().set_params(**trial.settings), X.assign(s=s)
    no_limit = {"limit": None, "min_ratio": None}
    models = {
        "no remedy": fd.RetrainedClassifier(learner, **trial.aim | no_limit),
        "adjusted": fd.AdjustedClassifier(learner, **trial.aim),
        "retrained": fd.RetrainedClassifier(learner, **trial.aim),
    }
    if trial.peers:
        models["adjusted, default learner"] = fd.AdjustedClassifier(**trial.aim)
        models["group thresholds, with S"] = fd.AdjustedClassifier(
            learner, use_sensitive=True, **trial.aim
        )
    for name, model in models.items():
        model.set_params(sensitive="s", random_state=seed).fit(rows.iloc[train], y[train])
        yield name, model.predict(rows.iloc[test]), model.predict_proba(rows.iloc[test])[:, 1]


def peers(trial, X, y, s, train, test, seed):
    coded, limit = for_lightgbm.categorical(X), trial.aim["limit"]
    known, new = (coded.iloc[train], y[train], s[train]), coded.iloc[test]
    margin = np.diff(Sweep(*known).meet(limit).predict_proba(new))[:, 0]
    yield "OxonFair", margin >= 0, margin
    # fairlearn bounds each group's distance from the overall rate.
    bound = limit * max(s.mean(), 1 - s.mean())
    reduction = for_fairlearn.reduction(for_lightgbm.model(), "demographic_parity", bound, *known)
    yield "fairlearn", reduction.predict(new, random_state=seed), None
    if find_spec("error_parity"):
        from benchmarks.peers import for_error_parity

        yield "error-parity, with S", for_error_parity.decisions(*known, limit, new, s[test]), None


def one_split(trial, X, y, s, groups, seed):
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, random_state=seed, stratify=y)
    wanted = trial.aim.get("favorable", 1)
    for side in (ours, peers) if trial.peers else (ours,):
        for name, decisions, scores in side(trial, X, y, s, train, test, seed):
            selected = decisions == wanted
            rates = [selected[s[test] == group].mean() for group in groups]
            yield {
                "model": name,
                "error": np.mean(decisions != y[test]),
                "AUC": np.nan if scores is None else roc_auc_score(y[test], scores),
                "gap": np.ptp(rates),
                "ratio": min(rates) / max(rates),
                "selected": selected.mean(),
                "precision": np.mean(y[test][selected] == wanted),
            }


def main(only):
    for name, trial in TRIALS.items():
        if only and name not in only:
            continue
        data = read(trial.table)
        with warnings.catch_warnings(action="ignore"):
            rows = [row for seed in range(SPLITS) for row in one_split(trial, *data, seed)]
        found = pd.DataFrame(rows).groupby("model", sort=False)
        table = found.mean().join(found[["error", "AUC"]].std(), rsuffix=" sd")
        print(f"\n{name}, mean of {SPLITS} splits\n{table.round(4).to_string()}", flush=True)
