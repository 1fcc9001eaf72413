"""The figures of Matloff et al., Data Science Looks at Discrimination, Part II."""

from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fairdial as fd

WEIGHTS = {"age": 0.2, "priors_count": 0.1}


def fitted(model, compas):
    return model.fit(compas.drop(columns="two_year_recid"), compas["two_year_recid"])


def test_proxy_table(compas, frame):
    expected = pd.read_csv(Path(__file__).with_name("compas_proxy_tau.csv"), index_col="feature")
    found = fd.find_proxies(frame(compas), sensitive="race", outcome="two_year_recid").correlations
    found["term"] = [
        f if v is None else f"{f}={v}" for f, v in zip(found.feature, found.level, strict=True)
    ]
    table = found.pivot(index="term", columns="group", values="tau")
    assert table.shape == expected.shape
    assert_allclose(table.loc[expected.index, expected.columns], expected, rtol=0, atol=1e-9)


def test_the_books_proxies_rank_first(compas):
    proxies = fd.find_proxies(compas, sensitive="race", outcome="two_year_recid")
    assert set(proxies.suggested[:2]) == {"age", "priors_count"}


def test_neighbors_without_deweighting(compas):
    model = fitted(fd.DeweightedNeighborsClassifier(sensitive="race"), compas)
    score = model.predict_proba(compas)[:, 1]
    tau = fd.s_correlation(score, compas["race"])["African-American"]
    assert tau == pytest.approx(0.1765781, abs=1e-4)  # the book breaks ties by row order
    assert tau == pytest.approx(0.17655467, abs=1e-8)

    audit = fd.audit(compas, sensitive="race", outcome="two_year_recid", score=score)
    tpr = [0.7536694, 0.8333333, 0.6433824, 0.6378378, 0.5714286, 0.6551724]
    assert_allclose(audit.by_group("tpr")["tpr"], tpr, rtol=0, atol=1e-7)
    ratios = audit.disparities.query("metric == 'tpr'")
    assert set(ratios["reference"]) == {"African-American"}
    expected = [1.1057014, 0.8536665, 0.8463098, 0.7581952, 0.8693101]
    assert_allclose(ratios["ratio"], expected, rtol=0, atol=1e-7)

    split = fd.audit(sensitive=compas["race"] != "African-American", score=score)
    rates = split.by_group("selection_rate")["selection_rate"]
    assert_allclose(rates, [0.5059504, 0.3174331], rtol=0, atol=1e-7)


def test_deweighted_neighbors(compas):
    model = fitted(fd.DeweightedNeighborsClassifier(sensitive="race", deweight=WEIGHTS), compas)
    score = model.predict_proba(compas)[:, 1]
    expected = [0.140941888, -0.027014389, -0.092626030, -0.045893605, 0.001746851, -0.051539781]
    assert_allclose(fd.s_correlation(score, compas["race"]), expected, rtol=0, atol=1e-6)
    assert score[0] == pytest.approx(0.56, abs=1e-9)
    assert model.predict(compas.head(1)) == ["Yes"]


@pytest.mark.parametrize("seed", range(3))
def test_deweighted_forest(compas, seed):
    model = fd.DeweightedForestClassifier(sensitive="race", deweight=WEIGHTS, random_state=seed)
    score = fitted(model, compas).predict_proba(compas)[:, 1]
    expected = [0.1277, -0.0277, -0.0786, -0.0497, -0.0031, -0.0458]
    assert_allclose(fd.s_correlation(score, compas["race"]), expected, rtol=0, atol=0.005)
    assert score[0] == pytest.approx(0.367, abs=0.07)
    assert model.predict(compas.head(1)) == ["No"]


@pytest.mark.parametrize(("unfairness", "expected"), [(1, -0.73), (0.1, -0.37), (0.01, -0.03)])
def test_fair_ridge(compas, unfairness, expected):
    model = fitted(fd.FairRidgeClassifier(sensitive="race", unfairness=unfairness), compas)
    assert model.coefficients_["coefficient"]["race=Caucasian"] == pytest.approx(
        expected, abs=0.005
    )
