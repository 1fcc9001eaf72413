"""A model's audit on the rows that were set aside."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.audit import audit_weighted
from fairdial.fairness.unfairness import Unfairness
from fairdial.remedies.common.validation import Validation, loss_moments
from fairdial.results.audit import Audit
from fairdial.search.splitting import Part
from fairdial.stats import estimates
from fairdial.stats.columns import Target
from fairdial.stats.gaps import bonferroni
from fairdial.stats.intervals import normal_quantile
from fairdial.stats.people import audited_quantities, clustered
from fairdial.tables.encoder import Feature
from fairdial.tables.values import as_numbers


def audit_held_out(
    validation: Validation, model: Any, aside: Part
) -> tuple[Audit, dict[str, float]]:
    """A model's audit on the set-aside rows, and its loss and steered unfairness there."""
    rule, classes = validation.rule, validation.training.classes
    arguments: dict[str, Any] = {"outcome": aside.outcome, "given": aside.given or None}
    if not classes:
        scores, target = model.predict(aside.frame)[:, None], Target(as_numbers(aside.outcome), 0)
        arguments |= {"task": "regression", "prediction": scores[:, 0]}
    else:
        codes = Feature("y", "category", tuple(classes)).encode(aside.outcome)
        scores, target = (
            model.predict_proba(aside.frame),
            rule.target(Target(codes, len(classes))),
        )
        # As a categorical, the outcome cannot be mistaken for a quantity.
        arguments["outcome"] = aside.outcome.astype("category")
        if len(classes) == 2:
            scores = scores[:, [rule.positive]]
            arguments |= {"task": "binary", "score": scores[:, 0], "threshold": rule.threshold}
            arguments["positive"] = classes[rule.positive]
        else:
            predicted = pd.Series(model._decide(scores), dtype="category")
            seen = {*aside.outcome, *predicted}
            by_class = {label: scores[:, k] for k, label in enumerate(classes) if label in seen}
            arguments |= {"task": "multiclass", "prediction": predicted, "score": by_class}
    decisions = rule.decide(scores, target.n_classes)
    weights = clustered(None, aside.person, audited_quantities(target, scores, decisions))
    audit = partial(audit_weighted, weights, **arguments)
    whole = audit(
        sensitive=aside.frame[validation.training.sensitive], unknown=validation.training.unknown
    )
    if len(classes) == 2:
        # Given as decisions, they are measured even if they are all alike.
        predicted = np.where(np.asarray(decisions)[:, 0], 1, 0)
        given = {"outcome": target.values, "positive": 1, "score": None, "threshold": None}
        audit = partial(audit, prediction=predicted, **given)
    # A fitted model's scores cannot be the wrong way round.
    whole = replace(whole, notes=[note for note in whole.notes if note.code != "reversed_scores"])

    losses = validation.losses(scores, target)
    moments = loss_moments(losses, aside.person)
    loss = estimates.mean(moments, 0.95, skewed=validation.loss in ("mse", "brier"))
    if validation.loss == "error_rate":
        loss = estimates.binomial(np.array([losses.mean()]), moments.size, moments.size, 0.95)
    figures = [
        *(float(part[0]) for part in loss.bounded),
        *_steered(validation, aside, scores, replace(target, person=aside.person), audit),
    ]
    names = ("loss", "loss_low", "loss_high", "unfairness", "unfairness_low", "unfairness_high")
    return whole, dict(zip(names, figures, strict=True))


def _steered(
    validation: Validation, aside: Part, scores: Any, target: Target, audit: Callable[..., Audit]
) -> list[float]:
    """The unfairness over the steering groups alone, with its simultaneous interval."""
    groupings = {grouping.name: grouping for grouping in aside.groupings}
    attributes = [replace(groupings[a.name], steering=a.steering) for a in validation.attributes]
    if validation.criterion.of_ranks:
        taus = Unfairness(validation.criterion, attributes, target).read(scores, None)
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
            criteria.set_index("criterion").loc[validation.criterion.name, ["gap", "low", "high"]]
        )
    return np.fmax.reduce(np.array(gaps, float)).tolist()
