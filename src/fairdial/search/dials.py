"""Which methods suit a table, and which settings of each are tried."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from fairdial.errors import InputError
from fairdial.remedies.adjusting import check_adjustable
from fairdial.remedies.linear import size_problem
from fairdial.search.bench import Bench, Candidate
from fairdial.search.trials import Settings, bounded_dial, fair_ridge_dial, try_settings
from fairdial.stats.design import suitable_threads
from fairdial.stats.gauge import MARGIN

_SHARED_WEIGHTS = (1, 0.5, 0.2, 0.05, 0)
_OWN_WEIGHTS = (0.3, 0)
_OWN_DIALS = 5
"""So many proxies are turned one by one; the weaker ones share one dial."""
_FAIR_SHARES, _BOUNDED_SHARES = [1, 0.5, 0.2, 0.05, 0], [0.8, 0.6, 0.45, 0.3, 0.15, 0.05]
"""The bounds that are tried, as shares of the unbounded fit's unfairness."""
_NEIGHBORS = 25
_ALPHA = 0.01
"""A touch of ordinary ridge, which keeps a level with a handful of rows from extremes."""


def obstacle(bench: Bench, method: str, asked_for: bool) -> str | None:
    """Why a method is skipped, if it is. A method that was `asked_for` may be slow."""
    columns, target = bench.training.columns, bench.training.target
    if method == "neighbors":
        if bench.n_rows * (bench.cv - 1) // bench.cv <= _NEIGHBORS:
            return "there are too few rows"
        if bench.n_rows**2 * len(columns) > 1e10 and not asked_for:
            return "it would be slow on so large a table; name it in methods= to try it"
    elif method == "adjusted":
        try:
            check_adjustable(bench.goal.criterion, bench.attributes, target)
        except InputError as error:
            return str(error).rstrip(".")
    elif method != "forest":
        width = columns.width * target.n_outputs
        if problem := size_problem(columns.n_levels, target):
            return problem
        if width > 1000 and not asked_for:
            return (
                f"a linear model would have {width:,} coded columns; name it in methods= to try it"
            )
        if method == "bounded-correlation" and target.n_classes > 2:
            return "it takes two classes at most"
        gaps = any(g.values is not None and g.size > g.n_known for g in bench.groupings)
        if method == "fair-ridge" and gaps:
            return "it needs a continuous attribute in every row"
    return None


def explore(
    bench: Bench, method: str, proxies: list[Hashable], limit: float | None
) -> list[Candidate]:
    """One method's candidates, from no remedy to the most that it offers."""
    if method in ("forest", "neighbors", "ridge"):
        return _deweight(bench, method, proxies)
    if method == "adjusted":
        return try_settings(bench, method, _limits(bench, limit))
    with suitable_threads(bench.training.columns):
        rows = np.arange(bench.n_rows)
        if method == "fair-ridge":
            top, shares = fair_ridge_dial(bench, _ALPHA, rows).fit(1).unfairness, _FAIR_SHARES
        else:
            dial = bounded_dial(bench, _ALPHA, rows)
            top, shares = dial.correlation(dial.plain), _BOUNDED_SHARES
    bounds = dict.fromkeys(_rounded(np.clip(top, 0, 1) * share) for share in shares)
    return try_settings(bench, method, [{"unfairness": bound, "alpha": _ALPHA} for bound in bounds])


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")


def _limits(bench: Bench, limit: float | None) -> list[Settings]:
    """The user's limit, and ten from the unadjusted model's down to what noise allows."""
    contrasts = bench.adjustment.adjuster.plain.contrasts
    limits = [] if limit is None else [limit]
    if np.isfinite(contrasts.supported):
        grid = np.linspace(contrasts.supported, MARGIN * contrasts.error.max(), 11)[1:]
        # A setting just past the user's limit would meet it on the thinnest margin, and win.
        near = (-1.0, -1.0) if limit is None else (limit, limit + contrasts.error.max())
        limits += [value for value in map(_rounded, grid) if not near[0] < value < near[1]]
    grid_settings = [{"limit": value} for value in sorted(set(limits), reverse=True)]
    return grid_settings if bench.estimator is not None else [{"limit": None}, *grid_settings]


def _deweight(bench: Bench, method: str, proxies: list[Hashable]) -> list[Candidate]:
    """One dial for all the proxies; each dropped alone; then the best bargains, one by one."""
    others: dict[str, Settings] = {
        "forest": {"n_estimators": 500 if bench.n_rows <= 5000 else 200},
        "neighbors": {"n_neighbors": _NEIGHBORS},
        "ridge": {"alpha": _ALPHA},
    }
    fixed = others[method]
    tried: dict[frozenset[Any], Candidate] = {}

    def run(grid: list[dict[Hashable, float]]) -> list[Candidate]:
        keys = [frozenset((x, w) for x, w in weights.items() if w != 1) for weights in grid]
        new = [key for key in dict.fromkeys(keys) if key not in tried]
        settings = [
            {"deweight": {x: dict(key)[x] for x in proxies if x in dict(key)}} | fixed
            for key in new
        ]
        tried.update(zip(new, try_settings(bench, method, settings), strict=True))
        return [tried[key] for key in keys]

    plain = run([dict.fromkeys(proxies, weight) for weight in _SHARED_WEIGHTS])[0]
    dials = [[name] for name in proxies[:_OWN_DIALS]] + [proxies[_OWN_DIALS:]] * (
        len(proxies) > _OWN_DIALS
    )
    if len(dials) > 1:
        alone = run([dict.fromkeys(dial, 0) for dial in dials])
        gain = np.array([plain.unfairness - candidate.unfairness for candidate in alone])
        price = np.array([max(c.loss - plain.loss, 0) + plain.loss_se / 10 + 1e-300 for c in alone])
        dropped: dict[Hashable, float] = {}
        grid = []
        for position in np.argsort(-gain / price, kind="stable")[: np.count_nonzero(gain > 0)]:
            grid += [dropped | dict.fromkeys(dials[position], weight) for weight in _OWN_WEIGHTS]
            dropped = grid[-1]
        run(grid)
    return list(tried.values())
