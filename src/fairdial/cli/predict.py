"""`fairdial predict`."""

import shutil
import sys
import tempfile
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from fairdial.cli import options as o
from fairdial.cli.messages import say, showing_progress
from fairdial.cli.options import option
from fairdial.cli.outputs import Outputs
from fairdial.errors import InputError, plural, quoted

_HELD_BYTES = 2**25
"""More output than this waits in a temporary file."""


def predict(
    model: Annotated[str, typer.Argument(metavar="MODEL_FILE", help="A file made by --save.")],
    path: o.Path,
    output: Annotated[
        str | None,
        option("FILE", "A .csv, .tsv or .parquet file to write. Default: CSV on standard output."),
    ] = None,
    prefix: Annotated[
        str, option("TEXT", "Put before the names of the added columns, to keep them apart.")
    ] = "",
    allow_shift: Annotated[
        bool,
        typer.Option("--allow-shift", help="Go on even if a column is blank or on another scale."),
    ] = False,
    trust: o.Trust = None,
    drop: o.Drop = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    dates: o.Dates = None,
    encoding: o.Encoding = None,
    missing: o.Missing = None,
    no_header: o.NoHeader = False,
) -> None:
    """Copy a table's rows, adding a saved model's predictions."""
    file = o.Arguments(locals()).take_file()
    from fairdial.cli.scoring import Scoring
    from fairdial.remedies.saving import load_model
    from fairdial.tables.files.csv_text import as_text
    from fairdial.tables.files.writers import check_suffix, write_batches

    output = None if output == "-" else output
    Outputs(output=output).check([model, path])
    check_suffix(output)
    fitted: Any = load_model(model, trusted=trust or [])
    if not hasattr(fitted, "features_"):
        raise InputError(
            f"{quoted(model)} does not hold a fitted fairdial model. Make one with fit and save=."
        )
    # A progress bar and rows on one terminal would garble each other.
    with (
        showing_progress(output is not None or not sys.stdout.isatty()),
        file.open({}, needed=[feature.name for feature in fitted.features_]) as reader,
    ):
        scoring = Scoring(fitted, reader, prefix, allow_shift)
        if output is None:
            _print(as_text(scoring.batches(), reader.source.delimiter, reader.source.decimal))
        else:
            write_batches(scoring.batches(), output, reader.source)
    for note in scoring.notes:
        say(note)
    if output is not None:
        say(f"Wrote {plural(scoring.n_rows, 'row')} to {quoted(output)}.")


def _print(texts: Iterable[bytes]) -> None:
    """Nothing is printed until all is ready, as the last rows may still be refused."""
    from fairdial.report.terminal import plain

    with tempfile.SpooledTemporaryFile(_HELD_BYTES) as held:
        for text in texts:
            if sys.stdout.isatty():
                text = plain(text.decode().replace("\r\n", "\n")).encode()
            held.write(text)
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout.buffer)
    sys.stdout.buffer.flush()
