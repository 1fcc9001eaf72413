"""Fitting a candidate on all the search's rows, and auditing it on those set aside."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.analysis import REVERSED
from fairdial.auditing.audit import audit_weighted
from fairdial.remedies.methods import METHODS
from fairdial.results.audit import Audit
from fairdial.search.bench import Bench, Candidate, loss_moments
from fairdial.search.splitting import Part
from fairdial.stats import estimates
from fairdial.stats.columns import Target
from fairdial.stats.decisions import decide
from fairdial.stats.gaps import bonferroni
from fairdial.stats.gauge import S_CORRELATION, Gauge
from fairdial.stats.intervals import normal_quantile
from fairdial.stats.people import audited_quantities, clustered
from fairdial.tables.encoder import Feature
from fairdial.tables.values import as_numbers


def deliver(bench: Bench, candidate: Candidate) -> Any:
    """The candidate as a fitted estimator."""
    training, goal = replace(bench.training, notes=list(bench.training.notes)), bench.goal
    method = "adjusted" if candidate.method == "estimator" else candidate.method
    model = METHODS[method][0 if training.classes else 1](**candidate.settings)
    wanted = {
        "sensitive": training.sensitive,
        "categorical": training.categorical or None,
        "person": training.person,
        "unknown": training.unknown,
        "random_state": bench.seed,
        "n_jobs": bench.n_jobs,
        "estimator": bench.estimator,
        "criterion": goal.criterion,
        "min_group_size": int(bench.min_group_size),
        "cv": bench.cv,
    }
    if len(training.classes) == 2:
        wanted |= {"threshold": goal.threshold, "positive": training.classes[goal.positive]}
    model.set_params(**{key: value for key, value in wanted.items() if key in vars(model)})
    if method != "adjusted":
        return model._fit_on(training, model._fit)
    if model.limit is not None and np.isfinite(candidate.contrasts.supported):
        # A setting below what these rows support gave the nearest model; say what that does meet.
        model.limit = max(model.limit, candidate.contrasts.supported * (1 + 1e-9))
    return model._fit_from(bench.adjustment, candidate.settings["limit"])


def audit_aside(bench: Bench, model: Any, aside: Part) -> tuple[Audit, dict[str, float]]:
    """A model's audit on the set-aside rows, and its loss and steered unfairness there."""
    goal, classes = bench.goal, bench.training.classes
    arguments: dict[str, Any] = {"outcome": aside.outcome, "given": aside.given or None}
    if not classes:
        scores, target = model.predict(aside.frame)[:, None], Target(as_numbers(aside.outcome), 0)
        arguments |= {"task": "regression", "prediction": scores[:, 0]}
    else:
        codes = Feature("y", "category", tuple(classes)).encode(aside.outcome)
        scores, target = (
            model.predict_proba(aside.frame),
            Target(codes, len(classes)).facing(goal.positive),
        )
        # As a categorical, the outcome cannot be mistaken for a quantity.
        arguments["outcome"] = aside.outcome.astype("category")
        if len(classes) == 2:
            scores = scores[:, [goal.positive]]
            arguments |= {"task": "binary", "score": scores[:, 0], "threshold": goal.threshold}
            arguments["positive"] = classes[goal.positive]
        else:
            predicted = pd.Series(model._decide(scores), dtype="category")
            seen = {*aside.outcome, *predicted}
            by_class = {label: scores[:, k] for k, label in enumerate(classes) if label in seen}
            arguments |= {"task": "multiclass", "prediction": predicted, "score": by_class}
    decisions = decide(scores, target.n_classes, goal.threshold)
    weights = clustered(None, aside.person, audited_quantities(target, scores, decisions))
    audit = partial(audit_weighted, weights, **arguments)
    whole = audit(sensitive=aside.frame[bench.training.sensitive], unknown=bench.training.unknown)
    if len(classes) == 2:
        # Given as decisions, they are measured even if they are all alike.
        predicted = np.where(np.asarray(decisions)[:, 0], 1, 0)
        given = {"outcome": target.values, "positive": 1, "score": None, "threshold": None}
        audit = partial(audit, prediction=predicted, **given)
    # A fitted model's scores cannot be the wrong way round.
    whole = replace(whole, notes=[note for note in whole.notes if not note.endswith(REVERSED)])

    losses = goal.losses(scores, target)
    moments = loss_moments(losses, aside.person)
    loss = estimates.mean(moments, 0.95, skewed=goal.loss in ("mse", "brier"))
    if goal.loss == "error_rate":
        loss = estimates.binomial(np.array([losses.mean()]), moments.size, moments.size, 0.95)
    figures = [
        *(float(part[0]) for part in loss.bounded),
        *_steered(bench, aside, scores, replace(target, person=aside.person), audit),
    ]
    names = ("loss", "loss_low", "loss_high", "unfairness", "unfairness_low", "unfairness_high")
    return whole, dict(zip(names, figures, strict=True))


def _steered(
    bench: Bench, aside: Part, scores: Any, target: Target, audit: Callable[..., Audit]
) -> list[float]:
    """The unfairness over the steering groups alone, with its simultaneous interval."""
    groupings = {grouping.name: grouping for grouping in aside.groupings}
    attributes = [
        replace(a, codes=groupings[a.name].codes, values=groupings[a.name].values)
        for a in bench.attributes
    ]
    if bench.goal.criterion == S_CORRELATION:
        taus = Gauge(S_CORRELATION, attributes, target).read(scores, None)
        size, half = (
            np.abs(taus.value),
            normal_quantile(bonferroni(0.95, len(taus.value))) * taus.error,
        )
        return [taus.unfairness, max(float((size - half).max()), 0), float((size + half).max())]
    gaps = []
    for attribute in attributes:
        codes = np.where(np.isin(attribute.codes, attribute.steering), attribute.codes, -1)
        groups = pd.Categorical.from_codes(codes, range(len(attribute.labels)))
        criteria = audit(sensitive=groups, confidence=bonferroni(0.95, len(attributes))).criteria
        gaps.append(
            criteria.set_index("criterion").loc[bench.goal.criterion, ["gap", "low", "high"]]
        )
    return np.fmax.reduce(np.array(gaps, float)).tolist()
