"""Tables that need not fit in memory: files, and the lazy frames of DuckDB, polars and Spark."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from fairdial.errors import InputError, quoted
from fairdial.stats.arrays import Array
from fairdial.tables.table import Table, as_series, find_name, narrowed

LARGE_ROWS = 1_000_000
"""A table of more rows than this is aggregated, not loaded."""
HEAD_ROWS = 50_000
_TRUNCATIONS = {"month": "1mo", "quarter": "1q", "year": "1y"}

Query = Callable[[Any], Any]
"""From one narwhals lazy frame to another."""


class LargeTable(ABC):
    """A table that its engine aggregates."""

    names: list[str]

    @property
    @abstractmethod
    def n_rows(self) -> float:
        """Perhaps an estimate."""

    @abstractmethod
    def load(self) -> Table:
        """All the rows of the columns in use."""

    @abstractmethod
    def coarsen_dates(self, name: str, period: str) -> None:
        """If the column holds dates, let queries see only the period of each, or else its day."""

    @abstractmethod
    def head(self, name: str) -> pd.Series:
        """A column's first rows."""

    @abstractmethod
    def collect(self, query: Query, labels: Sequence[str], numbers: Sequence[str]) -> pa.Table:
        """Run a query on the columns `labels`, as stored, and `numbers`, under their `aliases`."""

    @abstractmethod
    def labels(self, name: str, cells: pa.ChunkedArray, counts: Array) -> pd.Series:
        """Stored values that came back from a query, as a loaded table would have them."""

    @property
    def notes(self) -> list[str]:
        return []


def aliases(labels: Sequence[str], numbers: Sequence[str]) -> list[str]:
    """Names that no engine can misread: label0, label1, ..., number0, ..."""
    return [f"label{k}" for k in range(len(labels))] + [f"number{k}" for k in range(len(numbers))]


@dataclass(frozen=True)
class Engine:
    """What narwhals cannot do alike in every engine."""

    names: Callable[[Any], list[str]]
    pick: Callable[[Any, dict[str, int]], Any]
    """Columns by position, under new names."""
    fetch: Callable[[Any], pa.Table]
    ready: Callable[[Any], Any] = lambda frame: frame

    def run(self, query: Query, frame: Any) -> pa.Table:
        import narwhals.stable.v2 as nw

        return self.fetch(query(nw.from_native(self.ready(frame))).to_native())


def _pick_polars(frame: Any, columns: dict[str, int]) -> Any:
    import polars as pl

    return frame.select(pl.nth(position).alias(name) for name, position in columns.items())


def _fetch_polars(frame: Any) -> pa.Table:
    found = frame.collect(engine="streaming")
    return found.with_columns(*map(narrowed, found)).to_arrow()


def _pick_spark(frame: Any, columns: dict[str, int]) -> Any:
    numbered = frame.toDF(*(f"c{position}" for position in range(len(frame.columns))))
    return numbered.selectExpr(*(f"c{position} AS {name}" for name, position in columns.items()))


def _without_statistics(relation: Any) -> Any:
    """Parquet's minimum and maximum leave NaN out, and from them DuckDB concludes that `isnan` is
    always false. It draws no conclusions through `nextafter`, which here changes nothing."""
    same = "nextafter({0}::DOUBLE, {0}::DOUBLE) AS {0}".format
    return relation.project(", ".join(same(n) if "number" in n else n for n in relation.columns))


DUCKDB = Engine(
    lambda frame: frame.columns,
    lambda frame, columns: frame.project(", ".join(f"#{k + 1} AS {n}" for n, k in columns.items())),
    lambda frame: frame.to_arrow_table(),
    _without_statistics,
)
_POLARS = Engine(
    lambda frame: frame.collect_schema().names(),
    _pick_polars,
    _fetch_polars,
)
_SPARK = Engine(lambda frame: frame.columns, _pick_spark, lambda frame: frame.toArrow())
ENGINES = {
    ("duckdb", "DuckDBPyRelation"): DUCKDB,
    ("polars", "LazyFrame"): _POLARS,
    ("pyspark", "DataFrame"): _SPARK,
}


class LazyFrame(LargeTable):
    def __init__(self, frame: Any, engine: Engine, named: Mapping[str, list[Any]]) -> None:
        self._frame, self._engine, self._all = frame, engine, engine.names(frame)
        found = (find_name(name, self._all, role) for role in named for name in named[role])
        self.names = list(dict.fromkeys(map(str, found)))
        self._head = self.first(HEAD_ROWS)
        self._periods: dict[str, str] = {}

    @property
    def n_rows(self) -> float:
        import narwhals.stable.v2 as nw

        return float(
            self._engine.run(lambda x: x.select(nw.len()), self._pick(self.names[:1]))[0][0].as_py()
        )

    def load(self) -> Table:
        return self.as_table(self._engine.fetch(self._pick(self.names)))

    def as_table(self, rows: pa.Table) -> Table:
        return Table(dict(zip(self.names, rows.columns, strict=True)))

    def coarsen_dates(self, name: str, period: str) -> None:
        if pa.types.is_timestamp(kind := self._head[name].type) or pa.types.is_date(kind):
            self._periods[name] = _TRUNCATIONS.get(period, "1d")

    def _pick(self, labels: Sequence[str], numbers: Sequence[str] = ()) -> Any:
        positions = map(self._all.index, [*labels, *numbers])
        columns = dict(zip(aliases(labels, numbers), positions, strict=True))
        return self._engine.pick(self._frame, columns)

    def first(self, n_rows: int) -> pa.Table:
        return self._engine.fetch(self._pick(self.names).limit(n_rows)).rename_columns(self.names)

    def loaded(self) -> pa.Table | None:
        """All the rows, if they are few."""
        rows = self._head if len(self._head) < HEAD_ROWS else self.first(LARGE_ROWS + 1)
        return rows if len(rows) <= LARGE_ROWS else None

    def head(self, name: str) -> pd.Series:
        return as_series(self._head[name], name).rename(name)

    def collect(self, query: Query, labels: Sequence[str], numbers: Sequence[str]) -> pa.Table:
        for name in numbers:
            require_numbers(name, self._head[name].type)

        def coarsened(frame: Any) -> Any:
            import narwhals.stable.v2 as nw

            for name, alias in zip(labels, aliases(labels, ()), strict=True):
                if every := self._periods.get(name):
                    frame = frame.with_columns(nw.col(alias).dt.truncate(every).cast(nw.Date))
            return query(frame)

        return self._engine.run(coarsened, self._pick(labels, numbers))

    def labels(self, name: str, cells: pa.ChunkedArray, counts: Array) -> pd.Series:
        return as_series(cells, name).rename(name)


def require_numbers(name: str, kind: pa.DataType) -> None:
    """Refuse a stored type that engines would not all turn into the same floats."""
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    if not any(test(kind) for test in tests):
        raise InputError(
            f"{quoted(name)} is stored as {kind}, but a table of this size needs numbers there. "
            "Cast the column to a number type."
        )
