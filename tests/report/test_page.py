import base64
import datetime
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import fairdial as fd

RATES = ["selection_rate", "tpr", "fpr", "precision", "error_rate"]
OVERFLOWING = """() => [document.documentElement, ...document.querySelectorAll(".scroll")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1).length"""


def rows(table):
    return table.locator("tr").evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))"
    )


def test_every_page_loads_and_fits_a_desk_a_phone_and_paper(result, visit):
    page = visit(result)
    pictures = page.locator("img").evaluate_all("(all) => all.map((img) => img.naturalWidth)")
    assert all(pictures)
    assert f"fairdial {fd.__version__}" in page.inner_text("footer")
    assert not re.search(r"\bnan\b|\bNone\b|\bis fair\b", page.inner_text("main"))
    for width, media in (*((x, "screen") for x in (1280, 1061, 768, 360)), (688, "print")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate(OVERFLOWING) == 0, (width, media)


@pytest.mark.parametrize(
    "arguments",
    [
        {"score": "score"},
        {"score": "score", "weight": "weight"},
        {"score": "points", "threshold": 600.5, "direction": "lower"},
        {"score": "points", "sensitive": ["region", "sex"]},
    ],
)
def test_the_slider_gives_the_audit_at_that_threshold(people, visit, arguments):
    arguments = {"sensitive": "region", "outcome": "repaid"} | arguments
    audit = fd.audit(people, **arguments)
    page = visit(audit)
    if audit.settings["threshold"] is not None:
        assert float(page.inner_text("output").split()[0]) == audit.settings["threshold"]
    last, seen = int(page.get_attribute("#threshold", "max")), []
    for position in (0, last // 3, last - 1, last):
        page.fill("#threshold", str(position))
        threshold, _, side = page.inner_text("output").split()
        assert side == ("less" if "direction" in arguments else "more")
        seen.append(float(threshold))
        expected = fd.audit(people, **arguments | {"threshold": seen[-1]}).by_group(*RATES)
        shown = rows(page.locator("#slider tbody"))
        assert [row[0] for row in shown] == list(expected.index.get_level_values("group"))
        figures = [[float(x.rstrip("%").replace("n/a", "nan")) for x in row[2:]] for row in shown]
        np.testing.assert_allclose(figures, 100 * expected, rtol=0, atol=0.05 + 1e-9)
        scores = people[arguments["score"]]
        chosen = scores <= seen[-1] if side == "less" else scores >= seen[-1]
        first = people["region"].nunique()
        assert sum(int(row[1].replace(",", "")) for row in shown[:first]) == chosen.sum()
    assert seen == sorted(set(seen))


def test_the_contents_lead_to_every_section_and_are_not_printed(propublica, visit):
    page = visit(propublica)
    assert page.locator("nav a").all_inner_texts() == page.locator("h2").all_inner_texts()
    for link in page.locator("nav a").all():
        link.click()
        top = page.locator("h2", has_text=link.inner_text()).first.bounding_box()["y"]
        assert -1 <= top < page.viewport_size["height"]
    page.emulate_media(media="print", color_scheme="dark")
    assert not page.is_visible("nav")
    colour = "getComputedStyle(document.querySelector('main')).backgroundColor"
    assert page.evaluate(colour) == "rgb(255, 255, 255)"
    page.emulate_media(media="screen")
    assert page.evaluate(colour) == "rgb(20, 24, 31)"


def test_the_page_is_complete_without_scripts(propublica, visit):
    page = visit(propublica, scripts=False)
    assert "45% of African-American and 23% of Caucasian" in page.inner_text(".lead")
    assert "44.8%" in page.inner_text("main")
    assert page.locator("img").count() == 7
    assert not page.is_visible("#slider")


def test_hostile_names_are_text(example, hostile, visit):
    page = visit(example("hostile"), title="<b>bold</b>", source="<img src=x>")
    assert page.title() == page.inner_text("h1") == "<b>bold</b>"
    assert "<img src=x>" in page.inner_text("header")
    assert {row[0] for row in rows(page.locator("#slider tbody"))} == set(hostile)
    assert page.locator("script").count() == 2
    for position in (0, -1):  # names beside rows, and names in a legend
        address = page.locator("img").nth(position).get_attribute("src")
        svg = ElementTree.fromstring(base64.b64decode(address.split(",")[1]))
        drawn = "".join(text.text for text in svg.findall(".//{*}text"))
        assert all(name[:9] in drawn for name in hostile)
        assert svg.find(".//{*}script") is None


def test_the_impact_tables_are_local_law_144s(visit):
    cells = [
        ("Male", "Hispanic", 90, 205),
        ("Male", "White", 215, 412),
        ("Female", "Native American", 7, 17),
        ("Female", "Decline", 3, 9),
    ]
    data = pd.DataFrame(
        [(s, r, hired, n) for s, r, k, m in cells for hired, n in (("Yes", k), ("No", m - k))],
        columns=["sex", "race", "hired", "people"],
    )
    audit = fd.audit(
        data,
        sensitive=["sex", "race"],
        prediction="hired",
        count="people",
        favorable="Yes",
        unknown="Decline",
    )
    page = visit(
        audit, source="Applications of 2025", date=datetime.date(2026, 1, 31), exclusions="Under 2%"
    )
    assert "Reason for exclusions: Under 2%" in page.inner_text("header")
    assert "Source of the data: Applications of 2025" in page.inner_text("header")
    assert "Date of the audit: 2026-01-31" in page.inner_text("header")
    tables = page.locator("section", has_text="Impact ratios").first.locator(".table")
    assert tables.locator("h3").all_inner_texts() == ["By sex", "By race", "By sex × race"]
    assert [row[:6] for row in rows(tables.last)] == [
        [
            *("sex × race", "Number of applicants", "Number selected", "Selection rate"),
            *("Impact ratio", "Below four fifths"),
        ],
        ["Female × Native American", "17", "7", "41.2%", "0.789", "yes"],
        ["Male × Hispanic", "205", "90", "43.9%", "0.841", "no"],
        ["Male × White", "412", "215", "52.2%", "1.000", "no"],
    ]
    assert "not in this table: 9." in tables.last.inner_text()


def test_scores_without_a_threshold_give_scoring_rates(example):
    page = example("scores alone").to_html()
    assert "Scoring rate" in page
    assert "Number selected" not in page.partition('id="slider"')[0]


def test_a_tradeoff_shows_before_and_after(example, visit):
    page = visit(example("trade-off"))
    assert re.search(
        r"selection rate went from 72.2% to .* race B, and from .* race C.\nNext:",
        page.inner_text(".lead"),
        re.DOTALL,
    )
    assert [
        row[0]
        for row in rows(page.locator("section", has_text="What changed").locator("table").first)
    ] == [*("Model", "Before", "After")]


def test_a_thousand_groups_stay_under_two_megabytes_with_a_full_impact_table(many_groups):
    page = many_groups(1000).to_html()
    assert len(page.encode()) < 2_000_000
    assert page.count('data-name="Impact ratio"') == 1000


@pytest.mark.filterwarnings("error:constrained_layout")
def test_long_names_in_several_attributes_stay_under_two_megabytes():
    rng = np.random.default_rng(0)
    names = np.array([f"{'地区' * 50} {number}" for number in range(400)])
    data = pd.DataFrame({name: rng.choice(names, 4000) for name in "abcdefghij"})
    page = fd.audit(
        data, sensitive=list(data), prediction=rng.random(4000) < 0.5, favorable=True
    ).to_html()
    assert len(page.encode()) < 2_000_000
    assert "groups are shown: those with the lowest ratios" in page


def test_the_page_holds_no_rows(people):
    score = people["score"] + np.random.default_rng(0).uniform(0, 1e-4, len(people))
    audit = fd.audit(people.assign(name="Private"), sensitive=people["region"], score=score)
    page = audit.to_html()
    assert "Private" not in page
    assert sum(repr(value) in page for value in score) <= 1  # the lowest is the first threshold


def test_the_same_result_gives_the_same_file(example, tmp_path):
    page = example("regression").to_html(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8") == page == example("regression").to_html()


def test_a_notebook_gets_the_summary_and_keeps_its_own_styles(example, browser):
    page = browser.new_page()
    page.set_content(f"<h1>Mine</h1>{example('hostile')._repr_html_()}")
    assert page.locator("script").count() == 0
    assert "<script>alert(1)</script>" in page.inner_text(".fairdial")
    assert page.evaluate("getComputedStyle(document.querySelector('h1')).fontSize") == "32px"
    page.close()
