"""The benchmarks' tables: public ones from the folder FAIRDIAL_DATA, and generated ones."""

import os
from pathlib import Path

import numpy as np
import pandas as pd


def path(name: str) -> Path:
    return Path(os.environ["FAIRDIAL_DATA"]) / name


def public(name: str) -> pd.DataFrame:
    return pd.read_csv(path(name))


def compas() -> pd.DataFrame:
    return public("compas1.csv").drop(columns="decile_score")


def generated(
    rows: int, columns: int = 20, groups: int = 6, levels: int = 0, blanks: float = 0
) -> pd.DataFrame:
    """Features x0, x1, ... (and `place`, given `levels`), a group, and outcomes and outputs.

    `blanks` is the share that is missing in each feature, and a third of it in the group.
    """
    rng = np.random.default_rng(rows + columns)
    group = rng.integers(groups, size=rows)
    x = rng.standard_normal((columns, rows))
    x[0] += group % 2
    signal = x[0] + x[1] * x[2] + np.sin(2 * x[3]) + x[4:10].sum(axis=0) / 3 - 0.5
    table = pd.DataFrame({f"x{j}": values for j, values in enumerate(x)})
    if levels:
        place = rng.integers(levels, size=rows)
        signal += rng.normal(0, 0.5, levels)[place]
        table["place"] = pd.array([f"p{i}" for i in range(levels)]).take(place)
    amount = signal + rng.standard_normal(rows)
    if blanks:
        table = table.mask(rng.random(table.shape) < blanks)
        group = np.where(rng.random(rows) < blanks / 3, -1, group)
    return table.assign(
        group=pd.array([f"group {i}" for i in range(groups)]).take(group, allow_fill=True),
        outcome=(amount > 0).astype(int),
        amount=amount,
        decision=(signal > 0).astype(int),
        score=1 / (1 + np.exp(-signal)),
    )


def features(table: pd.DataFrame) -> list[str]:
    return [name for name in table.columns if name[0] == "x" or name == "place"]
