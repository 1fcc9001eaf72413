"""The public `tradeoff`."""

from collections.abc import Hashable, Sequence
from typing import Any

import pandas as pd

from fairdial import progress
from fairdial.auditing.proxies import hunt
from fairdial.errors import InputError, check_choice, check_number, check_whole, listing, quoted
from fairdial.process import keeping_warning_filters
from fairdial.remedies.base import check_jobs, seed_of
from fairdial.remedies.methods import METHODS
from fairdial.remedies.steering import check_criterion, check_given, steering_attributes
from fairdial.remedies.training import Training
from fairdial.remedies.wrapping.prefit import is_fitted, is_frozen
from fairdial.results.base import WARNING, ordered_notes
from fairdial.results.tradeoff import Tradeoff
from fairdial.search import dials, explaining, trials
from fairdial.search.bench import Bench, Candidate, Goal
from fairdial.search.choice import Field
from fairdial.search.delivery import audit_aside, deliver
from fairdial.search.splitting import split
from fairdial.stats.gauge import S_CORRELATION
from fairdial.tables.groups import as_strata
from fairdial.tables.labels import positive_label
from fairdial.tables.table import Table, as_list

SCREENING_ROWS = 30_000
"""With over twice as many search rows, candidates are first screened on this many."""
_MOST_RESERVES = 3


@keeping_warning_filters
def tradeoff(
    data: Any,
    *,
    sensitive: Any,
    outcome: Any,
    positive: Any = None,
    task: str | None = None,
    features: Any = None,
    categorical: Any = None,
    person: Any = None,
    unknown: Any = None,
    proxies: Any = None,
    methods: str | Sequence[str] | None = None,
    estimator: Any = None,
    criterion: str = S_CORRELATION,
    threshold: float | None = None,
    given: Any = None,
    loss: str | None = None,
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
    data
        A pandas, polars or Arrow table.
    sensitive, outcome, positive, task, given, unknown
        As in `audit`. `given` is for `criterion="conditional_parity"`.
    features, categorical
        As in `find_proxies`. A column that all but equals the outcome is refused unless named.
    person
        The column that tells which rows belong to one person, household or clinic. They stay
        together in every fold, bag and quarter, and standard errors allow for them.
    proxies
        The columns to deweight. Default: those that `find_proxies` suggests on the search's rows.
    methods
        Some of "forest", "neighbors", "ridge", "fair-ridge", "bounded-correlation", "adjusted".
    estimator
        Your own model, unfitted. It is the baseline, and the model that is adjusted.
    criterion
        "s_correlation", or any criterion of `audit`.
    threshold
        The probability from which a decision is positive. Default: 0.5.
    loss
        "error_rate" or "brier"; for a number, "mae" or "mse".
    limit
        Choose the lowest loss whose unfairness is within this, by 1.28 standard errors. A gap in
        regression is in the outcome's units.
    max_cost
        Choose the least unfair model that gives up at most this share of the baseline's advantage
        over a constant. With neither, choose the least unfair at no measurable cost.
    min_group_size
        Groups with fewer search rows do not steer the choice. They are still audited.
    allow_sensitive
        Whether a model that needs S at prediction may be chosen.
    cv, random_state, n_jobs
        The number of folds, the seed, and the number of threads.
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
    goal = _goal(training, criterion, loss, positive, threshold)
    check_given(goal.criterion, given)
    attributes, notes = steering_attributes(search.groupings, goal.criterion, min_group_size)
    if not attributes:
        raise InputError(notes[0].replace(WARNING, "In the search's three quarters of the rows, "))
    if len(attributes) > 1:
        notes.append("Each attribute steers by itself; their intersection is only audited.")
    strata = as_strata(search.given, None, notes) if search.given else None
    cv = check_whole("cv", cv, 2)
    bench = Bench(
        training,
        search.groupings,
        attributes,
        strata,
        goal,
        estimator,
        min_group_size,
        cv,
        seed,
        n_jobs,
    )
    if is_frozen(estimator):
        notes += _frozen_notes(bench, allow_sensitive)
    elif is_fitted(estimator):
        notes.append(
            f"{WARNING}estimator= came fitted, but the baseline is a copy with its settings, "
            "fitted on these rows and features. To keep the fit, wrap it in FrozenEstimator."
        )

    found = hunt(
        training.features,
        training.columns,
        search.groupings,
        search.outcome,
        search.person,
        [],
        0.95,
        seed,
    )
    turned = found.suggested if proxies is None else _named_proxies(table, training, proxies)
    if not turned:
        notes.append("No proxy stands out, so nothing is deweighted. Name some with proxies=.")
    usable = _usable_methods(bench, asked, notes)

    screened = None
    if bench.n_rows > 2 * SCREENING_ROWS:
        sample = bench.sample(SCREENING_ROWS)
        screened = _field(sample, _explore(sample, usable, turned, limit), allow_sensitive)
        candidates = _confirm(bench, screened, limit, max_cost)
        notes.append(
            f"Candidates were screened on {SCREENING_ROWS:,} rows, and the choice made among the "
            f"finalists on all {bench.n_rows:,}. The column `rows` tells which is which."
        )
    else:
        candidates = _explore(bench, usable, turned, limit)
    field = _field(bench, candidates, allow_sensitive)
    chosen = field.choose(limit, max_cost)

    models, audits, figures = {}, {}, {}
    wanted = dict.fromkeys(c for c in (field.baseline, chosen) if c is not None)
    for candidate in progress.track(wanted, "Auditing on the set-aside rows", len(wanted)):
        models[candidate] = deliver(bench, candidate)
        audits[candidate], figures[candidate] = audit_aside(bench, models[candidate], rows.aside)
    held_out = [{"model": "before", **figures[field.baseline]}]
    if chosen is not None:
        held_out.append({"model": "after", **figures[chosen]})
        notes += explaining.held_out_notes(figures[chosen], limit, len(rows.aside.outcome))
        notes += explaining.model_notes(chosen, bool(training.classes))
        unknown = explaining.unknown_notes(audits[chosen], limit)
        models[chosen].notes_ += unknown
        notes += unknown
    if search.person is not None:
        notes.append("Counts are of rows. Intervals allow for several rows a person.")

    listed = explaining.candidate_rows(field, screened, chosen)
    binary = len(training.classes) == 2
    settings = {
        "sensitive": training.sensitive,
        "outcome": training.outcome,
        "task": audits[field.baseline].settings["task"],
        "positive": training.classes[goal.positive] if binary else None,
        "threshold": goal.threshold if binary else None,
        "features": [feature.name for feature in training.features],
        "categorical": training.categorical,
        "person": training.person,
        "unknown": [label for grouping in search.groupings for label in grouping.unknown],
        "proxies": turned,
        "methods": usable,
        "estimator": None if estimator is None else repr(estimator),
        "criterion": goal.criterion,
        "given": [series.name for series in search.given],
        "loss": goal.loss,
        "limit": limit,
        "max_cost": max_cost,
        "min_group_size": min_group_size,
        "allow_sensitive": allow_sensitive,
        "cv": cv,
        "random_state": seed,
        "search_rows": bench.n_rows,
        "set_aside_rows": len(rows.aside.outcome),
        "set_aside_people": None if search.person is None else len(pd.unique(rows.aside.person)),
        "steering": {a.name: [a.labels[g] for g in a.steering] for a in attributes},
    }
    return Tradeoff(
        candidates=pd.DataFrame(listed),
        chosen=next((row for row in listed if row["chosen"]), None),
        reason=explaining.reason(bench, field, chosen, limit, max_cost),
        options=explaining.options_table([field] if screened is None else [field, screened]),
        model=None if chosen is None else models[chosen],
        proxies=found,
        before=audits[field.baseline],
        after=None if chosen is None else audits[chosen],
        held_out=pd.DataFrame(held_out),
        settings=settings,
        notes=ordered_notes([*rows.notes, *training.notes, *notes]),
    )


def _goal(
    training: Training, criterion: str, loss: str | None, positive: Any, threshold: float | None
) -> Goal:
    classes, criterion = training.classes, check_criterion(criterion, training.target)
    if classes:
        loss = check_choice(
            "loss",
            loss or ("brier" if criterion == S_CORRELATION else "error_rate"),
            ("error_rate", "brier"),
        )
    else:
        loss = check_choice("loss", loss or "mae", ("mae", "mse"))
    if len(classes) != 2:
        if positive is not None or threshold is not None:
            raise InputError(
                f"positive= and threshold= are for two classes, which {quoted(training.outcome)} "
                "does not have. Leave them out, or recode the outcome."
            )
        return Goal(criterion, loss, 1, 0.5)
    position = classes.index(positive_label(classes, positive, training.outcome))
    return Goal(
        criterion,
        loss,
        position,
        0.5 if threshold is None else check_number("threshold", threshold, 0, 1),
    )


def _frozen_notes(bench: Bench, allow_sensitive: bool) -> list[str]:
    """On an estimator that came fitted, from which no column can be kept."""
    fits = bench.adjustment
    inputs = fits.adopted.inputs if fits.adopted else []
    copies = [x.feature.name for x in inputs if x.feature.name in bench.training.copies]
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


def _usable_methods(bench: Bench, asked: list[str], notes: list[str]) -> list[str]:
    obstacles = {method: dials.obstacle(bench, method, bool(asked)) for method in asked or METHODS}
    skipped = [f"Skipped {method}: {why}." for method, why in obstacles.items() if why]
    if len(skipped) == len(obstacles):
        raise InputError(f"None of methods= suits this table. {' '.join(skipped)}")
    notes += skipped
    return [method for method, why in obstacles.items() if not why]


def _explore(
    bench: Bench, methods: list[str], proxies: list[Hashable], limit: float | None
) -> list[Candidate]:
    found = []
    if bench.estimator is not None:
        found += trials.try_settings(bench, "estimator", [{"limit": None}])
    for method in progress.track(methods, "Trying the remedies", len(methods)):
        found += dials.explore(bench, method, proxies, limit)
    if not any(candidate.plain for candidate in found):
        found += dials.explore(bench, "ridge", [], None)
    return found


def _confirm(
    bench: Bench, screened: Field, limit: float | None, max_cost: float | None
) -> list[Candidate]:
    """Measure the baseline and the finalists again, on all the search's rows."""
    found: list[Candidate] = []

    def measure(finalists: list[Candidate]) -> None:
        if any(c.method == "adjusted" and not c.plain for c in finalists):
            # One set of fits serves every limit.
            found.extend(dials.explore(bench, "adjusted", [], limit))
            finalists = [candidate for candidate in finalists if candidate.method != "adjusted"]
        for candidate in progress.track(finalists, "Confirming the finalists", len(finalists)):
            found.extend(trials.try_settings(bench, candidate.method, [candidate.settings]))

    finalists = [screened.baseline, *screened.finalists(limit, max_cost)]
    measure(finalists)
    # A sample can flatter them all. Before saying that nothing meets the limit, try the safest.
    others = sorted((c for c in screened.eligible if c not in finalists), key=lambda c: c.supported)
    for candidate in others[:_MOST_RESERVES] if limit is not None else ():
        if any(c.supported <= (limit or 0) for c in found):
            break
        if candidate.method != "adjusted" or not any(c.contrasts.tuned for c in found):
            measure([candidate])
    return found


def _field(bench: Bench, candidates: list[Candidate], allow_sensitive: bool) -> Field:
    plain = [
        c for c in candidates if c.plain and (bench.estimator is None or c.method == "estimator")
    ]
    return Field(
        candidates, min(plain, key=lambda c: c.loss), trials.constant(bench), allow_sensitive
    )
