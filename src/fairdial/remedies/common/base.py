"""What all the estimators share.

They are dataclasses, so that a parameter is declared once and scikit-learn still finds it in
`__init__`.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fairdial.docstrings import documented
from fairdial.errors import InputError, check_number, check_whole, quoted, warn
from fairdial.fairness.decisions import Rule
from fairdial.notes import ordered_notes
from fairdial.remedies.common.fitted import Fitted, FittedClassifier
from fairdial.remedies.common.remaining import remaining_gaps
from fairdial.remedies.common.training import Training, open_features, read_training
from fairdial.runtime.process import keeping_warning_filters
from fairdial.stats.arrays import Array
from fairdial.stats.columns import Columns, class_shares
from fairdial.stats.groups import Grouping
from fairdial.stats.people import FEWEST_PEOPLE
from fairdial.tables.encoder import Feature
from fairdial.tables.shift import DOUBTFUL, FEWEST_ROWS, Shift
from fairdial.tables.table import Table


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters[T](cls: type[T]) -> type[T]:
    """Make a class's annotated attributes the keyword arguments of its constructor."""
    return documented(dataclass(eq=False, repr=False, kw_only=True)(cls))


class Fit(Protocol):
    """A model of coded columns."""

    def predict(self, columns: Columns, n_jobs: int | None) -> Array:
        """Shape (rows, outputs), as in `Target`."""


@parameters
class Remedy(Fitted, BaseEstimator):
    """Takes raw tables, and matches columns by name.

    Parameters
    ----------
    sensitive : name or list of names
        The columns of X that hold the sensitive attributes. A remedy that does not need each
        person's group also takes `GroupProbabilities`.

    Attributes
    ----------
    notes_ : list of str
        What was assumed, merged or left out. Warnings come first.
    n_features_in_ : int
        The number of columns of X in `fit`.
    feature_names_in_ : array of str
        Their names, if all are text.
    """

    sensitive: Any = None
    categorical: Any = None
    person: Any = None
    weight: Any = None
    unknown: Any = None

    holds_rows: ClassVar[bool] = False
    """Whether the fitted model contains its training rows."""
    rare_from: ClassVar[int] = 0
    """A table of fewer rows keeps the values that few people have."""
    draws_rows: ClassVar[bool] = False
    """Whether it draws rows into bags or folds, so that a count has to be many rows."""

    @property
    def needs_sensitive(self) -> bool:
        """Whether prediction needs S."""
        return False

    @documented
    @keeping_warning_filters
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Returns
        -------
        self
        """
        return self._fit_on(self._read(X, y, sample_weight), self._fit)

    def _fit_on(self, training: Training, fit: Callable[[Training], list[Feature]]) -> Self:
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self._check(training)
        features = fit(training)
        table = training.table
        self.notes_ = list(map(str, ordered_notes(training.notes)))
        self.n_features_in_ = len(table.names)
        self.columns_: list[Hashable] | None = list(table.names) if table.named else None
        if all(isinstance(name, str) for name in table.names):
            self.feature_names_in_ = np.array(table.names, object)
        self.features_ = features
        return self

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Training:
        training = read_training(
            X,
            y,
            sample_weight,
            sensitive=self.sensitive,
            categorical=self.categorical,
            person=self.person,
            weight=self.weight,
            unknown=self.unknown,
            classes=is_classifier(self),
            rare_from=self.rare_from,
        )
        return training.spread() if self.draws_rows else training

    def _check(self, training: Training) -> None:
        """What a classifier or regressor does before the method's own fit."""

    def _inputs(self, training: Training) -> Training:
        """With the features that this remedy is fitted on and predicts from."""
        return training

    def _path(self, inputs: Training, dials: Sequence[Any]) -> Iterator[Fit]:
        """A fit at each setting of the dial, which may start from the one before.

        `_fit` asks for one, on all the rows; the search asks for several, on each fold.
        """
        raise NotImplementedError

    def _fit(self, training: Training) -> list[Feature]:
        """Keep a fit, add to the notes, and return the features that `_predict` is to be given."""
        raise NotImplementedError

    def _outputs(self, X: Any) -> Array:
        table = self._open(X)
        columns = self._encode(table)
        if columns.n_rows >= FEWEST_ROWS:
            shift = Shift(self._coded_features)
            shift.add(table, columns)
            for finding in shift.findings():
                if finding.level >= DOUBTFUL:
                    warn(finding.text)
        return self._scores(table, columns)

    def _report_gaps(
        self,
        training: Training,
        outputs: Array,
        steering: Sequence[Grouping] | None = None,
        rule: Rule | None = None,
    ) -> None:
        """For a remedy that is fitted on S: what its `outputs` for the training rows leave.

        With the groups that were `steering`, the outputs are out of fold.
        """
        rule, classes = rule or self._rule(), training.classes
        values, names = outputs, ["the mean prediction"]
        if (decisions := rule.decide(rule.scores(outputs), len(classes))) is not None:
            labels = classes if len(classes) > 2 else [classes[rule.positive ^ rule.flipped]]
            values = decisions != rule.flipped
            names = [f"the share predicted {quoted(x)}" for x in labels]
        self.gap_, notes = remaining_gaps(training, values, names, steering)
        training.notes.extend(notes)
        self.names_rare_groups_ = training.has_rare_groups

    def disclosures(self) -> list[str]:
        """What a file of this model tells about single people, or very few.

        Returns
        -------
        list of str
            `save_model` warns of each.
        """
        if self.holds_rows:
            return ["The file holds the training rows."]
        if getattr(self, "names_rare_groups_", False):
            return [f"The file names groups of fewer than {FEWEST_PEOPLE} people."]
        return []

    def _open(self, X: Any) -> Table:
        """New rows, under the names that the training table had."""
        check_is_fitted(self)
        table = open_features(X)
        if self.columns_ is not None and table.named:
            return table
        if len(table.names) != self.n_features_in_:
            raise InputError(
                f"X has {len(table.names)} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Without names, columns are matched "
                "by position, so all must be there."
            )
        return table.renamed(self.columns_ or range(self.n_features_in_))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "features_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        # Features may always be missing; an attribute that prediction needs may not.
        tags.input_tags.allow_nan = not self.needs_sensitive
        return tags


@parameters
class Classifier(ClassifierMixin, FittedClassifier, Remedy):
    """A remedy for an outcome of classes.

    Parameters
    ----------
    threshold : float
        With two classes, `predict` gives `positive` from this probability up.
    positive : label
        The class that `threshold` is about. By default, the second of `classes_`.

    Attributes
    ----------
    classes_ : array
        The outcome's labels, sorted.
    threshold_ : float
        The probability from which `predict` gives `positive`: `threshold`, unless another one
        keeps a share selected.
    """

    threshold: float = 0.5
    positive: Any = None

    def _check(self, training: Training) -> None:
        check_number("threshold", self.threshold, 0, 1)
        classes = training.classes
        if len(classes) > 2 and (self.threshold != 0.5 or self.positive is not None):
            raise InputError(
                f"threshold= and positive= are for two classes, and there are {len(classes)}."
            )
        mixed = len({isinstance(label, str) for label in classes}) > 1
        self.classes_ = np.array(classes, object if mixed or isinstance(classes[0], str) else None)
        self._rule(training.outcome)

    @property
    def threshold_(self) -> float:
        check_is_fitted(self)
        return self._rule().threshold

    @documented
    def predict_proba(self, X: Any) -> Array:
        """Each class's probability.

        Returns
        -------
        array of shape (rows, classes)
            In the order of `classes_`.
        """
        return class_shares(self._outputs(X))

    @documented
    def predict(self, X: Any) -> Array:
        """Of two classes, the positive one from `threshold_` up; of more, the likeliest.

        Returns
        -------
        array of shape (rows,)
            The outcome's own labels.
        """
        return self._decide(self.predict_proba(X))


@parameters
class Regressor(RegressorMixin, Remedy):
    """A remedy for a numeric outcome."""

    @documented
    def predict(self, X: Any) -> Array:
        """The predicted numbers.

        Returns
        -------
        array of shape (rows,)
        """
        return self._outputs(X)[:, 0]


def seed_of(random_state: Any) -> int:
    """A seed from scikit-learn's kinds of `random_state`."""
    if not (random_state is None or isinstance(random_state, np.random.RandomState)):
        return check_whole("random_state", random_state, 0)
    return int(check_random_state(random_state).randint(2**31 - 1))


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, int | np.integer) or n_jobs == 0):
        raise InputError(
            f"n_jobs={n_jobs!r} cannot be used. Give a number of threads, or -1 for all."
        )
