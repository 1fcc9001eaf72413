"""Numbers, dates and labels as people type them."""

import csv

import pandas as pd
import pytest

import fairdial as fd
from fairdial.tables.table import NOTES_ATTRIBUTE


@pytest.fixture
def read(tmp_path):
    """A column x of these cells, read back beside another."""

    def read(cells, sep=",", other="k", **options):
        with (tmp_path / "a.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=sep).writerows([("x", "y"), *((c, other) for c in cells)])
        return fd.read_table(tmp_path / "a.csv", **options)

    return read


def values(frame):
    return [None if pd.isna(value) else value for value in frame["x"]]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234.5", "7"], {}, [1234.5, 7]),
        (["1,234", "7"], {}, [1234, 7]),
        (["45%", "7 %", "0"], {}, [0.45, 0.07, 0]),
        (["$1,200", "-$5", "($3.50)"], {}, [1200, -5, -3.5]),
        (["1.234,5", "2.000", "3 000,25 €"], {"sep": ";"}, [1234.5, 2000, 3000.25]),
        (["48.000", "950"], {"sep": ";", "other": "0,5"}, [48000, 950]),
        (["48.000", "950"], {"sep": ";", "other": "0.5"}, [48, 950]),
        (["1,234", "950"], {"sep": ";", "decimal": ","}, [1.234, 950]),
        (["−2", " 3 ", "+4", "1E3"], {}, [-2, 3, 4, 1000]),
        (["1", "NA", "N/A", "", "#N/A", "nan", "-"], {}, [1, *[None] * 6]),
        (["Yes", "NA", "No", "n/a"], {}, ["Yes", None, "No", None]),
        (["good", "NA", "None"], {"outcome": "x"}, ["good", None, "None"]),
        (["EU", "NA", "None", ""], {}, ["EU", "NA", "None", None]),
        (["NA", "NA"], {}, ["NA", "NA"]),
        (["F", "F"], {}, ["F", "F"]),
        (["TRUE", "false", ""], {}, [True, False, None]),
        (["Male", "male", "MALE ", "Male", "Male."], {}, ["Male"] * 5),
        (["Zo\u00eb", "Zoe\u0308"], {}, ["Zoë"] * 2),
        (["02134", "2134", "10001"], {}, ["02134", "2134", "10001"]),
        (["12345678901234567890", "12345678901234567891"], {}, None),
        (["1", "2", "3+"], {"categorical": "x"}, None),
        (["14", "other", "other"], {}, None),
        (["25 - 45", "< 25", "1-2"], {}, None),
    ],
)
def test_cells(read, cells, options, expected):
    assert values(read(cells, **options)) == (expected or cells)


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-01-31", "2024-02-01"),
        ("2024/01/31", "2024/2/1"),
        ("31/01/2024", "01/02/2024"),
        ("1/31/2024", "2/1/2024"),
        ("1/31/24 12:00 AM", "2/1/24 0:00"),
        ("31.01.2024", "01.02.2024"),
        ("31 Jan 2024", "1-Feb-24"),
        ("January 31, 2024", "Feb 1st, 2024"),
        ("2024-01-31T00:00:00Z", "2024-02-01 01:00+01:00"),
    ],
)
def test_dates(read, cells):
    assert values(read([*cells, "NA"])) == [
        pd.Timestamp(2024, 1, 31),
        pd.Timestamp(2024, 2, 1),
        None,
    ]


def test_the_order_of_day_and_month_can_be_given(read):
    assert values(read(["01/02/2024"], dates="day-first")) == [pd.Timestamp(2024, 2, 1)]
    assert values(read(["01/02/2024"], dates="month-first")) == [pd.Timestamp(2024, 1, 2)]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["39", "about 40", "41"], {}, '"about 40" in row 3 of "x" is not a number'),
        (["1", "#DIV/0!", "#DIV/0!"], {}, '"#DIV/0!" in row 3 of "x"'),
        (["1", "2", "0x1A"], {}, '"0x1A" in row 4'),
        (["0.5", "0.25", "0,75"], {}, '"0,75" in row 4 .* decimal mark'),
        (["48.000", "950"], {"sep": ";"}, '"48.000" in row 2 .* decimal='),
        (["45%", "50%", "55"], {}, '"55" in row 4 .* percentages'),
        (["$5", "€5"], {}, "another currency"),
        (["01/02/2024", "03/04/2024"], {}, '"01/02/2024" in row 2 .* dates='),
        (["13/01/2024", "14/01/2024", "01/15/2024"], {}, '"01/15/2024" in row 4 .* day-first'),
        (["2024-01-31", "2024-02-30"], {}, '"2024-02-30" in row 3'),
        (["2024-01-31", "2024-13-01"], {}, '"2024-13-01" in row 3'),
        (["2024-01-31", "2024-01-30", "soon"], {}, '"soon" in row 4 of "x" is not a date'),
    ],
)
def test_a_cell_that_does_not_fit_is_named(read, cells, options, message):
    with pytest.raises(fd.InputError, match=message):
        read(cells, **options)


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["Male", "Male", "male"], '"male" read as "Male"'),
        (["1,234", "7"], '"1,234", read as 1234'),
        (["45%"], '"45%", read as 0.45'),
        (["007", "8"], "read as codes"),
        (["1", "None"], '"None", read as missing'),
        (["EU", "NA"], "a label there"),
        (["31/01/24"], "two-digit years"),
        ([*map(str, range(30)), *["unknown"] * 40], "read as labels"),
    ],
)
def test_what_was_assumed_is_noted(read, cells, said):
    assert said in " ".join(read(cells).attrs[NOTES_ATTRIBUTE])


def test_categorical_numbers_are_groups_not_ranges(read):
    data = read([str(code) for code in range(30)], other="1", categorical="x")
    assert len(fd.audit(data, sensitive="x", prediction="y").by_group()) == 30
