"""What each metric and criterion is called, in plain words and the user's own labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from fairdial.report import formats as fmt
from fairdial.tables.table import as_list


@dataclass(frozen=True)
class Term:
    heading: str
    short: str
    meaning: str
    """A template, filled in by `Vocabulary`."""
    form: fmt.Format = fmt.percent

    @property
    def is_rate(self) -> bool:
        return self.form is fmt.percent

    @property
    def name(self) -> str:
        """In a sentence."""
        proper = self.heading.split()[0] in ("AUC", "F1", "Brier", "Matthews", "S-correlation")
        return self.heading if proper else self.heading.lower()

    def size(self, difference: float) -> str:
        """How large a difference is, with its unit."""
        if self.is_rate:
            return f"{fmt.points(abs(difference))} points"
        return (fmt.amount if self.form is fmt.amount else fmt.decimal)(abs(difference))

    def difference_like(self, usual: float) -> fmt.Format:
        """`difference`, with the digits that suit a figure of the `usual` size."""
        if self.form is fmt.amount:
            return partial(fmt.amount, sign="+", like=usual)
        if self.is_rate and abs(usual) >= 0.01:
            return lambda value: fmt.fixed(100 * value, 1, "+")
        return self.difference

    @property
    def difference(self) -> fmt.Format:
        if self.is_rate:
            return partial(fmt.points, sign="+")
        return partial(fmt.amount, sign="+") if self.form is fmt.amount else fmt.signed


_WAS = "of people whose {outcome} was {positive}"
_WAS_NOT = "of people whose {outcome} was {negative}"
METRICS = {
    "count": Term("People", "People", "", fmt.whole),
    "people": Term("Different people", "Different\npeople", "", fmt.whole),
    "base_rate": Term("Base rate", "Base\nrate", "the share whose {outcome} was {positive}"),
    "selection_rate": Term("Selection rate", "Select\nrate", "the share who {selected}"),
    "tpr": Term("True positive rate", "TPR", _WAS + ", the share who {predicted}"),
    "fpr": Term("False positive rate", "FPR", _WAS_NOT + ", the share who {predicted}"),
    "fnr": Term("False negative rate", "FNR", _WAS + ", the share who were missed"),
    "tnr": Term("True negative rate", "TNR", _WAS_NOT + ", the share predicted rightly"),
    "precision": Term(
        "Precision", "Preci-\nsion", "of people who {predicted}, the share where that was right"
    ),
    "npv": Term(
        "Negative predictive value", "NPV", "the share of negative decisions that were right"
    ),
    "error_rate": Term("Error rate", "Error\nrate", "the share of predictions that were wrong"),
    "f1": Term("F1", "F1", "precision and the true positive rate in one figure", fmt.decimal),
    "mcc": Term("Matthews correlation", "MCC", "how far decisions follow outcomes", fmt.signed),
    "auc": Term(
        "AUC", "AUC", "how well the score ranks people: 0.5 is chance and 1 is perfect", fmt.decimal
    ),
    "brier": Term(
        "Brier score", "Brier", "how far the probabilities are off; lower is better", fmt.decimal
    ),
    "calibration_error": Term(
        "Calibration error",
        "Calibration\nerror",
        "the share whose {outcome} was {positive}, less the mean score; above 0, it is too low",
        fmt.signed,
    ),
    "calibration_ratio": Term(
        "Observed over expected",
        "Observed/\nexpected",
        "the share whose {outcome} was {positive}, over the mean score",
        fmt.decimal,
    ),
    "mean_score": Term("Mean score", "Mean\nscore", "", fmt.amount),
    "mean_prediction": Term("Mean prediction", "Mean\nprediction", "", fmt.amount),
    "mean_error": Term(
        "Mean error", "Mean\nerror", "prediction minus {outcome}; above 0 is too high", fmt.amount
    ),
    "mae": Term("Mean absolute error", "MAE", "how far a prediction is off on average", fmt.amount),
    "mse": Term("Mean squared error", "MSE", "an error that stresses large misses", fmt.amount),
    "smd": Term(
        "Standardised difference",
        "SMD",
        "the mean prediction or score less the reference's, in standard deviations",
        fmt.signed,
    ),
    "s_correlation": Term(
        "S-correlation",
        "S-corr",
        "how far the model's output goes with being in the group (Kendall's tau; 0 is not at all). "
        "It stays near 0 for a small group however that is treated, so read the rates too",
        fmt.signed,
    ),
    "conditional_selection_rate": Term(
        "Selection rate, like for like", "Like for like", "among people with the same {given}"
    ),
    "conditional_mean_prediction": Term(
        "Mean prediction, like for like",
        "Like for like",
        "among people with the same {given}",
        fmt.amount,
    ),
}


@dataclass(frozen=True)
class CriterionWords:
    question: str
    """What it wants equal across groups."""
    topic: str = ""
    """The same in a few everyday words; none if other criteria say it all."""
    positive_topic: str = ""
    """The topic where those selected are not the positive ones, if that differs."""
    in_regression: tuple[str, str] = ("", "")
    """The question and the topic."""

    def under(self, settings: Mapping[str, Any]) -> tuple[str, str]:
        """The question and the topic, in an audit with these settings."""
        if settings["task"] == "regression":
            return self.in_regression
        plain = settings["selected_means"] == "positive" or not self.positive_topic
        return self.question, self.topic if plain else self.positive_topic


_SAME = ", among people with the same {given}"
CRITERION_WORDS = {
    "demographic_parity": CriterionWords(
        "the share who {selected}",
        "the share selected",
        in_regression=("the mean prediction", "the mean prediction"),
    ),
    "conditional_parity": CriterionWords(
        "the share who {selected}" + _SAME,
        "the share selected among comparable people",
        in_regression=(
            "the mean prediction" + _SAME,
            "the mean prediction among comparable people",
        ),
    ),
    "equal_opportunity": CriterionWords(
        METRICS["tpr"].meaning, "the share rightly selected", "the true positive rate"
    ),
    "predictive_equality": CriterionWords(
        METRICS["fpr"].meaning, "the share wrongly selected", "the false positive rate"
    ),
    "equalized_odds": CriterionWords("both of the two above; the larger gap counts"),
    "predictive_parity": CriterionWords(
        METRICS["precision"].meaning, "the reliability of a selection", "precision"
    ),
    "error_parity": CriterionWords(
        METRICS["error_rate"].meaning,
        "the error rate",
        in_regression=(METRICS["mae"].meaning, "the size of the errors"),
    ),
    "calibration": CriterionWords(
        "the share whose {outcome} was {positive}, set against the mean score",
        "calibration",
    ),
}


def capital(text: str) -> str:
    """For our own words only: a user's label keeps its case."""
    return text[:1].upper() + text[1:]


def uncapital(sentence: str) -> str:
    """To follow a colon."""
    return sentence[:1].lower() + sentence[1:]


def confidence(settings: Mapping[str, Any]) -> str:
    return f"{100 * settings['confidence']:g}%"


def people(count: float) -> str:
    return "1 person" if count == 1 else f"{fmt.whole(count)} people"


def members(attribute: Any, group: Any) -> str:
    """A group in a sentence. A code, a range or a "Yes" needs its attribute to mean anything."""
    text = fmt.name(group)
    telling = isinstance(group, str) and _telling(text)
    return text if telling else f"those with {fmt.name(attribute)} {text}"


def _telling(text: str) -> bool:
    return (
        len(text) > 3 and text.lower() not in ("true", "false") and not any(map(str.isdigit, text))
    )


class Vocabulary:
    """Fills templates with an audit's labels; in a multiclass audit, for the class `label`."""

    def __init__(self, settings: Mapping[str, Any], label: Any = None) -> None:
        positive, negative = settings.get("positive"), settings.get("negative")
        threshold = settings.get("threshold")
        if settings["task"] == "multiclass":
            positive = "the class" if label is None else label
            negative = "another class" if label is None else f"not {label}"
        means = "positive" if label is not None else settings["selected_means"]
        wanted = fmt.series(map(fmt.name, as_list(settings["favorable"])), "or")
        chosen = {"positive": fmt.name(positive), "negative": fmt.name(negative)}.get(means, wanted)
        predicted, selected = (f"were predicted {x}" for x in (fmt.name(positive), chosen))
        if settings["outcome"] is None and settings["prediction"] is not None:
            column = fmt.name(settings["prediction"])
            predicted, selected = (
                f"were marked {x}" if _telling(x) else f"have {column} = {x}"
                for x in (fmt.name(positive), chosen)
            )
        elif threshold is not None and not isinstance(positive, str):
            predicted = f"scored {cut(settings, threshold, selected=False)}"
            selected = f"scored {cut(settings, threshold)}"
            if settings["favorable"] is not None:
                selected = f"were selected (they {selected})"
        elif positive is None or settings["selected"] is not None:
            predicted = "were selected"
            selected = "were not selected" if means == "negative" else predicted
        self.chosen = chosen
        self._words = {
            "outcome": fmt.name(settings["outcome"]),
            "positive": fmt.name(positive),
            "negative": fmt.name(negative),
            "predicted": predicted,
            "selected": selected,
            "given": fmt.series(map(fmt.name, settings["given"])),
        }

    def __call__(self, template: str) -> str:
        return template.format_map(self._words)


def cut(settings: Mapping[str, Any], threshold: float, selected: bool = True) -> str:
    """The scores that a threshold selects or, if not `selected`, makes positive."""
    higher, number = settings["direction"] == "higher", fmt.threshold(threshold)
    if selected and settings.get("selects_negative_scores"):
        return f"{'under' if higher else 'over'} {number}"
    return f"{number} or {'more' if higher else 'less'}"
