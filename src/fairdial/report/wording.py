"""What each metric, criterion and remedy is called, in plain words and the user's own labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from fairdial.report import formats as fmt
from fairdial.results.tradeoff import Tradeoff
from fairdial.tables.table import as_list


@dataclass(frozen=True)
class Term:
    heading: str
    short: str
    meaning: str
    """A template, filled in by `Voice`."""
    form: fmt.Format = fmt.percent

    @property
    def is_rate(self) -> bool:
        return self.form is fmt.percent

    @property
    def difference(self) -> fmt.Format:
        if self.is_rate:
            return partial(fmt.points, sign="+")
        return partial(fmt.amount, sign="+") if self.form is fmt.amount else fmt.signed


_WAS, _WAS_NOT = (
    "of people whose {outcome} was {positive}",
    "of people whose {outcome} was {negative}",
)
METRICS = {
    "count": Term("People", "People", "", fmt.whole),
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
    "mean_prediction": Term("Mean prediction", "Mean\nprediction", "", fmt.amount),
    "mean_error": Term(
        "Mean error", "Mean\nerror", "prediction minus {outcome}; above 0 is too high", fmt.amount
    ),
    "mae": Term("Mean absolute error", "MAE", "how far a prediction is off on average", fmt.amount),
    "mse": Term("Mean squared error", "MSE", "an error that stresses large misses", fmt.amount),
    "smd": Term(
        "Standardised difference",
        "SMD",
        "the mean prediction less the reference's, in standard deviations",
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

QUESTIONS = {
    "demographic_parity": "the share who {selected}",
    "conditional_parity": "the share who {selected}, among people with the same {given}",
    "equal_opportunity": METRICS["tpr"].meaning,
    "predictive_equality": METRICS["fpr"].meaning,
    "equalized_odds": "both of the two above; the larger gap counts",
    "predictive_parity": METRICS["precision"].meaning,
    "error_parity": METRICS["error_rate"].meaning,
}
"""What each criterion wants equal across groups."""
REGRESSION_QUESTIONS = {
    "demographic_parity": "the mean prediction",
    "conditional_parity": "the mean prediction, among people with the same {given}",
    "error_parity": METRICS["mae"].meaning,
}

TOPICS = {
    "demographic_parity": "the share selected",
    "conditional_parity": "the share selected among comparable people",
    "equal_opportunity": "the share rightly selected",
    "predictive_equality": "the share wrongly selected",
    "predictive_parity": "how reliable a selection is",
    "error_parity": "the error rate",
}
"""Each criterion in a few everyday words. Equalized odds is two of the others at once."""
POSITIVE_TOPICS = TOPICS | {
    "equal_opportunity": "the true positive rate",
    "predictive_equality": "the false positive rate",
    "predictive_parity": "precision",
}
"""The same where those selected are not the positive ones."""
REGRESSION_TOPICS = {
    "demographic_parity": "the mean prediction",
    "conditional_parity": "the mean prediction among comparable people",
    "error_parity": "the size of the errors",
}

METHODS = {
    "forest": "deweighted forest",
    "neighbors": "deweighted neighbours",
    "ridge": "deweighted ridge",
    "fair-ridge": "fair ridge",
    "bounded-correlation": "bounded correlation",
    "adjusted": "adjusted model",
    "constant": "constant model",
    "estimator": "your model",
}


def spoken(criterion: str) -> str:
    return "S-correlation" if criterion == "s_correlation" else criterion.replace("_", " ")


def capital(text: str) -> str:
    """For our own words only: a user's label keeps its case."""
    return text[:1].upper() + text[1:]


def confidence(settings: Mapping[str, Any]) -> str:
    return f"{100 * settings['confidence']:g}%"


def people(count: float) -> str:
    return "1 person" if count == 1 else f"{fmt.whole(count)} people"


def members(attribute: Any, group: Any) -> str:
    """A group in a sentence. A code, a range or a "Yes" needs its attribute to mean anything."""
    text = fmt.name(group)
    telling = isinstance(group, str) and len(text) > 3 and not any(map(str.isdigit, text))
    return text if telling else f"those with {fmt.name(attribute)} {text}"


class Voice:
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
            had = f"had {fmt.name(settings['prediction'])}"
            predicted, selected = f"{had} {fmt.name(positive)}", f"{had} {chosen}"
        elif threshold is not None and not isinstance(positive, str):
            predicted = f"scored {cut(settings, threshold, selected=False)}"
            selected = f"scored {cut(settings, threshold)}"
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
    higher, number = settings["direction"] == "higher", fmt.setting(threshold)
    if selected and settings.get("selects_negative_scores"):
        return f"{'under' if higher else 'over'} {number}"
    return f"{number} or {'more' if higher else 'less'}"


class Scales:
    """How a trade-off's loss and unfairness are named and written."""

    def __init__(self, result: Tradeoff) -> None:
        criterion, loss = result.settings["criterion"], result.settings["loss"]
        self.loss_term = METRICS[loss]
        self.loss_name = self.loss_term.heading.lower().replace("brier", "Brier")
        self.loss = partial(fmt.fixed, decimals=4) if loss == "brier" else self.loss_term.form
        if self.loss is fmt.amount:
            self.loss = fmt.amounts(result.candidates["loss"])
        self.unfairness_name = f"gap in {spoken(criterion)}"
        self.unfairness: fmt.Format = fmt.decimal
        self.of_rates = criterion != "s_correlation" and result.settings["task"] != "regression"
        self.loss_meaning = Voice(result.before.settings)(self.loss_term.meaning)
        if criterion == "s_correlation":
            self.unfairness_name = "largest S-correlation"
        elif not self.of_rates:
            self.unfairness = fmt.amounts(result.candidates["unfairness"])
