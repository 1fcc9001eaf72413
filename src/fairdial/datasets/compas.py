"""The COMPAS table that the book uses, downloaded once."""

import hashlib
import http.client
import os
import urllib.request
from pathlib import Path

import pandas as pd

from fairdial.docstrings import documented
from fairdial.errors import FairdialError, InputError, quoted
from fairdial.runtime.writing import whole_file

URL = (
    "https://raw.githubusercontent.com/matloff/dsld/"
    "7e9f8759eb74bea3914ad7016c2e0f7da153e282/data/compas1.RData"
)
SHA256 = "87ef07c5a7092aa9de40e7ec42dcf343250289d4c5fe638ddb436c848738d8b2"
_FILE = "compas1.RData"
_MOST_BYTES = 1_000_000
_TIMEOUT_SECONDS = 30


@documented
def fetch_compas(
    data_home: str | os.PathLike[str] | None = None, *, url: str | None = None
) -> pd.DataFrame:
    """The book's COMPAS table: 5,855 defendants in Broward County, Florida.

    ProPublica collected the data (Angwin, Larson, Mattu and Kirchner, 2016), and R's fairml and
    dsld prepared this version. The outcome is `two_year_recid`, and `decile_score` is COMPAS's own
    score, which the book drops. Reading the file takes the extra `fairdial[compas]`.

    Parameters
    ----------
    data_home : str or path
        The folder that keeps the file. By default, `fairdial` in `XDG_CACHE_HOME` or `~/.cache`.
    url : str
        A mirror to download from. Whatever its source, the file must have the published hash.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> import fairdial as fd
    >>> fd.datasets.fetch_compas().shape
    (5855, 15)
    """
    try:
        import rdata
    except ImportError as error:
        raise FairdialError(
            "fetch_compas reads an R file, which takes the package rdata. Install fairdial's "
            'extra "compas", or run: pip install rdata'
        ) from error
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "fairdial"
    path = (cache if data_home is None else Path(data_home).expanduser()) / _FILE
    if not (path.is_file() and _is_genuine(path.read_bytes())):
        _download(url or URL, path)
    table = rdata.read_rda(path)["compas1"].reset_index(drop=True)
    # R keeps counts as floats, and its names arrive as NumPy strings.
    table.columns = [str(name) for name in table.columns]
    counts = [name for name in table.select_dtypes("number") if (table[name] % 1 == 0).all()]
    return table.astype(dict.fromkeys(counts, int))


def _is_genuine(content: bytes) -> bool:
    return hashlib.sha256(content).hexdigest() == SHA256


def _download(url: str, path: Path) -> None:
    way_out = f"Try again, or save the file yourself as {path}."
    try:
        with urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            content = response.read(_MOST_BYTES)
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise FairdialError(f"Cannot download {url}: {error}. {way_out}") from error
    if not _is_genuine(content):
        raise FairdialError(f"{url} sent a file without the published SHA-256 hash. {way_out}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {quoted(str(path.parent))}: {error.strerror}. "
            "Choose another with data_home=."
        ) from error
    with whole_file(path) as scratch:
        scratch.write_bytes(content)
