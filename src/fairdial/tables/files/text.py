"""A file's bytes as text."""

import gzip
import math
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from fairdial.errors import InputError, quoted

_SAMPLE_BYTES = 4_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""In order of trust: any bytes at all pass for the last."""


@dataclass(frozen=True)
class TextFile:
    path: Path
    compressed: bool
    encoding: str

    def open(self) -> IO[str]:
        """The text, with line ends as they are."""
        opener: Any = gzip.open if self.compressed else open
        encoding = "utf_8_sig" if self.encoding == "utf_8" else self.encoding
        return opener(self.path, "rt", encoding=encoding, newline="")

    @property
    def plain(self) -> bool:
        """Whether DuckDB can scan it."""
        return not self.compressed and self.encoding == "utf_8"

    def copied(self, path: Path) -> "TextFile":
        """The same text in a plain file."""
        with self.open() as text, path.open("w", encoding="utf_8", newline="") as target:
            shutil.copyfileobj(text, target)
        return TextFile(path, False, "utf_8")

    @property
    def n_bytes(self) -> int:
        """The text's size, at the usual ratio if it is compressed."""
        return self.path.stat().st_size * (5 if self.compressed else 1)


def text_file(path: Path, compressed: bool, encoding: str | None) -> TextFile:
    """The file in the given encoding, or in the one that its start shows."""
    if encoding is not None:
        try:
            "".encode(encoding)
        except LookupError as error:
            raise InputError(
                f'encoding={quoted(encoding)} is not known. Give one such as "utf-8" or "cp1252".'
            ) from error
        return TextFile(path, compressed, encoding)
    with gzip.open(path) if compressed else path.open("rb") as stream:
        sample = stream.read(_SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        # The sample must not end inside a character.
        sample = sample.rstrip(bytes(range(128, 256)))
    found = charset_normalizer.from_bytes(
        sample, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    possible = [name for match in found for name in match.could_be_from_charset]
    if not possible:
        raise InputError(
            "The file is not text in a usual encoding, Parquet or a workbook. "
            "Save it as UTF-8 CSV, or name its encoding with encoding=."
        )
    return TextFile(path, compressed, min(possible, key=_ENCODINGS.index))
