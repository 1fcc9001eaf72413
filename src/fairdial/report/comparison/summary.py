"""The summary of a comparison of models."""

from typing import TYPE_CHECKING, Any

from fairdial.fairness.verdicts import BETTER, REVERSED, WORSE
from fairdial.report import formats as fmt
from fairdial.report.audit.privacy import without_small_groups
from fairdial.report.audit.sentences import estimation, size_of
from fairdial.report.audit.slices import Slice
from fairdial.report.comparison.changes import Changes
from fairdial.report.document import Chart, Section, Summary
from fairdial.report.lookup import where

if TYPE_CHECKING:
    from fairdial.results.comparison import Comparison

_GAPS_CAPTION = (
    "Left of the line, that pair has come closer. A filled mark is better or worse beyond chance; "
    "closer is not better where another pair has moved apart."
)
_NEXT = "Next: check who gains and who loses in each group below, before you change models."


def changes_of(result: Comparison, model: Any, show_small: bool = True) -> Changes:
    before, after = (result.audits[name] for name in (next(iter(result.audits)), model))
    after = after if show_small else without_small_groups(after)
    return Changes(where(result.differences, model=model), before, after, show_small)


def summarise(result: Comparison, most: int, show_small: bool) -> Summary:
    (first, audit), *others = result.audits.items()
    opening, sections, notes = [], [], list(result.notes)
    for model, _ in others:
        changes = changes_of(result, model, show_small)
        names = (fmt.name(first, 30), fmt.name(model, 30))
        told = [_answer(changes, *names), *changes.sentences(), *changes.moved()]
        opening += told if len(others) == 1 else told[:1]
        sections.append(
            Section(
                f"{names[1]} against {names[0]}",
                [] if len(others) == 1 else told[1:],
                changes.tables(names, most),
                _charts(result, model, changes),
            )
        )
    if not show_small:
        notes += [note for note in without_small_groups(audit).notes if note not in audit.notes]
    by = fmt.series(map(fmt.name, result.settings["sensitive"]))
    return Summary(
        title=f"{fmt.series(fmt.name(x) for x, _ in others)} against {fmt.name(first)}, by {by}",
        subject=f"The same {size_of(audit)}{_cuts(result)}",
        sentences=[*opening, _NEXT, *estimation(audit)],
        sections=sections,
        all_notes=notes,
        settings=result.settings,
    )


def _cuts(result: Comparison) -> str:
    cuts = {x: cut for x, cut in (result.settings["threshold"] or {}).items() if cut is not None}
    each = fmt.series(f"{fmt.name(x)} at {fmt.threshold(cut)}" for x, cut in cuts.items())
    return f"; scores are cut for {each}" if each else ""


def _answer(changes: Changes, first: str, model: str) -> str:
    better = bool(changes.in_words(BETTER))
    worse = bool(changes.in_words(WORSE) or changes.in_words(REVERSED))
    anything = changes.measures
    if better and worse:
        return f"{model} is better than {first} in some ways and not in others: weigh which matter."
    if better or worse:
        side, other = (BETTER, WORSE) if better else (WORSE, BETTER)
        return (
            f"{model} is {side} than {first} in some ways, and not clearly {other} in {anything}."
        )
    return f"These people cannot tell {model} from {first} in {anything}."


def _charts(result: Comparison, model: Any, changes: Changes) -> list[Chart]:
    found = []
    for attribute in result.settings["sensitive"]:
        keys = {"model": model, "attribute": attribute}
        if (
            len(where(changes.gaps, attribute=attribute))
            == len(where(changes_of(result, model).gaps, attribute=attribute))
            > 0
        ):
            found.append(Chart(result, "gaps", _GAPS_CAPTION, keys))
        first = Slice(result.audits[model], attribute).headlines[:1]
        if set(first) & {"selection_rate", "mean_prediction"} & set(changes.figures["metric"]):
            found.append(Chart(result, "differences", "A filled mark is beyond chance.", keys))
    return found
