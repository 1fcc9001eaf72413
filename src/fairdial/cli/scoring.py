"""A file's rows with a model's predictions, a batch at a time."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from fairdial.errors import InputError, listing, quoted
from fairdial.files.cells.column import ColumnReader
from fairdial.files.reader import Reader, no_rows
from fairdial.notes import warning
from fairdial.runtime import progress
from fairdial.stats.columns import class_shares
from fairdial.stats.groups import MISSING
from fairdial.tables.encoder import Feature
from fairdial.tables.shift import Shift
from fairdial.tables.table import Table, matching_names
from fairdial.tables.values import Kind, kind_of


class Scoring:
    """Columns are read as the kinds that the model was fitted on, whatever a batch looks like."""

    def __init__(self, model: Any, reader: Reader, prefix: str, allow_shift: bool) -> None:
        self._model, self._reader, self._allow_shift = model, reader, allow_shift
        self._kept = reader.kept()
        self._names = [reader.source.names[position] for position in self._kept]
        self._features = {self._position(feature): feature for feature in model.features_}
        self._columns: dict[int, ColumnReader] = {
            position: reader.column(position, kind=_written_kind(feature), levels=feature.levels)
            for position, feature in self._features.items()
        }
        classes = getattr(model, "classes_", ())
        self._added = [f"{prefix}prediction", *(f"{prefix}probability_{c}" for c in classes)]
        for name in self._added:
            if name in self._names:
                raise InputError(
                    f"The table already has a column {quoted(name)}. Leave it out with drop=, "
                    'or name the new columns apart with prefix="new_".'
                )
        self._shift = Shift(model._coded_features)

    @property
    def n_rows(self) -> int:
        return self._shift.n_rows

    def _position(self, feature: Feature) -> int:
        found = matching_names(feature.name, self._names)
        if len(found) != 1:
            raise InputError(
                f"The model needs one column called {quoted(feature.name)}, but the table has "
                f"{listing(found or self._names, 30)}. Add or rename the column."
            )
        return self._kept[self._names.index(str(found[0]))]

    def batches(self) -> Iterator[pa.Table]:
        """The cells as the file has them, then the prediction and each class's probability.

        Only after the last batch is it known whether the file is refused as unlike training's.
        """
        for columns in (batch.columns for batch in self._reader.source.batches(self._kept)):
            cells = dict(zip(self._kept, columns, strict=True))
            frame = pd.DataFrame(
                {
                    feature.name: self._reader.typed(k, self._columns[k], cells[k])
                    for k, feature in self._features.items()
                },
                index=pd.RangeIndex(len(columns[0])),
                copy=False,
            )
            table = Table(frame)
            coded = self._model._encode(table)
            self._shift.add(table, coded)
            outputs = self._model._scores(table, coded)
            added = [outputs[:, 0]]
            if len(self._added) > 1:
                shares = class_shares(outputs)
                added = [self._model._decide(shares), *shares.T]
            progress.report("Predicting", self.n_rows, self._reader.source.n_rows or 1)
            yield pa.table([*columns, *map(pa.array, added)], [*self._names, *self._added])
        if not self.n_rows:
            raise no_rows()
        if self._shift.faults and not self._allow_shift:
            raise InputError(
                f"{' '.join(self._shift.faults)} If the file is right, say allow_shift= to go on."
            )

    @property
    def notes(self) -> list[str]:
        return [*self._reader.notes, *(warning(x.text) for x in self._shift.findings())]


def _written_kind(feature: Feature) -> Kind | None:
    """Codes that are numbers or dates are read as such, so that 1.50 is the level 1.5.

    Two-valued columns go by their cells, as 0 and 1 may now be no and yes.
    """
    levels = [level for level in feature.levels if level != MISSING]
    flags = (
        set(levels) <= {0, 1} if levels else feature.profile is not None and feature.profile.flags
    )
    if flags:
        return None
    return kind_of(pd.Series(levels)) if feature.kind == "category" else feature.kind
