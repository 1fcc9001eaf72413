"""Model files: a zip of JSON and plain arrays, with a format version and a checksum."""

import hashlib
import json
import os
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from fairdial.docstrings import documented
from fairdial.errors import FairdialError, InputError, ModelFileError, quoted
from fairdial.model_files.foreign import check_trust
from fairdial.model_files.migrations import FORMAT
from fairdial.model_files.packing import Packer, unpack
from fairdial.remedies.common.base import Remedy
from fairdial.remedies.user_estimator import needs
from fairdial.remedies.user_estimator.prefit import is_fitted
from fairdial.runtime.writing import whole_file
from fairdial.tables.table import as_list
from fairdial.version import __version__

_MANIFEST, _CHECKSUM = "model.json", "sha256"


@documented
def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model, whole or not at all.

    No file holds a row's sensitive attributes, or names a value that fewer than five people have.
    The exceptions get a warning: a neighbours model's rows, tiny groups, and a wrapped estimator.

    Parameters
    ----------
    model : estimator
        One of fairdial's, or another library's, such as a pipeline that ends in one.
    path : str or path
        The file to write.

    Returns
    -------
    None

    Examples
    --------
    >>> import tempfile
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(500)
    >>> y = X.pop("repaid")
    >>> model = fd.DeweightedRidgeClassifier(sensitive="race").fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fd.save_model(model, f"{folder}/loans.fairdial")
    ...     fd.load_model(f"{folder}/loans.fairdial")
    DeweightedRidgeClassifier(sensitive='race')
    """
    for disclosure in write_model(model, path):
        warnings.warn(disclosure, stacklevel=2)


def write_model(model: Any, path: str | os.PathLike[str]) -> list[str]:
    """`save_model`, which returns what it would warn of."""
    if not is_fitted(model):
        what = "None" if model is None else f"this {type(model).__name__}"
        raise InputError(f"Only a fitted model can be saved, and {what} is not one.")
    packer = Packer()
    manifest = {"format": FORMAT, "written_by": __version__, "model": packer.pack(model)}
    members = packer.members
    members[_MANIFEST] = json.dumps(manifest, allow_nan=False).encode()
    members[_CHECKSUM] = checksum(members)
    with whole_file(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, _method(content), compresslevel=1)
    held = [needs.fitted_inner(x) for x in needs.steps(needs.fitted_inner(model))]
    found = [text for each in held if isinstance(each, Remedy) for text in each.disclosures()]
    return [f"{text} Share it only with those who may see that." for text in found]


def _method(content: bytes) -> int:
    """Measured floats barely shrink, and would take many seconds to prove it."""
    sample = memoryview(content)[len(content) // 2 :][:65_536]
    shrinks = len(zlib.compress(sample, 1)) < 0.8 * len(sample)
    return zipfile.ZIP_DEFLATED if shrinks else zipfile.ZIP_STORED


@documented
def load_model(path: str | os.PathLike[str], trusted: Iterable[str] | None = None) -> Any:
    """Open a saved model. No code in the file is run.

    Parameters
    ----------
    path : str or path
        A file from `save_model`, of this release or an earlier one.
    trusted : list of str
        The types of other libraries that the file may hold. Without them, the error lists them.

    Returns
    -------
    estimator
        As it was saved.

    Examples
    --------
    >>> import tempfile
    >>> import fairdial as fd
    >>> X = fd.datasets.make_loans(500)
    >>> y = X.pop("repaid")
    >>> model = fd.DeweightedRidgeClassifier(sensitive="race").fit(X, y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     fd.save_model(model, f"{folder}/loans.fairdial")
    ...     fd.load_model(f"{folder}/loans.fairdial")
    DeweightedRidgeClassifier(sensitive='race')
    """
    shown, names = quoted(str(path)), as_list(trusted)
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
        check_trust(members, manifest["format"], names)
        return unpack(manifest["model"], members, manifest["format"], names)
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
