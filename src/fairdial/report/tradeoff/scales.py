"""How a search's loss and unfairness are named and written."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.metrics import LOSSES
from fairdial.report import formats as fmt
from fairdial.report.wording import METRICS, Vocabulary

if TYPE_CHECKING:
    from fairdial.results.tradeoff import Tradeoff


class Scales:
    def __init__(self, result: Tradeoff) -> None:
        criterion, loss = CRITERIA[result.settings["criterion"]], result.settings["loss"]
        self.loss_term = METRICS[loss]
        self.loss_name = LOSSES[loss]
        self.loss = partial(fmt.fixed, decimals=4) if loss == "brier" else self.loss_term.form
        if self.loss is fmt.amount:
            self.loss = fmt.amounts(result.candidates["loss"])
        self.unfairness_name = f"gap in {criterion.title}"
        self.unfairness: fmt.Format = fmt.decimal
        self.of_rates = not criterion.of_ranks and result.settings["task"] != "regression"
        self.loss_meaning = Vocabulary(result.before.settings)(self.loss_term.meaning)
        if criterion.of_ranks:
            self.unfairness_name = f"largest {criterion.title}"
        elif not self.of_rates:
            self.unfairness = fmt.amounts(result.candidates["unfairness"])
