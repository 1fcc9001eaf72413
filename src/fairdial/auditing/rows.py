"""What an audit's statistics read: rows with counts, from a table or from a GROUP BY."""

from dataclasses import dataclass

from fairdial.fairness.conditional.confounders import Confounders
from fairdial.fairness.metrics import RATES, Task
from fairdial.fairness.views import Kept, View
from fairdial.stats.groups import Grouping
from fairdial.stats.weights import Weights


@dataclass(frozen=True)
class Rows:
    """Validated rows, each with a decision or a score."""

    task: Task
    groupings: list[Grouping]
    """Each attribute, then their intersection."""
    views: list[View]
    """One, or one for each class."""
    weights: Weights
    whole: View | None = None
    """In a multiclass audit, all classes together: every outcome is negative, and a positive
    decision is any error."""
    given: Confounders | None = None

    @property
    def n_rows(self) -> int:
        return len(self.groupings[0].codes)

    @property
    def across_classes(self) -> list[str]:
        """Of several classes: the metrics that are one figure for all.

        With a favourable class, the share that got it is the only one that has to be equal.
        """
        favoured = self.whole is not None and self.whole.favoured is not None
        names = [name for name, rate in RATES.items() if rate.across_classes]
        return [*names, "selection_rate"] if favoured else names

    def take(self, rows: Kept) -> Rows:
        if isinstance(rows, slice):
            return self
        weights = self.weights.take(rows)
        return Rows(
            self.task,
            [grouping.take(rows) for grouping in self.groupings],
            [view.take(rows, weights) for view in self.views],
            weights,
            self.whole and self.whole.take(rows, weights),
            self.given and self.given.take(rows),
        )
