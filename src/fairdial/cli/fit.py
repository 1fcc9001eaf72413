"""`fairdial fit`."""

import warnings
from typing import Annotated, Any

from typer import Option

from fairdial.cli import options as o
from fairdial.cli import values
from fairdial.cli.messages import say, showing_progress
from fairdial.cli.options import option
from fairdial.cli.outputs import Outputs, print_json
from fairdial.errors import InputError, check_choice, listing, plural, quoted


def fit(
    path: o.Path,
    outcome: o.Outcome,
    method: Annotated[
        str, option("NAME", "forest, neighbors, ridge, fair-ridge, bounded-correlation, adjusted.")
    ],
    save: Annotated[str, option("MODEL_FILE", "Where to save the model.")],
    sensitive: Annotated[o.Names, option("COLUMN", "A sensitive attribute. Repeatable.")] = None,
    task: o.Task = None,
    features: o.Features = None,
    categorical: o.Categorical = None,
    person: o.Person = None,
    unknown: o.Unknown = None,
    sample_weight: Annotated[str | None, option("COLUMN", "The rows' weights.")] = None,
    positive: o.Positive = None,
    threshold: o.Threshold = None,
    deweight: Annotated[
        o.Names,
        option("COLUMN=WEIGHT", "From 0 (dropped) to 1. Repeatable; or one number, for --proxies."),
    ] = None,
    proxies: o.Proxies = None,
    n_estimators: Annotated[int | None, option("TREES", "forest: the number of trees.")] = None,
    max_features: Annotated[
        str | None, option("NUMBER", "forest: the columns offered at a split.")
    ] = None,
    min_samples_split: Annotated[
        int | None, option("ROWS", "forest: the fewest rows that are split.")
    ] = None,
    n_neighbors: Annotated[int | None, option("ROWS", "neighbors: how many.")] = None,
    alpha: Annotated[
        float | None, option("NUMBER", "ridge, fair-ridge: a penalty on every column.")
    ] = None,
    unfairness: Annotated[
        float | None, option("NUMBER", "fair-ridge, bounded-correlation: the bound, 0 to 1.")
    ] = None,
    definition: Annotated[
        str | None, option("NAME", "fair-ridge: how unfairness is measured.")
    ] = None,
    reference: Annotated[
        o.Names, option("GROUP", "fair-ridge: the reference, or ATTRIBUTE=GROUP.")
    ] = None,
    family: Annotated[str | None, option("NAME", "fair-ridge: gaussian or poisson.")] = None,
    limit: o.Limit = None,
    criterion: o.Criterion = None,
    min_group_size: o.MinGroupSize = None,
    estimator: o.Estimator = None,
    prefit: Annotated[
        bool | None, Option("--prefit", help="adjusted: use --estimator as it was fitted.")
    ] = None,
    trust: o.Trust = None,
    cv: o.Cv = None,
    random_state: o.RandomState = None,
    n_jobs: o.NJobs = None,
    drop: o.Drop = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    encoding: o.Encoding = None,
    missing: o.Missing = None,
    no_header: o.NoHeader = False,
    json: o.Json = False,
) -> None:
    """Fit one remedy with the settings given, and save it."""
    arguments = o.Arguments(locals())
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    outputs.check(arguments.pick("path", "estimator").values())
    arguments.take("outcome", "method", "task", "features", "sample_weight")
    settings = arguments.left
    if deweight:
        settings["deweight"] = values.deweight(deweight)
    if reference:
        settings["reference"] = values.reference(reference, sensitive or [])
    if max_features and not max_features[0].isalpha():
        settings["max_features"] = values.number("max_features", max_features)
    with showing_progress():
        from fairdial.tables.screening import refuse_leaks
        from fairdial.tables.table import find_name

        data = arguments.read(file)
        arguments.load_estimator()
        y = data.pop(find_name(outcome, list(data), "outcome"))
        weights = None
        if sample_weight is not None:
            weights = data.pop(find_name(sample_weight, list(data), "sample_weight"))
        model = _model(method, task, y, settings)
        training = model._read(data, y, weights)
        if features is None:
            refuse_leaks(training.leaks)
        # The notes say the same, in the command's own words.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The limit of")
            model._fit_on(training, model._fit)
    outputs.save_model(model)
    _describe(model, len(data), json)


def _model(method: str, task: str | None, outcome: Any, settings: dict[str, Any]) -> Any:
    from fairdial.remedies.methods import METHODS
    from fairdial.stats.metrics import TASKS
    from fairdial.tables.labels import outcome_task

    method = check_choice("method", method, METHODS)
    task = outcome_task(outcome) if task is None else check_choice("task", task, TASKS)
    model = METHODS[method][task == "regression"]()
    known = model.get_params(deep=False)
    for name in settings:
        if name not in known:
            raise InputError(
                f"{name}= is not a setting of {quoted(method)} for a {task} outcome. "
                f"It takes {', '.join(f'{other}=' for other in known)}."
            )
    return model.set_params(**settings)


def _describe(model: Any, n_rows: int, json: bool) -> None:
    from fairdial.report.terminal import plain

    kind, names = type(model).__name__, [feature.name for feature in model.features_]
    if json:
        print_json({"model": kind, "rows": n_rows, "features": names, "notes": model.notes_})
        return
    print(plain(f"Fitted a {kind} to a table of {plural(n_rows, 'row')}."))
    print(plain(f"To predict, it needs {listing(names, 50) or 'no column'}."), flush=True)
    for note in model.notes_:
        say(note)
