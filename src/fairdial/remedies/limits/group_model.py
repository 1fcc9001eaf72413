"""The groups, estimated or known, that a remedy acts on to meet a limit."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fairdial.errors import listing
from fairdial.learners.trees.binning import Binned
from fairdial.learners.trees.boosting import Boosted, Boosting, Fold
from fairdial.remedies.common.validation import Validation
from fairdial.stats.arrays import Array, divide
from fairdial.stats.columns import Columns, Target, class_shares
from fairdial.stats.groups import Grouping
from fairdial.stats.people import rows_per_person
from fairdial.tables.group_coding import GroupCoding
from fairdial.tables.table import Table
from fairdial.tables.values import cell_error

_ENOUGH_ROWS, _ENOUGH_MEMBERS = 10_000, 2000
"""In people: for a model of the groups, and in its smallest group. More only costs time."""


@dataclass(frozen=True)
class GroupModel:
    """One attribute, estimated or known, and the terms that are made of it.

    P(g, y | x)/P(g, y) − P(y | x)/P(y) is P(y | x)/P(y) · (P(g | x, y)/P(g | y) − 1), so one model
    of the group, with the outcome as a last column, serves every y.
    """

    model: Boosted | GroupCoding
    outcomes: list[int | None]
    shares: Array
    """Shape (outcomes, steering groups): P(g), or P(g | y)."""
    outcome_shares: Array
    steering: Array | None = None
    """If the groups are known: the codes of those that steer."""

    def terms(self, table: Table, columns: Columns, scores: Array, n_jobs: int | None) -> Array:
        """Shape (rows, outcomes · steering groups), for a table that `columns` holds coded."""
        if isinstance(self.model, Boosted):
            return self.estimated_terms(columns, scores, n_jobs)
        series = table.column(self.model.name, "sensitive")
        codes = self.model.codes(series)
        if (codes < 0).any():
            known = listing(self.model.labels)
            raise cell_error(series, codes < 0, f"is none of the model's groups, {known}")
        return self.known_terms(codes, scores)

    def estimated_terms(self, columns: Columns, scores: Array, n_jobs: int | None) -> Array:
        assert isinstance(self.model, Boosted)
        n_rows = columns.n_rows
        inputs = (
            columns if y is None else columns.with_number(np.full(n_rows, y)) for y in self.outcomes
        )
        members = (class_shares(self.model.predict(each, n_jobs)) for each in inputs)
        return self._terms((each[:, : self.shares.shape[1]] for each in members), scores)

    def known_terms(self, codes: Array, scores: Array) -> Array:
        """They are 0 for people of no steering group."""
        members = codes[:, None] == self.steering
        return self._terms([members] * len(self.outcomes), scores) * members.any(axis=1)[:, None]

    def _terms(self, members: Iterable[Array], scores: Array) -> Array:
        blocks = []
        for outcome, member, shares, overall in zip(
            self.outcomes, members, self.shares, self.outcome_shares, strict=True
        ):
            block = np.nan_to_num(divide(member, shares) - 1)
            blocks.append(
                block if outcome is None else block * (scores if outcome else 1 - scores) / overall
            )
        return np.hstack(blocks)


def _shares(validation: Validation, attribute: Grouping) -> tuple[Array, Array]:
    """`GroupModel.shares` and `outcome_shares`."""
    target = validation.rule.target(validation.training.target)
    weight = np.ones(validation.n_rows) if target.weight is None else target.weight
    outcomes = validation.criterion.outcomes
    among = np.array(
        [np.full(len(weight), True) if y is None else target.values == y for y in outcomes]
    )
    sums = np.array(
        [attribute.sum(1.0 * each, target.weight)[attribute.steering] for each in among]
    )
    masses = (among * weight).sum(axis=1)
    return sums / masses[:, None], masses / weight.sum()


def known_groups(validation: Validation, attribute: Grouping) -> GroupModel:
    coding = GroupCoding.of(attribute, validation.training.unknown)
    shares = _shares(validation, attribute)
    return GroupModel(coding, validation.criterion.outcomes, *shares, attribute.steering)


class GroupFits:
    """Out-of-fold and final models of one attribute, on no more rows than they need."""

    def __init__(self, validation: Validation, attribute: Grouping, binned: Binned) -> None:
        self._validation, self._outcomes = validation, validation.criterion.outcomes
        self._shares = _shares(validation, attribute)
        target = validation.rule.target(validation.training.target)
        smallest = attribute.sizes()[attribute.steering].min() / validation.n_rows
        rows_each = rows_per_person(target)
        wanted = max(
            _ENOUGH_ROWS * rows_each, _ENOUGH_MEMBERS * rows_each / smallest, validation.n_rows / 10
        )
        folds, self._serving = _sampled_folds(validation, math.ceil(wanted))
        self._sampled = len(folds[0][0]) >= wanted
        if self._outcomes != [None]:
            binned = binned.with_flag(target.values)
        self._fits = [
            Boosting(binned, each, folds, validation.seed, validation.n_jobs)
            for each in _targets(attribute, target)
        ]

    def for_fold(self, number: int) -> GroupModel:
        """A model that has not seen this fold's test rows."""
        return self._model([fits.models[self._serving[number]] for fits in self._fits])

    @cached_property
    def final(self) -> GroupModel:
        if self._sampled:
            return self.for_fold(0)
        return self._model([fits.fit(np.arange(self._validation.n_rows)) for fits in self._fits])

    def _model(self, parts: list[Boosted]) -> GroupModel:
        whole = parts[0]
        if len(parts) > 1:
            whole = replace(whole, ensembles=[x for part in parts for x in part.ensembles])
        return GroupModel(whole, self._outcomes, *self._shares)


def _targets(attribute: Grouping, like: Target) -> list[Target]:
    """The groups as classes; all that do not steer form a last one.

    Estimated groups give their memberships as numbers, whose expectations are P(g | x) too.
    """
    if attribute.estimated:
        members = (attribute.members(group, like.weight) for group in attribute.steering)
        return [replace(like, values=each, n_classes=0) for each in members]
    recoded = np.full(attribute.size, len(attribute.steering))
    recoded[attribute.steering] = np.arange(len(attribute.steering))
    groups = recoded[attribute.codes]
    return [replace(like, values=groups, n_classes=groups.max() + 1)]


def _sampled_folds(validation: Validation, wanted: int) -> tuple[list[Fold], list[int]]:
    """Folds that fit at most `wanted` rows, and which of them serves each of the validation's.

    If the odd folds hold so many, and the even ones too, each half's model serves the other half.
    """
    tests, rng = [test for _, test in validation.folds], np.random.default_rng(validation.seed)
    n_models = len(tests)
    if n_models > 2 and validation.n_rows - sum(map(len, tests[::2])) >= wanted:
        n_models = 2

    def sample(rows: Array, size: int) -> Array:
        return rows if len(rows) <= size else np.sort(rng.choice(rows, size, replace=False))

    folds = []
    for first in range(n_models):
        tested = np.zeros(validation.n_rows, bool)
        tested[np.concatenate(tests[first::n_models])] = True
        train, test = np.flatnonzero(~tested), np.flatnonzero(tested)
        folds.append((sample(train, wanted), sample(test, wanted // 2)))
    return folds, [number % n_models for number in range(len(tests))]
