"""What a model is held to, from the arguments that the search, scorers and estimators share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal

from fairdial.errors import InputError, check_number, listing, quoted
from fairdial.fairness.criteria import Criterion, find_criterion
from fairdial.fairness.decisions import SIDES, Rule
from fairdial.fairness.limits import Limit
from fairdial.fairness.steering import steering_attributes
from fairdial.notes import Note, note, sentence, warning
from fairdial.stats.groups import Grouping
from fairdial.tables.labels import find_label, same_label
from fairdial.tables.references import REST, named_references
from fairdial.tables.table import as_list

SelectionRate = float | Literal["free"] | None
"""The share to select; None keeps that of the model without a remedy."""


@dataclass(frozen=True)
class Standard:
    criterion: Criterion
    limit: Limit
    rule: Rule
    selection_rate: SelectionRate = "free"
    reference: Any = None
    favorable: Any = None
    """As the outcome spells it."""

    def steering(
        self, groupings: Sequence[Grouping], min_group_size: int
    ) -> tuple[list[Grouping], list[Note]]:
        """As `steering_attributes`, each with the reference of its ratios."""
        attributes, notes = steering_attributes(groupings, self.criterion, min_group_size)
        named = named_references(list(groupings), self.reference)
        if self.limit.ratio is None:
            if named and self.limit:
                notes.append(note("The limit covers every pair of groups, whatever reference= is."))
            return attributes, notes
        return [_with_reference(x, named.get(x.name), min_group_size) for x in attributes], notes


def _with_reference(attribute: Grouping, label: Any, least: int) -> Grouping:
    if label is None:
        return attribute
    if label == REST and label not in attribute.labels:
        raise InputError(
            'min_ratio= compares with one group, and not with reference="rest". Name the group, '
            "or leave reference= out to compare with the highest."
        )
    if (code := attribute.labels.index(label)) not in attribute.steering:
        raise InputError(
            f"reference={quoted(label)} has fewer than {least:,} rows to steer by. Name a larger "
            "group, or lower min_group_size=."
        )
    return replace(attribute, reference=code)


def read_limit(gap: Any, ratio: Any, confidence: Any) -> Limit:
    if gap is not None:
        gap = check_number("limit", gap, 0)
    if ratio is not None:
        ratio = _share("min_ratio", ratio, lambda x: 0 < x <= 1, "0.8: above 0 and at most 1")
    level = _share("confidence", confidence, lambda x: 0.5 <= x < 1, "0.9: from 0.5 to under 1")
    return Limit(gap, ratio, level)


def read_selection_rate(rate: Any) -> SelectionRate:
    if rate is None or (isinstance(rate, str) and rate == "free"):
        return rate  # type: ignore[return-value]
    return _share("selection_rate", rate, lambda x: 0 < x < 1, '0.7: between 0 and 1, or "free"')


def check_one_cut(threshold: float | None, rate: SelectionRate) -> None:
    if threshold is not None and isinstance(rate, float):
        raise InputError("threshold= and selection_rate= both say where to cut. Give one.")


def _share(argument: str, value: Any, allowed: Callable[[float], bool], example: str) -> float:
    if isinstance(value, Real) and not isinstance(value, bool) and allowed(float(value)):
        return float(value)
    raise InputError(f"{argument}={quoted(value)} cannot be used. Give a share such as {example}.")


def criterion_for(name: str | None, limit: Limit, classes: bool = True) -> Criterion:
    """By default, demographic parity for a ratio, and otherwise S-correlation."""
    usual = "s_correlation" if limit.ratio is None else "demographic_parity"
    criterion = find_criterion(usual if name is None else name, classes)
    if limit.ratio is not None and not classes:
        raise InputError(
            "min_ratio= compares shares of people selected, and a number selects nobody. Give "
            "limit= instead, or an outcome of classes."
        )
    if limit.ratio is not None and (criterion.of_ranks or not criterion.counts_decisions):
        raise InputError(
            f"min_ratio= compares shares of people selected, which criterion={quoted(name)} does "
            'not. Give limit= instead, or criterion="demographic_parity".'
        )
    return criterion


def read_standard(
    classes: list[Any],
    outcome: Any,
    rule: Rule,
    limit: Limit,
    notes: list[str],
    *,
    criterion: str | None,
    favorable: Any = None,
    selection_rate: Any = "free",
    reference: Any = None,
) -> Standard:
    found = criterion_for(criterion, limit, bool(classes))
    rate = read_selection_rate(selection_rate)
    if len(classes) != 2:
        if isinstance(rate, float):
            raise InputError(
                f"selection_rate= is for two classes, which {quoted(outcome)} does not have. "
                "Leave it out, or recode the outcome."
            )
        rate = "free"
    favoured = _favoured(as_list(favorable), classes, outcome, rule)
    if len(classes) > 2 and limit.ratio is not None and (favoured is None or found.needs_outcome):
        raise InputError(
            "With over two classes, min_ratio= compares the shares with a wanted class. Name those "
            'with favorable=, and keep criterion="demographic_parity".'
        )
    if favoured is not None:
        labels = [classes[k] for k in favoured]
        favorable = labels if len(labels) > 1 else labels[0]
    elif classes and (limit.ratio is not None or isinstance(rate, float)):
        text = (
            f"no favorable= was given, so being selected means being predicted "
            f"{quoted(classes[rule.positive])}. If people want the other decision, name it."
        )
        notes.append(sentence(text) if limit.ratio is None else warning(text))
    rule = replace(rule, favoured=favoured)
    if (
        len(classes) == 2
        and rule.flipped
        and found.outcomes in ([0], [1])
        and found.counts_decisions
    ):
        among = classes[rule.positive if found.outcomes == [1] else 1 - rule.positive]
        notes.append(
            warning(
                f"{found.title} compares the people whose {quoted(outcome)} was {quoted(among)}, "
                "as it follows positive= and not favorable=. For the others, say "
                f"positive={quoted(favorable)}."
            )
        )
    return Standard(found, limit, rule, rate, reference, favorable)


def _favoured(
    labels: list[Any], classes: list[Any], outcome: Any, rule: Rule
) -> tuple[int, ...] | None:
    """The positions of the classes that people want."""
    if not labels:
        return None
    sided = len(labels) == 1 and labels[0] in SIDES
    if not classes:
        if not sided:
            raise InputError(f'favorable={listing(labels)} is no side. Give "high" or "low".')
        return None
    if sided and len(classes) == 2 and not any(same_label(labels[0], classes)):
        return (rule.positive if labels[0] == "high" else 1 - rule.positive,)
    found = {classes.index(find_label(label, classes, "favorable", outcome)) for label in labels}
    if len(found) == len(classes):
        raise InputError("favorable= names every decision. Name only those that people want.")
    return tuple(sorted(found))
