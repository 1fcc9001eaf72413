"""Files and their layouts."""

import csv
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fairdial as fd
from fairdial.files import source
from fairdial.tables.table import NOTES_ATTRIBUTE

CLEAN = pd.DataFrame(
    {
        "race": ["Español", "NA", "None", "Español", 'a"; DROP, x', "NA"],
        "sex": ["F", "T", "F", "F", "T", "F"],
        "two_year_recid": ["Yes", "No", "No", "Yes", "No", "Yes"],
        "age": [25, 31, 47, 52, 19, 60],
        "score": [0.1, 0.25, None, 0.123, 1 / 3, 0.9],
    }
)
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, FIRST, REST = TEXT.split("\n", 2)


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return fd.read_table(tmp_path / name, **options)

    return read


def same(found, expected):
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def workbook(**sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([None if pd.isna(cell) else cell for cell in row])
    book.save(saved)
    return saved.getvalue()


ROWS = [list(CLEAN), *CLEAN.to_numpy().tolist()]
FORMS = {
    "clean": TEXT,
    "semicolons": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "tabs": CLEAN.to_csv(index=False, sep="\t"),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "windows-1252": TEXT.encode("cp1252"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "cr": TEXT.replace("\n", "\r"),
    "mixed line ends": TEXT.replace("\n", "\r\n", 3),
    "title": "Recidivism, by race\n\n" + TEXT,
    "padded title": "Recidivism,,,,\nExported,2024-01-31,,,\n,,,,\n" + TEXT,
    "separator line": "sep=;\n" + CLEAN.to_csv(index=False, sep=";"),
    "blank rows": f"\n{HEADER}\n{FIRST}\n\n,,,,\n   \n{REST},,,,\n\n",
    "spaces": CLEAN.to_csv(index=False, sep="|", quoting=csv.QUOTE_ALL).replace("|", ", "),
    "empty column": TEXT.replace("\n", ",\n"),
    "total": TEXT + "Total,,,234,1.7\n",
    "total and footnote": TEXT + "Grand total:,234\nSource: our records\n",
    "two exports": f"{HEADER}\n{FIRST}\n{HEADER}\n{REST}",
    "gzip": gzip.compress(TEXT.encode()),
    "parquet": CLEAN.to_parquet(),
    "json lines": "\n".join(json.dumps(dict(zip(CLEAN, row, strict=True))) for row in ROWS[1:]),
    "workbook": workbook(About=[["Read me"]], Data=[["Title"], [], *ROWS, ["Total", None, 3]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_saved_form_is_the_clean_table(read, form):
    same(read(FORMS[form], "table [1].DAT"), CLEAN)


@pytest.mark.parametrize("size", [10, 11, 12, 13, 16])
def test_the_batch_size_changes_nothing(read, monkeypatch, size):
    monkeypatch.setattr(source, "BATCH_ROWS", size)
    text = HEADER + f"\n{FIRST}\n{REST}" * 5 + "Total,1\nSource: our records\n"
    same(read(text), pd.concat([CLEAN] * 5, ignore_index=True))


@pytest.mark.parametrize(
    "name",
    [
        *("adult", "berkeley", "communities_and_crime", "compas1", "german_credit", "mortgageSE"),
        *("law_school_admissions", "national_longitudinal_survey", "obesity_levels"),
        *("propublica", "svcensus"),
    ],
)
def test_public_tables_are_read_as_pandas_reads_them(data_path, name):
    path = data_path(f"{name}.csv")
    found = fd.read_table(path)
    exact = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}
    same(found, pd.read_csv(path, **exact))
    assert found.attrs[NOTES_ATTRIBUTE] == []


def test_the_header_is_the_first_row_with_the_named_columns(read):
    text = "a,b,c,d,e\n Race ,Sex,Two Year Recid,age,score\n" + FIRST + "\n" + REST
    found = read(text, columns=["race", "two_year_recid"])
    same(found, CLEAN[["race", "two_year_recid"]].set_axis(["Race", "Two Year Recid"], axis=1))


@pytest.mark.parametrize(
    "text",
    [
        "a;b\n0,5;0,25\n0,1;0,3\n",
        "a\tb\nx, y, z\t1\nx, y, z\t2\n",
        "a,b\n1,x;y;z;w\n2,x;y;z;w\n",
        "Loans, by year\na;b\n0,5;0,25\n0,1;0,3\n",
    ],
)
def test_marks_inside_cells_are_not_taken_for_the_separator(read, text):
    found = read(text)
    assert (list(found), len(found)) == (["a", "b"], 2)


def test_a_column_may_be_named_as_one_of_its_labels(read):
    found = read("Title\napproved,x\napproved,1\ndenied,2\n", columns="approved")
    assert found["approved"].tolist() == ["approved", "denied"]


def test_notes_reach_the_result(read):
    data = read("Title\n" + TEXT.replace("Español", "ESPAÑOL ", 1) + "Total,,,234,1.7\n")
    notes = " ".join(fd.audit(data, sensitive="race", score="score").notes)
    for said in ("header is row 2", "closing total or note in row 9", "spellings were merged"):
        assert said in notes


def test_a_label_called_total_is_kept_with_a_warning(read):
    found = read("cover,x\nTotal,1\nPartial,2\nTotal,3\n")
    assert found["cover"].tolist() == ["Total", "Partial", "Total"]
    assert found.attrs[NOTES_ATTRIBUTE][0].startswith("Warning")


def test_an_unnamed_index_column_does_not_hide_the_header(read):
    assert read(",a\n0,x\n1,y\n").to_dict("list") == {"column 1": [0, 1], "a": ["x", "y"]}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (HEADER + "\n", {}, "no rows"),
        (TEXT + "a,F,No\n" + REST, {}, "Row 8 has 3 cells"),
        (TEXT + "a,F,No,1,2,3\n" + REST, {}, "Row 8 has 6 cells"),
        ('a,b\n1,"x\n2,y\n3,z\n', {}, "Row 2 has a quote"),
        ("a,b,a\n1,2,3\n", {}, '"a" 2 times'),
        ("a,b,a\n1,2,3\n", {"columns": "a"}, "over different cells"),
        ("Race,RACE\n1,2\n", {"columns": "race"}, "matches 2 columns"),
        (TEXT, {"columns": "rase"}, 'Did you mean "race"'),
        (TEXT, {"columns": "Español"}, "is not a column"),
        (TEXT, {"columns": "race", "drop": "Race"}, "also in drop="),
        (TEXT, {"sheet": "Data"}, "not a workbook"),
        (TEXT, {"encoding": "klingon"}, "not known"),
        (FORMS["windows-1252"], {"encoding": "utf-8"}, "name its encoding"),
        (FORMS["workbook"], {"sheet": "Dta"}, 'Did you mean "Data"'),
        (FORMS["workbook"][:900], {}, "not a workbook that can be read"),
        (FORMS["gzip"][:-20], {}, "Cannot read"),
        (FORMS["parquet"][:-20], {}, "Cannot read"),
        (FORMS["json lines"][:-5], {}, "Line 6 is not a JSON object"),
        (workbook(A=[["x", "y"], [1, 2], [2, "#DIV/0!"]]), {}, '"#DIV/0!" in row 3 of "y"'),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_a_fault_gets_a_message(read, content, options, message):
    with pytest.raises(fd.InputError, match=message):
        read(content, **options)


def test_columns_not_in_use_raise_nothing(read):
    text = "a,b,c,c\n1,2,3,4\n5,about 6,7,8\n"
    assert read(text, columns="a").to_dict("list") == {"a": [1, 5]}
    assert read(text, drop=["b", "c"]).to_dict("list") == {"a": [1, 5]}


def test_sheets(read):
    book = workbook(Old=[["x"], [1], [2], [3]], New=[["y"], [4]])
    assert list(read(book)) == ["x"]
    assert list(read(book, sheet="new")) == list(read(book, columns="y")) == ["y"]


def test_a_workbook_number_is_never_taken_for_thousands(read):
    with pytest.raises(fd.InputError, match="decimal mark"):
        read(workbook(A=[["x"], ["12,5"], ["3,75"], [1.234]]))


def test_parquet_folders_and_patterns(tmp_path):
    CLEAN.to_parquet(tmp_path / "parts", partition_cols=["sex"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    expected = CLEAN.sort_values("sex", kind="stable", ignore_index=True)
    for path in ("parts", "parts/*/*.parquet"):
        same(fd.read_table(tmp_path / path)[list(CLEAN)], expected)
    CLEAN[["age"]].to_parquet(tmp_path / "parts" / "stray.parquet")
    with pytest.raises(fd.InputError, match="differ in the columns"):
        fd.read_table(tmp_path / "parts")
    with pytest.raises(fd.InputError, match="There is no file"):
        fd.read_table(tmp_path / "*.csv")


def test_parquet_keeps_its_types(read):
    data = pd.DataFrame(
        {
            "code": ["1", "2", None],
            "band": pd.Categorical(["low", "high", "low"], ["low", "high"]),
            "day": pd.to_datetime(["2024-01-31", None, "2024-02-01"]),
        }
    )
    same(read(data.to_parquet()), data)


WORDS = ["Asian", "a, b", "x;y", 'say "hi"', "two\nlines", "Zoë", "=1+1", "it's", "a|b", "#1 fan"]
CELLS = [
    st.sampled_from(WORDS),
    st.integers(-(10**12), 10**12),
    # Three decimals alone could be thousands, which is refused in a file of semicolons.
    st.floats(allow_nan=False, allow_infinity=False).filter(lambda x: repr(x)[-4:-3] != "."),
]


@st.composite
def tables(draw):
    n_rows, kinds = (
        draw(st.integers(1, 12)),
        draw(st.lists(st.sampled_from(CELLS), min_size=2, max_size=5)),
    )
    columns = (draw(st.lists(kind, min_size=n_rows, max_size=n_rows)) for kind in kinds)
    return pd.DataFrame({f"name {k}": column for k, column in enumerate(columns)})


@given(
    data=tables(),
    dialect=st.sampled_from(
        [(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")]
    ),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Report\n", "\nLoans; all, so far\n\n"]),
)
def test_generated_tables_come_back(tmp_path_factory, data, dialect, quoting, end, encoding, title):
    text = data.to_csv(
        index=False, sep=dialect[0], decimal=dialect[1], quoting=quoting, lineterminator=end
    )
    path = tmp_path_factory.getbasetemp() / "generated.csv"
    path.write_bytes((title + text).encode(encoding))
    same(fd.read_table(path, columns=list(data)), data)
