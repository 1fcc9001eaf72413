"""The one GROUP BY behind the audit of a large table, and its result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from fairdial.auditing.large.buckets import Buckets
from fairdial.errors import InputError, listing, quoted
from fairdial.fairness.metrics import BRIER, MEANS
from fairdial.files.engines import LargeTable, aliases
from fairdial.stats.arrays import Array
from fairdial.stats.weights import Weights

MAX_CELLS = 5_000_000


class NeedsRowsError(Exception):
    """Grouping would not shrink the table. The message says why."""


@dataclass(frozen=True)
class Plan:
    """What to group by and what to sum. Columns go by their names in the table."""

    labels: Sequence[str]
    """Grouped by as they are."""
    numbers: dict[str, str]
    """By role (score, outcome, count, weight), the columns that are read as numbers."""
    buckets: Buckets | None = None
    centres: dict[str, float] = field(default_factory=dict)
    """The means to take, each about a typical value so that its variance keeps its digits."""

    def query(self, frame: Any) -> Any:
        names = aliases(self.labels, list(self.numbers))
        keys = names[: len(self.labels)]
        floats = [nw.col(name).cast(nw.Float64) for name in names[len(keys) :]]
        # DuckDB and Spark count NaN as above any threshold.
        frame = frame.select(
            *keys,
            **{r: nw.when(~x.is_nan()).then(x) for r, x in zip(self.numbers, floats, strict=True)},
        )
        frame, mass, sums, extremes = self._weighed(frame)
        more: dict[str, Any] = {}
        if self.buckets is not None:
            more |= self.buckets.keys(nw.col("score"))
        if "outcome" in self.numbers:
            more["unknown"] = nw.col("outcome").is_null()
        for name, centre in self.centres.items():
            value = _mean_of(name) - centre if centre else _mean_of(name)
            sums[f"first_{name}"] = value if mass is None else value * mass
            sums[f"second_{name}"] = sums[f"first_{name}"] * value
        if more or sums:
            frame = frame.with_columns(**more, **sums)
        totals = [nw.len().alias("rows"), *(nw.col(name).sum() for name in sums)]
        for name in [*extremes, *(role for role in ("score", "outcome") if role in self.numbers)]:
            totals += [nw.col(name).min().alias(f"low_{name}")]
            totals += [nw.col(name).max().alias(f"high_{name}")]
        return frame.group_by(*keys, *more).agg(*totals).head(MAX_CELLS + 1)

    def _weighed(self, frame: Any) -> tuple[Any, Any, dict[str, Any], list[str]]:
        """The rows that count, a row's weight, the sums for `Weights`, and the columns of flaws."""
        roles = [role for role in ("count", "weight") if role in self.numbers]
        if not roles:
            return frame, None, {}, []
        flaws = {}
        for role in roles:
            value = nw.col(role)
            whole = [value.clip(0, 1e18).floor() == value] if role == "count" else []
            sound = nw.all_horizontal(value >= 0, value < np.inf, *whole, ignore_nulls=False)
            flaws[f"flaw_{role}"] = nw.when(~sound.fill_null(False)).then(value.fill_null(np.nan))
        mass = nw.col(roles[0]) * nw.col(roles[1]) if len(roles) > 1 else nw.col(roles[0])
        sums = {"total_count": nw.col("count")} if "count" in roles else {}
        if "weight" in roles:
            sums |= {"total_weight": mass, "total_squares": mass * nw.col("weight")}
        flawed = nw.any_horizontal(*(~nw.col(name).is_null() for name in flaws), ignore_nulls=True)
        return frame.with_columns(**flaws).filter((mass != 0) | flawed), mass, sums, list(flaws)


def _mean_of(name: str) -> Any:
    """A metric, or the Brier score for either outcome, which labels decide later."""
    score = nw.col("score")
    if name in MEANS:
        return MEANS[name].of(score, nw.col("outcome"))
    return score if name == "mean_score" else BRIER.of(score, float(name == "brier_positive"))


class Grouped:
    """A row for each combination of labels and bucket."""

    def __init__(self, table: LargeTable, plan: Plan) -> None:
        self.plan = plan
        self.cells = table.collect(plan.query, plan.labels, list(plan.numbers.values()))
        self._check()

    def __getitem__(self, name: str) -> Array:
        return self.cells[name].cast(pa.float64()).to_numpy()

    @property
    def weights(self) -> Weights:
        count = self["total_count" if "count" in self.plan.numbers else "rows"]
        if "weight" not in self.plan.numbers:
            return Weights.of(count, None)
        return Weights(count, self["total_weight"], self["total_squares"])

    def moments(self, name: str) -> tuple[Array, Array]:
        """Each row's mean of something that its people have, and the variance among them."""
        weight = self.weights.weight
        mean = self[f"first_{name}"] / weight
        variance = np.maximum(self[f"second_{name}"] / weight - mean * mean, 0)
        return mean + self.plan.centres[name], variance

    def _check(self) -> None:
        for role, name in self.plan.numbers.items():
            if role in ("count", "weight"):
                bad = self.cells[f"low_flaw_{role}"].drop_null().to_numpy()
                what = "a count: a whole number" if role == "count" else "a weight: a number"
                problem = f"is not {what}, 0 or more. Correct it or remove the row"
            else:
                # Missing numbers are null by now. A NaN would be one that the engine let through.
                ends = [self.cells[f"{end}_{role}"].drop_null() for end in ("low", "high")]
                bad = np.concatenate([end.to_numpy() for end in ends])
                bad = bad[~np.isfinite(bad)]
                problem = "is not a finite number. Correct it or leave it empty"
            if len(bad):
                raise InputError(f"{bad[0]:g} in {quoted(name)} {problem}.")
        if not len(self.cells):
            raise InputError("Every weight or count is zero, so no row counts.")
        if len(self.cells) > MAX_CELLS:
            ranges = " with the ranges of the score" if self.plan.buckets else ""
            raise NeedsRowsError(
                f"{listing(self.plan.labels)} make over {MAX_CELLS:,} combinations{ranges}"
            )
