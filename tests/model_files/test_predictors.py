"""A linear model's predicting half does just what the whole estimator does."""

from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import fairdial as fd
from fairdial.model_files.predictors import load_predictor
from fairdial.tables.table import Table

SAVED = Path(__file__).parents[1] / "remedies" / "saved"
LINEAR = sorted([*SAVED.glob("*/*Ridge*.fairdial"), *SAVED.glob("*/Bounded*.fairdial")])


def assert_alike(path, rows):
    half, whole, table = load_predictor(path, []), fd.load_model(path), Table(rows)
    assert not hasattr(half, "fit")
    found = half._scores(table, half._encode(table))
    if hasattr(whole, "classes_"):
        assert_array_equal(found[:, -1], whole.predict_proba(rows)[:, -1])
        assert_array_equal(half._decide(whole.predict_proba(rows)), whole.predict(rows))
    else:
        assert_array_equal(found[:, 0], whole.predict(rows))


@pytest.mark.parametrize("path", LINEAR, ids=lambda path: f"{path.parent.name} {path.stem}")
def test_of_every_format(path):
    assert_alike(path, fd.read_table(path.with_name("rows.csv")))


@pytest.mark.parametrize("method", ["ridge", "fair-ridge", "bounded-correlation"])
def test_of_a_searchs_choice_with_a_cut_of_its_own(method, tmp_path):
    loans = fd.datasets.make_loans(2000)
    roles = {"sensitive": "race", "outcome": "repaid", "positive": "No", "allow_sensitive": True}
    model = fd.tradeoff(loans, **roles, methods=method, selection_rate=0.4, max_cost=0.5).model
    assert method.replace("-", "") in type(model).__name__.lower()
    model.own_threshold_ = model.threshold / 2
    fd.save_model(model, tmp_path / "model")
    assert_alike(tmp_path / "model", loans)
