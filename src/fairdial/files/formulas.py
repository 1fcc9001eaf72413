"""Text that a spreadsheet would run. It is written after a `'`, and read back without."""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"^'*[\s\pZ]*[=+\-@]"
_HARMLESS = r"(?i)^'*[\s\pZ]*[-+](?:[\d\s\pZ.,'\x{2019}%\p{Sc}]*(?:e[-+]?\d+)?|inf)$"
"""A signed number, or a telephone number without operators."""


def _live(cells: pa.Array) -> pa.Array | None:
    """Which cells are formulas behind any number of `'`; None if none is."""
    signed = pc.match_substring_regex(cells, _FORMULA)
    live = pc.invert(pc.match_substring_regex(cells.filter(signed), _HARMLESS))
    return pc.replace_with_mask(signed, signed, live) if pc.any(live).as_py() else None


def guarded(cells: pa.Array) -> pa.Array:
    live = _live(cells)
    return (
        cells if live is None else pc.if_else(live, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
    )


def unguarded(cells: pa.Array) -> pa.Array:
    marked = pc.starts_with(cells, "'")
    if not pc.any(marked).as_py() or (live := _live(cells)) is None:
        return cells
    return pc.if_else(pc.and_(marked, live), pc.utf8_slice_codeunits(cells, 1), cells)
