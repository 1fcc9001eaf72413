"""An audit's arguments, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fairdial.errors import InputError, check_choice, check_number, check_whole
from fairdial.fairness.metrics import TASKS
from fairdial.files.cells.periods import PERIODS
from fairdial.tables.groups import Bins


@dataclass(frozen=True)
class Options:
    """`fairdial.audit` describes each."""

    sensitive: Any
    outcome: Any = None
    score: Any = None
    prediction: Any = None
    task: str | None = None
    positive: Any = None
    threshold: float | None = None
    direction: str = "higher"
    reference: Any = None
    given: Any = None
    by: Any = None
    period: str | None = None
    person: Any = None
    weight: Any = None
    count: Any = None
    selected: Any = None
    bins: Bins | Mapping[Any, Bins] | None = None
    unknown: Any = None
    favorable: Any = None
    min_share: float = 0.0
    min_group_size: int = 0
    tolerance: float = 0.05
    min_ratio: float = 0.8
    confidence: float = 0.95

    def __post_init__(self) -> None:
        if self.sensitive is None:
            raise InputError("sensitive= is needed. Name the column that holds the groups.")
        if self.selected is not None:
            others = (self.score, self.prediction, self.threshold)
            if self.count is None or any(other is not None for other in others):
                raise InputError(
                    "selected= is how many of each row's count= were selected. Give both, "
                    "and no prediction=, score= or threshold=."
                )
        elif self.score is None and self.prediction is None:
            raise InputError(
                "There is nothing to audit. Name the decisions with prediction=, "
                "or the scores with score=."
            )
        if self.task is not None:
            check_choice("task", self.task, TASKS)
        if self.threshold is not None:
            check_number("threshold", self.threshold)
            if self.prediction is not None:
                raise InputError(
                    "threshold= cuts a score, but prediction= already gives the decisions. "
                    "Give one of the two; a column to be cut goes in score=."
                )
        if self.period is not None:
            check_choice("period", self.period, PERIODS)
            if self.by is None:
                raise InputError("period= divides a column of dates. Name that column with by=.")
        check_choice("direction", self.direction, ("higher", "lower"))
        if self.direction == "lower" and self.score is None:
            raise InputError(
                "direction= says how to read a score. Give score= too, or leave it out."
            )
        check_number("min_share", self.min_share, 0, 1)
        check_whole("min_group_size", self.min_group_size, 0)
        check_number("tolerance", self.tolerance, 0)
        check_number("min_ratio", self.min_ratio, 0, 1)
        check_number("confidence", self.confidence, 0.5, 0.99999)
