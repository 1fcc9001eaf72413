"""Drivers against LightGBM's TreeSHAP, and subgroups against SliceLine and a LightGBM fit."""

from functools import partial

import numpy as np
import pandas as pd

import fairdial as fd
from benchmarks import tables
from benchmarks.peers import for_lightgbm, for_sliceline
from benchmarks.timing import HEADER, Job, Side, compare


def drivers():
    adult, numeric = tables.public("adult.csv"), tables.generated(30_000, 12, groups=2)
    cases = {
        "Adult": (adult, "sex", adult.drop(columns=["income", "sex"]), adult["income"]),
        "30k × 12 numbers": (
            numeric,
            "group",
            numeric[tables.features(numeric)],
            numeric["outcome"],
        ),
    }
    for name, (data, sensitive, features, outcome) in cases.items():
        X = for_lightgbm.categorical(features)
        model = for_lightgbm.model().fit(X, outcome)
        yield Job(
            f"find_drivers, {name}",
            "TreeSHAP",
            5,
            partial(fd.find_drivers, model, data, sensitive=sensitive),
            Side(partial(model.predict, X, pred_contrib=True)),
            lambda ours, _: (ours.shares["high"] - ours.shares["low"]).max() <= 2 * 1.96 * 0.005,
            repeats=3,
        )


def _planted(rows, columns, categorical):
    """Errors are 20 points likelier in a corner of the first two columns."""
    rng = np.random.default_rng(rows)
    x = rng.random((columns, rows))
    errors = rng.random(rows) < 0.15 + 0.2 * ((x[0] < 0.2) & (x[1] >= 0.8))
    labels = pd.array([f"level {k}" for k in range(10)])
    own = (labels.take((10 * values).astype(int)) if categorical else values for values in x)
    return pd.DataFrame({f"x{j}": values for j, values in enumerate(own)}), errors


def subgroups():
    def found_it(ours, _):
        return {condition.feature for condition in ours.conditions[0]} >= {"x0", "x1"}

    for kind in ("numbers", "categories"):
        for rows, columns in ((200_000, 12), (1_000_000, 20)):
            table, errors = _planted(rows, columns, kind == "categories")
            ours = partial(
                fd.find_subgroups, table, outcome=np.zeros(rows, bool), prediction=errors
            )
            if columns == 12:
                peer = partial(for_sliceline.find, for_sliceline.binned(table), 1.0 * errors)
                yield Job(
                    f"find_subgroups, 200k × 12 {kind}",
                    "SliceLine, depth 2",
                    10,
                    ours,
                    Side(peer),
                    found_it,
                    1,
                )
            else:
                peer = partial(for_lightgbm.model().fit, for_lightgbm.categorical(table), errors)
                yield Job(
                    f"find_subgroups, 1M × 20 {kind}",
                    "a LightGBM fit",
                    2,
                    ours,
                    Side(peer),
                    found_it,
                    3,
                )


def main(only):
    print(HEADER)
    for jobs in (drivers, subgroups):
        for job in jobs() if not only or jobs.__name__ in only else ():
            print(compare(job), flush=True)
