"""The commands drivers, subgroups and compare give the library's results."""

import json
from pathlib import Path

import pytest

import fairdial as fd

SCORED = {"outcome": "repaid", "score": "model_score"}


@pytest.mark.parametrize(
    ("line", "call"),
    [
        (
            "drivers loans.csv --sensitive race --outcome repaid --score model_score --metric fpr",
            lambda x: fd.find_drivers(None, x, sensitive="race", **SCORED, metric="fpr"),
        ),
        (
            "drivers loans.csv --sensitive race --model m.fairdial --reference B",
            lambda x: fd.find_drivers("m.fairdial", x, sensitive="race", reference="B"),
        ),
        (
            "subgroups loans.csv --outcome repaid --score model_score --depth 2 --categorical age",
            lambda x: fd.find_subgroups(x, **SCORED, depth=2, categorical="age"),
        ),
        (
            "compare loans.csv --sensitive race --outcome repaid --score old=model_score "
            "--score debt_ratio --threshold old=0.6 --threshold debt_ratio=0.3",
            lambda x: fd.compare(
                x,
                sensitive="race",
                outcome="repaid",
                scores={"old": "model_score", "debt_ratio": "debt_ratio"},
                threshold={"old": 0.6, "debt_ratio": 0.3},
            ),
        ),
    ],
)
def test_json_page_and_tables(fairdial, loans, line, call):
    fairdial(
        "fit loans.csv --sensitive race --outcome repaid --drop model_score "
        "--method ridge --save m.fairdial"
    )
    ran = fairdial(f"{line} --json --html page.html --tables out")
    assert (ran.status, ran.err) == (0, "")
    assert json.loads(ran.out) == json.loads(json.dumps(call(loans).to_dict()))
    assert Path("page.html").stat().st_size > 5000
    assert Path("out/settings.csv").exists()


def test_group_probabilities_and_segments(fairdial, loans):
    loans.assign(p=0.05 + 0.9 * (loans["race"] == "A")).to_csv("loans.csv", index=False)
    options = "--group-probability A=p --group-name race --score model_score --favorable high"
    ran = fairdial(
        f"audit loans.csv {options} --threshold 0.6 --by employment --fail-on four_fifths --strict"
    )
    assert ran.status == 1
    assert "Audit by race" in ran.out
    assert all(text in ran.err for text in ("as a whole, and in", loans["employment"].mode()[0]))
    assert "--sensitive is needed" in fairdial("audit loans.csv --score model_score").err
