"""Every option, once. One that is not given keeps the library's default."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from fairdial.cli.arguments import Arguments

Names = list[str]
Spec = tuple[Any, str, str]
"""The type, the placeholder in the help, and the help."""

OPTIONS: dict[str, Spec] = {
    "path": (
        str,
        "FILE",
        "CSV, TSV or JSON (zipped or not); a workbook; Stata, SAS, SPSS, R or Feather; "
        "Parquet (a file, folder or quoted pattern); - for standard input.",
    ),
    "model": (str, "MODEL_FILE", "A file made by --save."),
    # The columns' roles
    "sensitive": (Names, "COLUMN", "A sensitive attribute. Repeat for several."),
    "group_probability": (
        Names,
        "GROUP=COLUMN",
        "Where the group is known only as probabilities: one group's column. Repeat for each.",
    ),
    "group_name": (str, "TEXT", "With --group-probability: what the attribute is called."),
    "outcome": (str, "COLUMN", "What really happened."),
    "score": (Names, "COLUMN", "The model's scores. For several classes, repeat CLASS=COLUMN."),
    "prediction": (str, "COLUMN", "The decisions or, in regression, the predicted numbers."),
    "scores": (
        Names,
        "NAME=COLUMN",
        "A model's scores. Repeat for each; the first is the old one.",
    ),
    "predictions": (Names, "NAME=COLUMN", "A model's decisions or predicted numbers. Repeatable."),
    "features": (Names, "COLUMN", "A feature. Repeatable. Default: all other columns."),
    "categorical": (Names, "COLUMN", "A column whose numbers are codes. Repeatable."),
    "person": (str, "COLUMN", "Tells which rows belong to one person, household or clinic."),
    "proxies": (Names, "COLUMN", "A proxy to deweight. Repeatable."),
    "given": (Names, "COLUMN", "A confounder, for conditional parity. Repeatable."),
    "by": (Names, "COLUMN", "Also audit each value, such as a job, by itself. Repeatable."),
    "period": (str, "NAME", "With dates in --by: day, week, month, quarter or year."),
    "weight": (str, "COLUMN", "Sampling weights."),
    "sample_weight": (str, "COLUMN", "The rows' weights."),
    "count": (str, "COLUMN", "The people that each row stands for."),
    "selected": (str, "COLUMN", "With --count: how many of those people were selected."),
    # Labels and decisions
    "unknown": (
        Names,
        "LABEL",
        'Means: group not known. Repeatable; "" for none. Default: Unknown and the like.',
    ),
    "positive": (str, "LABEL", "The positive label. Inferred for 0/1, false/true and no/yes."),
    "task": (str, "NAME", "binary, multiclass or regression. Default: from the outcome."),
    "threshold": (float, "NUMBER", "A score at or above it is a positive decision."),
    "thresholds": (Names, "NUMBER", "Where scores are cut; or NAME=NUMBER, for each model."),
    "direction": (str, "SIDE", "higher (default), or lower if low scores are positive."),
    "favorable": (
        Names,
        "LABEL",
        "A wanted decision (repeatable), or high or low. Gives the impact table.",
    ),
    "reference": (
        Names,
        "GROUP",
        "The group to compare with, rest, or ATTRIBUTE=GROUP. Default: largest.",
    ),
    "bins": (Names, "BINS", "Ranges of a numeric attribute: 4, or edges 25,40, or age=25,40."),
    # Standards
    "criterion": (
        str,
        "NAME",
        "What to reduce: s_correlation, demographic_parity, equalized_odds and others.",
    ),
    "limit": (float, "NUMBER", "The most unfairness allowed."),
    "selection_rate": (
        str,
        "SHARE",
        "The share of people to select, or free. Default: what the model without a remedy selects.",
    ),
    "min_share": (float, "SHARE", "Smaller groups are left out of the impact ratios."),
    "min_group_size": (int, "ROWS", "Smaller groups are left out of the criteria."),
    "tolerance": (float, "GAP", "A larger gap is a disparity. Default: 0.05."),
    "min_ratio": (float, "RATIO", "A smaller ratio is a disparity. Default: 0.8."),
    "confidence": (float, "LEVEL", "The level of intervals. Default: 0.95."),
    "fail_on": (
        Names,
        "GATE",
        "A criterion, four_fifths or impact_ratio. Exit with 1 if it fails. Repeatable.",
    ),
    "strict": (bool, "", "With --fail-on, also fail when inconclusive."),
    # Drivers and subgroups
    "metric": (str, "NAME", "Such as fpr or selection_rate. Default: error_rate or mae."),
    "depth": (int, "CONDITIONS", "The most conditions in a description. Default: 3."),
    "side": (str, "SIDE", "Where the harm lies: higher, lower or both. Default: by the metric."),
    # The search
    "test": (str, "FILE", "The rows to set aside, such as a later period. Default: a quarter."),
    "challengers": (Names, "NAME=MODEL_FILE", "A saved model, as one more candidate. Repeatable."),
    "methods": (Names, "NAME", "A method to try. Repeatable."),
    "loss": (str, "NAME", "The measure of error, such as error_rate, brier, auc or mae."),
    "max_cost": (float, "SHARE", "The most of the baseline's advantage to give up."),
    "allow_sensitive": (bool, "", "Whether the chosen model may need the attributes to predict."),
    "estimator": (str, "MODEL_FILE", "A saved model: the baseline, or the one to remedy."),
    "trust": (Names, "TYPE", "A foreign type that the model file may hold. Repeatable."),
    "cv": (int, "FOLDS", "The number of cross-validation folds."),
    "random_state": (int, "SEED", "The seed of every random choice."),
    "n_jobs": (int, "THREADS", "The number of threads; -1 for all."),
    # One remedy
    "method": (
        str,
        "NAME",
        "adjusted, retrained, forest, neighbors, ridge, fair-ridge or bounded-correlation.",
    ),
    "deweight": (
        Names,
        "COLUMN=WEIGHT",
        "From 0 (dropped) to 1. Repeatable; or one number, for --proxies.",
    ),
    "n_estimators": (int, "TREES", "forest: the number of trees."),
    "max_features": (str, "NUMBER", "forest: the columns offered at a split."),
    "min_samples_split": (int, "ROWS", "forest: the fewest rows that are split."),
    "n_neighbors": (int, "ROWS", "neighbors: how many."),
    "alpha": (float, "NUMBER", "ridge, fair-ridge: a penalty on every column."),
    "unfairness": (float, "NUMBER", "fair-ridge, bounded-correlation: the bound, 0 to 1."),
    "definition": (str, "NAME", "fair-ridge: how unfairness is measured."),
    "family": (str, "NAME", "fair-ridge: gaussian or poisson."),
    "prefit": (bool, "", "adjusted: use --estimator as it was fitted."),
    "use_sensitive": (bool, "", "adjusted: shift by the known group, which predict then needs."),
    # Reading
    "drop": (Names, "COLUMN", "A column to leave out. Repeatable."),
    "sheet": (str, "NAME", "The worksheet to read."),
    "decimal": (str, "MARK", "The decimal mark, if the file does not show it."),
    "dates": (str, "ORDER", "day-first or month-first, if the file does not show it."),
    "encoding": (str, "NAME", "The text's encoding. Default: detected."),
    "missing": (Names, "TEXT", "A text or number that stands for no value. Repeatable."),
    "no_header": (bool, "", "The file has none. Its columns go by their numbers, from 1."),
    "allow_shift": (bool, "", "Go on even if a column is blank or on another scale."),
    # Writing
    "json": (bool, "", "Print the result as JSON, and nothing else."),
    "html": (str, "FILE", "Write the report as one web page."),
    "tables": (str, "FOLDER", "Write the result's tables as CSV files."),
    "title": (str, "TEXT", "The report's title."),
    "show_small": (bool, "", "On the page, show the outcomes of groups under five people."),
    "exclusions": (str, "TEXT", "Why any groups are left out of the ratios, for the report."),
    "source": (str, "TEXT", "The data's source, for the report."),
    "date": (str, "TEXT", "The audit's date, for the report."),
    "save": (str, "MODEL_FILE", "Where to save the model."),
    "output": (
        str,
        "FILE",
        "A .csv, .tsv or .parquet file to write. Default: CSV on standard output.",
    ),
    "prefix": (str, "TEXT", "Put before the names of the added columns, to keep them apart."),
}
SENSITIVE = "sensitive group_probability group_name"
READING = "drop sheet decimal dates encoding missing no_header"
REPORTING = "json html tables title"
LIMIT_HELPS = {
    "favorable": "The decision that people want. Selected then means favoured.",
    "min_ratio": "Each group's share selected must be at least this part of the reference's.",
    "confidence": "How sure to be that the limit holds on new people. Default: 0.9.",
}
"""For the commands that meet a limit."""
_POSITIONAL = ("model", "path")
_SPELLINGS = {
    "scores": ("--scores", "--score"),
    "predictions": ("--predictions", "--prediction"),
    "thresholds": ("--threshold",),
    "methods": ("--methods", "--method"),
    "challengers": ("--challengers", "--challenger"),
    "allow_sensitive": ("--allow-sensitive/--no-allow-sensitive",),
}


def takes(required: str, optional: str, **helps: str) -> Callable[[Any], Any]:
    """Give a function of `Arguments` these options, named between spaces, and any own `helps`."""

    def parameter(name: str) -> inspect.Parameter:
        kind, metavar, text = OPTIONS[name]
        shown: dict[str, Any] = {"metavar": metavar or None, "help": helps.get(name, text)}
        default = ... if name in required.split() else None
        if name in _POSITIONAL and default is ...:
            info = typer.Argument(default, **shown)
        else:
            spellings = _SPELLINGS.get(name, ["--" + name.replace("_", "-")])
            info = typer.Option(default, *spellings, show_default=False, **shown)
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=info, annotation=kind
        )

    def decorate(function: Any) -> Any:
        command: Any = wraps(function)(lambda **options: function(Arguments(options)))
        parameters = list(map(parameter, f"{required} {optional}".split()))
        command.__signature__ = inspect.Signature(parameters)
        return command

    return decorate
