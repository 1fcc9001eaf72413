"""A model file: a zip of JSON and plain arrays, with a format version and a checksum."""

import hashlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairdial.errors import FairdialError, ModelFileError, quoted
from fairdial.runtime.writing import whole_file
from fairdial.version import __version__

FORMAT = 4
"""The one that is written."""
_MANIFEST, _CHECKSUM = "model.json", "sha256"


@dataclass(frozen=True)
class Archive:
    format: int
    model: Any
    """As `Packer` gives it."""
    members: dict[str, bytes]


def write_archive(path: str | os.PathLike[str], model: Any, arrays: Mapping[str, bytes]) -> None:
    manifest = {"format": FORMAT, "written_by": __version__, "model": model}
    members = {**arrays, _MANIFEST: json.dumps(manifest, allow_nan=False).encode()}
    members[_CHECKSUM] = checksum(members)
    with whole_file(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, _method(content), compresslevel=1)


def _method(content: bytes) -> int:
    """Measured floats barely shrink, and would take many seconds to prove it."""
    sample = memoryview(content)[len(content) // 2 :][:65_536]
    shrinks = len(zlib.compress(sample, 1)) < 0.8 * len(sample)
    return zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED


@contextmanager
def opened_archive(path: str | os.PathLike[str]) -> Iterator[Archive]:
    """Any fault, also while the model is rebuilt, is a `ModelFileError`."""
    shown = quoted(str(path))
    if not Path(path).is_file():
        raise ModelFileError(f"There is no model file {shown}. Check the path.")
    try:
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        manifest = json.loads(members[_MANIFEST])
        if manifest["format"] > FORMAT:
            raise ModelFileError(
                f"{shown} has format {manifest['format']:d}, from a newer fairdial; this one reads "
                f"up to format {FORMAT}. Upgrade fairdial."
            )
        if members.pop(_CHECKSUM) != checksum(members):
            raise ValueError("its checksum does not match")
        yield Archive(manifest["format"], manifest["model"], members)
    except FairdialError:
        raise
    except ImportError as error:
        raise ModelFileError(f"{shown} needs code that is not installed here: {error}.") from error
    except Exception as error:  # damage can surface as almost any error
        raise ModelFileError(
            f"{shown} is damaged, altered or not a fairdial model ({error}). "
            "Get the original file, or fit and save the model again."
        ) from error


def checksum(members: Mapping[str, bytes]) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(members):
        digest.update(name.encode() + hashlib.sha256(members[name]).digest())
    return digest.hexdigest().encode()
