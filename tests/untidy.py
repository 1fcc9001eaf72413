"""One seeded generator of untidy tables. No row describes a real person."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

QUIRKS = (
    *("blanks", "telling blanks", "two values and blanks", "constant", "all blank"),
    *("rare levels", "many levels", "ties", "outliers", "repeated people"),
    *("tiny groups", "unknown groups", "rare outcome"),
)
TASKS = ("binary", "multiclass", "regression")


@dataclass(frozen=True)
class Untidy:
    X: pd.DataFrame
    """The features, the attribute `group` and, with repeated people, `who`."""
    y: pd.Series
    quirks: frozenset

    @property
    def person(self):
        return "who" if "who" in self.X else None

    @property
    def table(self):
        return self.X.assign(y=self.y)


def untidy(seed, task="binary", *, rows=None, quirks=None, noise=False):
    """By default the seed picks the size and about half of the quirks; seed 0 takes them all.

    With `noise`, the outcome has nothing to do with any column, but a person's rows share it.
    """
    rng = np.random.default_rng([seed, TASKS.index(task)])
    rows = rows or int(rng.choice([60, 250, 700]))
    if quirks is None:
        quirks = [quirk for quirk in QUIRKS if not seed or rng.random() < 0.5]
    has = frozenset(quirks).__contains__
    n = rows // 4 if has("repeated people") else rows

    def some(share):
        return rng.random(n) < share

    group = rng.choice(["a", "b", "c"], n, p=[0.5, 0.3, 0.2]).astype(object)
    kind = rng.integers(4, size=n)
    X = pd.DataFrame({"x": rng.normal(group == "b"), "z": rng.normal(size=n)})
    X["kind"] = np.array(list("pqrs"), object)[kind]
    latent = rng.normal(size=n) + (0 if noise else X["x"] + X["z"] + kind / 2)
    y = _outcome(np.asarray(latent), task, has("rare outcome"))
    high = np.asarray(latent > np.median(latent))

    if has("ties"):
        X["z"] = X["z"].round()
        X["mostly_zero"] = some(0.1) * rng.integers(1, 4, size=n)
    if has("outliers"):
        X.loc[rng.choice(n, 2), "x"] = 1e9, -1e4
    if has("rare levels"):
        X.loc[rng.choice(n, 7), "kind"] = list("tuuvvvv")
        X["flag"] = np.arange(n) < rng.integers(1, 8)
    if has("many levels"):
        X["place"] = [f"p{k}" for k in rng.integers(max(n // rng.choice([2, 6, 15]), 2), size=n)]
    if has("two values and blanks"):
        X["yes"] = np.where(some(np.where(high & (not noise), 0.6, 0.2)), np.nan, some(0.5))
    if has("telling blanks"):
        X["told"] = np.where(some(0.4 if noise else 0.05 + 0.6 * high), np.nan, rng.normal(size=n))
        X["once"] = np.where(np.arange(n) == (0 if noise else high.argmax()), np.nan, X["z"] ** 2)
    if has("blanks"):
        for name in ("x", "z", "kind"):
            X[name] = X[name].mask(some(0.15))
        y = y.mask(some(0.03))
    if has("constant"):
        X["same"], X["one"] = 1.5, "only"
    if has("all blank"):
        X["empty"], X["nothing"] = np.nan, None
    if has("tiny groups"):
        group[rng.choice(n, 4)] = list("deee")
    if has("unknown groups"):
        group[some(0.2)] = None
    X["group"] = group

    if has("repeated people"):
        who = rng.permutation(np.repeat(np.arange(n), rng.integers(1, 8, size=n)))
        X, y = X.iloc[who].reset_index(drop=True), y.iloc[who].reset_index(drop=True)
        X["who"], X["visit"] = who, rng.normal(size=len(who))
    return Untidy(X, y.rename("y"), frozenset(quirks))


def _outcome(latent, task, rare):
    if task == "regression":
        return pd.Series(np.maximum(latent - np.quantile(latent, 0.95), 0) if rare else latent)
    shares = {"binary": [0.97 if rare else 0.55], "multiclass": [0.45, 0.98 if rare else 0.75]}
    labels = ["No", "Yes"] if task == "binary" else ["low", "mid", "top"]
    return pd.Series(
        np.array(labels, object)[np.digitize(latent, np.quantile(latent, shares[task]))]
    )
