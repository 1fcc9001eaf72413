"""The public `tradeoff`."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from fairdial.auditing.proxies.hunt import hunt
from fairdial.docstrings import documented
from fairdial.errors import InputError, check_choice, check_number, check_whole, listing, quoted
from fairdial.fairness.criteria import Criterion, CriterionName, check_given, find_criterion
from fairdial.fairness.decisions import Rule
from fairdial.fairness.metrics import Loss, Task
from fairdial.fairness.steering import steering_attributes
from fairdial.notes import ordered_notes, warning
from fairdial.remedies.common.base import check_jobs, seed_of
from fairdial.remedies.common.training import Training
from fairdial.remedies.common.validation import Validation
from fairdial.remedies.limits.fits import AdjustmentFits
from fairdial.remedies.methods import METHODS, MethodName
from fairdial.remedies.user_estimator.prefit import is_fitted, is_frozen
from fairdial.results.tradeoff import Tradeoff
from fairdial.runtime import progress
from fairdial.runtime.process import keeping_warning_filters
from fairdial.search import explaining
from fairdial.search.exploring import Exploration, method_labels, method_of, usable_methods
from fairdial.search.held_out import audit_held_out
from fairdial.search.splitting import split
from fairdial.tables.groups import as_strata
from fairdial.tables.labels import positive_label
from fairdial.tables.table import Table, as_list


@documented
@keeping_warning_filters
def tradeoff(
    data: Any,
    *,
    sensitive: Any,
    outcome: Any,
    positive: Any = None,
    task: Task | None = None,
    features: Any = None,
    categorical: Any = None,
    person: Any = None,
    unknown: Any = None,
    proxies: Any = None,
    methods: MethodName | Sequence[MethodName] | None = None,
    estimator: Any = None,
    criterion: CriterionName = "s_correlation",
    threshold: float | None = None,
    given: Any = None,
    loss: Loss | None = None,
    limit: float | None = None,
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
    features : name or list of names
        By default, all the other columns, except identifiers and free text. A column that all but
        equals the outcome is refused unless it is named.
    proxies : name or list of names
        The columns to deweight. By default, those that `find_proxies` suggests on the search's
        rows.
    methods : str or list of str
        Some of "forest", "neighbors", "ridge", "fair-ridge", "bounded-correlation" and "adjusted".
        By default, all that suit the table.
    estimator : estimator
        Your own model, unfitted. It is the baseline, and the model that is adjusted.
    criterion : str
        "s_correlation", or any criterion of `audit`, such as "demographic_parity".
    threshold : float
        The probability from which a decision is positive. By default, 0.5.
    loss : {"error_rate", "brier", "mae", "mse"}
        By default, "brier" under S-correlation and else "error_rate"; for a number, "mae".
    limit : float
        Choose the lowest loss whose unfairness is within this, by 1.28 standard errors. A gap in
        regression is in the outcome's units.
    max_cost : float
        Choose the least unfair model that gives up at most this share of the baseline's advantage
        over a constant. With neither, choose the least unfair at no measurable cost.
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
    limit = None if limit is None else check_number("limit", limit, 0)
    max_cost = None if max_cost is None else check_number("max_cost", max_cost, 0, 1)
    asked = list(dict.fromkeys(check_choice("methods", name, METHODS) for name in as_list(methods)))
    table, seed = Table(data), seed_of(random_state)
    rows = split(
        table,
        sensitive=sensitive,
        outcome=outcome,
        features=features,
        categorical=categorical,
        given=given,
        person=person,
        unknown=unknown,
        task=task,
        seed=seed,
    )
    training, search = rows.training, rows.search
    steered_by = find_criterion(criterion, bool(training.classes))
    compared_by, rule = _loss(training, steered_by, loss), _rule(training, positive, threshold)
    check_given(steered_by, given)
    attributes, steering_notes = steering_attributes(training.groupings, steered_by, min_group_size)
    if not attributes:
        raise InputError(f"In the search's three quarters of the rows, {steering_notes[0].body}")
    notes: list[str] = [*steering_notes]
    if len(attributes) > 1:
        notes.append("Each attribute steers by itself; their intersection is only audited.")
    strata = as_strata(search.given, None, notes) if search.given else None
    options = estimator, min_group_size, check_whole("cv", cv, 2), seed, n_jobs, compared_by, strata
    validation = Validation(training, steered_by, attributes, rule, *options, limit)
    if is_frozen(estimator):
        notes += _frozen_notes(validation, allow_sensitive)
    elif is_fitted(estimator):
        notes.append(
            warning(
                "estimator= came fitted, but the baseline is a copy with its settings, "
                "fitted on these rows and features. To keep the fit, wrap it in FrozenEstimator."
            )
        )

    coded = training.features, training.columns, training.groupings
    found = hunt(*coded, search.outcome, search.person, [], 0.95, seed)
    turned = found.suggested if proxies is None else _named_proxies(table, training, proxies)
    if not turned:
        notes.append("No proxy stands out, so nothing is deweighted. Name some with proxies=.")
    usable = usable_methods(validation, asked, notes)
    sets = Exploration(usable, turned, limit, max_cost, allow_sensitive).run(validation, notes)
    chosen, baseline = sets[0].choose(limit, max_cost), sets[0].baseline
    models, audits, figures = {}, {}, {}
    wanted = dict.fromkeys(c for c in (baseline, chosen) if c is not None)
    for candidate in progress.track(wanted, "Auditing on the set-aside rows", len(wanted)):
        models[candidate] = method_of(candidate).fit(validation, candidate)
        audits[candidate], figures[candidate] = audit_held_out(
            validation, models[candidate], rows.aside
        )
    held_out = [{"model": "before", **figures[baseline]}]
    if chosen is not None:
        held_out.append({"model": "after", **figures[chosen]})
        notes += explaining.held_out_notes(figures[chosen], limit, len(rows.aside.outcome))
        notes += explaining.model_notes(chosen, bool(training.classes))
        uncovered = explaining.unknown_notes(audits[chosen], limit)
        models[chosen].notes_ += uncovered
        notes += uncovered
    if search.person is not None:
        notes.append("Counts are of rows. Intervals allow for several rows a person.")

    listed = explaining.candidate_rows(sets, chosen)
    binary = len(training.classes) == 2
    settings = {
        "sensitive": training.sensitive,
        "outcome": training.outcome,
        "task": audits[baseline].settings["task"],
        "positive": training.classes[rule.positive] if binary else None,
        "threshold": rule.threshold if binary else None,
        "features": [feature.name for feature in training.features],
        "categorical": training.categorical,
        "person": training.person,
        "unknown": [label for grouping in training.groupings for label in grouping.unknown],
        "proxies": turned,
        "methods": usable,
        "estimator": None if estimator is None else repr(estimator),
        "criterion": steered_by.name,
        "given": [series.name for series in search.given],
        "loss": compared_by,
        "limit": limit,
        "max_cost": max_cost,
        "min_group_size": min_group_size,
        "allow_sensitive": allow_sensitive,
        "cv": validation.cv,
        "random_state": seed,
        "search_rows": validation.n_rows,
        "set_aside_rows": len(rows.aside.outcome),
        "set_aside_people": None if search.person is None else len(pd.unique(rows.aside.person)),
        "steering": {a.name: [a.labels[g] for g in a.steering] for a in attributes},
    }
    return Tradeoff(
        candidates=pd.DataFrame(listed),
        chosen=next((row for row in listed if row["chosen"]), None),
        reason=explaining.reason(validation, sets[0], chosen, limit, max_cost),
        options=explaining.options_table(sets),
        model=None if chosen is None else models[chosen],
        proxies=found,
        before=audits[baseline],
        after=None if chosen is None else audits[chosen],
        held_out=pd.DataFrame(held_out),
        settings=settings,
        method_labels=method_labels(),
        notes=ordered_notes([*rows.notes, *training.notes, *notes]),
    )


def _loss(training: Training, criterion: Criterion, loss: str | None) -> str:
    if not training.classes:
        return check_choice("loss", loss or "mae", ("mae", "mse"))
    usual = "brier" if criterion.of_ranks else "error_rate"
    return check_choice("loss", loss or usual, ("error_rate", "brier"))


def _rule(training: Training, positive: Any, threshold: float | None) -> Rule:
    if len(classes := training.classes) == 2:
        position = classes.index(positive_label(classes, positive, training.outcome))
        cut = check_number("threshold", 0.5 if threshold is None else threshold, 0, 1)
        return Rule(cut, positive=position)
    if positive is not None or threshold is not None:
        raise InputError(
            f"positive= and threshold= are for two classes, which {quoted(training.outcome)} "
            "does not have. Leave them out, or recode the outcome."
        )
    return Rule()


def _frozen_notes(validation: Validation, allow_sensitive: bool) -> list[str]:
    """On an estimator that came fitted, from which no column can be kept."""
    fits = AdjustmentFits.shared(validation)
    inputs = fits.adopted.inputs if fits.adopted else []
    copies = [x.feature.name for x in inputs if x.feature.name in validation.training.copies]
    if copies and not allow_sensitive:
        raise InputError(
            f"estimator= was fitted on {listing(copies)}, a sensitive attribute under another "
            "name. Fit it again without, or say allow_sensitive=True."
        )
    return [
        *fits.notes,
        "The estimator is frozen, so its figures hold only if it never saw these rows.",
    ]


def _named_proxies(table: Table, training: Training, proxies: Any) -> list[Hashable]:
    names = table.find_all(proxies, "proxies")
    strangers = [name for name in names if name not in (*training.candidates, *training.copies)]
    if strangers:
        raise InputError(f"proxies={listing(strangers)} is not among the features. Take it out.")
    return [name for name in names if any(feature.name == name for feature in training.features)]
