"""How a search's loss and unfairness are named and written."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.losses import loss_name
from fairdial.report import formats as fmt
from fairdial.report.wording import METRICS, Term, Vocabulary
from fairdial.tables.table import as_list

if TYPE_CHECKING:
    from fairdial.results.tradeoff import Tradeoff


def of_rates(result: Tradeoff) -> bool:
    """Whether its gaps are between shares, and so are written in points."""
    return (
        not CRITERIA[result.settings["criterion"]].of_ranks
        and result.settings["task"] != "regression"
    )


class Scales:
    def __init__(self, result: Tradeoff) -> None:
        settings = result.settings
        criterion, loss = CRITERIA[settings["criterion"]], settings["loss"]
        cut = settings["threshold"] if settings["selection_rate"] == "free" else 0.5
        self.loss_term, self.loss_name = _loss_term(loss, cut), loss_name(loss, cut)
        self.loss = (
            partial(fmt.fixed, decimals=4) if loss in ("brier", "auc") else self.loss_term.form
        )
        if self.loss is fmt.amount:
            self.loss = fmt.amounts(result.candidates["loss"])
        self.unfairness_name = f"gap in {criterion.title}"
        self.unfairness: fmt.Format = fmt.decimal
        self.of_rates = of_rates(result)
        self.loss_meaning = Vocabulary(result.before.settings)(self.loss_term.meaning)
        if criterion.of_ranks:
            self.unfairness_name = f"largest {criterion.title}"
        else:
            amounts = fmt.amounts(result.candidates["unfairness"])
            self.unfairness = fmt.points if self.of_rates else amounts
        self.unit = " points" if self.of_rates else ""
        self.min_ratio = settings["min_ratio"]
        named = settings["reference"]
        named = list(named.values()) if isinstance(named, Mapping) else as_list(named)
        to = f" to {fmt.series(map(fmt.name, named))}" if named else ""
        self.ratio_name = f"lowest ratio{to} in {criterion.title}"
        self.ratio = partial(fmt.ratio, line=self.min_ratio or 0)
        self.by_ratio = self.min_ratio is not None and settings["limit"] is None
        """Whether models are ranked by their ratios, and not by their gaps."""
        self.ranked_by = "ratio" if self.by_ratio else "unfairness"


def _loss_term(loss: str, cut: float) -> Term:
    if loss == "auc":
        meaning = "how often the score ranks two people wrongly: 0.5 is chance"
        return Term("1 − AUC", "1 − AUC", meaning, fmt.decimal)
    if loss == "error_rate" and cut != 0.5:
        meaning = f"a false positive counts {2 * cut:g}, and a false negative {2 - 2 * cut:g}"
        return Term("Weighted error rate", "Weighted\nerror", meaning)
    return METRICS[loss]
