"""Files as programs and people save them."""

import csv
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import fairdial as fd
from fairdial.files import engines, large_file, source

HIRES = pd.DataFrame({"group": ["Métis"] * 100 + ["Other"] * 100, "age": np.arange(200) / 2})
HIRES["hired"] = [1] * 60 + [0] * 40 + [1] * 30 + [0] * 70


@pytest.fixture(autouse=True, params=["small", "large"])
def _size(request, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    if request.param == "large":
        monkeypatch.setattr(engines, "LARGE_ROWS", 3)
        monkeypatch.setattr(source, "BATCH_ROWS", 30)


def rates(data, **options):
    options = {"sensitive": "group", "prediction": "hired", "favorable": 1} | options
    return fd.audit(data, **options).impact.set_index("group")["rate"].to_dict()


RATES = {"Métis": 0.6, "Other": 0.3}


def written(text, name="t.csv"):
    with open(name, "wb") as file:
        file.write(text if isinstance(text, bytes) else text.encode())
    return name


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    for row in [list(HIRES), *HIRES.to_numpy().tolist()]:
        book.active.append(row)
    return book


def test_merged_cells(book):
    book.active.insert_rows(1)
    book.active["A1"] = "Hires"
    for cells in ("A1:C1", "A3:A102", "A103:A202"):
        book.active.merge_cells(cells)
    book.save("t.xlsx")
    assert rates("t.xlsx") == RATES


def test_a_hidden_sheet_only_if_named(book):
    old = book.copy_worksheet(book.active)
    old.title, old.sheet_state, old["C2"], old["A300"] = "old", "hidden", 0, "longer"
    book.move_sheet(old, -1)
    book.active = 1
    book.save("t.xlsx")
    assert rates("t.xlsx") == rates(fd.read_table("t.xlsx")) == RATES
    assert fd.read_table("t.xlsx", sheet="old")["hired"][0] == 0


def test_a_far_cell(book):
    book.active["Z1048576"].number_format = "0.0"
    book.create_sheet("notes")["Z1048576"] = " "
    book.save("t.xlsx")
    assert rates("t.xlsx") == RATES
    book.active["Z1048576"] = " "
    book.save("t.xlsx")
    with pytest.raises(fd.InputError, match="stray cell, Z1048576"):
        rates("t.xlsx")


def test_the_folders_of_spark_and_delta(tmp_path):
    for folder, rows in (("t/a", HIRES), ("t/_temporary/0", HIRES[:50])):
        (tmp_path / folder).mkdir(parents=True)
        rows.to_parquet(f"{folder}/part.parquet")
    assert rates("t") == rates("t/**/*.parquet") == rates("t/*") == RATES
    (tmp_path / "t/_delta_log").mkdir()
    for path in ("t", "t/a", "t/*/*.parquet"):
        with pytest.raises(fd.InputError, match="Delta Lake"):
            rates(path)


def test_folder_keys_are_read_as_cells_are(tmp_path):
    for key, rows in (("01", HIRES[:100]), ("1", HIRES[100:])):
        (tmp_path / f"t/key={key}").mkdir(parents=True)
        rows.to_parquet(f"t/key={key}/part.parquet")
    assert rates("t", sensitive="key") == {"01": 0.6, "1": 0.3}


@pytest.mark.parametrize(
    ("last", "kept"),
    [
        ("Sum,Other,31,1", True),
        ("Total,Other,,0", True),
        ("Kim,Total,40,1", True),
        ("Total,,,90", False),
        ("Total,,49.75,0.45", False),
        ("Total,both,9950,90", False),
        ("Grand total,All,,", False),
    ],
)
def test_a_total_or_a_person(last, kept):
    people = HIRES.set_index(pd.Index([f"n{k}" for k in range(200)], name="name"))
    assert len(fd.read_table(written(people.to_csv() + last))) == 200 + kept


def test_a_repeated_column():
    twice = pd.concat([HIRES, HIRES["hired"]], axis=1)
    assert rates(twice) == rates(written(twice.to_csv(index=False))) == RATES
    assert list(fd.read_table("t.csv")) == list(HIRES)
    twice.iloc[150, -1] = 1
    with pytest.raises(fd.InputError, match="over different cells"):
        rates(written(twice.to_csv(index=False)))


@pytest.mark.parametrize(("name", "gap"), [("adult.csv", ", "), ("german_credit.csv", " ")])
def test_no_header(table, name, gap):
    data = table(name)[:300].replace("[ ,]", "_", regex=True)
    written(data.to_csv(index=False, header=False).replace(",", gap))
    for options in ({}, {"columns": "race"}):
        with pytest.raises(fd.InputError, match="no header"):
            fd.read_table("t.csv", **options)
    read = fd.read_table("t.csv", header=False)
    assert read.to_numpy().tolist() == data.to_numpy().tolist()
    assert list(fd.read_table("t.csv", header=False, columns="2")) == ["column 2"]


@pytest.mark.parametrize("names", [["0", "1", "2"], ["group", "2019", "2020"], [*"abc"]])
def test_numbers_may_be_names(names):
    data = HIRES.assign(group=HIRES.index % 2) if names[0] == "0" else HIRES
    assert list(fd.read_table(written(data.to_csv(index=False, header=names)))) == names


def test_a_word_for_no_value():
    data = HIRES.astype({"age": object})
    data.loc[[3, 180], "age"] = ["Exempt", -999]
    with pytest.raises(fd.InputError, match="name it in missing="):
        fd.read_table(written(data.to_csv(index=False)))
    ages = fd.read_table("t.csv", missing=["exempt", "-999"])["age"]
    assert ages.equals(HIRES["age"].mask(HIRES.index.isin([3, 180])))


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("a/t.csv", HIRES.to_csv(index=False))
        archive.writestr("__MACOSX/a/._t.csv", "x")


CODED, LABELS = HIRES.assign(group=[1] * 100 + [2] * 100), {"group": {1: "Métis", 2: "Other"}}
WRITERS = {
    "Stata": lambda x: CODED.to_stata(x, write_index=False, value_labels=LABELS, version=118),
    "old Stata": lambda x: CODED.to_stata(x, write_index=False, value_labels=LABELS),
    "SPSS": lambda x: pyreadstat.write_sav(CODED, x, variable_value_labels=LABELS),
    "Feather": HIRES.to_feather,
    "JSON": lambda x: HIRES.to_json(x, orient="records", indent=1),
    "zip": zipped,
    "xz": lambda x: HIRES.to_csv(x, index=False, compression="xz"),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_other_formats(kind):
    WRITERS[kind]("t")
    assert rates("t") == RATES
    assert fd.read_table("t").to_numpy().tolist() == HIRES.to_numpy().tolist()
    with open("t", "rb") as file:
        written(file.read(150), "cut")
    with pytest.raises(fd.InputError):
        fd.read_table("cut")


def test_sas_transport():
    data = HIRES.replace("Métis", "First")
    pyreadstat.write_xport(data, "t", file_format_version=5)
    assert fd.read_table("t").to_numpy().tolist() == data.to_numpy().tolist()


def test_r_data(data_path):
    found, expected = (fd.read_table(data_path(f"compas1.{x}")) for x in ("RData", "csv"))
    assert found["race"].tolist() == expected["race"].tolist()
    assert found["age"].tolist() == expected["age"].tolist()


@pytest.mark.parametrize("padding", [0, 2**21])
def test_one_row_in_another_encoding(padding):
    text = f"group,hired,note\nOther,0,{'x' * padding}\n"
    with pytest.raises(fd.InputError, match="Row 4 is not UTF-8"):
        rates(written(f"{text}Métis,1,\n".encode() + "Métis,0,\n".encode("cp1252")))
    assert rates(written(f"{text}Métis,1,\n".encode("cp1252"))) == {"Métis": 1, "Other": 0}


def test_integers_of_128_bits():
    data = pl.from_pandas(HIRES).cast({"hired": pl.Int128})
    assert rates(data) == rates(data.lazy()) == rates(HIRES, prediction=data["hired"]) == RATES


@pytest.mark.parametrize("seed", range(12))
def test_awkward_cells_as_python_reads_them(seed):
    rng = np.random.default_rng(seed)
    pieces = ["b", "c", ",", ";", '"', "\n", "\r\n", " ", "'", "é"]
    rows = [[f"a{''.join(rng.choice(pieces, 4))}{k}" for _ in "xyz"] for k in range(150)]
    text = io.StringIO()
    dialect = {"delimiter": ",;\t"[seed % 3], "quoting": seed % 2}
    csv.writer(text, lineterminator=["\r\n", "\n"][seed // 6], **dialect).writerows(
        [[*"xyz"], *rows]
    )
    assert fd.read_table(written(text.getvalue()), columns=[*"xyz"]).to_numpy().tolist() == rows


def test_a_year_of_two_digits():
    read = fd.read_table(written("dob,seen\n31/01/55,31/01/75\n1 Feb 05,1 Feb 05\n"))
    assert [read[name].dt.year.tolist() for name in read] == [[1955, 2005], [1975, 2005]]
    with pytest.raises(fd.InputError, match="this century or the last"):
        fd.read_table(written("due,n\n31/01/68,1\n"))


def test_a_header_of_two_rows_a_footnote_and_a_rival_sheet(book):
    sheet = book.active
    sheet.insert_rows(1)
    sheet["A1"], sheet["B1"], sheet["A204"] = "group", "This year", "Source: personnel files"
    for cells in ("A1:A2", "B1:C1"):
        sheet.merge_cells(cells)
    book.save("t.xlsx")
    assert rates("t.xlsx") == RATES
    with pd.ExcelWriter("t.xlsx") as writer:
        for name in ("Q1", "Q2"):
            HIRES.to_excel(writer, sheet_name=name, index=False)
    assert '"Q2" has these' in fd.audit("t.xlsx", sensitive="group", prediction="hired").notes[0]


def test_labels_on_some_values():
    data = pd.DataFrame({"score": np.arange(100) % 10 + 1, "age": [*range(20, 119), 999]})
    labels = {"score": {1: "Lowest", 10: "Highest"}, "age": {999: "Refused"}}
    data.to_stata("t", write_index=False, value_labels=labels)
    with pytest.raises(fd.InputError, match="Refused"):
        fd.read_table("t")
    read = fd.read_table("t", missing="Refused")
    assert (read["score"].tolist(), read["age"].max()) == (data["score"].tolist(), 118)


def test_json_by_columns_is_not_one_person():
    with pytest.raises(fd.InputError, match="an object for each row"):
        fd.read_table(written(HIRES.to_json()))


def test_memory_is_enough_for_any_number_of_cores(monkeypatch):
    monkeypatch.setattr(engines, "LARGE_ROWS", 3)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "96")
    monkeypatch.setattr(large_file, "thread_count", lambda _: 96)
    with large_file.open_file(written(HIRES.to_csv()), {"sensitive": ["group"]}) as table:
        query = "SELECT current_setting('threads'), current_setting('memory_limit')"
        assert table._connection.execute(query).fetchall() == [(8, "953.6 MiB")]


@pytest.mark.parametrize("kind", ["Stata", "SPSS"])
@pytest.mark.parametrize("missing", [2, "2", "Other"])
def test_a_labelled_code_can_be_named_as_missing(kind, missing):
    WRITERS[kind]("t")
    groups = fd.read_table("t", missing=missing)["group"]
    assert groups.isna().tolist() == [False] * 100 + [True] * 100
    assert set(groups[:100]) == {"Métis"}
