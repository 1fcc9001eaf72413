"""A remedy's declaration: all that the search, the commands, model files and reports know of it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

from fairdial.learners.linear.design import suitable_threads
from fairdial.remedies.common.base import Remedy
from fairdial.remedies.common.candidate import Candidate, Settings
from fairdial.remedies.common.final_cut import recut
from fairdial.remedies.common.validation import Validation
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
    keeps_estimator: ClassVar[bool] = False
    """Whether its models are the user's own with nothing around them, so that constraints hold."""
    estimates_sensitive: ClassVar[bool] = False
    """Whether its models act on an estimate of S."""
    has_own_class: ClassVar[bool] = True
    """Whether its estimators are its own, and not another method's at some settings."""
    turns_columns: ClassVar[bool] = False
    """Whether it deweights or drops columns."""
    needs_estimator: ClassVar[bool] = False
    """Whether it is tried unasked only if there is an estimator of the user's."""

    def obstacle(self, validation: Validation, asked_for: bool) -> str | None:
        """Why it is skipped on these rows, if it is. One that was `asked_for` may be slow."""
        return None

    def plain_settings(self, validation: Validation) -> Settings | None:
        """Those at which no remedy acts, if it has any."""
        return None

    def probes(self, validation: Validation, proxies: list[Hashable]) -> list[Settings]:
        """A few settings that show whether the rest are worth their time. None: always explore."""
        return []

    def explore(self, validation: Validation, proxies: list[Hashable]) -> list[Candidate]:
        """Its candidates, up to the strongest remedy that it offers."""
        raise NotImplementedError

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
            "sensitive": training.attributes,
            "categorical": training.categorical or None,
            "person": training.person,
            "weight": training.weight,
            "unknown": training.unknown,
            "random_state": validation.seed,
            "n_jobs": validation.n_jobs,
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

    def scores(self, validation: Validation, grid: list[Settings]) -> list[Array]:
        """Out of sample, for settings that differ only in the dial. None is fitted twice."""
        known: dict[str, Array] = validation.once(("scores", self.name), dict)
        if new := [settings for settings in grid if repr(settings) not in known]:
            model, dials = self.estimator(validation, new[0]), [x[self.label.dial] for x in new]
            with suitable_threads(validation.training.columns):
                outputs = self.out_of_sample(model, validation, dials)
            known |= zip(map(repr, new), map(validation.rule.scores, outputs), strict=True)
        return [known[repr(settings)] for settings in grid]

    def measure(self, validation: Validation, grid: list[Settings]) -> list[Candidate]:
        """A candidate for each of these settings."""
        return [
            self.candidate(validation, settings, scores)
            for settings, scores in zip(grid, self.scores(validation, grid), strict=True)
        ]

    def candidate(
        self, validation: Validation, settings: Settings, scores: Array, **facts: Any
    ) -> Candidate:
        plain = settings == self.plain_settings(validation)
        usual = {
            "plain": plain,
            "own": self.keeps_estimator
            and self.variant(validation, settings).estimator is not None,
            "needs_sensitive": self.estimator(validation, settings).needs_sensitive,
            "estimates_sensitive": self.estimates_sensitive and not plain,
        }
        return validation.measure(self.name, settings, scores, **usual | facts)

    def variant(self, validation: Validation, settings: Settings) -> Validation:
        """That of the user's estimator which these settings are for."""
        return validation

    def unfitted(self, validation: Validation, candidate: Candidate) -> Any:
        """The candidate as an estimator, with the threshold at which it was judged."""
        model = self.estimator(validation, candidate.settings)
        binary = len(validation.training.classes) == 2
        return model.set_params(threshold=min(candidate.threshold, 1.0)) if binary else model

    def fit(self, validation: Validation, candidate: Candidate) -> Remedy:
        """The same, fitted on all the rows."""
        model = self.unfitted(validation, candidate)
        model._fit_on(validation.training.with_own_notes(), model._fit)
        notes: list[str] = []
        recut(model, validation, self.scores(validation, [candidate.settings])[0], candidate, notes)
        model.notes_ = [*map(str, notes), *model.notes_]
        return model
