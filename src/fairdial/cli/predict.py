"""`fairdial predict`."""

import shutil
import sys
import tempfile
from collections.abc import Iterable

from fairdial.cli.arguments import Arguments
from fairdial.cli.messages import say, showing_progress
from fairdial.cli.options import READING, takes
from fairdial.cli.outputs import Outputs
from fairdial.errors import InputError, plural, quoted

_HELD_BYTES = 2**25
"""More output than this waits in a temporary file."""


@takes("model path", f"output prefix allow_shift trust {READING}")
def predict(arguments: Arguments) -> None:
    """Copy a table's rows, adding a saved model's predictions."""
    from fairdial.cli.scoring import Scoring
    from fairdial.files.csv_text import as_text
    from fairdial.files.writers import check_suffix, write_batches
    from fairdial.model_files.predictors import load_predictor

    file, model = arguments.take_file(), arguments["model"]
    output = None if arguments["output"] == "-" else arguments["output"]
    Outputs(output=output).check([model, arguments["path"]])
    check_suffix(output)
    fitted = load_predictor(model, arguments["trust"] or [])
    if not hasattr(fitted, "features_"):
        raise InputError(
            f"{quoted(model)} does not hold a fitted fairdial model. Make one with fit and save=."
        )
    # A progress bar and rows on one terminal would garble each other.
    with (
        showing_progress(output is not None or not sys.stdout.isatty()),
        file.open({}, needed=[feature.name for feature in fitted.features_]) as reader,
    ):
        scoring = Scoring(fitted, reader, arguments["prefix"] or "", bool(arguments["allow_shift"]))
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
    from fairdial.report.render.terminal import plain

    with tempfile.SpooledTemporaryFile(_HELD_BYTES) as held:
        for text in texts:
            if sys.stdout.isatty():
                text = plain(text.decode().replace("\r\n", "\n")).encode()
            held.write(text)
        held.seek(0)
        shutil.copyfileobj(held, sys.stdout.buffer)
    sys.stdout.buffer.flush()
