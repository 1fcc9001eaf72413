"""`fairdial fit`."""

import warnings
from functools import partial
from typing import Any

from fairdial.cli import values
from fairdial.cli.arguments import Arguments
from fairdial.cli.messages import say, showing_progress
from fairdial.cli.options import LIMIT_HELPS, READING, SENSITIVE, takes
from fairdial.cli.outputs import Outputs, print_json
from fairdial.errors import InputError, check_choice, listing, plural, quoted


@takes(
    "path outcome method save",
    f"{SENSITIVE} "
    "task features categorical person weight unknown sample_weight positive favorable "
    "threshold selection_rate deweight proxies n_estimators max_features min_samples_split "
    "n_neighbors alpha unfairness definition reference family limit min_ratio confidence criterion "
    f"min_group_size estimator prefit use_sensitive trust cv random_state n_jobs {READING} json",
    reference="The reference of --min-ratio or of fair-ridge, or ATTRIBUTE=GROUP.",
    **LIMIT_HELPS,
)
def fit(arguments: Arguments) -> None:
    """Fit one remedy with the settings given, and save it."""
    outputs, file = arguments.take_as(Outputs), arguments.take_file()
    outputs.check(arguments.pick("path", "estimator").values())
    arguments.take("outcome", "method", "task", "features", "sample_weight")
    reference = partial(values.reference, sensitive=arguments.take_sensitive(needed=False))
    arguments.parse(deweight=values.deweight, reference=reference, max_features=values.max_features)
    arguments.parse(selection_rate=values.selection_rate)
    with showing_progress():
        from fairdial.remedies.limits.limited import LimitWarning
        from fairdial.tables.screening import refuse_leaks
        from fairdial.tables.table import find_name

        data = arguments.read(file)
        arguments.load_estimators()
        y, weights = data.pop(find_name(arguments["outcome"], list(data), "outcome")), None
        if arguments["sample_weight"] is not None:
            weights = data.pop(find_name(arguments["sample_weight"], list(data), "sample_weight"))
        model = _model(arguments["method"], arguments["task"], y, arguments.left)
        training = model._read(data, y, weights)
        if arguments["features"] is None:
            refuse_leaks(training.leaks)
        # The notes say the same, in the command's own words.
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LimitWarning)
            model._fit_on(training, model._fit)
    outputs.save_model(model)
    _describe(model, len(data), outputs.json)


def _model(method: str, task: str | None, outcome: Any, settings: dict[str, Any]) -> Any:
    from fairdial.fairness.metrics import TASKS
    from fairdial.remedies.methods import estimator_methods
    from fairdial.tables.labels import outcome_task

    method = check_choice("method", method, methods := estimator_methods())
    task = outcome_task(outcome) if task is None else check_choice("task", task, TASKS)
    model = methods[method].estimator_class(classes=task != "regression")()
    known = model.get_params(deep=False)
    for name in settings:
        if name not in known:
            raise InputError(
                f"{name}= is not a setting of {quoted(method)} for a {task} outcome. "
                f"It takes {', '.join(f'{other}=' for other in known)}."
            )
    return model.set_params(**settings)


def _describe(model: Any, n_rows: int, json: bool) -> None:
    from fairdial.report.render.terminal import plain

    kind, names = type(model).__name__, [feature.name for feature in model.features_]
    if json:
        print_json({"model": kind, "rows": n_rows, "features": names, "notes": model.notes_})
        return
    print(plain(f"Fitted {kind} to a table of {plural(n_rows, 'row')}."))
    print(plain(f"To predict, it needs {listing(names, 50) or 'no column'}."), flush=True)
    for note in model.notes_:
        say(note)
