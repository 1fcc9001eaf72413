"""Labels that differ only in how they were typed."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairdial.errors import listing, quoted
from fairdial.stats.arrays import Array, sum_by
from fairdial.tables.labels import Labels, label_key, positions


def spelling_key(text: Any) -> str:
    """`label_key`, also without a closing period or a character's variant forms."""
    key = label_key(unicodedata.normalize("NFKC", str(text)))
    return key.removesuffix(".") or key


def merge(texts: list[str], counts: Array, name: str, notes: list[str]) -> list[str]:
    """Each text in its label's most frequent spelling."""
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    keys = [spelling_key(text) for text in texts]
    if len(set(keys)) == len(set(texts)):
        return texts
    totals: Counter[str] = Counter()
    for text, count in zip(texts, counts.tolist(), strict=True):
        totals[text] += count
    ranked = sorted(zip(keys, texts, strict=True), key=lambda pair: (-totals[pair[1]], pair[1]))
    usual = dict(reversed(ranked))
    merged = {text: usual[key] for key, text in ranked if usual[key] != text}
    notes.append(
        f"In {quoted(name)}, spellings were merged: {listing(merged)} "
        f"read as {listing(dict.fromkeys(merged.values()))}."
    )
    return [usual[key] for key in keys]


def merged(labels: Labels, weight: Array | None, name: Any, notes: list[str]) -> Labels:
    """A frame's labels as a file's would be read."""
    levels = labels.levels
    texts_only = all(isinstance(x, str) for x in levels)
    if not texts_only or len({*map(spelling_key, levels)}) == len(levels):
        return labels
    counts = sum_by(labels.codes + 1, len(levels) + 1, weight)[1:]
    texts = [level.strip() for level in levels]
    codes, kept = pd.factorize(np.array(merge(texts, counts, name, notes), object), sort=True)
    return Labels(np.append(codes, -1).take(labels.codes), kept.tolist())


def as_levels(texts: list[str], levels: Sequence[Any]) -> list[Any]:
    """Each text as the known level that it spells, or else as itself."""
    loose = positions([spelling_key(text) for text in texts], [spelling_key(x) for x in levels])
    found = [p if p >= 0 else q for p, q in zip(positions(texts, levels), loose, strict=True)]
    return [levels[p] if p >= 0 else text for p, text in zip(found, texts, strict=True)]
