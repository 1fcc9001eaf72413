import io
import re
import subprocess
import sys

import pytest
from rich.console import Console

import fairdial as fd
from fairdial.report.render.terminal import plain, show


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def prose(result):
    return " ".join(str(result).split())


def lines_of(result, start):
    return [line.split() for line in str(result).splitlines() if line.startswith(start)]


def test_every_result_fits_and_gives_its_notes(result):
    text = str(result)
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"…|\bnan\b|\bNone\b|\bis fair\b|\{[a-z_]+\}", text)
    for note in result.notes:
        assert "".join(note.split()) in "".join(text.split())


def test_the_opening_uses_the_users_labels(propublica):
    assert (
        "Among people whose two_year_recid was No, 45% of African-American and 23% of Caucasian "
        "were predicted Yes." in prose(propublica)
    )


def test_the_opening_does_not_hide_a_small_group_at_an_extreme(many_groups):
    assert "runs from 0% for those with sensitive district 0039 (30 people)" in prose(
        many_groups(40)
    )


def test_rates_are_propublicas_with_s_correlation_beside_them(propublica):
    tn, fp, fn, tp = 1139, 349, 461, 505
    n, tau = tn + fp + fn + tp, propublica.by_group().loc[("race", "Caucasian"), "s_correlation"]
    shares = [(fn + tp) / n, (fp + tp) / n, tp / (fn + tp), fp / (tn + fp), tp / (fp + tp)]
    base, selected, *others = (f"{share:.1%}" for share in shares)
    expected = ["Caucasian", f"{n:,}", base, selected, f"{tau:+.3f}", *others]
    assert expected in [line[:8] for line in lines_of(propublica, "Caucasian")]


def test_an_undefined_rate_is_not_zero(example):
    rates = next(x for x in lines_of(example("no positives"), "west") if x[1].isdigit())
    assert (rates[2], rates[5]) == ("0.0%", "n/a")


def test_the_impact_table_is_the_eeocs():
    hired = ["Yes"] * 48 + ["No"] * 32 + ["Yes"] * 12 + ["No"] * 28
    result = fd.audit(sensitive=["first"] * 80 + ["second"] * 40, prediction=hired, favorable="Yes")
    assert lines_of(result, "second")[0] == ["second", "40", "12", "30.0%", "0.500", "yes", "0.003"]
    assert "The impact ratio is below four fifths for second." in prose(result)


def test_forty_groups_are_all_listed(many_groups):
    rows = [line for line in lines_of(many_groups(40), "district") if len(line) == 11]
    assert [row[1] for row in rows] == [f"{number:04}" for number in range(40)]


def test_a_cut_table_says_so_and_keeps_the_extremes(many_groups):
    rows = [line for line in lines_of(many_groups(1000), "district") if len(line) == 11]
    assert len(rows) == 50
    assert "0999" in [row[1] for row in rows]
    assert "50 of 1,000 groups are shown" in prose(many_groups(1000))


@pytest.mark.parametrize("width", [40, 60])
def test_a_narrow_terminal_loses_no_figure(example, width):
    written = io.StringIO()
    show(example("regression"), Console(file=written, width=width))
    figures = re.compile(r"\d[\d,.]*\d")
    assert set(figures.findall(written.getvalue())) >= set(
        figures.findall(prose(example("regression")))
    )


def test_a_warning_comes_first(people):
    result = fd.audit(people, sensitive="region", outcome="repaid", score=1 - people["score"])
    assert str(result).split("\n\n")[1].startswith("! Warning: the AUC")


def test_hostile_names_are_text(example, hostile):
    text = str(example("hostile"))
    assert all(name in text for name in hostile)


def test_names_cannot_steer_the_terminal():
    result = fd.audit(sensitive=["a\x1b[2J", "b\u202e", "c\nd", "日本"], prediction=[1, 0, 1, 0])
    written = io.TextIOWrapper(io.BytesIO(), encoding="ascii")
    show(result, Console(file=written, width=80))
    written.seek(0)
    text = written.read()
    assert all(name in text for name in (r"a\x1b[2J", r"b\u202e", r"c\nd", r"\u65e5\u672c"))
    assert plain("one\x07\ntwo") == "one\\x07\ntwo"


def test_a_tradeoff_tells_the_whole_loop(example):
    result = example("trade-off")
    headings = re.findall(r"^(\w+).*\n=+$", str(result), re.MULTILINE)
    assert headings[:4] == ["Proxies", "Before", "The", "After"]
    assert " ".join(result.reason.split()) in prose(result)
    assert all("yes" in line for line in lines_of(result, "Fair ridge")[:1])
    assert "no" in lines_of(result, "Deweighted ridge")[0]
    after = result.held_out.set_index("model").loc["after"]
    assert [f"{after.unfairness:.3f}", f"({after.unfairness_low:.3f}"] in [
        line[1:3] for line in lines_of(result, "After")
    ]


def test_printing_loads_nothing_heavy():
    code = (
        "import sys, fairdial as fd\n"
        "str(fd.audit(sensitive=list('aabb'), outcome=[0, 1, 0, 1], score=[.1, .9, .6, .4]))\n"
        "print({'matplotlib', 'jinja2', 'scipy.stats', 'sklearn', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
