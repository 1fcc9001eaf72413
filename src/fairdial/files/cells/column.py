"""The type of a column of text. A column is never retyped in silence."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fairdial.errors import listing, quoted
from fairdial.files.cells import dates, numbers
from fairdial.files.cells.text import Cells, matches
from fairdial.notes import warning
from fairdial.stats.arrays import Array, sum_by
from fairdial.tables import spelling
from fairdial.tables.labels import plain
from fairdial.tables.values import FEW_VALUES, Kind

NOT_AVAILABLE = r"n/?a|n\.a\.|#n/a|<na>|-?nan|null|\\n"
"""Missing among outcomes, numbers and dates. Elsewhere these are labels."""
NO_VALUE = rf"{NOT_AVAILABLE}|none|nat|[-–—?.]"
"""Missing among numbers and dates."""
TOTAL = r"(?:grand |sub-?)?totals?(?: ?[:(].*)?|sum:?"
_FORMULA_ERROR = r"#(?:div/0!|value!|ref!|name\?|num!|null!|spill!|calc!|#+)"
_FIX = (
    "If it stands for no value, name it in missing=. Otherwise correct it or, if the column holds "
    "labels, name the column in categorical="
)


@dataclass
class ColumnReader:
    """Reads one column, whole or in batches. What one batch shows holds for the later ones."""

    name: str
    kind: Kind | None = None
    """None to go by the cells."""
    levels: tuple[Any, ...] = ()
    """The labels that a model knows."""
    categorical: bool = False
    is_outcome: bool = False
    decimal: str | None = None
    usual_decimal: str | None = "."
    """The file's decimal mark, for a column that does not show its own."""
    order: str | None = None
    local: bool = False
    """Whether a time keeps the day and hour that it is written with, whatever its zone."""
    missing: tuple[Any, ...] = ()
    """The user's own ways of writing a missing value."""
    notes: list[str] = field(default_factory=list)

    def read(self, column: Any, counts: Array | None = None) -> pd.Series:
        """An Arrow column, typed. With `counts`, each cell stands for that many rows."""
        if not is_text(column.type):
            series = column.to_pandas(date_as_object=False)
        elif (decimals := self.plain_decimals(column)) is not None:
            series, self.decimal = pd.Series(decimals, copy=False), "."
        else:
            series = self._read_text(_whole(column), counts)
        if self.missing and series.dtype.kind in "iuf":
            codes = pd.to_numeric(pd.Series(self.missing, dtype=object), errors="coerce").dropna()
            if (coded := series.isin(codes)).any():
                self._note(f"has {listing(map(plain, series[coded].unique()))}, read as missing")
                series = series.mask(coded)
        if self.categorical and series.dtype.kind in "iufM":
            series = series.astype("category")
        return series.rename(self.name)

    def plain_decimals(self, column: Any) -> Array | None:
        """A short cut for the commonest column: finite numbers that show a decimal point."""
        if self.kind not in (None, "number") or self.decimal == "," or not is_text(column.type):
            return None
        if not any(map(numbers.shows_point, column[:20].drop_null().to_pylist())):
            return None
        try:
            texts = column.cast(pa.large_string())
            if pc.any(empty := pc.equal(texts, "")).as_py():
                texts = pc.if_else(empty, None, texts)
            values = _whole(texts.cast(pa.float64()))
        except pa.ArrowInvalid:
            return None
        if not pc.all(pc.is_finite(values)).as_py():
            return None
        return values.to_numpy(zero_copy_only=False, writable=True)

    def _read_text(self, column: pa.Array, counts: Array | None) -> pd.Series:
        coded = column.cast(pa.large_string()).fill_null("").dictionary_encode()
        codes = coded.indices.to_numpy()
        texts = trimmed(coded.dictionary)
        cells = Cells(texts, sum_by(codes, len(texts), counts))
        filled = ~matches(texts, "")
        if self.missing:
            listed = [str(plain(x)).strip().lower() for x in self.missing]
            named = pc.is_in(pc.utf8_lower(texts), pa.array(listed)).to_numpy(zero_copy_only=False)
            self._note_missing(cells, filled & named)
            filled &= ~named
        valued = filled & ~matches(texts, NO_VALUE)
        values = None if self.kind == "category" else self._quantities(cells.where(valued))
        if values is None or (self.kind is None and filled.any() and not valued.any()):
            valued, values = self._labels(cells, filled)
        else:
            self._note_missing(cells, filled & ~valued)
        places = np.where(valued, np.cumsum(valued) - 1, -1)[codes]
        series = pd.Series(pd.api.extensions.take(values, places, allow_fill=True))
        if pa.types.is_dictionary(column.type) and values.dtype.kind == "O":
            order = dict.fromkeys([*column.dictionary.drop_null().to_pylist(), *values])
            series = series.astype(pd.CategoricalDtype(list(order))).cat.remove_unused_categories()
        return series

    def _quantities(self, cells: Cells) -> Array | None:
        """Numbers or dates; None if the cells are labels."""
        if not len(cells.counts):
            return np.array([], "M8[us]" if self.kind == "date" else float)
        if self.kind != "date":
            fits = numbers.readable(cells.texts)
            numeric = fits["."] | fits[","]
            if self.kind is None and numeric.any() and numbers.are_codes(cells.texts):
                self._note("has leading zeros or very long numbers, so it was read as codes")
                return None
            if self._holds("number", cells, numeric):
                return self._numbers(cells, fits)
            if np.count_nonzero(numeric) > FEW_VALUES and not self.categorical:
                example = quoted(cells.first(~numeric))
                self._note(
                    f"has more text, such as {example}, than numbers, so it is read as labels. "
                    "If that text stands for no value, name it in missing="
                )
        if self._holds("date", cells, dates.readable(cells.texts)):
            self.order = self.order or dates.shown_order(cells)
            moments = dates.parse(cells, self.order, self.local)
            if dates.short_years(cells.texts).any():
                past = re.search(r"(?i)birth|born|(?<![a-z])dob", self.name) is not None
                latest = "today" if past else "ten years from now"
                self._note(f"has two-digit years, read as up to {latest}")
                moments = dates.in_their_century(cells, moments, past)
            return moments
        return None

    def _holds(self, kind: Kind, cells: Cells, fitting: Array) -> bool:
        if self.kind == kind:
            fix = "Correct it or, if it stands for no value, name it in missing="
            cells.refuse(~fitting, f"is not a {kind}. {fix}")
        elif not self.categorical and fitting.any():
            if cells.mostly(fitting | matches(cells.texts, _FORMULA_ERROR)):
                cells.refuse(~fitting, f"is not a {kind}, unlike the column's other cells. {_FIX}")
        return bool(fitting.all())

    def _numbers(self, cells: Cells, fits: dict[str, Array]) -> Array:
        self.decimal = self.decimal or next(iter(numbers.shown_marks(fits)), None)
        if self.decimal is None and (marked := matches(cells.texts, ".*[.,].*")).any():
            self.decimal = "." if matches(cells.texts, ".*[$£].*").any() else self.usual_decimal
            if self.decimal is None:
                cells.refuse(
                    marked,
                    "may have a decimal mark or a thousands separator. "
                    'Name the decimal mark with decimal="," or decimal="."',
                )
        mark = self.decimal or "."
        cells.refuse(
            ~fits[mark], f'is not a number with the decimal mark "{mark}". Write all in one way'
        )
        values, as_written = numbers.parse(cells, mark)
        doubtful = matches(cells.texts, r".*%.*|\(.*|\D*[1-9]\d{0,2}[.,]\d{3}\D*")
        if not as_written and doubtful.any() and not self.notes:
            value = plain(values[doubtful.argmax()])
            self._note(f"has numbers such as {quoted(cells.first(doubtful))}, read as {value}")
        return values

    def _labels(self, cells: Cells, filled: Array) -> tuple[Array, Array]:
        """Which cells have a label, and those labels."""
        if self.levels:
            known = spelling.as_levels(cells.texts.to_pylist(), self.levels)
            unknown = np.array([label not in self.levels for label in known], bool)
            filled = filled & ~(unknown & matches(cells.texts, NOT_AVAILABLE))
            return filled, np.array(known, object)[filled]
        absent = matches(cells.texts, NOT_AVAILABLE)
        stated = cells.texts.filter(filled & ~absent)
        if self.is_outcome or (len(stated) and matches(stated, "yes|no|true|false").all()):
            self._note_missing(cells, absent)
            filled = filled & ~absent
        elif absent.any():
            self._note(f"has {quoted(cells.first(absent))}, which is a label there, not missing")
        cells = cells.where(filled)
        if self.kind is None and len(stated) and matches(cells.texts, "true|false").all():
            return filled, matches(cells.texts, "true")
        if (totals := matches(cells.texts, TOTAL)).any():
            self.notes.append(
                warning(
                    f"{quoted(self.name)} has the label {quoted(cells.first(totals))}. "
                    "If those rows sum up others, remove them."
                )
            )
        labels = spelling.merge(cells.texts.to_pylist(), cells.counts, self.name, self.notes)
        return filled, np.array(labels, object)

    def _note_missing(self, cells: Cells, marked: Array) -> None:
        if marked.any():
            texts = sorted(set(cells.texts.filter(marked).to_pylist()))
            self._note(f"has {listing(texts)}, read as missing")

    def _note(self, what: str) -> None:
        note = f"{quoted(self.name)} {what}."
        if note not in self.notes:
            self.notes.append(note)


def _whole(column: Any) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def is_text(kind: pa.DataType) -> bool:
    """Whether an Arrow type holds text, plain or as a dictionary."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def trimmed(texts: Any) -> Any:
    """Texts without the spaces and the padding around them."""
    return pc.utf8_trim_whitespace(pc.utf8_trim(texts, "\0\ufeff\u200b"))
