"""Whether an audit passes a gate, as a whole and in each segment."""

from typing import TYPE_CHECKING, Any

from fairdial.errors import InputError, listing, quoted
from fairdial.fairness.criteria import CRITERIA
from fairdial.fairness.findings import DISPARITY, WITHIN
from fairdial.fairness.impact_gates import IMPACT_COLUMNS, beyond_chance

if TYPE_CHECKING:
    from fairdial.results.audit import Audit


def failures(audit: Audit, gate: str, strict: bool) -> list[Any]:
    """As `Audit.failures`. A failure anywhere goes before what keeps the gate from being judged."""
    found, objections = [], []
    for label, part in [(None, audit), *audit.segments.items()]:
        try:
            found += [] if _passes(part, gate, strict) else [label]
        except InputError as error:
            objections.append(
                error if label is None else InputError(f"In {quoted(label)}: {error}")
            )
    if objections and not found:
        raise objections[0]
    return found


def unjudged_segments(audit: Audit, gate: str) -> list[Any]:
    """Those that lack the outcomes, or the groups, for the gate to say anything."""

    def judged(segment: Audit) -> bool:
        if gate in IMPACT_COLUMNS:
            table = segment.impact
            return bool(table["attribute"][table["ratio"].notna()].duplicated().any())
        return bool(segment.criteria["gap"][segment.criteria["criterion"] == gate].notna().any())

    return [label for label, segment in audit.segments.items() if not judged(segment)]


def _passes(audit: Audit, gate: str, strict: bool) -> bool:
    impact, settings = gate in IMPACT_COLUMNS, audit.settings
    on_decisions = audit.impact.empty if impact else not CRITERIA[gate].of_probabilities
    if settings.get("misplaced_threshold") and on_decisions:
        raise InputError(
            f"{gate} cannot be judged, as the threshold of {settings['threshold']:g} "
            "does not fit the scores. See the audit's warning, and give another threshold=."
        )
    segment = "segment" in settings
    if impact:
        passed = (_segment_passes_impact if segment else _passes_impact)(audit, gate, strict)
    else:
        passed = _passes_criterion(audit, gate, strict, segment)
    plain = impact or not CRITERIA[gate].needs_outcome or settings["outcome"] is None
    for need, groups in settings.get("unjudged", {}).items():
        if passed and (need == "decision" or not plain):
            raise InputError(
                f"{gate} cannot be judged, as too many of {listing(groups)} have no "
                f"{need}. Fill in the blanks, or remove the rows that do not count."
            )
    return passed


def _passes_criterion(audit: Audit, criterion: str, strict: bool, segment: bool) -> bool:
    """A segment in which nothing can be compared is inconclusive, where the whole is refused."""
    rows = audit.criteria[audit.criteria["criterion"] == criterion]
    if rows.empty and not segment:
        raise InputError(
            f"This audit cannot judge {criterion}, which needs {CRITERIA[criterion].needs}."
        )
    if (rows["finding"] == DISPARITY).any():
        return False
    if not segment:
        _require_comparison(criterion, list(rows["attribute"][rows["gap"].isna()]))
    return not strict or bool(len(rows) and (rows["finding"] == WITHIN).all())


def _passes_impact(audit: Audit, gate: str, strict: bool) -> bool:
    table, settings, columns = audit.impact, audit.settings, IMPACT_COLUMNS[gate]
    if table.empty:
        raise InputError(f"{gate} needs the favourable decision. Name it with favorable=.")
    if table[columns.below].any():
        return False
    if (
        settings["impact"] == "scoring"
        and settings["prediction"] is not None
        and settings["task"] == "binary"
    ):
        raise InputError(
            f"{gate} would pass on the scores, and say nothing of the decisions. Name the "
            "favourable decision with favorable=, or leave prediction= out."
        )
    ratios = table.groupby("attribute", sort=False)[columns.ratio].count()
    _require_comparison(gate, list(ratios.index[ratios < 2]))
    line = 0.8 if gate == "four_fifths" else settings["min_ratio"]
    return not strict or not (table[f"{columns.ratio}_low"] < line).any()


def _segment_passes_impact(segment: Audit, gate: str, strict: bool) -> bool:
    table, level = segment.impact, segment.settings["impact_level"]
    return not (
        table[IMPACT_COLUMNS[gate].below] if strict else beyond_chance(table, gate, level)
    ).any()


def _require_comparison(criterion: str, lacking: list[Any]) -> None:
    if lacking:
        raise InputError(
            f"{criterion} cannot be computed for {listing(lacking)}: it is defined for fewer than "
            "two groups, or is a ratio to a rate of 0. See the audit's tables and notes."
        )
