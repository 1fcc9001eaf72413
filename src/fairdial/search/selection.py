"""The frontier, and the rule that picks one candidate."""

from dataclasses import dataclass

import numpy as np

from fairdial.remedies.common.validation import Candidate


@dataclass(frozen=True)
class CandidateSet:
    """Candidates that were measured on the same rows."""

    candidates: list[Candidate]
    baseline: Candidate
    constant: Candidate
    allow_sensitive: bool

    @property
    def advantage(self) -> float:
        """What the baseline gains over the constant model."""
        return self.constant.loss - self.baseline.loss

    def cost(self, candidate: Candidate) -> float:
        """The share of that advantage which a candidate gives up."""
        return (
            (candidate.loss - self.baseline.loss) / self.advantage if self.advantage > 0 else np.nan
        )

    @property
    def eligible(self) -> list[Candidate]:
        """Those that keep some of the advantage, do not widen the gap, and may be used."""
        return [
            candidate
            for candidate in self.candidates
            if self.cost(candidate) < 1 - 1e-9
            and candidate.unfairness <= self.baseline.unfairness
            and (self.allow_sensitive or not candidate.needs_sensitive)
        ]

    def within_limit(self, limit: float) -> Candidate | None:
        met = [c for c in self.eligible if c.supported <= limit]
        return min(met, key=lambda c: (c.loss, c.unfairness), default=None)

    def within_cost(self, cost: float | None) -> Candidate | None:
        """The least unfair within a cost; None stands for one standard error of the loss."""
        allowance = self.baseline.loss_se if cost is None else cost * self.advantage
        cheap = [c for c in self.eligible if c.loss <= self.baseline.loss + allowance]
        # An undefined figure, or selecting next to nobody, can make a gap look small.
        return min(
            cheap,
            key=lambda c: (np.isinf(c.supported), c.unfairness, c.loss),
            default=None,
        )

    @property
    def nearest(self) -> Candidate | None:
        """The one that supports the smallest limit."""
        return min(self.eligible, key=lambda c: (c.supported, c.loss), default=None)

    def choose(self, limit: float | None, max_cost: float | None) -> Candidate | None:
        if limit is None:
            return self.within_cost(max_cost)
        best = self.within_limit(limit)
        return (
            None if best is None or (max_cost is not None and self.cost(best) > max_cost) else best
        )

    def finalists(self, limit: float | None, max_cost: float | None) -> list[Candidate]:
        """After screening on a sample: the choice, and its stand-ins on either side."""
        if limit is None:
            cost = (
                max_cost
                if max_cost is not None
                else self.baseline.loss_se / max(self.advantage, 1e-300)
            )
            found = [self.within_cost(cost * share) for share in (1, 0.5, 0.2)]
        else:
            found = [self.within_limit(limit * share) or self.nearest for share in (1.25, 1, 0.7)]
        return [c for c in dict.fromkeys(found) if c is not None and c is not self.baseline]


def frontier(candidates: list[Candidate], allow_sensitive: bool) -> list[bool]:
    """Whether no other candidate is at least as good in both respects, and better in one.

    A candidate that may not be chosen for needing S pushes no other off the frontier.
    """
    loss, unfair = np.array([(c.loss, c.unfairness) for c in candidates]).T
    rivals = np.array([allow_sensitive or not c.needs_sensitive for c in candidates])
    return [
        not np.isnan(u)
        and not (rivals & (loss <= x) & (unfair <= u) & ((loss < x) | (unfair < u))).any()
        for x, u in zip(loss, unfair, strict=True)
    ]
