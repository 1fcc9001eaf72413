"""The public `save_model` and `load_model`."""

import os
from collections.abc import Iterable
from typing import Any

from fairdial.docstrings import documented
from fairdial.errors import InputError, warn
from fairdial.model_files import foreign, migrations
from fairdial.model_files.archive import Archive, opened_archive, write_archive
from fairdial.model_files.packing import Packer
from fairdial.model_files.schema import records
from fairdial.model_files.unpacking import unpack
from fairdial.remedies.common.base import Remedy
from fairdial.remedies.user_estimator import needs
from fairdial.remedies.user_estimator.prefit import is_fitted
from fairdial.tables.table import as_list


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
        warn(disclosure)


def write_model(model: Any, path: str | os.PathLike[str]) -> list[str]:
    """`save_model`, which returns what it would warn of."""
    if not is_fitted(model):
        what = "None" if model is None else f"this {type(model).__name__}"
        raise InputError(f"Only a fitted model can be saved, and {what} is not one.")
    packer = Packer()
    write_archive(path, packer.pack(model), packer.members)
    held = [needs.fitted_inner(x) for x in needs.steps(needs.fitted_inner(model))]
    found = [text for each in held if isinstance(each, Remedy) for text in each.disclosures()]
    return [f"{text} Share it only with those who may see that." for text in found]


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
    with opened_archive(path) as archive:
        return rebuilt(archive, as_list(trusted))


def rebuilt(archive: Archive, trusted: list[str]) -> Any:
    foreign.check_trust(archive.members, archive.format, trusted)
    known = records()

    def build(name: str, content: Any) -> Any:
        if name == "foreign":
            return foreign.loads(content, archive.format, trusted)
        return migrations.build(name, content, archive.format, known)

    return unpack(archive.model, archive.members, build)
