"""Files that are written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairdial.errors import InputError, quoted


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path, which replaces `path` only if the block ends without an error."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {quoted(str(path))}: it is not a file. Give a file name.")
    scratch = target.with_name(f".{secrets.token_hex(6)}.part")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise InputError(
            f"Cannot write {quoted(str(path))}: {error.strerror or error}. "
            "Choose a folder that exists, can be written to and has room."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()
