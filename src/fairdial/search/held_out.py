"""A model on the rows that were set aside: its audit, and whether the limit holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fairdial.auditing.analysis import analyse
from fairdial.auditing.options import Options
from fairdial.auditing.prepare import Prepared, prepare
from fairdial.errors import InputError, quoted
from fairdial.fairness.contrasts import Contrasts
from fairdial.fairness.criteria import Criterion
from fairdial.fairness.decisions import Rule
from fairdial.fairness.limits import STATUS_CONFIDENCE, Limit, Status
from fairdial.fairness.losses import loss_moments, row_losses
from fairdial.fairness.unfairness import Unfairness
from fairdial.remedies.common.validation import Validation
from fairdial.results.audit import Audit
from fairdial.search.parts import Part
from fairdial.stats import estimates
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Target
from fairdial.stats.gaps import bonferroni
from fairdial.stats.groups import Grouping
from fairdial.stats.intervals import normal_quantile
from fairdial.stats.weights import Weights
from fairdial.tables.attributes import Attributes
from fairdial.tables.encoder import Feature
from fairdial.tables.groups import as_confounders
from fairdial.tables.references import named_references
from fairdial.tables.table import Table
from fairdial.tables.values import as_numbers


@dataclass(frozen=True)
class HeldOut:
    audit: Audit
    prepared: Prepared
    options: Options
    """Those of the audit."""
    figures: dict[str, float]
    """A row of `Tradeoff.held_out`."""
    status: Status | None
    doubt: str | None
    """What kept the limit from being judged in full."""


def check_reference(aside: Part, reference: Any) -> None:
    """Before the search: the final audits will need it."""
    for name, label in named_references(aside.groupings, reference).items():
        for grouping in (x for x in aside.groupings if x.name == name and label in x.labels):
            if not grouping.sizes()[grouping.labels.index(label)]:
                raise InputError(
                    f"reference={quoted(label)} has no set-aside rows. Name another group."
                )


def judged_attributes(validation: Validation, aside: Part) -> list[Grouping]:
    """The groups that steered, and any others that are as large in the set-aside rows."""
    groupings, found = {grouping.name: grouping for grouping in aside.groupings}, []
    for steered in validation.attributes:
        own = groupings[steered.name]
        large = np.flatnonzero(own.sizes()[: own.n_known] >= max(validation.min_group_size, 1))
        found.append(
            replace(own, steering=np.union1d(steered.steering, large), reference=steered.reference)
        )
    return found


def hold_out(validation: Validation, model: Any, aside: Part) -> HeldOut:
    """Each figure is of the rows that have what it needs."""
    classes = validation.training.classes
    rule = validation.rule
    known = aside.outcome.notna().to_numpy()
    if classes:
        codes = Feature("y", "category", tuple(classes)).encode(aside.outcome) * known
        target, scores = rule.target(Target(codes, len(classes))), model.predict_proba(aside.frame)
        if len(classes) == 2:
            scores, rule = scores[:, [rule.positive]], replace(rule, threshold=model.threshold_)
    else:
        target = Target(np.nan_to_num(as_numbers(aside.outcome)), 0)
        scores = model.predict(aside.frame)[:, None]
    target = replace(target, weight=aside.weight, person=aside.person)
    decisions = rule.decide(scores, target.n_classes)
    arguments = _audit_arguments(validation, model, aside, scores)
    weights = Weights.of(None, aside.weight, aside.person)
    options = Options(**arguments, **_whole_arguments(validation, aside))
    prepared = prepare(Table(None), options, weights)
    whole = analyse(prepared, options)
    # A fitted model's scores cannot be the wrong way round.
    whole = replace(whole, notes=[note for note in whole.notes if note.code != "reversed_scores"])
    if len(classes) == 2:
        # Given as decisions, they are measured even if they are all alike.
        arguments |= {
            "prediction": 1 * np.asarray(decisions)[:, 0],
            "score": None,
            "threshold": None,
        }
        arguments |= {
            "outcome": np.where(known, target.values, np.nan),
            "positive": 1,
            "favorable": None,
        }

    def audit(**more: Any) -> Audit:
        own = Options(**arguments, **more)
        return analyse(prepare(Table(None), own, weights), own)

    attributes = judged_attributes(validation, aside)
    rows = np.flatnonzero(known | (not validation.criterion.needs_outcome))
    confounders = as_confounders(aside.given, None, []).take(rows) if aside.given else None
    judged = [attribute.take(rows) for attribute in attributes]
    unfairness = Unfairness(validation.criterion, judged, target.take(rows), confounders, rule)
    decided = rule.decide(scores[rows], target.n_classes)
    contrasts, selected = unfairness.read(scores[rows], decided), rule.selected(decisions)
    bounding, ratios = Limit(confidence=STATUS_CONFIDENCE), unfairness.has_ratios
    figures = {
        **_bounded("loss", _loss(validation, rule, scores[known], target.take(known))),
        **_bounded("unfairness", _steered(validation.criterion, attributes, contrasts, audit)),
        "unfairness_bound": bounding.supported_gap(contrasts),
        "ratio": contrasts.ratio if ratios else np.nan,
        "ratio_bound": bounding.supported_ratio(contrasts) if ratios else np.nan,
        "selected": np.nan if selected is None else np.average(selected, weights=aside.weight),
    }
    return HeldOut(
        whole,
        prepared,
        options,
        figures,
        *_status(validation.limit, unfairness, contrasts, decided),
    )


def _bounded(name: str, values: list[float]) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def _audit_arguments(
    validation: Validation, model: Any, aside: Part, scores: Array
) -> dict[str, Any]:
    classes = validation.training.classes
    shared = {"given": aside.given or None, "favorable": validation.standard.favorable}
    if not classes:
        return shared | {"task": "regression", "outcome": aside.outcome, "prediction": scores[:, 0]}
    # As a categorical, the outcome cannot be mistaken for a quantity.
    shared["outcome"] = aside.outcome.astype("category")
    if len(classes) == 2:
        cut = {"threshold": model.threshold_, "positive": classes[validation.rule.positive]}
        return shared | cut | {"task": "binary", "score": scores[:, 0]}
    predicted = pd.Series(model._decide(scores), dtype="category")
    seen = {*aside.outcome, *predicted}
    by_class = {label: scores[:, k] for k, label in enumerate(classes) if label in seen}
    return shared | {"task": "multiclass", "prediction": predicted, "score": by_class}


def _whole_arguments(validation: Validation, aside: Part) -> dict[str, Any]:
    training, standard = validation.training, validation.standard
    arguments = {"unknown": training.unknown, "reference": standard.reference}
    arguments["bins"] = {
        x.name: x.edges for x in training.groupings if x.edges is not None and len(x.edges)
    }
    if standard.limit.ratio is not None:
        arguments["min_ratio"] = standard.limit.ratio
    attributes = Attributes.of(Table(aside.frame), training.attributes)
    return arguments | {"sensitive": attributes.as_values()}


def _loss(validation: Validation, rule: Rule, scores: Array, target: Target) -> list[float]:
    name = validation.loss
    cut = validation.cost_cut
    decisions = rule.decide(scores, target.n_classes)
    moments = loss_moments(row_losses(name, scores, decisions, target, cut), target)
    loss = estimates.mean(moments, 0.95, skewed=name in ("mse", "brier", "auc"))
    if name == "error_rate" and cut == 0.5:
        loss = estimates.binomial(np.clip(moments.mean, 0, 1), moments.size, moments.size, 0.95)
    return [float(part[0]) for part in loss.bounded]


def _steered(
    criterion: Criterion,
    attributes: list[Grouping],
    contrasts: Contrasts,
    audit: Callable[..., Audit],
) -> list[float]:
    """The unfairness over the steering groups alone, with its simultaneous interval."""
    if criterion.of_ranks or any(attribute.estimated for attribute in attributes):
        size = np.abs(contrasts.value)
        half = normal_quantile(bonferroni(0.95, len(size))) * contrasts.error
        return [size.max(), max(float((size - half).max()), 0), float((size + half).max())]
    gaps = []
    for attribute in attributes:
        codes = np.where(np.isin(attribute.codes, attribute.steering), attribute.codes, -1)
        groups = pd.Categorical.from_codes(codes, range(len(attribute.labels)))
        criteria = audit(sensitive=groups, confidence=bonferroni(0.95, len(attributes))).criteria
        gaps.append(criteria.set_index("criterion").loc[criterion.name, ["gap", "low", "high"]])
    return np.fmax.reduce(np.array(gaps, float)).tolist()


def _status(
    limit: Limit, unfairness: Unfairness, contrasts: Contrasts, decisions: Array | None
) -> tuple[Status | None, str | None]:
    if not limit:
        return None, None
    if unfairness.one_sided(decisions, 1):
        return "missed", "the model decides alike for everyone"
    absent = [
        f"the group {quoted(attribute.labels[group])} of {quoted(attribute.name)} has no rows"
        for attribute in unfairness.attributes
        for group in attribute.steering[attribute.sizes()[attribute.steering] == 0]
    ]
    doubt = next(iter(absent), None) or (unfairness.undefined_rate or "").partition(". ")[0] or None
    status = limit.status(contrasts)
    return "borderline" if doubt and status != "missed" else status, doubt
