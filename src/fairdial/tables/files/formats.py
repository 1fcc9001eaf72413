"""From a path to its files and their format, which their content decides."""

import glob
import os
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from fairdial.errors import InputError, quoted
from fairdial.tables.files import delimited
from fairdial.tables.files.records import open_json_lines, open_workbook
from fairdial.tables.files.source import Source
from fairdial.tables.files.text import text_file

STANDARD_INPUT = "-"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def files_of(path: str) -> list[Path]:
    """The file itself, the files below a folder, or those that match a pattern."""
    path = os.path.expanduser(path)
    matched = [path] if os.path.exists(path) else glob.glob(path, recursive=True)
    files = set()
    for match in map(Path, matched):
        below = (file for file in match.rglob("*") if file.is_file())
        # Spark and its kin keep their bookkeeping under names that start with _ or a dot.
        shown = (f for f in below if all(p[0] not in "._" for p in f.relative_to(match).parts))
        files |= set(shown) if match.is_dir() else {match}
    return sorted(files)


@contextmanager
def opened(
    path: str, named: Sequence[Any], sheet: str | None, encoding: str | None
) -> Iterator[Source]:
    """The table at `path`. A fault in the file, now or while it is read, is an `InputError`."""
    with ExitStack() as stack:

        def scratch() -> Path:
            return Path(stack.enter_context(tempfile.TemporaryDirectory()), "input")

        with explaining(path):
            files = [] if path == STANDARD_INPUT else files_of(path)
            shown = os.path.expanduser(path)
            if path == STANDARD_INPUT or (len(files) == 1 and not files[0].is_file()):
                # A pipe can be read only once.
                piped = stack.enter_context(files[0].open("rb")) if files else sys.stdin.buffer
                with (copy := scratch()).open("wb") as target:
                    shutil.copyfileobj(piped, target)
                files, shown = [copy], str(copy)
            source = _open(files, shown, named, sheet, encoding, scratch)
        read = source.batches

        def batches(positions: Sequence[int]) -> Iterator[Any]:
            with explaining(path):
                yield from read(positions)

        source.batches = batches
        yield source


@contextmanager
def explaining(path: str) -> Iterator[None]:
    """Turn a library's complaint about a file into a message that names it."""
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"Cannot read {quoted(path)}: {error}. Save it as UTF-8, or name its encoding, as in "
            'encoding="cp1252".'
        ) from error
    except (OSError, EOFError, zlib.error, pa.ArrowException, duckdb.Error) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {quoted(path)}: {cause.rstrip('.')}. "
            "Check that it is a whole table, and that you may read it."
        ) from error


def _open(
    files: list[Path],
    path: str,
    named: Sequence[Any],
    sheet: str | None,
    encoding: str | None,
    scratch: Callable[[], Path],
) -> Source:
    if not files:
        raise InputError(f"There is no file at {quoted(path)}. Check the path.")
    starts = list(map(_start, files))
    if starts[0] in _WORKBOOKS and len(files) == 1:
        return open_workbook(files[0], sheet, named)
    if sheet is not None:
        raise InputError(f"sheet= picks a worksheet, but {quoted(path)} is not a workbook.")
    others = [file for file, start in zip(files, starts, strict=True) if start != b"PAR1"]
    if not others:
        from fairdial.tables.files.parquet import open_parquet

        root = Path(path)
        while not root.exists():
            root = root.parent
        return open_parquet(files, root if root.is_dir() else None)
    if len(files) > 1:
        raise InputError(
            f"{quoted(path)} holds {len(files):,} files, and {quoted(others[0].name)} is not "
            "Parquet. Give one file, or a folder or pattern of Parquet files."
        )
    file = text_file(files[0], starts[0].startswith(b"\x1f\x8b"), encoding)
    with file.open() as text:
        braced = text.read(1000).lstrip().startswith('{"')
    if braced or {".json", ".jsonl", ".ndjson"} & {s.lower() for s in files[0].suffixes[-2:]}:
        return open_json_lines(file)
    if not file.plain and file.n_bytes > delimited.WORTH_A_SCAN:
        file = file.copied(scratch())
    return delimited.open_delimited(file, named)


def _start(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(4)
