"""What an audit found, in sentences for a reader who knows no statistics."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from fairdial.errors import plural
from fairdial.fairness.findings import DISPARITY, INCONCLUSIVE, WITHIN
from fairdial.report import formats as fmt
from fairdial.report.audit.impact import own_standard, standard_name
from fairdial.report.audit.slices import Slice, classes, surely_apart
from fairdial.report.lookup import where
from fairdial.report.wording import (
    CRITERION_WORDS,
    METRICS,
    Vocabulary,
    capital,
    cut,
    members,
    people,
)
from fairdial.stats.groups import MISSING
from fairdial.stats.people import FEWEST_PEOPLE

if TYPE_CHECKING:
    from fairdial.results.audit import Audit

_MANY_UNKNOWN = 0.05
_AMONG = "Among people whose {outcome} was "
# The opening, and what follows the groups' figures.
_FRAMES = {
    "selection_rate": ("Overall, ", " {selected}"),
    "base_rate": ("In fact {outcome} was {positive} for ", ""),
    "fpr": (_AMONG + "{negative}, ", " {predicted}"),
    "tpr": (_AMONG + "{positive}, ", " {predicted}"),
    "precision": ("Of people who {predicted}, that was right for ", ""),
    "error_rate": ("The prediction was wrong for ", ""),
    "mean_prediction": ("The mean prediction was ", ""),
    "mae": ("On average the prediction missed {outcome} by ", ""),
    "auc": ("How well the score ranks people (its AUC; 0.5 is chance) was ", ""),
    "s_correlation": ("The score's correlation with being in the group was ", ""),
}
_FINDINGS = {
    DISPARITY: "there is a disparity in {}",
    INCONCLUSIVE: "the evidence is inconclusive on {}",
    WITHIN: "the gap is within tolerance on {}",
    "undefined": "there is no figure for {}",
}


def _frame(metric: str) -> tuple[str, str]:
    return _FRAMES.get(metric, (f"The {METRICS[metric].name} was ", ""))


def size_of(audit: Audit) -> str:
    rows, different = (where(audit.overall, metric=name)["value"] for name in ("count", "people"))
    if different.empty:
        return people(rows.iloc[0])
    return f"{plural(rows.iloc[0], 'row')} of {people(different.iloc[0])}"


def subject(audit: Audit) -> str:
    """Who was audited, and on what."""
    settings = audit.settings
    parts = [size_of(audit)]
    if settings["outcome"] is not None:
        parts.append(f"outcome {fmt.name(settings['outcome'])}")
    if settings["prediction"] is not None:
        kind = "predictions" if settings["task"] == "regression" else "decisions"
        parts.append(f"{kind} in {fmt.name(settings['prediction'])}")
    if settings["selected"] is not None:
        parts.append(f"numbers selected in {fmt.name(settings['selected'])}")
    if settings["score"] is not None:
        parts.append(f"scores in {fmt.setting(settings['score'])}")
        if settings.get("threshold") is not None:
            word = "if" if settings.get("selects_negative_scores") else "at"
            parts[-1] += f", selected {word} {cut(settings, settings['threshold'])}"
    if settings["prediction"] is not None and settings["task"] != "regression":
        if settings["positive"] is not None or settings["favorable"] is not None:
            parts.append(f"selected means {Vocabulary(settings).chosen}")
    if settings["weight"] is not None:
        parts.append(f"rates weighted by {fmt.name(settings['weight'])}")
    return "; ".join(parts)


def comparisons(audit: Audit, attribute: Any, told: Sequence[str] = ()) -> list[str]:
    """A sentence for each headline figure. Of those that are `told` already, only the range."""
    part = Slice(audit, attribute)
    found = [comparison(part, metric, metric not in told) for metric in part.headlines]
    if classes(audit) and "selection_rate" not in (*part.metrics, *told):
        rows = where(audit.disparities, attribute=attribute, metric="selection_rate")
        sizes = rows["difference"].abs().dropna()
        if len(sizes):
            widest = Slice(audit, attribute, rows["label"][sizes.idxmax()])
            found.append(comparison(widest, "selection_rate"))
    return [sentence for sentence in found if sentence]


def _rough(metric: str) -> fmt.Format:
    return partial(fmt.percent, decimals=0) if METRICS[metric].is_rate else METRICS[metric].form


def side_by_side(part: Slice, metric: str, rows: list[Any]) -> str:
    """These groups' figures, in a sentence."""
    (opening, ending), word = _frame(metric), "of" if METRICS[metric].is_rate else "for"
    each = (f"{_rough(metric)(x.value)} {word} {members(part.attribute, x.group)}" for x in rows)
    return f"{part.phrase(opening)}{' and '.join(each)}{part.phrase(ending)}."


def comparison(part: Slice, metric: str, both: bool = True) -> str:
    """The reference and the group most surely apart from it; then the range, if it is wider.

    Unless `both`, the range alone.
    """
    apart = {group: surely_apart(row) for group, row in part.disparities.get(metric, {}).items()}
    rows = sorted(
        part.defined(metric),
        key=lambda x: (x.group != part.reference, -apart.get(x.group, 0) * x.n**0.5),
    )
    text = side_by_side(part, metric, rows[:2]) if rows and both else ""
    ends = part.extremes(metric)
    if {row.value for row in ends} <= {row.value for row in rows[:2]}:
        return text
    counted = people if part.audit.settings["person"] is None else partial(plural, noun="row")
    low, high = (
        f"{_rough(metric)(row.value)} for {members(part.attribute, row.group)} ({counted(row.n)})"
        for row in ends
    )
    what = "that" if both else f"the {METRICS[metric].name}"
    return f"{text} Over {len(rows):,} groups {what} runs from {low} to {high}.".lstrip()


def uncounted(audit: Audit) -> list[str]:
    """Where many people are of no known group."""
    found = []
    for attribute in audit.settings["sensitive"]:
        counts = Slice(audit, attribute).metrics["count"]
        unknown = counts[MISSING].value if MISSING in counts else 0
        if (share := unknown / sum(row.value for row in counts.values())) >= _MANY_UNKNOWN:
            found.append(
                f"For {fmt.percent(share, 0)} of the rows ({fmt.whole(unknown)}), "
                f"{fmt.name(attribute)} is not known. They are in no comparison."
            )
    return found


def estimation(audit: Audit) -> list[str]:
    """What everyone who reads figures of estimated groups has to know."""
    if not (names := [x for x in audit.settings["sensitive"] if Slice(audit, x).estimated]):
        return []
    return [
        f"Nobody's {fmt.series(map(fmt.name, names), 'or')} is known: the groups' figures are "
        "estimated from probabilities. They are right if name and place matter only through the "
        "group; the weighted figures beside them are right if only name and place matter. "
        "Intervals span both. Opposite effects of group and place can hide a gap from both, and "
        "probabilities that are too high or too low bias both."
    ]


def unknown_group(part: Slice, metric: str) -> str:
    """The figure of the people with no group, beside that of the others."""
    row, named = part.metrics[metric].get(MISSING), part.defined(metric)
    if row is None or not named or not row.n >= FEWEST_PEOPLE:
        return ""
    term, (opening, ending) = METRICS[metric], _frame(metric)
    form = _rough(metric)
    rest = sum(x.value * x.n for x in named) / sum(x.n for x in named)
    word = "of" if term.is_rate else "for"
    return (
        f"{part.phrase(opening)}{form(row.value)} {word} the {people(row.n)} with no recorded "
        f"{fmt.name(part.attribute)} and {form(rest)} {word} the others{part.phrase(ending)}."
    )


def findings(audit: Audit, attribute: Any) -> str:
    """The criteria by finding, and the groups below four fifths."""
    rows, found = where(audit.criteria, attribute=attribute), []
    if len(rows) and rows["gap"].isna().all():
        found.append("there are too few groups to compare.")
    elif len(rows):
        topics = {
            name: CRITERION_WORDS[name].under(audit.settings)[1] for name in rows["criterion"]
        }
        rows = rows[rows["criterion"].map(topics) != ""]
        undefined = rows["gap"].isna() & (rows["finding"] == INCONCLUSIVE)
        rows = rows.assign(finding=rows["finding"].mask(undefined, "undefined"))
        clauses = [
            clause.format(fmt.series(topics[criterion] for criterion in criteria))
            for finding, clause in _FINDINGS.items()
            if (criteria := list(where(rows, finding=finding)["criterion"]))
        ]
        found.append(f"{'; '.join(clauses)}.")
    impact = where(audit.impact, attribute=attribute)
    if impact["ratio"].count() > 1:
        below = [fmt.name(group) for group in impact["group"][impact["below_four_fifths"]]]
        if below:
            found.append(f"the impact ratio is below four fifths for {fmt.series(below)}.")
            if own_standard(audit, attribute):
                found[-1] += " That compares with the highest group."
            if "ratio_weighted" in impact:
                split = impact["group"][
                    impact["below_four_fifths"] & (impact["ratio_weighted"] >= 0.8)
                ]
                if names := fmt.series(map(fmt.name, split)):
                    found[-1] += f" By the weighted estimate it is not, for {names}."
        else:
            found.append("no impact ratio is below four fifths.")
        if n_excluded := (
            impact["excluded"] & (impact["count"] > 0) & ~impact["group"].isin([MISSING])
        ).sum():
            found[-1] += f" That leaves out {plural(n_excluded, 'small group')}."
        if own_standard(audit, attribute) and impact["reference_ratio"].count() > 1:
            below = [fmt.name(group) for group in impact["group"][impact["below_min_ratio"]]]
            found.append(
                f"the ratio to {standard_name(impact)} is below "
                f"{fmt.setting(audit.settings['min_ratio'])} for {fmt.series(below) or 'no group'}."
            )
    if not found:
        return ""
    return " ".join([f"By {fmt.name(attribute)}, {found[0]}", *map(capital, found[1:])])
