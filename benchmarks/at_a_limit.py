"""What a gap of 0.05 in parity costs on held-out rows, without S at prediction, beside OxonFair."""

import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import fairdial as fd
from benchmarks import tables
from benchmarks.frontier import CASES
from benchmarks.peers import for_lightgbm
from benchmarks.peers.for_oxonfair import Sweep

SPLITS, LIMIT = 8, 0.05


def one_split(X, y, s, seed):
    """By model: the error, AUC and gap."""
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, random_state=seed, stratify=y)
    coded, with_s = for_lightgbm.categorical(X), X.assign(s=s)
    scores = {}
    for name, limit in (("plain", None), ("adjusted", LIMIT)):
        model = fd.AdjustedClassifier(sensitive="s", limit=limit, random_state=seed)
        scores[name] = model.fit(with_s.iloc[train], y[train]).predict_proba(X.iloc[test])
    peer = for_lightgbm.model().fit(coded.iloc[train], y[train])
    scores["LightGBM"] = peer.predict_proba(coded.iloc[test])
    peer = Sweep(coded.iloc[train], y[train], s[train]).meet(LIMIT)
    scores["OxonFair"] = peer.predict_proba(coded.iloc[test])
    for name, shares in scores.items():
        margin = shares[:, 1] - shares[:, 0]
        gap = np.ptp([np.mean(margin[s[test] == group] >= 0) for group in (0, 1)])
        error, auc = np.mean((margin >= 0) != y[test]), roc_auc_score(y[test], margin)
        yield {"model": name, "error": error, "AUC": auc, "gap": gap, "met": gap <= LIMIT}


def main(only):
    for name, (file, outcome, positive, attribute, group) in CASES.items():
        if only and name not in only:
            continue
        X = tables.public(file).drop(columns="decile_score", errors="ignore")
        y, s = (
            1 * (X.pop(x) == label).to_numpy()
            for x, label in ((outcome, positive), (attribute, group))
        )
        with warnings.catch_warnings(action="ignore"):
            rows = [row for seed in range(SPLITS) for row in one_split(X, y, s, seed)]
        found = pd.DataFrame(rows).groupby("model", sort=False)
        table = found.mean().join(found[["error", "AUC"]].std(), rsuffix=" sd")
        print(f"\n{name}, mean of {SPLITS} splits\n{table.round(4).to_string()}", flush=True)
