"""A remedy's declaration: all that the search, the commands, model files and reports know of it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

from fairdial.learners.linear.design import suitable_threads
from fairdial.remedies.common.base import Remedy
from fairdial.remedies.common.validation import Candidate, Settings, Validation
from fairdial.results.tradeoff import MethodLabel
from fairdial.stats.arrays import Array


@dataclass(frozen=True)
class Method:
    """A remedy's module makes one of these, usually of a subclass with its own `explore`."""

    name: str
    """As in `methods=`."""
    label: MethodLabel
    classifier: type[Remedy]
    regressor: type[Remedy]
    saved: str
    """Its fitted attributes, as fields of a model file (see `model_files.schema`)."""

    shares_fits: ClassVar[bool] = False
    """Whether all its settings together cost little more than one."""

    def obstacle(self, validation: Validation, asked_for: bool) -> str | None:
        """Why it is skipped on these rows, if it is. One that was `asked_for` may be slow."""
        return None

    def explore(
        self, validation: Validation, proxies: list[Hashable], limit: float | None
    ) -> list[Candidate]:
        """Its candidates, from no remedy to the most that it offers, each by `measure`."""
        raise NotImplementedError

    def is_off(self, dial: Any) -> bool:
        """Whether no remedy acts at this setting of the dial."""
        return False

    def remarks(self, candidate: Candidate, classes: bool) -> list[str]:
        """What anyone who deploys the candidate should know."""
        return []

    def estimator_class(self, classes: bool) -> type[Remedy]:
        return self.classifier if classes else self.regressor

    def estimator(self, validation: Validation, settings: Settings) -> Remedy:
        """With these settings, and those of the search that it takes."""
        training, rule = validation.training, validation.rule
        model = self.estimator_class(bool(training.classes))(**settings)
        wanted = {
            "sensitive": training.sensitive,
            "categorical": training.categorical or None,
            "person": training.person,
            "unknown": training.unknown,
            "random_state": validation.seed,
            "n_jobs": validation.n_jobs,
            "estimator": validation.estimator,
            "criterion": validation.criterion.name,
            "min_group_size": int(validation.min_group_size),
            "cv": validation.cv,
        }
        if len(training.classes) == 2:
            wanted |= {"threshold": rule.threshold, "positive": training.classes[rule.positive]}
        return model.set_params(**{key: x for key, x in wanted.items() if key in vars(model)})

    def out_of_sample(self, model: Any, validation: Validation, dials: list[Any]) -> list[Array]:
        """The outputs at each setting of the dial: by default, the model's path on each fold."""
        inputs, by_fold = model._inputs(validation.training), []
        for train, test in validation.folds:
            tested, fits = inputs.columns.take(test), model._path(inputs.take(train), dials)
            by_fold.append([fit.predict(tested, validation.n_jobs) for fit in fits])
        return [validation.in_order(parts) for parts in zip(*by_fold, strict=True)]

    def measure(self, validation: Validation, grid: list[Settings]) -> list[Candidate]:
        """A candidate for each of these settings, which differ only in the dial."""
        if not grid:
            return []
        model, dials = self.estimator(validation, grid[0]), [x[self.label.dial] for x in grid]
        with suitable_threads(validation.training.columns):
            outputs = self.out_of_sample(model, validation, dials)
        return [
            validation.measure(
                self.name,
                settings,
                output,
                tuned=self.label.tuned and not self.is_off(dial),
                plain=self.is_off(dial),
                needs_sensitive=model.needs_sensitive,
            )
            for settings, dial, output in zip(grid, dials, outputs, strict=True)
        ]

    def fit(self, validation: Validation, candidate: Candidate) -> Remedy:
        """The candidate as an estimator, fitted on all the rows."""
        model = self.estimator(validation, candidate.settings)
        return model._fit_on(validation.training.with_own_notes(), model._fit)
