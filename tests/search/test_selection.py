"""The rule that picks a candidate, and the margins that it reads."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from fairdial.fairness.contrasts import Contrasts, Figures
from fairdial.fairness.limits import Limit
from fairdial.remedies.common.candidate import Candidate
from fairdial.search.selection import CandidateSet
from fairdial.stats.columns import Target
from fairdial.stats.groups import Grouping

ROWS = 10_000


def rates(values, errors, reference=None, tuned=False):
    """Independent figures of as many groups."""
    n = len(values)
    pairs, errors = np.array(np.triu_indices(n, 1)), np.broadcast_to(errors, n)
    attribute = Grouping("s", np.arange(n), list(range(n)), n, reference=reference)
    figures = Figures(np.array(values, float), errors**2.0, np.arange(n), pairs)
    return replace(Contrasts.of([(0, figures)], [attribute]), tuned=tuned)


def candidate(loss, gap, error=0.001, seed=0, **flags):
    """Two of different seeds differ by a standard error of 0.001."""
    noise = np.random.default_rng(seed).normal(0, 0.1 / np.sqrt(2), ROWS)
    measured = {"loss": loss, "loss_se": 0.01, "losses": loss + noise - noise.mean()}
    return Candidate(
        rates([gap, 0], [error, 0]), Limit(), method="m", settings={}, **measured, **flags
    )


def chosen(baseline, others, limit=0.05, max_cost=None, **options):
    target = Target(np.zeros(ROWS), 0)
    tried = CandidateSet([*others, baseline], baseline, candidate(0.4, 0), target, **options)
    return tried.choose(Limit(limit), max_cost)


@pytest.mark.parametrize(("limit", "max_cost"), [(None, None), (0.5, None), (None, 1.0)])
def test_what_is_never_chosen(limit, max_cost):
    baseline, aware = candidate(0.2, 0.1), candidate(0.15, 0.01, needs_sensitive=True)
    others = [candidate(0.1, 0.2), candidate(0.4, 0), aware]
    assert chosen(baseline, others, limit, max_cost) is baseline
    assert chosen(baseline, others, limit, max_cost, allow_sensitive=True) is aware


def test_a_limit_is_met_with_a_margin():
    lucky, safe = candidate(0.21, 0.038, 0.01), candidate(0.22, 0.037, 0.01)
    assert chosen(candidate(0.2, 0.1), [lucky, safe]) is safe


@pytest.mark.parametrize(("more", "wins"), [(0.0008, True), (0.0012, False)])
def test_within_a_paired_error_a_model_without_s_wins_and_then_the_users_own(more, wins):
    baseline, plain = candidate(0.2, 0.1), candidate(0.21 + more, 0.01, seed=1)
    for leaning in ("estimates_sensitive", "needs_sensitive"):
        best = candidate(0.21, 0.01, **{leaning: True})
        assert chosen(baseline, [best, plain], allow_sensitive=True) is (plain if wins else best)
    best, own = candidate(0.21, 0.01), replace(plain, own=True)
    assert chosen(baseline, [best, own]) is (own if wins else best)


def test_a_preferred_model_still_keeps_to_the_cost():
    best = candidate(0.21, 0.01, estimates_sensitive=True)
    plain = candidate(0.2108, 0.01, seed=1)
    assert chosen(candidate(0.2, 0.1), [best, plain], max_cost=0.052) is best


@pytest.mark.parametrize("confidence", [0.5, 0.9, 0.99])
def test_the_margins_are_those_of_the_normal_law(confidence):
    z, found = stats.norm.ppf(confidence), rates([0.7, 0.5], [0.01, 0.02])
    limit = Limit(confidence=confidence)
    assert limit.supported_gap(found) == pytest.approx(0.2 + z * np.hypot(0.01, 0.02))
    ratio = limit.supported_ratio(found)
    assert 0.5 - ratio * 0.7 == pytest.approx(z * np.hypot(0.02, ratio * 0.01), abs=1e-7)
    for step, met in ((-1e-6, True), (1e-6, False)):
        assert (Limit(None, ratio + step, confidence).shortfall(found) <= 0) == met


def test_figures_tuned_to_be_equal_support_less():
    assert Limit().supported_gap(rates([0.5] * 4, 0.01)) == pytest.approx(
        0.01 * stats.norm.ppf(0.9) * 2**0.5
    )
    widest = 0.01 * stats.studentized_range.ppf(0.9, 4, 10_000)
    tuned = rates([0.5] * 4, 0.01, tuned=True)
    assert Limit().supported_gap(tuned) == pytest.approx(widest, rel=0.02)
    assert Limit(0.97 * widest).shortfall(tuned) > 0 > Limit(1.03 * widest).shortfall(tuned)


def test_a_ratio_divides_by_the_reference_or_else_the_highest():
    assert rates([0.4, 0.5, 0.8], 0.01).ratio == 0.5
    assert rates([0.4, 0.5, 0.8], 0.01, reference=1).ratio == 0.8


@pytest.mark.parametrize(
    ("errors", "status"),
    [(-1.3, "confirmed"), (-1.2, "met"), (0, "met"), (1.2, "borderline"), (1.3, "missed")],
)
def test_the_status_reads_one_sided_bounds_of_ninety_percent(errors, status):
    for confidence in (0.5, 0.99):
        gap = rates([0.5 + 0.1 + errors * 0.01, 0.5], [0.01, 0])
        assert Limit(0.1, None, confidence).status(gap) == status
        ratio = rates([0.5, 0.4 - errors * 0.01], [0, 0.01])
        assert Limit(None, 0.8, confidence).status(ratio) == status
