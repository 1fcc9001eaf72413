"""Rows of text, some thousands at a time, as columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa

from fairdial.files import source

Row = list[str]


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows, cut or padded to the header's width."""

    columns: list[pa.Array]
    """Those that were asked for."""
    whole: Callable[[], list[pa.Array]]
    """All the columns."""
    ragged: dict[int, Row]
    """By position, the rows of another width, as they are."""
    last: bool

    @property
    def n_rows(self) -> int:
        return len(self.columns[0])


Chunks = Callable[[int, Sequence[int]], Iterator[Chunk]]
"""From the header's width and some positions to all of a file's rows."""


def as_columns(rows: list[Row], width: int, positions: Iterable[int]) -> list[pa.Array]:
    fitted = [row if len(row) == width else (row + [""] * width)[:width] for row in rows]
    cells = pa.array(fitted, pa.list_(pa.large_string())).flatten()
    return [cells.take(np.arange(len(rows)) * width + position) for position in positions]


def as_rows(columns: list[pa.Array]) -> list[Row]:
    return list(map(list, zip(*(column.to_pylist() for column in columns), strict=True)))


def chunks_of(
    rows: Callable[[], Iterator[Row]], width: int, positions: Sequence[int]
) -> Iterator[Chunk]:
    """`Chunks`, for a format whose rows come one by one."""
    stream, size = rows(), min(source.BATCH_ROWS, 1_000_000 // width + 10)
    following = list(islice(stream, size))
    while following:
        held, following = following, list(islice(stream, size))
        if len(following) < size:
            held, following = held + following, []
        whole = partial(as_columns, held, width, range(width))
        ragged = {k: row for k, row in enumerate(held) if len(row) != width}
        yield Chunk(as_columns(held, width, positions), whole, ragged, not following)
