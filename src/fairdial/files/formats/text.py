"""A file's bytes as text."""

import bz2
import codecs
import gzip
import lzma
import math
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from fairdial.errors import InputError, quoted

_SAMPLE_BYTES = 2**20
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
"""In order of trust: any bytes at all pass for the last."""
_PACKINGS = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ\0": lzma.open}


def opener_of(path: Path) -> Any:
    """`open`, or its counterpart for a compressed file."""
    with path.open("rb") as stream:
        start = stream.read(10)
    return next((own for mark, own in _PACKINGS.items() if start.startswith(mark)), open)


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    def open(self) -> IO[str]:
        """The text, with line ends as they are."""
        encoding = "utf_8_sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding
        return opener_of(self.path)(self.path, "rt", encoding=encoding, newline="")

    @property
    def n_bytes(self) -> int:
        """The text's size, at the usual ratio if it is compressed."""
        return self.path.stat().st_size * (1 if opener_of(self.path) is open else 5)


def text_file(path: Path, encoding: str | None) -> TextFile:
    """The file in the given encoding, or in the one that it shows."""
    if encoding is not None:
        try:
            "".encode(encoding)
        except LookupError as error:
            raise InputError(
                f'encoding={quoted(encoding)} is not known. Give one such as "utf-8" or "cp1252".'
            ) from error
        return TextFile(path, encoding)
    with opener_of(path)(path, "rb") as stream:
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
    encoding = min(possible, key=_ENCODINGS.index)
    return TextFile(path, _throughout(path) if encoding in ("utf_8", "cp1252") else encoding)


def _throughout(path: Path) -> str:
    """UTF-8 or Windows-1252, by the whole file. A mix of the two would split groups in silence."""
    done, first_bad, has_utf_8 = 0, None, False
    with opener_of(path)(path, "rb") as stream:
        while block := stream.read(_SAMPLE_BYTES) + stream.readline():
            if not block.isascii():
                has_utf_8 = has_utf_8 or not block.decode(errors="ignore").isascii()
                try:
                    block.decode()
                except UnicodeDecodeError as error:
                    first_bad = done + error.start if first_bad is None else first_bad
            done += len(block)
        if first_bad is not None and has_utf_8:
            stream.seek(0)
            raise InputError(
                f"Row {len(stream.read(first_bad + 1).splitlines()):,} is not UTF-8, unlike other "
                "text in the file. Save it all in one encoding, or name one with encoding=."
            )
    return "utf_8" if first_bad is None else "cp1252"
