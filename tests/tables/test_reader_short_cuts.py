"""Batches, and the short cut for plain decimals, must give what the general rules give."""

import pandas as pd
import pytest

import fairdial as fd
from fairdial.files import source
from fairdial.files.cells.column import ColumnReader


def outcome(path, **options):
    try:
        table = fd.read_table(path, **options)
    except fd.InputError as error:
        return str(error)
    return table.astype(str).to_dict("list"), table.dtypes.astype(str).tolist(), table.attrs


@pytest.mark.parametrize(
    "odd",
    [
        "a,1.5,3",
        ",,",
        "-,--,-",
        " , ,",
        "group,score,count",
        'a, "1.5",3',
        ' "a",1.5,3',
        '"a\nb",,3',
        '"a,1.5,3',
        '"a"b,1.5,3',
        "a,1.5",
        "a,1.5,3,4",
        "a,NA,3",
        "a,nan,3",
        "a,inf,3",
        "a, 1e3 ,3",
        "a,0x10,3",
        "a,about 40,3",
        'a,"1,200.5",3',
        "#a,.5,3\r",
    ],
)
@pytest.mark.parametrize("columns", [None, ["score"]])
def test_short_cuts_change_nothing(tmp_path, monkeypatch, odd, columns):
    rows = [f"{'ab'[i % 2]},{i / 7},{i}" for i in range(1200)]
    path = tmp_path / "table.csv"
    path.write_text("\n".join(["group,score,count", *rows[:900], odd, *rows[900:]]), newline="")
    monkeypatch.setattr(source, "BATCH_ROWS", 250)
    quick = outcome(path, columns=columns)
    monkeypatch.undo()
    monkeypatch.setattr(ColumnReader, "plain_decimals", lambda self, column: None)
    assert quick == outcome(path, columns=columns)


def test_a_regular_file_takes_them(tmp_path, monkeypatch):
    table = pd.DataFrame({"score": [i / 7 for i in range(1200)]})
    table.assign(other=1).to_csv(tmp_path / "table.csv", index=False)
    monkeypatch.setattr(ColumnReader, "_read_text", None)
    assert fd.read_table(tmp_path / "table.csv", columns="score").equals(table)


@pytest.mark.parametrize(("name", "encoding"), [("t.csv.gz", "utf-8"), ("t.csv", "utf-16")])
def test_batches_of_a_packed_file_or_another_encoding(tmp_path, monkeypatch, name, encoding):
    monkeypatch.setattr(source, "BATCH_ROWS", 250)
    table = pd.DataFrame({"score": [i / 7 for i in range(1200)], "place": "Zoë, Straße"})
    table.to_csv(tmp_path / name, index=False, encoding=encoding)
    assert fd.read_table(tmp_path / name).to_dict("list") == table.to_dict("list")
