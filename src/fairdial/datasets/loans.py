"""A simulated table of loans with planted proxies."""

import numpy as np
import pandas as pd
from scipy.special import expit

from fairdial.docstrings import documented
from fairdial.errors import check_whole

_POSTCODES = 60


@documented
def make_loans(n_samples: int = 10_000, random_state: int | None = 0) -> pd.DataFrame:
    """Simulate loans. No row describes a real person, and the groups are invented.

    ===============================================  ==========================================
    `race`                                           the sensitive attribute: groups A, B and C
    `income`                                         a monotone proxy
    `postcode`                                       a proxy spread over 60 levels
    `age`                                            a proxy that is not monotone: tau is near 0
    `debt_ratio`, `late_payments`, `employment`      useful, and unrelated to `race`
    `browser`, `application_hour`                    noise
    `repaid`                                         the outcome, "Yes" or "No"
    ===============================================  ==========================================

    Parameters
    ----------
    n_samples : int
        The number of rows.
    random_state : int or None
        The seed.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> make_loans(500).shape
    (500, 10)
    """
    n = check_whole("n_samples", n_samples, 1)
    rng = np.random.default_rng(random_state)
    group = rng.choice(3, n, p=[0.55, 0.3, 0.15])

    earnings = rng.normal(np.array([0.35, -0.5, -0.25])[group], 1)
    # Each group favours every third postcode, so neighbouring codes say nothing about each other.
    district = np.where(rng.random(n) < 0.55, group, rng.integers(3, size=n))
    postcode = 3 * rng.integers(_POSTCODES // 3, size=n) + district
    # Group B's applicants are young or old, the others middle-aged, about the same median.
    age = rng.normal(45 + (group == 1) * rng.choice([-14, 14], n), np.where(group == 1, 5, 7))
    debt_ratio = rng.beta(2.5, 5, n)
    late_payments = rng.poisson(0.9, n)
    employment = rng.choice(3, n, p=[0.6, 0.25, 0.15])

    log_odds = (
        3.1
        + 0.35 * earnings
        - 0.02 * np.abs(age - 45)
        - 4.5 * debt_ratio
        - 0.7 * late_payments
        + np.array([0.3, -0.2, -0.8])[employment]
        + np.array([0.2, -0.35, -0.15])[group]
    )
    return pd.DataFrame(
        {
            "race": np.array(["A", "B", "C"])[group],
            "income": np.round(48_000 * np.exp(0.4 * earnings), -2),
            "postcode": np.array([f"P{code:02}" for code in range(_POSTCODES)])[postcode],
            "age": np.clip(np.round(age), 18, 80).astype(int),
            "debt_ratio": np.round(debt_ratio, 3),
            "late_payments": late_payments,
            "employment": np.array(["salaried", "self-employed", "temporary"])[employment],
            "browser": rng.choice(["desktop", "phone", "tablet"], n),
            "application_hour": rng.integers(24, size=n),
            "repaid": np.where(rng.random(n) < expit(log_odds), "Yes", "No"),
        }
    )
