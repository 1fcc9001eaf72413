"""What must hold on any table that the generator makes."""

import os
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fairdial as fd
from fairdial.remedies.methods import estimator_methods
from tests.untidy import TASKS, untidy

pytestmark = pytest.mark.filterwarnings("ignore:The (limit of|file)")

SEEDS = range(int(os.environ.get("FAIRDIAL_SEEDS", 6)))
QUICK = {
    "forest": {"n_estimators": 20, "random_state": 0},
    "neighbors": {"n_neighbors": 9},
    "adjusted": {"limit": 0.2, "cv": 2, "min_group_size": 10, "random_state": 0},
    "retrained": {"limit": 0.2, "cv": 2, "min_group_size": 10, "random_state": 0},
}
CASES = [
    (method, task)
    for method in estimator_methods()
    for task in TASKS
    if task != "multiclass" or method not in ("bounded-correlation", "adjusted", "retrained")
]


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


@pytest.mark.kernels
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("method", "task"), CASES)
def test_every_estimator_gives_finite_scores_and_saves_them(method, task, seed, tmp_path):
    data = untidy(seed, task)
    options = {"sensitive": "group", "person": data.person} | QUICK.get(method, {})
    model = estimator_methods()[method].estimator_class(task != "regression")(**options)
    weight = np.random.default_rng(seed).lognormal(size=len(data.y)) if seed % 3 == 2 else None
    if data.y.nunique() < 2:
        with pytest.raises(fd.InputError, match="one class"):
            model.fit(data.X, data.y)
        return
    model.fit(data.X, data.y, weight)
    # New people, with other blanks and levels. Fair ridge needs groups that it knows.
    new = untidy(seed + 1000, task, rows=80, quirks=data.quirks).X[:90]
    new = new.assign(group=data.X["group"][data.y.first_valid_index()])
    fd.save_model(model, tmp_path / "model")
    loaded = fd.load_model(tmp_path / "model")
    for X in (data.X[data.y.notna()], new):
        found = outputs(model, X)
        assert np.isfinite(found).all()
        assert_array_equal(outputs(loaded, X), found)


@pytest.mark.kernels
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sensitive", ["group", "z"])
def test_the_hunt_gives_finite_figures(seed, sensitive):
    data = untidy(seed, TASKS[seed % 3], rows=700)
    found = fd.find_proxies(data.table, sensitive=sensitive, outcome="y", person=data.person)
    assert np.isfinite(found.ranking[["recovery", "low", "high"]]).all(axis=None)
    assert np.isfinite(found.together[["recovery", "low", "high"]]).all(axis=None)
    assert np.isfinite(found.correlations.query("feature == 'x'")["tau"]).any()
    assert not {"same", "one", "empty", "nothing", "visit"} & set(found.suggested)
    assert "Proxies" in repr(found)


def search(data, seed, **options):
    criterion = ["s_correlation", "demographic_parity", "error_parity"][seed % 3]
    usual = {"person": data.person, "criterion": criterion, "min_group_size": 10, "cv": 3}
    return fd.tradeoff(data.table, sensitive="group", outcome="y", **usual | options)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("task", TASKS)
def test_the_search_gives_finite_figures_or_names_the_cause(task, seed):
    data = untidy(seed, task)
    try:
        found = search(data, seed, limit=0.3 if seed % 2 else None)
    except fd.InputError as error:
        too_small = ("fewer than two groups of 10 rows", "needs 40 rows", "one class only")
        assert len(data.y) < 100
        assert any(cause in str(error) for cause in too_small), error  # noqa: PT017
        return
    figures = found.candidates[["loss", "loss_se", "unfairness", "unfairness_se"]]
    assert np.isfinite(figures).all(axis=None)
    assert np.isfinite(found.held_out["loss"]).all()
    assert not any("missing outcome" in note for note in found.before.notes)
    assert found.reason.split()[0] in repr(found)
    if found.model is not None:
        assert np.isfinite(outputs(found.model, data.X)).all()


def beats_the_constant(candidates):
    constant = candidates["loss"][candidates["method"] == "constant"].item()
    return (candidates["loss"] + 2 * candidates["loss_se"] < constant).any()


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
@pytest.mark.parametrize("task", TASKS)
def test_no_model_learns_an_outcome_that_is_noise(task, seed):
    data = untidy(seed, task, rows=1200, noise=True)
    found = search(data, seed, loss="mse" if task == "regression" else "brier", proxies="x")
    assert found.candidates["method"].nunique() >= 5
    assert not beats_the_constant(found.candidates)


def test_that_test_would_see_people_on_both_sides_of_a_fold():
    data = untidy(1, rows=1200, noise=True, quirks=["repeated people"])
    strangers = replace(data, X=data.X.assign(who=range(len(data.y))))
    options = {"methods": "forest", "proxies": "x"}
    assert beats_the_constant(search(strangers, 0, **options).candidates)
    assert not beats_the_constant(search(data, 0, **options).candidates)
