"""From a path to its files and their format, which their content decides."""

import glob
import lzma
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from fairdial.errors import InputError, listing, quoted
from fairdial.files.formats import delimited
from fairdial.files.formats.records import open_json
from fairdial.files.formats.statistical import open_statistical, statistical_format
from fairdial.files.formats.text import opener_of, text_file
from fairdial.files.formats.workbooks import open_workbook
from fairdial.files.source import Request, Source

STANDARD_INPUT = "-"
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FAULTS = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile),
    *(pa.ArrowException, duckdb.Error),
)
_LOGS = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}


def files_of(path: str) -> list[Path]:
    """The file itself, the files below a folder, or those that match a pattern."""
    path = os.path.expanduser(path)
    root, files = _root(path), set()
    for match in map(Path, [path] if os.path.exists(path) else glob.glob(path, recursive=True)):
        files |= (
            {file for file in match.rglob("*") if file.is_file()} if match.is_dir() else {match}
        )
    if not root.is_dir():
        return sorted(files)
    # Spark and its kin keep their bookkeeping, and unfinished parts, under names with _ or a dot.
    return sorted(x for x in files if not _is_hidden(x.relative_to(root)))


def _is_hidden(path: Path) -> bool:
    return any(part[0] in "._" and part != ".." and "=" not in part for part in path.parts)


def _root(path: str) -> Path:
    """The path up to any pattern in it."""
    return next(place for place in (Path(path), *Path(path).parents) if os.path.exists(place))


def _refuse_versioned(files: list[Path], path: str) -> None:
    """Such a table's folder also holds the parts that were deleted or replaced."""
    for folder in {folder for file in files for folder in file.absolute().parents}:
        for kind, mark in _LOGS.items():
            if any(folder.glob(mark)):
                raise InputError(
                    f"{quoted(path)} is in a {kind} table, whose files also hold deleted rows. "
                    "Export its live rows to Parquet or, in Python, open it with its own library."
                )


@contextmanager
def opened(path: str, request: Request) -> Iterator[Source]:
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
            source = _open(files, shown, request, scratch)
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
    except (duckdb.OutOfMemoryException, MemoryError) as error:
        raise MemoryError from error
    except _FAULTS as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {quoted(path)}: {cause.rstrip('.')}. "
            "Check that it is a whole table, and that you may read it."
        ) from error


def _open(files: list[Path], path: str, request: Request, scratch: Callable[[], Path]) -> Source:
    if not files:
        raise InputError(f"There is no file at {quoted(path)}. Check the path.")
    if not os.path.isfile(path):
        _refuse_versioned(files, path)
    starts = list(map(_start, files))
    others = [x for x, start in zip(files, starts, strict=True) if not start.startswith(b"PAR1")]
    if others and len(files) > 1:
        raise InputError(
            f"{quoted(path)} holds {len(files):,} files, and {quoted(others[0].name)} is not "
            "Parquet. Give one file, or a folder or pattern of Parquet files."
        )
    if starts[0].startswith(_ZIP) and (inside := _unzipped(files[0], scratch)):
        return _open([inside], str(inside), request, scratch)
    if starts[0].startswith((_ZIP, _OLD_WORKBOOK)):
        return open_workbook(files[0], request)
    if kind := statistical_format(starts[0]):
        return open_statistical(kind, files[0], request)
    if request.sheet is not None:
        raise InputError(f"sheet= picks a worksheet, but {quoted(path)} is not a workbook.")
    if not others:
        from fairdial.files.formats.parquet import open_parquet

        return open_parquet(files, _root(path) if _root(path).is_dir() else None)
    file = text_file(files[0], request.encoding)
    with file.open() as text:
        start = "".join(text.read(1000).split())
    named = {".json", ".jsonl", ".ndjson"} & {s.lower() for s in files[0].suffixes[-2:]}
    if named or start.startswith(('{"', '[{"')):
        return open_json(file, array=start.startswith("["))
    return delimited.open_delimited(file, request)


def _start(file: Path) -> bytes:
    with opener_of(file)(file, "rb") as stream:
        return stream.read(32)


def _unzipped(path: Path, scratch: Callable[[], Path]) -> Path | None:
    """The one file in an archive; None if the archive is a workbook, or too damaged to tell."""
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if {"[Content_Types].xml", "mimetype"} & set(names):
            return None
        names = [x for x in names if not re.search(r"/$|(^|/)(\.|__MACOSX/)", x)]
        if len(names) != 1:
            raise InputError(f"The archive holds {listing(names) or 'nothing'}. Unpack the table.")
        if archive.getinfo(names[0]).flag_bits & 1:
            raise InputError("The archive has a password. Unpack the table.")
        with archive.open(names[0]) as packed, (copy := scratch()).open("wb") as target:
            shutil.copyfileobj(packed, target)
    return copy
