"""What docs/architecture.md says that it takes to add something."""

import json
import re
import zipfile
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fairdial as fd
from fairdial.cli.main import run
from fairdial.cli.options import OPTIONS
from fairdial.fairness.criteria import CRITERIA, Criterion, CriterionName, LinearCriterionName
from fairdial.fairness.losses import Loss
from fairdial.fairness.metrics import FN, MEANS, RATES, TN, Rate
from fairdial.fairness.unfairness import Unfairness
from fairdial.remedies.methods import METHODS, MethodName, estimator_methods
from fairdial.report.wording import CRITERION_WORDS, METRICS, CriterionWords, Term
from fairdial.stats.columns import Target
from fairdial.stats.groups import Grouping
from tests.structure import toy_remedy

ROLES = {"sensitive": "race", "outcome": "repaid"}


@pytest.fixture
def loans():
    return fd.datasets.make_loans(3000)


def test_a_remedy_is_one_module_and_its_line_in_the_list(monkeypatch, loans, tmp_path):
    monkeypatch.setitem(METHODS, "shrunk", toy_remedy.METHOD)
    aim = {"criterion": "demographic_parity", "limit": 0.13, "threshold": 0.6}
    aim["selection_rate"] = "free"
    result = fd.tradeoff(loans, methods="shrunk", **aim, **ROLES)
    tried = result.candidates.query("method == 'shrunk'")
    assert tried["settings"].tolist() == [{"limit": 1}, {"limit": 0.6}, {"limit": 0.3}]
    assert tried["baseline"].tolist() == [True, False, False]
    assert tried["unfairness"].is_monotonic_decreasing
    assert result.chosen["settings"] == {"limit": 0.3}
    assert "The choice is: shrunk model (limit 30 points)." in " ".join(str(result).split())
    assert "Shrunk model" in result.to_html()
    legend = result.plot().get_legend().get_texts()
    assert "shrunk model" in [text.get_text() for text in legend]

    table, file, scored = (str(tmp_path / name) for name in ("loans.csv", "model", "scored.csv"))
    loans.to_csv(table, index=False)
    options = ["--outcome", "repaid", "--sensitive", "race", "--method", "shrunk", "--limit", "0.6"]
    assert run(["fit", table, *options, "--save", file]) == 0
    assert run(["predict", file, table, "--output", scored]) == 0
    X = loans.drop(columns="repaid")
    direct = toy_remedy.ShrunkClassifier(sensitive="race", limit=0.6).fit(X, loans["repaid"])
    assert_array_equal(fd.load_model(file).predict_proba(X), direct.predict_proba(X))
    assert_allclose(pd.read_csv(scored)["probability_Yes"], direct.predict_proba(X)[:, 1])
    stored = json.loads(zipfile.ZipFile(file).read("model.json"))["model"]["ShrunkClassifier"][1]
    assert "model" in stored
    assert "shrunk_" not in stored


def unworded():
    """The metrics and criteria that a report could not speak of."""
    lacking = [name for name in (*RATES, *MEANS, *get_args(Loss)) if name not in METRICS]
    for name, criterion in CRITERIA.items():
        words = CRITERION_WORDS.get(name)
        if criterion.rates and (not words or bool(criterion.mean) != all(words.in_regression)):
            lacking.append(name)
    return lacking


def test_every_metric_and_criterion_has_its_wording():
    assert unworded() == []


def test_the_types_of_options_list_what_is_declared():
    for option, declared in ((CriterionName, CRITERIA), (MethodName, METHODS)):
        assert list(get_args(option)) == list(declared)
    assert list(get_args(LinearCriterionName)) == [x for x in CRITERIA if CRITERIA[x].linear]
    assert re.split(", | or ", OPTIONS["method"][2].rstrip(".")) == list(estimator_methods())


def test_a_rate_or_a_criterion_is_one_declaration_and_its_wording(monkeypatch, loans):
    monkeypatch.setitem(RATES, "omission", Rate((FN,), (TN, FN)))
    monkeypatch.setitem(CRITERIA, "omission_parity", Criterion("omission_parity", ("omission",)))
    assert unworded() == ["omission", "omission_parity"]
    monkeypatch.setitem(METRICS, "omission", Term("False omission rate", "FOR", "wrong refusals"))
    monkeypatch.setitem(CRITERION_WORDS, "omission_parity", CriterionWords("refusals", "omissions"))
    assert unworded() == []

    X, y = loans.drop(columns="repaid"), loans["repaid"]
    model = fd.DeweightedRidgeClassifier(sensitive="race").fit(X, y)
    refused = loans[model.predict(X) == "No"]
    expected = (refused["repaid"] == "Yes").groupby(refused["race"]).mean()
    audit = fd.audit(loans, prediction=model.predict(X), **ROLES)
    assert_allclose(audit.by_group("omission")["omission"], expected)
    gap = audit.criteria.set_index("criterion")["gap"]["omission_parity"]
    assert gap == pytest.approx(np.ptp(expected))
    assert expected.min() < 0.8 * expected.max()
    assert not audit.passes("omission_parity")
    assert all(text in audit.to_html() for text in ("False omission rate", "Omission parity"))
    assert "omissions" in str(audit)
    assert fd.make_scorer("omission_parity", sensitive="race")(model, X, y) == pytest.approx(-gap)
    result = fd.tradeoff(loans, criterion="omission_parity", methods=["ridge", "adjusted"], **ROLES)
    assert "The false omission rate went from" in str(result)
    assert any(note.startswith("Skipped adjusted") for note in result.notes)


@pytest.mark.parametrize("name", [name for name, each in CRITERIA.items() if each.linear])
def test_a_linear_form_gives_the_figures_in_their_order(name):
    rng, n = np.random.default_rng(0), 20_000
    codes, age = rng.integers(4, size=n), rng.normal(size=n)
    attributes = [
        Grouping("race", codes, list("abcd"), 4, steering=np.array([0, 2, 3])),
        Grouping("age", 1 * (age > 0), ["young", "old"], 2, age, steering=np.arange(2)),
    ]
    scores = (rng.normal(size=n) + 0.3 * codes - 0.4 * age)[:, None]
    target = Target(1 * (scores[:, 0] + rng.normal(size=n) > 0), 2)
    unfairness, decisions = Unfairness(CRITERIA[name], attributes, target), scores > 0.5
    sums = unfairness.linear_form(np.full(n, 1 / n), scores.std())
    expected = unfairness.read(scores, decisions).figures
    if CRITERIA[name].of_ranks:  # Pearson's correlation only stands in for tau
        assert_allclose(sums @ scores[:, 0], expected, rtol=0.25)
    else:
        assert_allclose(sums @ decisions[:, 0], expected)


def test_which_criteria_do_not_depend_on_the_positive_class():
    uneven = [name for name, criterion in CRITERIA.items() if not criterion.symmetric]
    assert uneven == ["equal_opportunity", "predictive_equality", "predictive_parity"]
