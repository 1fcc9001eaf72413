"""The names in a model file are the schema's, whatever the code calls things."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fairdial as fd
from fairdial.learners.trees.ensemble import Ensemble
from fairdial.model_files import schema
from fairdial.remedies.methods import estimator_methods

SAVED = Path(__file__).parents[1] / "remedies" / "saved" / "format-1"
PIPELINE = ["sklearn.pipeline.Pipeline"]


@pytest.fixture
def loans():
    X = fd.datasets.make_loans(400)
    return X, X.pop("repaid")


@pytest.mark.parametrize("name", schema.PARTS)
def test_a_record_has_every_field_of_its_class(name):
    record = schema.PARTS[name]
    assert list(record.attributes.values()) == [x.name for x in dataclasses.fields(record.kind)]


@pytest.mark.parametrize("nested", [False, True])
def test_a_class_and_its_fields_can_be_renamed(loans, nested, monkeypatch, tmp_path):
    stored = schema.PARTS["Forest"].fields.split()

    def predict(self, columns, n_jobs):
        return Ensemble(*vars(self).values()).predict(columns, n_jobs)

    fields = [f"new_{name}" for name in stored]
    Renamed = dataclasses.make_dataclass("Renamed", fields, namespace={"predict": predict})
    Renamed.__module__ = Ensemble.__module__
    record = schema.Record(Renamed, " ".join(f"{name}=new_{name}" for name in stored))
    (X, y), file = loans, tmp_path / "model"
    model = fd.DeweightedForestClassifier(sensitive="race", n_estimators=3)
    model = make_pipeline(FunctionTransformer(), model) if nested else model
    fd.save_model(model.fit(X, y), file)
    with monkeypatch.context() as patch:
        patch.setitem(schema.PARTS, "Forest", record)
        loaded = fd.load_model(file, PIPELINE)
        assert type((loaded[-1] if nested else loaded).forest_) is Renamed
        assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
        fd.save_model(loaded, file)
    assert_array_equal(fd.load_model(file, PIPELINE).predict_proba(X), model.predict_proba(X))


def test_an_attribute_outside_the_schema_is_not_dropped_in_silence(loans, tmp_path):
    model = fd.DeweightedRidgeClassifier(sensitive="race").fit(*loans)
    model.extra_ = 1
    with pytest.raises(fd.InputError, match="extra_ has no place"):
        fd.save_model(model, tmp_path / "model")


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
@pytest.mark.parametrize("name", ["forest", "neighbors", "adjusted"])
def test_a_remedy_inside_a_pipeline_of_format_1_keeps_its_scores(name, tmp_path):
    """The files name the modules of 0.1.0. Never write them again."""
    if name == "adjusted" and sklearn.__version__.startswith("1.7."):
        pytest.skip("its LogisticRegression was saved by a later scikit-learn")
    rows = pd.read_csv(SAVED / "rows.csv")[["race", "income", "age", "employment"]]
    expected = json.loads((SAVED / "nested" / "expected.json").read_text())[name]
    for trusted in (expected["trusted"], PIPELINE):
        model = fd.load_model(SAVED / "nested" / f"{name}.fairdial", trusted)
        assert_allclose(model.predict_proba(rows), expected["outputs"], rtol=1e-9)
    fd.save_model(model, tmp_path / "again")
    again = fd.load_model(tmp_path / "again", PIPELINE)
    assert_array_equal(again.predict_proba(rows), model.predict_proba(rows))


def test_trees_inside_a_pipeline_are_checked_too(loans, tmp_path):
    forest = fd.DeweightedForestClassifier(sensitive="race", n_estimators=2)
    model = make_pipeline(FunctionTransformer(), forest).fit(*loans)
    forest.forest_.splits[0, 1] = np.iinfo(np.int32).max
    with pytest.raises(fd.InputError, match="outside its tree"):
        fd.save_model(model, tmp_path / "model")


def test_a_pipeline_with_neighbours_warns_of_their_rows(loans, tmp_path):
    model = make_pipeline(FunctionTransformer(), fd.DeweightedNeighborsClassifier(sensitive="race"))
    with pytest.warns(UserWarning, match="holds the training rows"):
        fd.save_model(model.fit(*loans), tmp_path / "model")


@pytest.mark.parametrize("method", ["ridge", "fair-ridge", "bounded-correlation"])
def test_a_search_over_a_linear_remedy_comes_back_whole(loans, method, tmp_path):
    scoring = {"auc": "roc_auc", "fair": fd.make_scorer(sensitive="race")}
    model = estimator_methods()[method].classifier(sensitive="race")
    search = GridSearchCV(
        model, {"alpha": [0.1, 1]}, scoring=scoring, refit=fd.best_within(1), cv=2
    )
    fd.save_model(search.fit(*loans), tmp_path / "model")
    with pytest.raises(fd.ModelFileError, match="GridSearchCV") as refusal:
        fd.load_model(tmp_path / "model")
    trusted = json.loads(f"[{str(refusal.value).split('trusted=: ')[1][:-1]}]")
    loaded = fd.load_model(tmp_path / "model", trusted)
    assert_array_equal(loaded.predict_proba(loans[0]), search.predict_proba(loans[0]))
    tables = (each.best_estimator_.coefficients_ for each in (loaded, search))
    pd.testing.assert_frame_equal(*tables)
    assert loaded.scoring["fair"](loaded.best_estimator_, *loans) < 0
    assert loaded.refit(loaded.cv_results_) == search.best_index_
