"""Whatever an audit is given as its data: a frame, a lazy frame or a path."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from fairdial.errors import InputError
from fairdial.files.engines import ENGINES, Engine, LargeTable, LazyFrame
from fairdial.tables.table import Table, is_name


@contextmanager
def open_table(data: Any, columns: Mapping[str, Any]) -> Iterator[Table | LargeTable]:
    """`data` in memory or, if it is large, in its engine. `columns` are the arguments in use."""
    engine = _engine(data)
    if engine is None and not isinstance(data, str | os.PathLike):
        yield Table(data)
        return
    named = {role: _names(role, value) for role, value in columns.items() if value is not None}
    if engine is None:
        from fairdial.files.large_file import open_file

        with open_file(data, named) as table:
            yield table
    else:
        lazy = LazyFrame(data, engine, named)
        rows = lazy.loaded()
        yield lazy if rows is None else lazy.as_table(rows)


def _names(argument: str, value: Any) -> list[Any]:
    names = list(value) if isinstance(value, list | tuple) else [value]
    if not names or not all(map(is_name, names)):
        raise InputError(
            f"With a file or a lazy frame, {argument}= must name its columns. "
            "To give the values themselves, load the table first."
        )
    return names


def load_table(data: Any, columns: Mapping[str, Any], others: bool) -> Table:
    """`data` in memory: of a file or lazy frame, the `columns` in use and perhaps the `others`."""
    if (engine := _engine(data)) is None and not isinstance(data, str | os.PathLike):
        return Table(data)
    named = {role: _names(role, value) for role, value in columns.items() if value is not None}
    if engine is None:
        from fairdial.files.reader import File

        return Table((data if isinstance(data, File) else File(data)).read(named, others))
    return LazyFrame(data, engine, named | {"data": engine.names(data) if others else []}).load()


def _engine(data: Any) -> Engine | None:
    kind = type(data)
    return ENGINES.get((kind.__module__.partition(".")[0].lstrip("_"), kind.__name__))
