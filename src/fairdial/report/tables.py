"""A result's tables as CSV files that are safe to open in a spreadsheet."""

import codecs
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from fairdial.docstrings import documented
from fairdial.errors import InputError, quoted
from fairdial.files.csv_text import as_text
from fairdial.report.lookup import stacked
from fairdial.report.plain import as_plain
from fairdial.report.reported import Reported
from fairdial.runtime.writing import whole_file

_STACKED = {"segments": "segment", "audits": "model"}


@documented
def write_tables(result: Reported, folder: str | os.PathLike[str]) -> list[Path]:
    """Write each table, the notes and the settings as CSV files.

    No file is replaced until all are written. An empty table is written too, so that none is left
    over from an earlier run. Text that a spreadsheet would run as a formula gets a leading `'`.

    Parameters
    ----------
    result : Audit, Proxies, Tradeoff or another result
        A nested result's files start with its name, as in `before_metrics.csv`. An audit's
        segments share files such as `segments_metrics.csv`, as do a comparison's audits.
    folder : str or path
        It is made if it does not exist.

    Returns
    -------
    list of Path

    Examples
    --------
    >>> import fairdial as fd
    >>> import tempfile
    >>> result = fd.audit(sensitive=["a", "a", "b", "b"], prediction=[1, 0, 1, 1])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     [path.name for path in write_tables(result, folder)][:2]
    ['overall.csv', 'metrics.csv']
    """
    named = {Path(folder) / name: table for name, table in named_tables(result)}
    tables = {path: table for path, table in named.items() if table is not None or path.exists()}
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {quoted(str(folder))}: {error.strerror}. Choose another."
        ) from error
    with ExitStack() as stack:
        for path, table in tables.items():
            # Excel reads UTF-8 only after a byte order mark.
            with stack.enter_context(whole_file(path)).open("wb") as stream:
                own = pd.DataFrame({"segment": []}) if table is None else table
                stream.writelines([codecs.BOM_UTF8, *as_text(iter([_as_arrow(own)]))])
    return list(tables)


def named_tables(result: Reported, prefix: str = "") -> Iterator[tuple[str, pd.DataFrame | None]]:
    """Each file's name and table. A nested result's names start with its own: `before_`.

    None stands for a table of segments, where there are none.
    """
    for name, part in result.parts().items():
        file = f"{prefix}{name}.csv"
        if hasattr(part, "report_folder"):
            yield from named_tables(part, f"{prefix}{name}_")
        elif name in _STACKED:
            yield from _stacked_tables(result, part, _STACKED[name], f"{prefix}{name}_")
        elif part is not None:
            yield file, _as_table(name, part)


def _stacked_tables(
    whole: Reported, audits: Mapping[Any, Reported], column: str, prefix: str
) -> Iterator[tuple[str, pd.DataFrame | None]]:
    """Several audits share a file for each table, whose first `column` tells them apart."""
    each = {label: audit.parts() for label, audit in audits.items()}
    for name, part in next(iter(each.values()), whole.parts()).items():
        if isinstance(part, pd.DataFrame | list):
            tables = {label: _as_table(name, parts[name]) for label, parts in each.items()}
            yield f"{prefix}{name}.csv", stacked(tables, column) if tables else None


def _as_table(name: str, part: Any) -> pd.DataFrame:
    if isinstance(part, pd.DataFrame):
        return part
    if isinstance(part, Mapping):
        return pd.DataFrame(part.items(), columns=["name", "value"], dtype=object)
    return pd.DataFrame({name: part if isinstance(part, list) else [part]})


def _as_arrow(table: pd.DataFrame) -> pa.Table:
    columns = [
        pa.array(column)
        if column.dtype.kind in "biuf"
        else pa.array(map(_text, column), pa.string())
        for _, column in table.items()
    ]
    return pa.table(columns, list(map(str, table)))


def _text(value: Any) -> str | None:
    value = as_plain(value)
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else str(value)
    return None if value is None else text.encode(errors="backslashreplace").decode()
