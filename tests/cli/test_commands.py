"""Each command gives what the library gives, and a status that says how it went."""

import inspect
import json
import os
from pathlib import Path

import pandas as pd
import pytest
import typer

import fairdial as fd
from fairdial.cli.main import app
from fairdial.cli.messages import with_options
from fairdial.remedies.methods import estimator_methods

AUDIT = "audit loans.csv --sensitive race --outcome repaid --score model_score"
FIT = "fit loans.csv --sensitive race --outcome repaid --save m.fairdial"
TRADEOFF = "tradeoff loans.csv --sensitive race --outcome repaid --drop model_score --method ridge"


def as_json(result):
    return json.loads(json.dumps(result.to_dict()))


def test_every_python_argument_is_an_option():
    estimators = [
        kind for x in estimator_methods().values() for kind in (x.classifier, x.regressor)
    ]
    calls = {"audit": [fd.audit], "proxies": [fd.find_proxies], "tradeoff": [fd.tradeoff]}
    calls |= {
        "drivers": [fd.find_drivers],
        "subgroups": [fd.find_subgroups],
        "compare": [fd.compare],
    }
    commands = typer.main.get_command(app).commands
    for command, functions in (calls | {"fit": estimators}).items():
        options = {name for parameter in commands[command].params for name in parameter.opts}
        arguments = {name for f in functions for name in inspect.signature(f).parameters} - {"data"}
        arguments = {"trust" if name == "trusted" else name for name in arguments}
        assert {f"--{name.replace('_', '-')}" for name in arguments} <= options


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("", {}),
        ("--threshold 0.6 --reference B", {"threshold": 0.6, "reference": "B"}),
        ("--positive No --direction lower", {"positive": "No", "direction": "lower"}),
        ("--favorable high --unknown C", {"favorable": "high", "unknown": "C"}),
        ("--given browser --count age", {"given": "browser", "count": "age"}),
        ("--sensitive age --bins 3", {"sensitive": ["race", "age"], "bins": 3}),
        ("--sensitive age --bins 40,", {"sensitive": ["race", "age"], "bins": [40]}),
        (
            "--sensitive age --bins age=30,50.5 --reference race=C",
            {"sensitive": ["race", "age"], "bins": {"age": [30, 50.5]}, "reference": {"race": "C"}},
        ),
    ],
)
def test_audit_prints_the_library_result_as_json(fairdial, loans, options, arguments):
    ran = fairdial(f"{AUDIT} {options} --json")
    usual = {"sensitive": "race", "outcome": "repaid", "score": "model_score"}
    assert (ran.status, ran.err) == (0, "")
    assert json.loads(ran.out) == as_json(fd.audit(loans, **usual | arguments))


def test_audit_writes_its_report_and_tables(fairdial):
    ran = fairdial(f"{AUDIT} --html a.html --tables out --title Hiring --source Ledger --date May")
    assert ran.status == 0
    assert "Audit by race" in ran.out
    assert all(text in Path("a.html").read_text("utf-8") for text in ("Hiring", "Ledger", "May"))
    assert set(pd.read_csv("out/metrics.csv")["group"]) == {"A", "B", "C"}


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ("", 0),
        ("--fail-on demographic_parity", 1),
        ("--fail-on four-fifths --favorable Yes", 1),
        ("--fail-on demographic_parity --tolerance 0.9 --min-ratio 0 --strict", 0),
        ("--fail-on predictive_parity --tolerance 0.1", 0),
        ("--fail-on predictive_parity --tolerance 0.1 --strict", 1),
        ("--fail-on conditional_parity", 2),
    ],
)
def test_the_gate(fairdial, options, status):
    assert fairdial(f"{AUDIT} {options}").status == status


def test_proxies(fairdial, loans):
    ran = fairdial("proxies loans.csv --sensitive race --outcome repaid --drop model_score --json")
    expected = fd.find_proxies(
        loans.drop(columns="model_score"), sensitive="race", outcome="repaid"
    )
    assert json.loads(ran.out) == as_json(expected)


def test_tradeoff_saves_the_model_that_it_chose(fairdial, loans):
    ran = fairdial(f"{TRADEOFF} --max-cost 0.5 --save m.fairdial --json")
    data = loans.drop(columns="model_score")
    expected = fd.tradeoff(data, sensitive="race", outcome="repaid", methods="ridge", max_cost=0.5)
    assert ran.status == 0
    assert json.loads(ran.out)["chosen"] == as_json(expected)["chosen"]
    assert (fd.load_model("m.fairdial").predict(data) == expected.model.predict(data)).all()


def test_a_limit_that_cannot_be_met_exits_with_1_and_saves_nothing(fairdial):
    ran = fairdial(f"{TRADEOFF} --limit 0.0001 --save m.fairdial")
    assert ran.status == 1
    assert "No model was saved" in ran.err
    assert os.listdir() == ["loans.csv"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (AUDIT.replace("race", "rase"), '--sensitive "rase" is not a column. Did you mean "race"?'),
        (AUDIT.replace("repaid", "browser"), "--positive"),
        (AUDIT.replace("loans", "lones"), 'no file at "lones.csv"'),
        (AUDIT.replace("loans", "empty"), "no rows"),
        (f"{AUDIT} --min-share 2", "--min-share 2.0 cannot be used"),
        (f"{AUDIT} --threshold high", "--threshold"),
        (f"{AUDIT} --bins many", "--bins needs a number"),
        (f"{AUDIT} --fail-on parity", '--fail-on "parity" is not known'),
        (f"{AUDIT} --strict", "--fail-on"),
        (f"{AUDIT} --drop race", "also in --drop"),
        (f"{AUDIT} --sensitive a=b", '"a=b" is not a column'),
        (f"{FIT} --method ridge --deweight income=2", "from 0 to 1"),
        (f"{FIT} --method ridge --deweight incme=0.5", 'Did you mean "income"'),
        (f"{FIT} --method ridge --deweight income", "COLUMN=WEIGHT"),
        (f"{FIT} --method ridge --n-neighbors 3", "--n-neighbors is not a setting"),
        (f"{FIT} --method rigde", 'Did you mean "ridge"'),
        ("predict loans.csv loans.csv", "loans.csv"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(fairdial, line, message):
    Path("empty.csv").write_text("race,repaid,model_score\n")
    ran = fairdial(line)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
    assert ran.err.count("Error") == 1


def test_arguments_become_options_outside_quotes():
    text = r'min_share=2 and score="a \"b=c\" d=e": give fail_on=, or bins=.'
    assert (
        with_options(text)
        == r'--min-share 2 and --score "a \"b=c\" d=e": give --fail-on, or --bins.'
    )


def test_a_label_is_only_text(fairdial, loans):
    labels = {"A": "[red]x[/red]", "B": "\x1b[2Jb\x9b", "C": 'a"; DROP'}
    loans.replace({"race": labels}).to_csv("loans.csv", index=False)
    printed, refused = fairdial(AUDIT), fairdial(f"{AUDIT} --reference nobody")
    for text in (printed.out, refused.err):
        assert "[red]x[/red]" in text
        assert not {"\x1b", "\x9b"} & set(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--html loans.csv", "over the input"),
        ("--html link.html", "over the input"),
        ("--save ./loans.csv", "over the input"),
        ("--html same --save same", "same file"),
        ("--html nowhere/a.html", "Cannot write --html"),
        ("--html .", "not a file"),
        ("--tables loans.csv/out", "Cannot write --tables"),
    ],
)
def test_outputs_are_checked_before_the_work(fairdial, options, message):
    Path("link.html").symlink_to("loans.csv")
    before = Path("loans.csv").read_bytes()
    ran = fairdial(f"{TRADEOFF} --sensitive absent {options}")
    assert ran.status == 2
    assert message in ran.err
    assert Path("loans.csv").read_bytes() == before
    assert sorted(os.listdir()) == ["link.html", "loans.csv"]


def test_tables_never_replace_the_input(fairdial):
    assert fairdial(f"{AUDIT} --tables .").status == 0
    Path("loans.csv").replace("metrics.csv")
    assert "over the input" in fairdial(f"{AUDIT.replace('loans', 'metrics')} --tables .").err
