"""Shares, ratios, weights and the favourable side, in the search, scorers and estimators."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import fairdial as fd
from fairdial.fairness.decisions import Rule
from fairdial.fairness.losses import row_losses, standard_error
from fairdial.stats.columns import Target

ROLES = {"sensitive": "race", "outcome": "repaid"}
KINDS = [fd.AdjustedClassifier, fd.RetrainedClassifier]


@pytest.fixture(scope="module")
def loans():
    return fd.datasets.make_loans(4000)


@pytest.fixture(scope="module")
def future():
    return fd.datasets.make_loans(40_000, 1)


def fitted(kind, loans, **options):
    model = kind(**{"sensitive": "race", "random_state": 0, "cv": 3} | options)
    return model.fit(loans.drop(columns="repaid"), loans["repaid"])


def rates(model, people, label="Yes"):
    return people.assign(d=model.predict(people) == label).groupby("race")["d"].mean()


@pytest.mark.parametrize("seed", range(20))
def test_the_cut_is_the_nearest_that_divides_no_tie(seed):
    rng = np.random.default_rng(seed)
    scores, share = rng.integers(rng.integers(1, 30), size=50) / 30, rng.uniform(0.01, 0.99)
    weight = rng.lognormal(size=50) if seed % 2 else None
    rule = Rule(favoured=(seed // 2 % 2,))

    def selected(cut):
        return np.average((scores >= cut) != rule.flipped, weights=weight)

    nearest = min(abs(selected(cut) - share) for cut in [*scores, 2])
    assert abs(selected(rule.at_share(scores, share, weight).threshold) - share) == pytest.approx(
        nearest
    )
    positive = np.average(rule.fractions(scores, share, weight), weights=weight)
    assert positive == pytest.approx(1 - share if rule.flipped else share)
    assert rule.at_share(scores, selected(0.5), weight).threshold == 0.5


def test_the_losses_by_their_definitions():
    rng = np.random.default_rng(0)
    y, weight = rng.integers(2, size=2000), rng.lognormal(size=2000)
    scores = np.round(rng.random(2000) * 0.7 + 0.3 * y, 1)
    found = row_losses("auc", scores[:, None], None, Target(y, 2, weight))
    assert np.average(found, weights=weight) == pytest.approx(
        1 - roc_auc_score(y, scores, sample_weight=weight)
    )
    draws = [roc_auc_score(y[k], scores[k]) for k in rng.integers(2000, size=(300, 2000))]
    error = standard_error(row_losses("auc", scores[:, None], None, Target(y, 2)), Target(y, 2))
    assert error == pytest.approx(np.std(draws), rel=0.12)
    decisions, target = (
        np.array([[True], [False], [True], [False]]),
        Target(np.array([0, 1, 1, 0]), 2),
    )
    assert_allclose(row_losses("error_rate", decisions, decisions, target, 0.2), [0.4, 1.6, 0, 0])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("favorable", "positive", "share"), [("Yes", None, 0.7), ("No", None, 0.3), ("low", "No", 0.7)]
)
def test_the_share_and_the_ratio_are_of_the_favoured(
    kind, favorable, positive, share, loans, future
):
    options = {"favorable": favorable, "positive": positive, "selection_rate": share}
    model, wanted = fitted(kind, loans, min_ratio=0.85, **options), "No" if share < 0.5 else "Yes"
    found = rates(model, future, wanted)
    assert model.limit_met_
    assert model.supported_ratio_ == pytest.approx(0.86, abs=0.02)
    assert model.selection_rate_ == pytest.approx(share, abs=0.003)
    assert np.mean(model.predict(future) == wanted) == pytest.approx(share, abs=0.03)
    assert 0.8 < found.min() / found.max() < 0.99
    column = model.predict_proba(future)[:, 0 if positive else 1]
    assert_array_equal(model.predict(future) == (positive or "Yes"), column >= model.threshold_)
    assert (model.threshold_ == 0.5) == (kind is fd.AdjustedClassifier)


def test_retraining_keeps_the_share_by_default_and_adjustment_reports_it(loans, future):
    options = {"threshold": 0.8, "limit": 0.05}
    kept, free = (fitted(kind, loans, **options) for kind in KINDS[::-1])
    shares = f"selects {free.selection_rate_:.1%}, and without a remedy {kept.selection_rate_:.1%}"
    assert any(shares in note for note in free.notes_)
    assert kept.selection_rate_ != free.selection_rate_
    assert np.mean(kept.predict(future) == "Yes") == pytest.approx(kept.selection_rate_, abs=0.02)


def test_a_named_reference_asks_only_for_its_own_ratios(loans):
    options = {"favorable": "Yes", "selection_rate": 0.6, "min_ratio": 0.8}
    assert fitted(fd.AdjustedClassifier, loans, **options).multipliers_.any()
    worst = fitted(fd.AdjustedClassifier, loans, reference="B", **options)
    assert worst.limit_met_
    assert not worst.multipliers_.any()
    assert worst.ratio_ > 1


def test_a_ratio_brings_no_gap_limit_unless_one_is_given(loans):
    options = {"favorable": "Yes", "selection_rate": 0.6, "min_ratio": 0.75}
    assert fitted(fd.AdjustedClassifier, loans, **options).gap_ > 0.1
    assert fitted(fd.AdjustedClassifier, loans, limit=0.08, **options).gap_ < 0.08


def test_confidence_sets_the_margin(loans):
    two = loans.assign(race=loans["race"] == "A")
    gaps = [
        fitted(fd.AdjustedClassifier, two, limit=0.08, confidence=x).gap_ for x in (0.5, 0.9, 0.99)
    ]
    error = np.sqrt(0.75 * 0.25 * (1 / two["race"].value_counts()).sum())
    assert_allclose((0.08 - np.array(gaps)) / error, [0.1, 1.38, 2.43], atol=0.25)


def oversampled(loans):
    """With weights that undo a sample of too few high earners."""
    high = loans["income"] > loans["income"].median()
    return loans.assign(w=np.where(high, 400, 100))[~high | (np.arange(len(loans)) % 4 == 0)]


@pytest.mark.parametrize("kind", KINDS)
def test_weights_stand_for_the_population(kind, future):
    sample = oversampled(fd.datasets.make_loans(9000))
    model = fitted(kind, sample, weight="w", favorable="Yes", selection_rate=0.5, min_ratio=0.8)
    assert "w" not in [feature.name for feature in model.features_]
    assert np.mean(model.predict(future) == "Yes") == pytest.approx(0.5, abs=0.025)
    assert np.mean(model.predict(sample) == "Yes") < 0.46


def test_the_search_weighs_every_figure(loans):
    sample, test = oversampled(loans), oversampled(fd.datasets.make_loans(3000, 2))
    options = {"favorable": "Yes", "selection_rate": 0.5, "min_ratio": 0.7, "methods": "ridge"}
    found = fd.tradeoff(sample, test=test, weight="w", **ROLES, **options)
    decisions, after = found.model.predict(test), found.held_out.iloc[1]
    audit = fd.audit(test, prediction=decisions, weight="w", favorable="Yes", **ROLES)
    assert after["loss"] == pytest.approx(
        np.average(decisions != test["repaid"], weights=test["w"])
    )
    assert after["ratio"] == pytest.approx(audit.impact["ratio"].min())
    assert after["selected"] == pytest.approx(0.5, abs=0.04)
    assert_allclose(found.after.impact["ratio"], audit.impact["ratio"])
    scaled = fd.tradeoff(
        sample.assign(w=sample["w"] / 7), test=test, weight="w", **ROLES, **options
    )
    assert_allclose(
        scaled.candidates["supported_ratio"], found.candidates["supported_ratio"], atol=2e-3
    )


def test_the_search_does_not_level_down(loans):
    options = {"criterion": "demographic_parity", "limit": 0.06, "threshold": 0.8, "cv": 3}
    options |= {"methods": ["adjusted", "retrained", "ridge"]} | ROLES
    kept = fd.tradeoff(loans, **options)
    share = kept.candidates.query("baseline")["selected"].item()
    assert kept.candidates.query("baseline")["threshold"].item() == 0.8
    assert_allclose(kept.candidates["selected"], share, atol=0.003)
    assert_allclose(kept.held_out["selected"], share, atol=0.05)
    base_rate = np.mean(loans["repaid"] == "Yes")
    lottery = share * (1 - base_rate) + (1 - share) * base_rate
    assert kept.candidates["loss"].iloc[-1] == pytest.approx(lottery, abs=1e-3)
    free = fd.tradeoff(loans, selection_rate="free", **options)
    assert free.candidates["selected"].min() < share - 0.05
    assert (free.candidates["threshold"].dropna() == 0.8).all()
    assert free.candidates["loss"].iloc[-1] == pytest.approx(0.4 * base_rate, abs=1e-3)
    assert "weighted error rate" in free.reason


def test_a_threshold_that_selects_nearly_everyone_reports_no_success(table):
    data = table("hmda.csv").drop(columns="sex")[:8000]
    options = {"sensitive": "race", "favorable": 0, "min_ratio": 0.8}
    found = fd.tradeoff(data, outcome="high_priced", methods="adjusted", **options)
    assert found.chosen is None
    assert found.status is None
    assert "selection_rate=" in found.reason
    with pytest.warns(UserWarning, match="met for nothing"):
        model = fd.RetrainedClassifier(**options).fit(
            data.drop(columns="high_priced"), data["high_priced"]
        )
    assert not model.limit_met_


def test_ties_that_keep_the_share_out_of_reach_are_told():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"s": rng.integers(2, size=1000), "x": np.arange(1000) % 2})
    model = fd.RetrainedClassifier(
        LogisticRegression(), sensitive="s", limit=None, selection_rate=0.6
    )
    model.set_params(cv=2, random_state=0).fit(X, X["x"])
    assert model.selection_rate_ == 0.5
    assert any("selects 50.0%, and not 60.0%" in note for note in model.notes_)


def test_a_scorer_at_an_operating_point(loans):
    sample = oversampled(loans)
    X, y = sample.drop(columns="repaid"), sample["repaid"]
    model = fd.DeweightedRidgeClassifier(sensitive="race", weight="w").fit(X, y)
    risk = model.predict_proba(X)[:, 0]
    refused = risk > np.quantile(risk, 0.75, weights=X["w"], method="inverted_cdf")
    by_race = (X["w"] * refused).groupby(X["race"]).sum() / X.groupby("race")["w"].sum()
    options = {"sensitive": "race", "favorable": "No", "selection_rate": 0.25, "weight": "w"}

    def score(*criterion, **more):
        return fd.make_scorer(*criterion, **options, **more)(model, X, y)

    close = {"abs": 0.006}  # the row at the cut
    assert score("demographic_parity") == pytest.approx(-np.ptp(by_race), **close)
    assert score(min_ratio=0.9) == pytest.approx(by_race.min() / by_race.max() - 0.9, **close)
    assert score(min_ratio=1, reference="C") == pytest.approx(
        by_race["A"] / by_race["C"] - 1, **close
    )
    assert score(min_ratio=0.1) == 0
    assert score(min_ratio=0.9, confidence=0.9) < score(min_ratio=0.9) - 0.02


def test_several_classes_compare_the_share_with_a_wanted_one(loans):
    grade = pd.qcut(
        loans["income"] * np.random.default_rng(0).lognormal(0, 0.3, len(loans)), 3, ["c", "b", "a"]
    )
    data = loans.assign(repaid=grade.astype(str))
    found = fd.tradeoff(data, favorable=["a", "b"], min_ratio=0.5, methods="ridge", **ROLES)
    before = found.held_out.iloc[0]
    wanted = found.before.impact["rate"]
    assert before["ratio"] == pytest.approx(wanted.min() / wanted.max())
    assert before["unfairness"] == pytest.approx(np.ptp(wanted))
    with pytest.raises(fd.InputError, match="favorable="):
        fd.tradeoff(data, min_ratio=0.5, **ROLES)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"min_ratio": 80}, "min_ratio=80 cannot be used. Give a share such as 0.8"),
        ({"min_ratio": 0}, "above 0 and at most 1"),
        ({"selection_rate": 70}, "between 0 and 1"),
        ({"selection_rate": 1}, "between 0 and 1"),
        ({"selection_rate": "fixed"}, '"free"'),
        ({"confidence": 1}, "from 0.5 to under 1"),
        ({"confidence": 0.05}, "from 0.5 to under 1"),
        ({"min_ratio": 0.8, "reference": "White"}, 'reference="White" is not a group'),
        ({"min_ratio": 0.8, "reference": "rest"}, "Name the group"),
        ({"min_ratio": 0.8, "reference": "C", "min_group_size": 800}, "fewer than 800 rows"),
        ({"min_ratio": 0.8, "criterion": "s_correlation"}, "Give limit= instead"),
        ({"favorable": "Maybe"}, 'favorable="Maybe" does not occur'),
        ({"favorable": ["Yes", "No"]}, "every decision"),
        ({"estimator": LogisticRegression}, "is a class"),
        ({"estimator": LGBMClassifier(monotone_constraints=[1])}, "It is given"),
        ({"weight": "race"}, "Name two columns"),
        ({"weight": "postcode"}, "is not a number"),
    ],
)
def test_bad_arguments_get_one_message_everywhere(options, said, loans):
    with pytest.raises(fd.InputError, match=said):
        fd.tradeoff(loans, **ROLES, **options)
    with pytest.raises(fd.InputError, match=said):
        fitted(fd.RetrainedClassifier, loans, **options)


@pytest.mark.filterwarnings("ignore:The minimum ratio")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("name", "columns", "outcome"),
    [
        ("hmda.csv", ["race", "conforming", "term_360"], "high_priced"),
        ("taiwan_credit.csv", ["SEX", "PAY_0", "PAY_2", "EDUCATION"], "default_payment_next_month"),
        ("taiwan_credit.csv", ["SEX", "PAY_0"], "default_payment_next_month"),
    ],
)
def test_a_coarse_model_reports_the_share_that_it_really_selects(
    kind, name, columns, outcome, table
):
    data, options = table(name)[:8000], {"favorable": 0, "selection_rate": 0.7, "min_ratio": 0.8}
    estimator = LGBMClassifier(n_estimators=12, n_jobs=1, verbose=-1)
    model = kind(estimator, sensitive=columns[0], random_state=0, **options).fit(
        data[columns], data[outcome]
    )
    share = np.mean(model.predict(data) == 0)
    assert share == pytest.approx(model.selection_rate_, abs=0.02)
    assert abs(share - 0.7) < 0.04 or not model.limit_met_
    assert abs(share - 0.7) < 0.04 or "tied" in " ".join(model.notes_[:2])


def test_a_criterion_on_the_unwanted_outcome_is_pointed_out(loans):
    options = {"criterion": "equal_opportunity", "favorable": "Yes", "limit": 0.5}
    assert 'was "No"' in fitted(fd.AdjustedClassifier, loans, positive="No", **options).notes_[0]
    assert "Warning" not in fitted(fd.AdjustedClassifier, loans, **options).notes_[0]


def test_bins_are_the_groups_that_steer_and_that_are_audited(loans):
    roles = {"sensitive": "age", "outcome": "repaid", "favorable": "Yes"}
    result = fd.tradeoff(loans, **roles, bins=[40], min_ratio=0.9, methods="adjusted")
    groups = ["under 40", "40 and over"]
    assert result.settings["steering"] == {"age": groups}
    assert result.after.impact["group"].tolist() == groups
    assert result.held_out["ratio"].iloc[1] == pytest.approx(result.after.impact["ratio"].min())
