"""The options that commands share. One that is not given keeps the library's default."""

from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Option

if TYPE_CHECKING:
    from fairdial.tables.reader import File

T = TypeVar("T")
Names = list[str] | None


def option(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


Path = Annotated[
    str,
    Argument(
        metavar="FILE",
        help="CSV, TSV or JSON (zipped or not); a workbook; Stata, SAS, SPSS, R or Feather; "
        "Parquet (a file, folder or quoted pattern); - for standard input.",
    ),
]
Sensitive = Annotated[list[str], option("COLUMN", "A sensitive attribute. Repeat for several.")]
Outcome = Annotated[str, option("COLUMN", "What really happened.")]
AnyOutcome = Annotated[str | None, option("COLUMN", "What really happened.")]
Features = Annotated[Names, option("COLUMN", "A feature. Repeatable. Default: all other columns.")]
Categorical = Annotated[Names, option("COLUMN", "A column whose numbers are codes. Repeatable.")]
Person = Annotated[
    str | None, option("COLUMN", "Tells which rows belong to one person, household or clinic.")
]
Unknown = Annotated[
    Names,
    option(
        "LABEL", 'Means: group not known. Repeatable; "" for none. Default: Unknown and the like.'
    ),
]
Proxies = Annotated[Names, option("COLUMN", "A proxy to deweight. Repeatable.")]
Given = Annotated[Names, option("COLUMN", "A confounder, for conditional parity. Repeatable.")]
Positive = Annotated[
    str | None, option("LABEL", "The positive label. Inferred for 0/1, false/true and no/yes.")
]
Task = Annotated[
    str | None, option("NAME", "binary, multiclass or regression. Default: from the outcome.")
]
Criterion = Annotated[
    str | None,
    option("NAME", "What to reduce: s_correlation, demographic_parity, equalized_odds and others."),
]
Limit = Annotated[float | None, option("NUMBER", "The most unfairness allowed.")]
Threshold = Annotated[
    float | None, option("NUMBER", "A score at or above it is a positive decision.")
]
MinGroupSize = Annotated[int | None, option("ROWS", "Smaller groups are left out of the criteria.")]
Confidence = Annotated[float | None, option("LEVEL", "The level of intervals. Default: 0.95.")]
Cv = Annotated[int | None, option("FOLDS", "The number of cross-validation folds.")]
RandomState = Annotated[int | None, option("SEED", "The seed of every random choice.")]
NJobs = Annotated[int | None, option("THREADS", "The number of threads; -1 for all.")]
Estimator = Annotated[
    str | None, option("MODEL_FILE", "A saved model: the baseline, or the one to adjust.")
]
Trust = Annotated[Names, option("TYPE", "A foreign type that the model file may hold. Repeatable.")]

Drop = Annotated[Names, option("COLUMN", "A column to leave out. Repeatable.")]
Sheet = Annotated[str | None, option("NAME", "The worksheet to read.")]
Decimal = Annotated[str | None, option("MARK", "The decimal mark, if the file does not show it.")]
Dates = Annotated[
    str | None, option("ORDER", "day-first or month-first, if the file does not show it.")
]
Encoding = Annotated[str | None, option("NAME", "The text's encoding. Default: detected.")]
Missing = Annotated[Names, option("TEXT", "A text or number that stands for no value. Repeatable.")]
NoHeader = Annotated[
    bool, Option("--no-header", help="The file has none. Its columns go by their numbers, from 1.")
]

ShowSmall = Annotated[
    bool, Option("--show-small", help="On the page, show the outcomes of groups under five people.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Html = Annotated[str | None, option("FILE", "Write the report as one web page.")]
Tables = Annotated[str | None, option("FOLDER", "Write the result's tables as CSV files.")]
Title = Annotated[str | None, option("TEXT", "The report's title.")]


class Arguments:
    """A command's options by name, without those that were not given."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.left = {name: v for name, v in values.items() if v is not None}
        """Those that `take` has not taken: the library call's own."""
        self._all = dict(self.left)

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: self._all[name] for name in names if name in self._all}

    def take(self, *names: str) -> dict[str, Any]:
        return {name: self.left.pop(name) for name in names if name in self.left}

    def take_as(self, kind: type[T]) -> T:
        """A dataclass, from the options named as its fields."""
        return kind(**self.take(*(field.name for field in fields(kind))))  # type: ignore[arg-type]

    def take_file(self) -> "File":
        from fairdial.tables.reader import File

        self.left["header"] = not self.left.pop("no_header")
        return self.take_as(File)

    def read(self, file: "File") -> Any:
        """The table that a model is fitted to: all of it, unless the features are named."""
        roles = ("sensitive", "outcome", "features", "proxies", "given", "sample_weight", "person")
        self.left |= self.pick("categorical")
        return file.read(self.pick(*roles), others="features" not in self._all)

    def load_estimator(self) -> None:
        """Replace the path in `estimator` by the model in that file."""
        trusted = self.take("trust").get("trust", [])
        if "estimator" in self.left:
            from fairdial.remedies.saving import load_model

            self.left["estimator"] = load_model(self.left["estimator"], trusted=trusted)
