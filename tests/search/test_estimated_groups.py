"""Limits on groups that are known only as probabilities, judged against the true groups."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import fairdial as fd

RACE = fd.GroupProbabilities({"B": "p_b"}, name="race")


def draw(n, seed):
    rng = np.random.default_rng(seed)
    b = rng.random(n) < 0.3
    income, area = rng.normal(-0.9 * b), rng.normal(1.3 * b)
    p = expit(np.log(3 / 7) + 1.8 * rng.normal(1.8 * b) - 1.8**2 / 2)
    table = pd.DataFrame({"income": income, "area": area, "debt": rng.normal(size=n), "p_b": p})
    return table, rng.random(n) < expit(0.5 + 1.5 * income - table["debt"]), b


def true_rates(model):
    X, _, b = draw(100_000, 99)
    decided = model.predict(X.drop(columns="p_b"))
    return decided[b].mean(), decided[~b].mean()


@pytest.mark.parametrize("kind", [fd.AdjustedClassifier, fd.RetrainedClassifier])
def test_the_true_groups_meet_the_limit(kind, tmp_path):
    X, y, _ = draw(15_000, 0)
    model = kind(LogisticRegression(), sensitive=RACE, limit=0.1, random_state=0)
    assert np.subtract(*true_rates(clone(model).set_params(limit=None).fit(X, y))) < -0.25
    assert model.fit(X, y).limit_met_
    assert -0.11 < np.subtract(*true_rates(model)) < -0.05
    fd.save_model(model, tmp_path / "m.fairdial")
    loaded = fd.load_model(
        tmp_path / "m.fairdial", trusted=[f"{LogisticRegression.__module__}.LogisticRegression"]
    )
    assert loaded.sensitive == RACE
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    score = fd.make_scorer("demographic_parity", sensitive=RACE)(model, X, y)
    assert score == pytest.approx(np.subtract(*true_rates(model)), abs=0.025)


def test_the_search_meets_a_ratio_and_uses_no_probability():
    (X, y, _), (later, outcome, _) = draw(10_000, 1), draw(5000, 2)
    data, test = (
        t.assign(y=own, p_w=0.9 * (1 - t["p_b"])) for t, own in ((X, y), (later, outcome))
    )
    found = fd.tradeoff(data, test=test, sensitive=RACE, outcome="y", favorable=True, min_ratio=0.8)
    assert found.status in ("confirmed", "met")
    assert 0.79 < np.divide(*true_rates(found.model)) < 0.9
    assert found.settings["features"] == ["income", "area", "debt"]
    assert any("needs each person's group" in note for note in found.notes)
    assert "only as probabilities" in found.to_html()


@pytest.mark.parametrize(
    "model",
    [
        fd.FairRidgeClassifier(sensitive=RACE),
        fd.BoundedCorrelationClassifier(sensitive=RACE),
        fd.AdjustedClassifier(sensitive=RACE, use_sensitive=True),
    ],
)
def test_remedies_that_need_each_group_say_so(model):
    with pytest.raises(fd.InputError, match="has only probabilities"):
        model.fit(*draw(500, 0)[:2])
