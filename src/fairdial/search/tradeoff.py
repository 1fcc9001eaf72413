"""The public `tradeoff`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from fairdial.auditing.comparing.differences import differences
from fairdial.auditing.proxies.hunt import hunt
from fairdial.docstrings import documented
from fairdial.errors import InputError, check_choice, check_number, check_whole, listing, quoted
from fairdial.fairness.criteria import Criterion, CriterionName, check_given
from fairdial.fairness.decisions import SIDES, Rule
from fairdial.fairness.losses import Loss
from fairdial.fairness.metrics import Task
from fairdial.notes import ordered_notes
from fairdial.remedies.common.base import check_jobs, seed_of
from fairdial.remedies.common.standard import (
    SelectionRate,
    check_one_cut,
    criterion_for,
    read_limit,
    read_standard,
)
from fairdial.remedies.common.training import Training
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.outcome_fits import OutcomeFits
from fairdial.remedies.methods import METHODS, MethodName
from fairdial.results.proxies import Proxies
from fairdial.results.tradeoff import Tradeoff
from fairdial.runtime import progress
from fairdial.runtime.process import keeping_warning_filters
from fairdial.search import explaining, record
from fairdial.search.exploring import Exploration, usable_methods
from fairdial.search.held_out import HeldOut, check_reference, hold_out
from fairdial.search.own_estimator import fitted_notes, read_challengers
from fairdial.search.parts import Roles
from fairdial.search.splitting import Split, split
from fairdial.tables.groups import Bins, as_confounders
from fairdial.tables.labels import all_truths, positive_label
from fairdial.tables.table import Table, as_list


@documented
@keeping_warning_filters
def tradeoff(
    data: Any,
    *,
    sensitive: Any,
    outcome: Any,
    test: Any = None,
    positive: Any = None,
    favorable: Any = None,
    task: Task | None = None,
    features: Any = None,
    categorical: Any = None,
    person: Any = None,
    weight: Any = None,
    unknown: Any = None,
    bins: Bins | Mapping[Any, Bins] | None = None,
    proxies: Any = None,
    methods: MethodName | Sequence[MethodName] | None = None,
    estimator: Any = None,
    challengers: Mapping[str, Any] | None = None,
    criterion: CriterionName | None = None,
    threshold: float | None = None,
    selection_rate: SelectionRate = None,
    given: Any = None,
    loss: Loss | None = None,
    limit: float | None = None,
    min_ratio: float | None = None,
    reference: Any = None,
    confidence: float = 0.9,
    max_cost: float | None = None,
    min_group_size: int = 100,
    allow_sensitive: bool = False,
    cv: int = 5,
    random_state: int | None = 0,
    n_jobs: int | None = -1,
) -> Tradeoff:
    """Try the remedies out of sample, choose one, and audit it on rows that were set aside.

    Parameters
    ----------
    test : DataFrame
        The rows to set aside, such as a later period. By default, a quarter of `data`.
    features : name or list of names
        By default, all the other columns, except identifiers and free text. A column that all but
        equals the outcome is refused unless it is named.
    proxies : name or list of names
        The columns to deweight. By default, those that `find_proxies` suggests on the search's
        rows, and also those that drive the baseline's gap.
    methods : str or list of str
        Some of "adjusted", "retrained", "group-thresholds", "dropped", "forest", "neighbors",
        "ridge", "fair-ridge" and "bounded-correlation". By default, all that suit the table.
    estimator : estimator
        Your own model, unfitted. It is the baseline, and the model that is adjusted, retrained and
        fitted without columns. If it has monotone constraints, a method that ignores them is
        chosen only if it is named.
    challengers : dict of estimators by name
        More models of your own, as candidates.
    criterion : str
        "s_correlation", or any criterion of `audit`. By default, "demographic_parity" with
        `min_ratio`, and otherwise "s_correlation".
    threshold : float
        The probability from which the baseline's decision is positive. By default, 0.5.
    loss : {"error_rate", "brier", "auc", "mae", "mse"}
        "auc" is 1 − AUC. By default, "brier" under S-correlation and else "error_rate"; for a
        number, "mae".
    limit : float
        Choose the lowest loss whose unfairness is within this. A gap in regression is in the
        outcome's units.
    confidence : float
        How sure to be that the limit holds on new people. It sets the margin; 0.5 leaves none.
    max_cost : float
        Choose the least unfair model that gives up at most this share of the baseline's advantage
        over a constant. With no limit or ratio either, the least unfair at no measurable cost.
    min_group_size : int
        Groups with fewer search rows do not steer the choice. They are still audited.
    allow_sensitive : bool
        Whether a model that needs S at prediction may be chosen.

    Returns
    -------
    Tradeoff
        Every candidate, the chosen model, and its audit beside the baseline's.

    Examples
    --------
    >>> import fairdial as fd
    >>> loans = fd.datasets.make_loans(3000)
    >>> result = fd.tradeoff(loans, sensitive="race", outcome="repaid", methods="ridge", limit=0.1)
    >>> result.chosen["method"], result.chosen["unfairness"] < 0.1
    ('ridge', True)
    """
    check_jobs(n_jobs)
    bounds, seed = read_limit(limit, min_ratio, confidence), seed_of(random_state)
    max_cost = None if max_cost is None else check_number("max_cost", max_cost, 0, 1)
    asked = list(dict.fromkeys(check_choice("methods", name, METHODS) for name in as_list(methods)))
    table, rivals = Table(data), read_challengers(challengers)
    roles = Roles(sensitive, outcome, features, categorical, given, person, weight, unknown, bins)
    rows = split(table, None if test is None else Table(test, "test"), roles, task, seed)
    training, search, notes = rows.training, rows.search, list[str]()
    steered_by = criterion_for(criterion, bounds, bool(training.classes))
    check_given(steered_by, given)
    standard = read_standard(
        training.classes,
        training.outcome,
        _rule(training, steered_by, positive, favorable, threshold),
        bounds,
        notes,
        criterion=steered_by.name,
        favorable=favorable,
        selection_rate=selection_rate,
        reference=reference,
    )
    check_one_cut(threshold, standard.selection_rate)
    attributes, steering_notes = standard.steering(training.groupings, min_group_size)
    if not attributes:
        among = "three quarters of the rows" if test is None else "rows"
        raise InputError(f"In the search's {among}, {steering_notes[0].body}")
    check_reference(rows.aside, reference)
    notes += steering_notes
    if len(attributes) > 1:
        notes.append("Each attribute steers by itself; their intersection is only audited.")
    confounders = as_confounders(search.given, None, notes) if search.given else None
    validation = Validation(
        training,
        standard,
        attributes,
        estimator=estimator,
        min_group_size=min_group_size,
        cv=check_whole("cv", cv, 2),
        seed=seed,
        n_jobs=n_jobs,
        loss=_loss(training, steered_by, loss),
        given=confounders,
    )
    notes += fitted_notes(validation, rivals, allow_sensitive)

    coded = training.features, training.columns, training.groupings
    found = hunt(*coded, search.outcome, search.person, [], 0.95, seed)
    turned = found.suggested if proxies is None else _named_proxies(table, training, proxies)
    usable = usable_methods(validation, asked, notes)
    exploration = Exploration(
        usable, bool(asked), rivals, turned, proxies is None, max_cost, allow_sensitive
    )
    return _search(validation, exploration, rows, found, notes, own_test=test is not None)


def _search(
    validation: Validation,
    exploration: Exploration,
    rows: Split,
    proxies: Proxies,
    notes: list[str],
    own_test: bool,
) -> Tradeoff:
    training, limit, max_cost = validation.training, validation.limit, exploration.max_cost
    sets = exploration.run(validation, notes)
    if not exploration.proxies and not validation.drivers:
        notes.append("No proxy stands out, so nothing is deweighted. Name some with proxies=.")
    chosen, baseline = sets[0].choose(limit, max_cost), sets[0].baseline
    models, tested = {}, {}
    wanted = dict.fromkeys(c for c in (baseline, chosen) if c is not None)
    for candidate in progress.track(wanted, "Auditing on the set-aside rows", len(wanted)):
        models[candidate] = exploration.every_method[candidate.method].fit(validation, candidate)
        tested[candidate] = hold_out(validation, models[candidate], rows.aside)
    held_out = [{"model": "before", **tested[baseline].figures}]
    notes += [*OutcomeFits.of(validation).notes, *explaining.newcomer_notes(validation, rows.aside)]
    if chosen is not None:
        held_out.append({"model": "after", **tested[chosen].figures})
        notes += explaining.held_out_notes(tested[chosen], chosen, len(rows.aside.outcome))
        notes += exploration.every_method[chosen.method].remarks(chosen, bool(training.classes))
        notes += explaining.model_notes(chosen)
        notes += [x for x in ordered_notes(models[chosen].notes_) if x.level == "warning"]
        notes += [] if validation.share is None else validation.share_notes(chosen.selected)
        uncovered = explaining.unknown_notes(tested[chosen].audit, limit)
        models[chosen].notes_ += uncovered
        notes += uncovered
    notes += explaining.probability_notes(validation)
    if rows.search.person is not None:
        notes.append("Counts are of rows. Intervals allow for several rows a person.")
    listed = record.candidate_rows(validation, sets, chosen, max_cost)
    choice = next((row for row in listed if row["chosen"]), None)
    if chosen is not None and choice is not None and len(training.classes) == 2:
        choice["threshold"] = models[chosen].threshold_  # ties may have moved it
    task = tested[baseline].audit.settings["task"]
    return Tradeoff(
        candidates=pd.DataFrame(listed),
        chosen=choice,
        reason=explaining.reason(validation, sets[0], chosen, max_cost),
        status=None if chosen is None else tested[chosen].status,
        options=record.options_table(sets),
        model=None if chosen is None else models[chosen],
        proxies=proxies,
        before=tested[baseline].audit,
        after=None if chosen is None else tested[chosen].audit,
        held_out=pd.DataFrame(held_out),
        changes=None if chosen is None else _changes(validation, tested[baseline], tested[chosen]),
        settings=record.settings(validation, exploration, rows, task) | {"test": own_test},
        method_labels=exploration.labels,
        notes=ordered_notes([*rows.notes, *training.notes, *notes]),
    )


def _changes(validation: Validation, before: HeldOut, after: HeldOut) -> pd.DataFrame:
    """Gaps are among the groups that are as large here as one that steers is in the search."""
    share = before.prepared.rows.n_rows / validation.n_rows
    options = replace(before.options, min_group_size=int(validation.min_group_size * min(share, 1)))
    return differences({"before": before.prepared, "after": after.prepared}, options)


def _loss(training: Training, criterion: Criterion, loss: str | None) -> str:
    if not training.classes:
        return check_choice("loss", loss or "mae", ("mae", "mse"))
    usual = "brier" if criterion.of_ranks else "error_rate"
    return check_choice("loss", loss or usual, ("error_rate", "brier", "auc"))


def _rule(
    training: Training, criterion: Criterion, positive: Any, favorable: Any, threshold: float | None
) -> Rule:
    if len(classes := training.classes) == 2:
        argument, wanted = "positive", as_list(favorable)
        either = threshold is None and criterion.symmetric and not all_truths(classes)
        if positive is None and either and len(wanted) == 1 and wanted[0] not in SIDES:
            argument, positive = "favorable", wanted[0]
        position = classes.index(positive_label(classes, positive, training.outcome, argument))
        cut = check_number("threshold", 0.5 if threshold is None else threshold, 0, 1)
        return Rule(cut, positive=position)
    if positive is not None or threshold is not None:
        raise InputError(
            f"positive= and threshold= are for two classes, which {quoted(training.outcome)} "
            "does not have. Leave them out, or recode the outcome."
        )
    return Rule()


def _named_proxies(table: Table, training: Training, proxies: Any) -> list[Hashable]:
    names = table.find_all(proxies, "proxies")
    strangers = [name for name in names if name not in (*training.candidates, *training.copies)]
    if strangers:
        raise InputError(f"proxies={listing(strangers)} is not among the features. Take it out.")
    return [name for name in names if any(feature.name == name for feature in training.features)]
