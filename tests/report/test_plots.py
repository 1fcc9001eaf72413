import itertools

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from sklearn.metrics import auc, roc_auc_score

import fairdial as fd
from fairdial.report.reported import plot_kinds


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def lines(ax):
    """By group; a legend gives each group's size after its name."""
    return {line.get_label().split(" (")[0]: line for line in ax.get_lines()}


def dots(ax):
    return [line for line in ax.get_lines() if line.get_marker() != "None"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *(("hostile", kind) for kind in plot_kinds(fd.Audit) if kind != "segments"),
        *((name, "segments") for name in ("jobs", "months")),
        *itertools.product(("proxies", "hostile proxies"), plot_kinds(fd.Proxies)),
        *(("trade-off", kind) for kind in plot_kinds(fd.Tradeoff)),
        *(("comparison", kind) for kind in plot_kinds(fd.Comparison)),
        *(("drivers", "shares"), ("subgroups", "differences"), ("path", "coefficients")),
    ],
)
def test_no_text_is_cut_off_or_covered(example, name, kind):
    ax = example(name).plot(kind)
    ax.figure.draw_without_rendering()
    texts = [ax.xaxis.label, ax.get_legend(), *ax.texts]
    texts += (
        []
        if kind in ("roc", "calibration", "scores", "thresholds", "frontier", "coefficients")
        else ax.get_yticklabels()
    )
    boxes = [text.get_window_extent() for text in texts if text is not None]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(
        ax.figure.bbox.padded(1).contains(*corner) for corner in ax.get_tightbbox().corners()
    )


def test_rates_are_propublicas(propublica):
    ax = propublica.plot("rates", "fpr")
    drawn = dict(zip(labels(ax), (dot.get_xdata()[0] for dot in dots(ax)), strict=True))
    assert drawn["African-American"] == pytest.approx(805 / (805 + 990))
    assert drawn["Caucasian"] == pytest.approx(349 / (349 + 1139))


def test_ratios_are_of_true_positive_rates_by_default(propublica):
    ax = propublica.plot("ratios")
    drawn = dict(zip(labels(ax), (bar.get_width() for bar in ax.patches), strict=True))
    assert drawn["African-American"] == 1
    assert drawn["Caucasian"] == pytest.approx((505 / 966) / (1369 / 1901))


def test_the_roc_curve_has_scikit_learns_area(propublica, table):
    rows = table("propublica.csv").query("race == 'Hispanic'")
    area = auc(*lines(propublica.plot("roc"))["Hispanic"].get_data())
    assert area == pytest.approx(roc_auc_score(rows["two_year_recid"], rows["decile_score"]))


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_few_scores_are_drawn_as_each_ones_share(table, direction):
    data = table("propublica.csv")
    audit = fd.audit(data, sensitive="sex", score="decile_score", direction=direction)
    drawn = dict(zip(*lines(audit.plot("scores"))["Female"].get_data(), strict=True))
    shares = data.query("sex == 'Female'")["decile_score"].value_counts(normalize=True)
    assert drawn == pytest.approx(shares.to_dict())


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_many_scores_are_drawn_as_their_density(direction):
    score = np.sqrt(np.linspace(0, 1, 100_001))  # its density is 2x
    audit = fd.audit(sensitive=["everyone"] * len(score), score=score, direction=direction)
    x, share = lines(audit.plot("scores"))["everyone"].get_data()
    assert share == pytest.approx(2 * x / 15, abs=1e-3)


def test_a_group_keeps_its_colour_and_its_own_marker(example):
    audit = example("scores")
    ax = audit.plot("rates")
    looks = {
        group: (to_hex(dot.get_color()), dot.get_marker())
        for group, dot in zip(labels(ax), dots(ax), strict=True)
    }
    assert len({marker for _, marker in looks.values()}) == 3
    for kind in ("roc", "calibration", "scores", "thresholds"):
        drawn = lines(audit.plot(kind))
        assert {g: (to_hex(drawn[g].get_color()), drawn[g].get_marker()) for g in looks} == looks
    bars = audit.plot("ratios").patches
    assert [to_hex(bar.get_facecolor()) for bar in bars] == [c for c, _ in looks.values()]


def test_the_heat_map_puts_each_tau_in_its_place(example):
    result = example("proxies")
    ax = result.plot("heatmap")
    column = [label.get_text() for label in ax.get_xticklabels()].index("B")
    drawn = ax.collections[0].get_array()[labels(ax).index("income"), column]
    assert drawn == result.correlations.query("feature == 'income' and group == 'B'")["tau"].item()


def test_the_frontier_marks_the_baseline_and_the_choice(example):
    result = example("trade-off")
    drawn = lines(result.plot())
    for role in ("baseline", "chosen"):
        expected = result.candidates.query(role)[["unfairness", "loss"]].to_numpy()
        assert drawn[role].get_xydata().tolist() == expected.tolist()
    assert "fair ridge *" in drawn


def test_it_draws_on_the_given_axes_for_the_given_attribute_and_class(example):
    _, (left, right) = pyplot.subplots(1, 2)
    assert example("two attributes").plot("rates", "recall", left, attribute="sex") is left
    assert labels(left) == ["F", "M"]
    example("multiclass").plot("roc", ax=right, label="top")
    assert "class top" in right.get_title("left")
    assert len(pyplot.get_fignums()) == 1


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("scores", {"kind": "rock"}, 'Did you mean "roc"'),
        ("scores", {"metric": "mae"}, "is not known"),
        ("scores", {"attribute": "regoin"}, 'Did you mean "region"'),
        ("scores", {"kind": "roc", "metric": "tpr"}, "metric= does not apply"),
        ("scores", {"label": "Yes"}, "label= does not apply"),
        ("decisions", {"kind": "roc"}, "needs score="),
        ("ranking", {"kind": "calibration"}, "needs probabilities"),
        ("one group", {"kind": "ratios"}, "nothing to compare"),
        ("multiclass", {"metric": "tpr"}, "Name a class with label="),
        ("unmet limit", {"kind": "comparison"}, "No model was chosen"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why(example, name, arguments, message):
    with pytest.raises(fd.InputError, match=message):
        example(name).plot(**arguments)
    assert pyplot.get_fignums() == []
