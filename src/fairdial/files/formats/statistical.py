"""The files of Stata, SAS, SPSS and R, and Feather. A library reads each, whole."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import feather

from fairdial.errors import FairdialError, InputError, listing, quoted, suggestion
from fairdial.files import source
from fairdial.files.source import Batch, Request, Source
from fairdial.runtime.process import keeping_warning_filters
from fairdial.tables.labels import plain
from fairdial.tables.table import matching_names
from fairdial.tables.unknown import unknown_among


def _stata(path: Path, request: Request) -> pd.DataFrame:
    import pyreadstat

    # pandas refuses to apply labels that two values share, and does not tell whose they are.
    owners = pyreadstat.read_dta(path, metadataonly=True)[1].variable_to_label
    with pd.read_stata(path, iterator=True, convert_categoricals=False) as reader:
        frame, sets = reader.read(), reader.value_labels()
    return _labelled(
        frame, {name: sets[own] for name, own in owners.items() if own in sets}, request
    )


def _spss(path: Path, request: Request) -> pd.DataFrame:
    import pyreadstat

    frame, about = pyreadstat.read_sav(path, encoding=request.encoding)
    return _labelled(frame, about.variable_value_labels, request)


def _labelled(
    frame: pd.DataFrame, labels: dict[str, dict[Any, str]], request: Request
) -> pd.DataFrame:
    """Values as their labels, in the values' order. One without a label stays as it is.

    So does one that is named as missing, for the reader to find.
    """
    codes = pd.to_numeric(pd.Series(request.missing, dtype=object), errors="coerce")
    missing = {*request.missing, *codes.dropna()}
    for name, every in labels.items():
        own = {value: label for value, label in every.items() if value not in missing}
        values = sorted(frame[name].dropna().unique().tolist())
        named = [value for value in values if value in own]
        if named and not _is_scale(values, named, own):
            texts = {value: own.get(value, str(plain(value))) for value in values}
            frame[name] = pd.Categorical(frame[name].map(texts), [*dict.fromkeys(texts.values())])
    return frame


def _is_scale(values: list[Any], named: list[Any], labels: dict[Any, str]) -> bool:
    """Whether labels only explain a few points of a scale, such as its two ends."""
    if 2 * len(named) >= len(values) or isinstance(values[0], str):
        return False
    steps = np.diff(values)
    return bool(np.allclose(steps, steps[0])) and not unknown_among(map(labels.get, named), None)


def _sas(kind: str, path: Path, request: Request) -> pd.DataFrame:
    encoding = request.encoding or ("cp1252" if kind == "xport" else "infer")
    frame = pd.read_sas(path, format=kind, encoding=encoding)
    # pandas reads a transport file's zero as the smallest number of IBM's format.
    return frame.replace(2.0**-260, 0.0) if kind == "xport" else frame


def _r(single: bool, path: Path, request: Request) -> pd.DataFrame:
    try:
        import rdata
    except ImportError as error:
        raise InputError(
            "This format needs rdata. Install it with: pip install 'fairdial[r]'"
        ) from error
    classes = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": _moments("D"),
        "POSIXct": _moments("s"),
    }
    read = rdata.read_rds if single else rdata.read_rda
    found = read(path, constructor_dict=classes, default_encoding=request.encoding or "utf8")
    tables = {"table": found} if single else found
    tables = {name: x for name, x in tables.items() if isinstance(x, pd.DataFrame)}
    names = list(tables) if request.sheet is None else matching_names(request.sheet, list(tables))
    if not tables:
        raise InputError("The R file holds no data frame. Save the table as one.")
    if len(names) != 1:
        raise InputError(
            f"The R file holds the tables {listing(tables)}. Name one with sheet=. "
            + (suggestion(request.sheet, tables) if request.sheet else "")
        )
    return tables[names[0]]


def _moments(unit: Any) -> Callable[[Any, Any], Any]:
    return lambda values, _: pd.to_datetime(np.ma.filled(values.astype(float), np.nan), unit=unit)


_FORMATS: dict[str, tuple[bytes, Callable[[Path, Request], Any]]] = {
    "Stata": (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01", _stata),
    "SAS": (rb"\0{12}\xc2\xea\x81\x60", lambda *x: _sas("sas7bdat", *x)),
    "SAS transport": (rb"HEADER RECORD\*{7}LIB", lambda *x: _sas("xport", *x)),
    "SPSS": (rb"\$FL[23]", _spss),
    "R data": (rb"RD[XA][23]\n", lambda *x: _r(False, *x)),
    "R": (rb"X\n\0\0\0", lambda *x: _r(True, *x)),
    "Feather": (rb"ARROW1\0|FEA1\0", lambda path, _: feather.read_table(path)),
}


def statistical_format(start: bytes) -> str | None:
    return next((name for name, (mark, _) in _FORMATS.items() if re.match(mark, start)), None)


@keeping_warning_filters
def open_statistical(kind: str, path: Path, request: Request) -> Source:
    if request.sheet is not None and kind != "R data":
        raise InputError(
            f"sheet={quoted(request.sheet)} picks a table, and this file has only one."
        )
    try:
        warnings.filterwarnings("ignore", module="rdata")
        read = _FORMATS[kind][1](path, request)
        table = read if kind == "Feather" else pa.Table.from_pandas(read, preserve_index=False)
    except FairdialError, MemoryError, UnicodeError:
        raise
    except Exception as error:  # each library has its own
        raise InputError(
            f"The {kind} file cannot be read ({error}). Export it again, or as CSV."
        ) from error
    table = table.select([x for x in table.column_names if not x.startswith("__index_level_")])

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        for start in range(0, len(table), source.BATCH_ROWS):
            part = table[start : start + source.BATCH_ROWS]
            yield Batch(
                [part[k].combine_chunks() for k in positions], np.arange(len(part)) + start + 1
            )

    # Labels may stand among numbers, as "Refused" does among ages, so texts are read as a CSV's.
    return Source(table.column_names, batches, typed=kind == "Feather", n_rows=len(table))
