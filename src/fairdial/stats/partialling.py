"""The difference between two groups that is left once confounders are taken out of both sides."""

from dataclasses import dataclass

import numpy as np

from fairdial.stats.arrays import Array, divide, sum_by
from fairdial.stats.estimates import Estimate
from fairdial.stats.people import crossed
from fairdial.stats.strata import Matched
from fairdial.stats.weights import Weights


@dataclass(frozen=True)
class Residuals:
    """With e the first group's expected share, and r the residual of the values, the difference is

        Σ w·(a·(1 − e) − b·e)·r / Σ w·(a·(1 − e)² + b·e²),

    where a and b are the groups' indicators. That is the slope of r on the residual a − e.
    """

    values: Array
    left: Array
    """r."""
    members: Array
    """Shape (rows, 2): a and b."""
    share: Array
    """e."""
    weight: Array
    noise: Array
    """What a row's weight counts as in a variance."""
    person: Array | None

    @classmethod
    def of(
        cls,
        values: Array,
        expected: Array,
        members: Array,
        share: Array,
        weights: Weights,
        wider: Array | float = 1.0,
    ) -> Residuals:
        """`wider` makes up for residuals that a fit on their own rows has shrunk."""
        assert weights.weight is not None
        assert weights.squares is not None
        noise = np.sqrt(weights.squares) * wider
        return cls(values, values - expected, members, share, weights.weight, noise, weights.person)

    def estimate(self, codes: Array, size: int, binary: bool, overlap: bool) -> Matched:
        """Within each code: the first group's mean, against that mean less the difference.

        With `overlap`, that mean is weighted as the difference is, as Mantel and Haenszel's.
        """
        unit = None if self.person is None else crossed(self.person, codes)

        def total(per_row: Array) -> Array:
            return sum_by(codes, size, self.weight * per_row)

        def squared(per_row: Array) -> Array:
            """Summed by person, then squared."""
            own = self.noise * per_row
            if unit is None:
                return sum_by(codes, size, own * own)
            return sum_by(codes, size, own * sum_by(unit, 0, own)[unit])

        (a, b), e, left = self.members.T, self.share, self.left
        first, second = a * (1 - e), b * e
        contrast, leverage = first - second, first * (1 - e) + second * e
        masses = total(first), total(second)
        scale = np.where((masses[0] > 0) & (masses[1] > 0), np.maximum(total(leverage), 0), 0)
        difference = divide(total(contrast * left), scale)
        people = [divide(m**2, squared(x)) for m, x in zip(masses, (first, second), strict=True)]
        sandwich = squared(np.nan_to_num(contrast * left - leverage * difference[codes]))
        variance = divide(sandwich, scale**2) / np.maximum(1 - 1 / np.minimum(*people), 0.5)
        if binary:
            # As Agresti and Caffo's added successes: a side without any still has a variance.
            variance += sum(
                np.minimum(divide(sum_by(codes, size, (self.noise * x) ** 2), m**2), 0.5) ** 2
                for m, x in zip(masses, (first, second), strict=True)
            )
        common = np.abs(a + b) * e * (1 - e)
        spread = divide(total(common * left**2), total(common))
        alike = spread * sum_by(codes, size, (self.noise * contrast) ** 2)
        chance = divide(np.fmax(alike, squared(contrast * left)), scale**2)

        among = first if overlap else a
        mean = divide(total(among * self.values), total(among)) + 0 * difference
        mean = np.clip(mean, 0, 1) if binary else mean
        parts = [divide(x, people[0] + people[1]) for x in people[::-1]]
        one, other = (
            Estimate.bare("mean", value, variance * part, sum_by(codes, size, x), count)
            for value, part, x, count in zip(
                (mean, mean - difference), parts, (a, b), people, strict=True
            )
        )
        return Matched(one, other, chance)


def by_stratum(values: Array, members: Array, weights: Weights, strata: Array) -> Residuals:
    """Residuals from each stratum's own means, which give the Mantel-Haenszel difference."""
    weight = np.asarray(weights.weight)
    mass = sum_by(strata, 0, weight)[strata]
    share, expected = (
        sum_by(strata, 0, weight * x)[strata] / mass for x in (members[:, 0], values)
    )
    own = weight
    if weights.person is not None and len(strata):
        unit = crossed(weights.person, strata)
        own = sum_by(unit, 0, weight)[unit]
    taken = sum_by(strata, 0, weight * own)[strata] / mass**2
    wider = 1 / np.sqrt(np.maximum(1 - taken, 0.5))
    return Residuals.of(values, expected, members, share, weights, wider)
