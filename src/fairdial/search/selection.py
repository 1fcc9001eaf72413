"""The frontier, and the rule that picks one candidate."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from fairdial.fairness.limits import Limit
from fairdial.fairness.losses import standard_error
from fairdial.remedies.common.candidate import Candidate
from fairdial.stats.columns import Target


@dataclass(frozen=True)
class CandidateSet:
    """Candidates that were measured on the same rows, whose outcomes are `target`."""

    candidates: list[Candidate]
    baseline: Candidate
    constant: Candidate
    target: Target
    allow_sensitive: bool = False
    unconstrained: Collection[str] = ()
    """The methods that may not be chosen, as they ignore the user's monotone constraints."""

    @property
    def advantage(self) -> float:
        """What the baseline gains over the constant model."""
        return self.constant.loss - self.baseline.loss

    def cost(self, candidate: Candidate) -> float:
        """The share of that advantage which a candidate gives up."""
        return (
            (candidate.loss - self.baseline.loss) / self.advantage if self.advantage > 0 else np.nan
        )

    def bar(self, candidate: Candidate) -> str | None:
        """Why it may not be used, however good it is."""
        if candidate.needs_sensitive and not self.allow_sensitive:
            return "needs the attribute"
        return (
            "ignores the monotone constraints" if candidate.method in self.unconstrained else None
        )

    def flaw(self, candidate: Candidate) -> str | None:
        """Why it is no remedy."""
        if not self.cost(candidate) < 1 - 1e-9:
            return "no better than a constant"
        return (
            None
            if candidate.disparity <= self.baseline.disparity
            else "more unfair than the baseline"
        )

    @property
    def eligible(self) -> list[Candidate]:
        return [c for c in self.candidates if not (self.bar(c) or self.flaw(c))]

    def is_worse(self, candidate: Candidate, other: Candidate, errors: float = 1) -> bool:
        """Whether its loss is higher by more than so many paired standard errors."""
        error = standard_error(candidate.losses - other.losses, self.target)
        return candidate.loss - other.loss > errors * error

    def meeting(self, limit: Limit, max_cost: float | None = None) -> list[Candidate]:
        """Those that meet it, the lowest loss first."""
        cheap = (c for c in self.eligible if max_cost is None or self.cost(c) <= max_cost)
        return sorted((c for c in cheap if c.meets(limit)), key=lambda c: (c.loss, c.disparity))

    def within_limit(self, limit: Limit, max_cost: float | None = None) -> Candidate | None:
        """Of those as good as the best: one that leans least on S, and then the user's own."""
        met = self.meeting(limit, max_cost)
        return min(
            (c for c in met if not self.is_worse(c, met[0])),
            key=lambda c: (c.needs_sensitive, c.estimates_sensitive, not c.own),
            default=None,
        )

    def within_cost(self, cost: float | None) -> Candidate | None:
        """The least unfair within a cost; None stands for one standard error of the loss."""
        cheap = [c for c in self.eligible if self.is_within(c, cost)]
        # An undefined figure, or selecting next to nobody, can make a gap look small.
        return min(cheap, key=lambda c: (np.isinf(c.supported), c.disparity, c.loss), default=None)

    def is_within(self, candidate: Candidate, cost: float | None) -> bool:
        allowance = self.baseline.loss_se if cost is None else cost * self.advantage
        return candidate.loss <= self.baseline.loss + allowance

    def safest(self, limit: Limit) -> list[Candidate]:
        """All that are eligible, by how near they come to the limit, or how far inside it."""

        def distance(c: Candidate) -> float:
            return np.inf if c.objection else limit.missed_by(c.contrasts)

        return sorted(self.eligible, key=lambda c: (distance(c), c.loss))

    def choose(self, limit: Limit, max_cost: float | None) -> Candidate | None:
        return self.within_limit(limit, max_cost) if limit else self.within_cost(max_cost)

    def finalists(self, limit: Limit, max_cost: float | None) -> list[Candidate]:
        """After screening on a sample: the choice, and its stand-ins on either side."""
        if limit:
            found = [self.within_limit(limit.scaled(share)) for share in (1.25, 1, 0.7)]
            found += self.meeting(limit)[:1] + (self.safest(limit)[:1] if None in found else [])
        else:
            usual = self.baseline.loss_se / max(self.advantage, 1e-300)
            cost = usual if max_cost is None else max_cost
            found = [self.within_cost(cost * share) for share in (1, 0.5, 0.2)]
        return [c for c in dict.fromkeys(found) if c is not None and c is not self.baseline]

    def frontier(self, candidates: list[Candidate]) -> list[bool]:
        """Whether no other of these is at least as good in both respects, and better in one.

        A candidate that is barred pushes no other off the frontier.
        """
        loss, unfair = np.array([(c.loss, c.disparity) for c in candidates]).T
        rivals = np.array([not self.bar(c) for c in candidates])
        return [
            not np.isnan(u)
            and not (rivals & (loss <= x) & (unfair <= u) & ((loss < x) | (unfair < u))).any()
            for x, u in zip(loss, unfair, strict=True)
        ]
