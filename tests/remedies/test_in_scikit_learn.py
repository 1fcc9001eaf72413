import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import fairdial as fd
from fairdial.remedies.methods import estimator_methods


def imputing(**options):
    return make_column_transformer(
        (SimpleImputer(), ["income"]), remainder="passthrough", **options
    )


@pytest.mark.parametrize("method", estimator_methods())
def test_pipeline_in_worker_processes(make, method, X, outcomes):
    y, model = (
        outcomes["binary"],
        make(method, **({"min_group_size": 30, "limit": 0.3} if method == "adjusted" else {})),
    )
    pipeline = make_pipeline(imputing(verbose_feature_names_out=False), model).set_output(
        transform="pandas"
    )
    found = cross_val_predict(pipeline, X, y, cv=KFold(2), method="predict_proba", n_jobs=2)
    # Workers give BLAS fewer threads, which rounds differently.
    assert_allclose(found[:450], pipeline.fit(X[450:], y[450:]).predict_proba(X[:450]), atol=1e-10)


@pytest.mark.parametrize("output", ["default", "pandas"])
def test_a_step_that_loses_the_names_is_explained(make, X, outcomes, output):
    with pytest.raises(fd.InputError, match=r"set_output.*verbose_feature_names_out"):
        make_pipeline(imputing(), make("ridge")).set_output(transform=output).fit(
            X, outcomes["binary"]
        )


def test_grid_search_for_the_best_model_within_a_limit():
    X = fd.datasets.make_loans(4000)
    y = X.pop("repaid") == "Yes"
    search = GridSearchCV(
        fd.DeweightedRidgeClassifier(sensitive="race", proxies=["income", "postcode", "age"]),
        {"deweight": [1, 0.3, 0.1, 0]},
        scoring={
            "loss": "neg_brier_score",
            "fairness": fd.make_scorer("s_correlation", sensitive="race"),
        },
        refit=fd.best_within(0.08),
        n_jobs=2,
    ).fit(X, y)
    unfairness = -search.cv_results_["mean_test_fairness"]
    assert unfairness[0] > 2 * unfairness[2]
    assert search.best_index_ == np.argmax(unfairness <= 0.08) > 0
    with pytest.raises(fd.InputError, match="No candidate is within"):
        fd.best_within(0.001)(search.cv_results_)


def test_from_threads(make, X, outcomes):
    def predicted(method):
        return make(method).fit(X, outcomes["binary"]).predict_proba(X)

    with ThreadPoolExecutor(4) as pool:
        for method, found in zip(
            [*estimator_methods()] * 2, pool.map(predicted, [*estimator_methods()] * 2), strict=True
        ):
            # The number of BLAS threads is shared by the process, and changes the rounding.
            assert_allclose(found, predicted(method), atol=1e-10)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_after_a_fork(make, X, outcomes):
    models = [make(method).fit(X, outcomes["binary"]) for method in estimator_methods()]

    def refit():
        for model in models:
            assert_array_equal(
                clone(model).fit(X, outcomes["binary"]).predict_proba(X), model.predict_proba(X)
            )

    child = multiprocessing.get_context("fork").Process(target=refit, daemon=True)
    child.start()
    child.join(120)
    assert child.exitcode == 0


def test_where_no_cache_can_be_written(tmp_path):
    # A file in the place of each cache folder stops even root from writing there.
    package = shutil.copytree(
        Path(fd.__file__).parent,
        tmp_path / "fairdial",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    (package / "learners" / "trees" / "__pycache__").touch()
    (blocked := tmp_path / "home").touch()
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    environment |= {
        "HOME": str(blocked),
        "XDG_CACHE_HOME": str(blocked),
        "PYTHONPATH": str(tmp_path),
    }
    program = (
        "import fairdial as fd; model = fd.DeweightedForestRegressor(n_estimators=2);"
        "print(fd.__file__, model.fit([[0], [1]], [3, 3]).predict([[0]]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True
    )
    assert done.stdout.split() == [str(package / "__init__.py"), "[3.]"], done.stderr
    assert not list(tmp_path.rglob("*.nbi"))
