"""A file's rows with a model's predictions, a batch at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from fairdial import progress
from fairdial.errors import InputError, listing, plural, quoted
from fairdial.results.base import MISSING
from fairdial.tables.cells.column import ColumnReader
from fairdial.tables.encoder import Feature
from fairdial.tables.reader import Reader, no_rows
from fairdial.tables.table import matching_names
from fairdial.tables.values import Kind, kind_of


class Scoring:
    """Columns are read as the kinds that the model was fitted on, whatever a batch looks like."""

    def __init__(self, model: Any, reader: Reader, prefix: str) -> None:
        self._model, self._reader = model, reader
        self._kept = reader.kept()
        self._names = [reader.source.names[position] for position in self._kept]
        self._features = {self._position(feature): feature for feature in model.features_}
        self._columns: dict[int, ColumnReader] = {
            position: reader.column(position, kind=_written_kind(feature), levels=feature.levels)
            for position, feature in self._features.items()
        }
        classes = getattr(model, "classes_", ()) if hasattr(model, "predict_proba") else ()
        self._added = [f"{prefix}prediction", *(f"{prefix}probability_{c}" for c in classes)]
        for name in self._added:
            if name in self._names:
                raise InputError(
                    f"The table already has a column {quoted(name)}. Leave it out with drop=, "
                    'or name the new columns apart with prefix="new_".'
                )
        self.n_rows = 0
        self._unseen: Counter[Any] = Counter()

    def _position(self, feature: Feature) -> int:
        found = matching_names(feature.name, self._names)
        if len(found) != 1:
            raise InputError(
                f"The model needs one column called {quoted(feature.name)}, but the table has "
                f"{listing(found or self._names, 30)}. Add or rename the column."
            )
        return self._kept[self._names.index(str(found[0]))]

    def batches(self) -> Iterator[pa.Table]:
        """The cells as the file has them, then the prediction and each class's probability."""
        for columns in self._reader.source.cells(self._kept):
            cells = dict(zip(self._kept, columns, strict=True))
            frame = pd.DataFrame(
                {
                    feature.name: self._reader.typed(k, self._columns[k], cells[k])
                    for k, feature in self._features.items()
                },
                index=pd.RangeIndex(len(columns[0])),
                copy=False,
            )
            if len(self._added) > 1:
                shares = self._model.predict_proba(frame)
                added = [self._model._decide(shares), *shares.T]
            else:
                added = [self._model.predict(frame)]
            for feature in self._features.values():
                if feature.kind == "category":
                    unseen = feature.encode(frame[feature.name]) < 0
                    self._unseen[feature.name] += int(unseen.sum())
            self.n_rows += len(frame)
            progress.report("Predicting", self.n_rows, self._reader.source.n_rows or 1)
            yield pa.table([*columns, *map(pa.array, added)], [*self._names, *self._added])
        if not self.n_rows:
            raise no_rows()

    @property
    def notes(self) -> list[str]:
        return self._reader.notes + [
            f"{quoted(name)} has a value that the model never saw in {plural(count, 'row')}."
            for name, count in self._unseen.items()
            if count
        ]


def _written_kind(feature: Feature) -> Kind:
    """Codes that are numbers or dates are read as such, so that 1.50 is the level 1.5."""
    levels = [level for level in feature.levels if level != MISSING]
    return kind_of(pd.Series(levels)) if feature.kind == "category" else feature.kind
