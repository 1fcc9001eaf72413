"""The search with the user's own models and test rows, and its record."""

import json

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

import fairdial as fd
from fairdial.cli.main import run

NUMBERS = ["income", "debt_ratio", "age"]
JOB = {"sensitive": "race", "outcome": "repaid", "favorable": "Yes", "selection_rate": 0.6}
JOB |= {"min_ratio": 0.85, "reference": "A", "cv": 3}


def lightgbm(*constraints):
    return LGBMClassifier(
        n_estimators=30,
        num_leaves=8,
        n_jobs=1,
        verbose=-1,
        monotone_constraints=list(constraints) or None,
    )


def loans(n, seed=0):
    return fd.datasets.make_loans(n, seed)[["race", *NUMBERS, "repaid"]]


def search(test=None, data=None, **options):
    test = loans(3000, 1) if test is None else test
    return fd.tradeoff(loans(3000) if data is None else data, test=test, **JOB | options)


@pytest.fixture(scope="module")
def result():
    return search(estimator=lightgbm(1, -1, 0))


def test_a_monotone_model_comes_back_as_itself(result):
    test, model = loans(3000, 1), result.model
    assert type(model.estimator_) is LGBMClassifier
    assert model.estimator_.monotone_constraints in ([1, -1, 0], [-1, 0], [1, -1], [-1])
    scores = model.estimator_.predict_proba(test[model.estimator_.feature_names_in_])[:, 1]
    approved = pd.Series(scores >= model.threshold_)
    assert_array_equal(approved, model.predict(test) == "Yes")
    assert model.threshold == model.threshold_ == result.chosen["threshold"]
    rates = approved.groupby(test["race"]).mean()
    after = result.held_out.iloc[1]
    assert after["ratio"] == pytest.approx(rates.drop("A").min() / rates["A"])
    assert after["selected"] == approved.mean() == pytest.approx(0.6, abs=0.03)
    n = test["race"].value_counts()
    error = np.sqrt(rates * (1 - rates) / n)
    z = ((rates - 0.85 * rates["A"]) / np.hypot(error, 0.85 * error["A"])).drop("A").min()
    assert (
        result.status
        == ["missed", "borderline", "met", "confirmed"][np.digitize(z, [-1.28, 0, 1.28])]
    )
    assert result.status != "missed"
    allowed = set(result.candidates.query("allowed")["method"])
    assert allowed == {"estimator", "retrained", "dropped", "constant"}


def test_the_record_gives_every_candidate_its_verdict(result):
    table, page = result.candidates, result.to_html()
    assert table.query("chosen")["verdict"].item() == "chosen"
    assert table.query("baseline")["verdict"].item() == "misses the limit"
    assert {"ignores the monotone constraints", "needs the attribute"} <= set(table["verdict"])
    meets = table["verdict"].str.match("chosen|meets|as good|ignores|needs")
    useful = (table["cost"] < 1) & (table["ratio"] >= table.query("baseline")["ratio"].item())
    assert_array_equal(meets, useful & (table["supported_ratio"] >= 0.85))
    assert (
        page.partition("Every candidate")[2].partition("</table>")[0].count("<tr") == len(table) + 1
    )
    assert "its 95% interval" in page
    assert len(repr(result.model.threshold_)) < 11
    assert f"the minimum ratio of 0.85 is {result.status}" in " ".join(str(result).split())
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["status"] == result.status


def test_dropping_tries_each_column_and_its_figures_are_those_of_a_table_without(result):
    dropped = result.candidates.query("method == 'dropped'")
    tried = [each["drop"] for each in dropped["settings"]]
    assert sorted(x[0] for x in tried if len(x) == 1) == sorted(NUMBERS)
    without = search(estimator=lightgbm(-1, 0), features=NUMBERS[1:], methods="adjusted")
    columns, row = ["loss", "ratio", "threshold"], dropped.iloc[tried.index(["income"])]
    assert_allclose(row[columns].astype(float), without.candidates.iloc[0][columns].astype(float))


def test_the_test_rows_never_influence_the_choice():
    options = {"methods": ["retrained", "group-thresholds", "ridge"], "sensitive": ["race", "age"]}
    options |= {"min_ratio": 0.7, "reference": None}
    other = loans(500, 2).iloc[:, ::-1]
    other = other.assign(age=other["age"] + 9, repaid=other["repaid"].to_numpy()[::-1], more=1)
    first, second = search(**options), search(other.replace({"race": {"C": "D"}}), **options)
    assert_frame_equal(first.candidates, second.candidates, check_exact=True)
    assert_array_equal(first.model.predict_proba(other), second.model.predict_proba(other))
    assert (first.settings["search_rows"], second.settings["set_aside_rows"]) == (3000, 500)
    assert second.status in ("borderline", "missed")
    assert any('"C" of "race" has no rows' in note for note in second.notes)


def test_a_continuous_attribute_is_cut_alike_in_the_search_and_its_audits():
    later = loans(900, 1).assign(age=lambda x: x["age"] + 4)
    found = search(later, sensitive="age", reference=None, methods="ridge", features=NUMBERS[:2])
    assert found.before.impact["group"].tolist() == found.settings["steering"]["age"]
    assert found.held_out["ratio"][0] == pytest.approx(found.before.impact["ratio"].min())


def test_test_rows_without_an_outcome_still_count_for_who_is_selected():
    test = loans(3000, 1)
    whole = search(test, methods="ridge")
    approved = whole.model.predict(test) == "Yes"
    found = search(test.assign(repaid=test["repaid"].where(approved)), methods="ridge")
    columns = ["ratio", "ratio_bound", "unfairness", "selected"]
    assert_frame_equal(found.held_out[columns], whole.held_out[columns])
    assert found.held_out["loss"][1] == pytest.approx(np.mean(test["repaid"][approved] == "No"))


def test_a_large_group_that_only_the_test_rows_have_is_judged():
    test = loans(3000, 1)
    test["race"] = test["race"].mask(test["debt_ratio"] > test["debt_ratio"].quantile(0.9), "New")
    found = search(test, methods="ridge")
    assert found.status == "missed"
    assert found.held_out["ratio"][1] == pytest.approx(found.after.impact["reference_ratio"].min())
    assert any('too few rows of "New"' in note for note in found.notes)


def shifted():
    """A later period, in which one group has fared worse."""
    test = loans(3000, 1)
    return test.assign(debt_ratio=test["debt_ratio"] + 0.15 * (test["race"] == "B"))


def test_a_limit_that_fails_on_the_test_rows_is_missed():
    found = search(shifted(), methods="retrained")
    assert found.status == "missed"
    assert "Do not rely on the limit" in found.notes[0]
    assert search(methods="ridge", min_ratio=None, reference=None).status is None


@pytest.mark.filterwarnings("ignore:.*debt_ratio")
def test_test_rows_on_another_scale_are_warned_of():
    found = search(
        loans(900, 1).assign(debt_ratio=lambda x: 100 * x["debt_ratio"]), methods="ridge"
    )
    assert found.notes[0].startswith('Warning: in the test table: "debt_ratio"')


def test_test_rows_that_the_search_saw_are_warned_of():
    assert (
        "100% of the test rows are also in data"
        in search(loans(3000)[:900], methods="ridge").notes[0]
    )


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda x: x.drop(columns="income"), 'test table: there is no column "income"'),
        (lambda x: x.drop(columns="repaid"), 'test table: outcome="repaid" is not a column'),
        (
            lambda x: x.replace({"repaid": {"No": "Late"}}),
            '"Late" in row .* is none of "No", "Yes"',
        ),
        (lambda x: x[x["race"] != "A"], 'reference="A" has no set-aside rows'),
        (lambda x: x.assign(repaid=None), "test table: .*repaid"),
        (lambda x: x.assign(income="much"), '"much" in row 1 of "income"'),
    ],
)
def test_a_bad_test_table_is_refused_before_the_search(change, said):
    with pytest.raises(fd.InputError, match=said):
        search(change(loans(300, 1)))


def test_challengers_compete_and_are_delivered_as_they_are():
    data, simple = loans(3000), LogisticRegression(solver="newton-cholesky")
    frozen = clone(simple).fit(loans(2000, 5)[["debt_ratio"]], loans(2000, 5)["repaid"])
    rivals = {"linear": simple, "in production": FrozenEstimator(frozen)}
    options = {"estimator": KNeighborsClassifier(50), "challengers": rivals, "methods": "dropped"}
    found = search(data=data, min_ratio=0.6, loss="auc", **options)
    rows = found.candidates.query("method == 'challenger'")
    assert [x["name"] for x in rows["settings"]] == list(rivals)
    auc = roc_auc_score(data["repaid"], frozen.predict_proba(data[["debt_ratio"]])[:, 1])
    assert rows["loss"].iloc[1] == pytest.approx(1 - auc)
    assert found.chosen["settings"] == {"name": "linear"}
    plain = clone(simple).fit(data[NUMBERS], data["repaid"])
    assert_allclose(found.model.estimator_.coef_, plain.coef_)
    assert "challenger (linear)" in " ".join(str(found).split())
    with pytest.raises(fd.InputError, match='challenger "bad"'):
        search(methods="ridge", challengers={"bad": LogisticRegression(alpha=-1)})


def test_an_estimator_without_weights_is_adjusted_and_not_retrained():
    found = search(estimator=KNeighborsClassifier(50), methods=["retrained", "adjusted"])
    assert any(
        note.startswith("Skipped retrained") and "sample_weight" in note for note in found.notes
    )


def test_group_thresholds_need_leave_and_then_the_attribute(tmp_path):
    refused = search(methods="group-thresholds", min_ratio=0.9)
    assert refused.chosen is None
    assert "allow_sensitive=True" in refused.reason
    model, test = (
        search(methods="group-thresholds", min_ratio=0.9, allow_sensitive=True).model,
        loans(3000, 1),
    )
    plain = (
        clone(model)
        .set_params(min_ratio=None)
        .fit(loans(3000).drop(columns="repaid"), loans(3000)["repaid"])
    )
    table = test.assign(plain=plain.predict_proba(test)[:, 1], yes=model.predict(test) == "Yes")
    ends = table.groupby(["race", "yes"])["plain"].agg(["min", "max"]).unstack()
    assert (ends["max", False] < ends["min", True]).all()
    assert ends["min", True]["B"] < ends["max", False]["A"]
    fd.save_model(model, tmp_path / "model")
    unknown = test.assign(race=test["race"].str.lower().mask(test.index < 9, "Unknown"))
    assert_array_equal(
        fd.load_model(tmp_path / "model").predict(unknown)[9:], model.predict(test)[9:]
    )
    with pytest.raises(fd.InputError, match='"race" is not a column'):
        model.predict(test.drop(columns="race"))
    with pytest.raises(fd.InputError, match="none of the model's groups"):
        model.predict(test.assign(race="Z"))


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, table in {"train": loans(3000), "next": loans(3000, 1), "worse": shifted()}.items():
        table.to_csv(f"{name}.csv", index=False)

    def call(words):
        common = "train.csv --sensitive race --outcome repaid --favorable Yes --selection-rate 0.6"
        name, *rest = words.split()
        status, printed = (
            run([name, *common.split(), *rest, "--cv", "3", "--json"]),
            capsys.readouterr(),
        )
        return status, json.loads(printed.out or "null"), printed.err

    return call


def test_the_command_exits_by_the_status(command):
    aim = "tradeoff --method retrained --reference A --min-ratio"
    status, found, _ = command(f"{aim} 0.85 --test next.csv")
    assert (status, found["status"]) == (0, search(methods="retrained").status)
    status, found, said = command(f"{aim} 0.85 --test worse.csv")
    assert (status, found["status"]) == (1, "missed")
    assert "missed" in said
    pd.read_csv("next.csv").query("race != 'C'").to_csv("part.csv", index=False)
    for flag, expected in (("", 0), ("--strict", 1)):
        status, found, _ = command(f"{aim} 0.8 --test part.csv {flag}")
        assert (status, found["status"]) == (expected, "borderline")
    status, found, said = command("tradeoff --method retrained --min-ratio 1")
    assert (status, found["status"], found["chosen"]) == (1, None, None)
    assert len(found["candidates"]) > 2
    assert "The nearest supports a ratio of" in said
    assert command("tradeoff --strict")[0] == command(f"{aim} 1.2")[0] == 2


def test_the_command_fits_a_retrained_model_and_takes_it_as_a_challenger(command):
    assert command("fit --method retrained --min-ratio 0.85 --random-state 0 --save m")[0] == 0
    assert run(["predict", "m", "next.csv", "--output", "scored.csv"]) == 0
    model = fd.load_model("m")
    assert model.limit_met_
    assert model.threshold_ != 0.5
    assert_array_equal(pd.read_csv("scored.csv")["prediction"], model.predict(loans(3000, 1)))
    data = loans(3000)
    fd.save_model(fd.DeweightedRidgeClassifier().fit(data[NUMBERS], data["repaid"]), "linear")
    found = command("tradeoff --method forest --challenger old=linear")[1]
    assert {"name": "old"} in [row["settings"] for row in found["candidates"]]


@pytest.mark.parametrize(
    ("name", "options", "constraints"),
    [
        (
            "hmda.csv",
            {"sensitive": "race", "outcome": "high_priced", "reference": "White", "min_ratio": 0.8},
            [1, 1, -1, 1, 1, -1, -1, 1],
        ),
        (
            "taiwan_credit.csv",
            {"sensitive": "AGE", "outcome": "default_payment_next_month", "min_ratio": 0.94},
            [-1, 0, 0, *[1] * 6, *[0] * 6, *[-1] * 6],
        ),
    ],
)
def test_a_lenders_whole_job(name, options, constraints, table):
    data = table(name).drop(columns=["sex", "SEX"], errors="ignore")
    later, estimator = np.arange(len(data)) % 3 == 0, lightgbm(*constraints)
    job = {"favorable": 0, "selection_rate": 0.7, "min_group_size": 500, "methods": "retrained"}
    found = fd.tradeoff(data[~later], test=data[later], estimator=estimator, cv=3, **job, **options)
    before, after = found.held_out["ratio"]
    assert found.status in ("confirmed", "met", "borderline")
    assert before + 0.02 < after
    assert found.chosen["supported_ratio"] >= options["min_ratio"]
    assert found.model.estimator_.get_params() == estimator.get_params()
    assert_allclose(found.held_out["selected"], 0.7, atol=0.02)
