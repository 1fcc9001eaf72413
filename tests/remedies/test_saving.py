import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

import fairdial as fd
from fairdial.model_files.archive import checksum
from fairdial.remedies.methods import estimator_methods

SAVED = Path(__file__).with_name("saved")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.fairdial"


@pytest.fixture
def forest(make, X, outcomes, path):
    fd.save_model(make("forest", n_estimators=3).fit(X, outcomes["binary"]), path)
    return path


def rewrite(path, change, sign=True):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    signature, manifest = members.pop("sha256"), json.loads(members["model.json"])
    change(manifest, members)
    members["model.json"] = json.dumps(manifest).encode()
    members["sha256"] = checksum(members) if sign else signature
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_a_model_comes_back_whole(case, X, output, path):
    model, y = case
    X["band"] = pd.cut(X["age"], [0, 40, 99])
    fd.save_model(model.fit(X, y), path)
    loaded = fd.load_model(path)
    assert_array_equal(output(loaded, X), output(model, X))
    assert loaded.predict(X).dtype == model.predict(X).dtype
    assert loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.features_ == model.features_
    if hasattr(model, "coefficients_"):
        pd.testing.assert_frame_equal(loaded.coefficients_, model.coefficients_)


@pytest.mark.parametrize("method", ["forest", "neighbors", "ridge"])
def test_a_deweighted_models_file_does_not_depend_on_s(make, method, X, outcomes, tmp_path):
    for name, race in (("a", X["race"]), ("b", "other")):
        fd.save_model(make(method).fit(X.assign(race=race), outcomes["binary"]), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize("method", ["fair-ridge", "bounded-correlation", "adjusted"])
def test_models_that_see_s_keep_nothing_by_row(make, method, X, outcomes, path):
    fd.save_model(make(method).fit(X[:887], outcomes["binary"][:887]), path)
    with zipfile.ZipFile(path) as archive:
        shapes = [
            np.load(archive.open(name)).shape for name in archive.namelist() if name.endswith("npy")
        ]
        assert len(archive.read("model.json")) < 20_000
    assert shapes
    assert not any(887 in shape for shape in shapes)


@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_foreign_model_opens_only_when_trusted(make, estimator, X, outcomes, path):
    model = make("adjusted", estimator=estimator).fit(X, outcomes["binary"])
    fd.save_model(model, path)
    with pytest.raises(fd.ModelFileError, match=f"trusted=.*{type(estimator).__name__}") as refusal:
        fd.load_model(path)
    trusted = json.loads(f"[{str(refusal.value).split('trusted=: ')[1][:-1]}]")
    assert_array_equal(
        fd.load_model(path, trusted=trusted).predict_proba(X), model.predict_proba(X)
    )


def test_damage_is_an_error_or_harmless(forest, X):
    whole, expected = forest.read_bytes(), fd.load_model(forest).predict_proba(X)
    for length in (0, 10, len(whole) // 2, len(whole) - 5):
        forest.write_bytes(whole[:length])
        with pytest.raises(fd.ModelFileError, match="damaged"):
            fd.load_model(forest)
    refused = 0
    for position in np.random.default_rng(0).integers(len(whole), size=100):
        forest.write_bytes(whole[:position] + bytes([whole[position] ^ 16]) + whole[position + 1 :])
        try:
            assert_array_equal(fd.load_model(forest).predict_proba(X), expected)
        except fd.ModelFileError:
            refused += 1
    assert refused > 90


def test_a_newer_or_edited_file_is_refused(forest):
    rewrite(forest, lambda manifest, _: manifest.update(written_by="me"), sign=False)
    with pytest.raises(fd.ModelFileError, match="checksum"):
        fd.load_model(forest)
    rewrite(forest, lambda manifest, _: manifest.update(model={"os.system": "true"}))
    with pytest.raises(fd.ModelFileError, match="not a fairdial model"):
        fd.load_model(forest)
    rewrite(forest, lambda manifest, _: manifest.update(format=99))
    with pytest.raises(fd.ModelFileError, match="newer fairdial"):
        fd.load_model(forest)


@pytest.mark.parametrize(
    ("field", "cell", "value"),
    [
        ("splits", (0, 1), 10**6),
        ("splits", (1, 2), 0),
        ("splits", (0, 1), -(10**6)),
        ("splits", (0, 0), 512 * 99),
        ("starts", (1, 0), 10**6),
    ],
)
def test_tree_indices_are_checked_even_under_a_good_checksum(forest, field, cell, value):
    def change(manifest, members):
        name = manifest["model"]["DeweightedForestClassifier"][1]["forest_"]["Forest"][field][
            "array"
        ]
        array = np.load(io.BytesIO(members[name]))
        array[cell] = value
        np.save(buffer := io.BytesIO(), array)
        members[name] = buffer.getvalue()

    rewrite(forest, change)
    with pytest.raises(fd.ModelFileError, match=r"tree|split"):
        fd.load_model(forest)


def test_a_failed_save_harms_nothing(forest, monkeypatch):
    whole, model = forest.read_bytes(), fd.load_model(forest)
    with pytest.raises(fd.InputError, match="fitted"):
        fd.save_model(fd.DeweightedRidgeClassifier(), forest)

    def full(*arguments, **options):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", full)
    with pytest.raises(fd.InputError, match="No space left"):
        fd.save_model(model, forest)
    assert list(forest.parent.iterdir()) == [forest]
    assert forest.read_bytes() == whole


def saved_names(folder):
    return list(json.loads((SAVED / folder / "expected.json").read_text()))


def test_there_is_a_file_of_every_estimator_as_it_is_stored_now():
    kinds = [kind for x in estimator_methods().values() for kind in (x.classifier, x.regressor)]
    assert set(saved_names("format-3")) == {kind.__name__ for kind in kinds}


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        (x, name)
        for x in sorted(folder.name for folder in SAVED.iterdir())
        for name in saved_names(x)
    ],
)
def test_files_of_every_released_format_still_open(folder, name, output):
    """The files were fitted on simulated loans. Never write them again."""
    rows = pd.read_csv(SAVED / folder / "rows.csv", parse_dates=["opened"])
    expected = json.loads((SAVED / folder / "expected.json").read_text())[name]
    model = fd.load_model(SAVED / folder / f"{name}.fairdial")
    assert type(model).__name__ == name
    assert set(expected["attributes"]) <= set(vars(model))
    assert_allclose(output(model, rows), expected["outputs"], rtol=1e-9)


@pytest.mark.filterwarnings("ignore:The file holds", "ignore:Trying to unpickle")
@pytest.mark.parametrize("name", ["numbers", "raw", "categoricals"])
def test_a_wrapped_estimator_of_format_1_keeps_its_scores(name, output, path):
    folder = SAVED / "format-1" / "wrapped"
    rows = pd.read_csv(folder.parent / "rows.csv")
    expected = json.loads((folder / "expected.json").read_text())[name]
    with pytest.raises(fd.ModelFileError) as refusal:
        fd.load_model(folder / f"{name}.fairdial")
    trusted = json.loads(f"[{str(refusal.value).split('trusted=: ')[1][:-1]}]")
    fd.save_model(fd.load_model(folder / f"{name}.fairdial", trusted), path)
    for file in (folder / f"{name}.fairdial", path):
        assert_allclose(output(fd.load_model(file, trusted), rows), expected, rtol=1e-9)


def test_an_old_forest_with_empty_leaves_opens_but_decides_nothing():
    model = fd.load_model(SAVED / "format-1" / "forest-with-empty-leaves.fairdial")
    with pytest.raises(fd.InputError, match="fitted again"):
        model.predict(pd.read_csv(SAVED / "format-1" / "rows.csv"))
