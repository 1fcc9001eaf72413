"""Factorising a `Arrowhead` matrix in time that is linear in its number of levels."""

import numpy as np
from scipy import linalg

from fairdial.learners.linear.arrowhead import Arrowhead
from fairdial.stats.arrays import Array

_NEGLIGIBLE = 1e-10


class SchurComplement:
    """Variables in which the matrix is a small dense `core` beside an identity.

    The levels are scaled so that their blocks are 1, and split into the few directions that the
    low-rank terms reach and all the others. The first join the core. The others touch only the
    border, and leave it their Schur complement: for a border A, levels I and a coupling B,

        [A  Bᵀ] [x]   [a]
        [B  I ] [y] = [b]    is solved by    (A − BᵀB)·x = a − Bᵀb,    y = b − B·x.

    This is block Gaussian elimination, and only A − BᵀB has to be factorised.
    """

    def __init__(self, matrix: Arrowhead) -> None:
        self._border = border = matrix.border
        self.core = matrix.columns
        if not len(matrix.blocks):
            return
        self._unit = np.linalg.inv(np.linalg.cholesky(matrix.blocks))
        real = matrix.left.any(axis=1) & matrix.right.any(axis=1)
        self._reached, left = np.linalg.qr(_by_level(self._unit, matrix.left[real].T))
        right = self._reached.T @ _by_level(self._unit, matrix.right[real].T)
        near, self._far = self._split(matrix.columns[border:])
        self.core = np.block(
            [
                [matrix.columns[:border] - self._far.T @ self._far, near.T],
                [near, np.eye(len(near)) + left @ right.T],
            ]
        )

    def _split(self, levels: Array) -> tuple[Array, Array]:
        scaled = _by_level(self._unit, levels)
        near = self._reached.T @ scaled
        return near, scaled - self._reached @ near

    def reduce(self, sides: Array) -> tuple[Array, Array]:
        """Right-hand sides, one a column, for the core and for the identity."""
        first, levels = sides[: self._border], sides[self._border :]
        if not len(levels):
            return first, levels
        near, far = self._split(levels)
        return np.vstack([first - self._far.T @ far, near]), far

    def restore(self, core: Array, far: Array) -> Array:
        """Solutions, one a column, from those for the core and for the identity."""
        if not len(far):
            return core
        first, near = core[: self._border], core[self._border :]
        far = far - self._far @ first
        # Rounding must not leak from the identity's directions into the core's.
        levels = far + self._reached @ (near - self._reached.T @ far)
        return np.vstack([first, _by_level(self._unit.swapaxes(1, 2), levels)])


def _by_level(blocks: Array, levels: Array) -> Array:
    """Each level's block times that level's rows."""
    rows = levels.reshape(*blocks.shape[:2], levels.shape[1])
    return np.einsum("lij,ljc->lic", blocks, rows).reshape(levels.shape)


class CholeskyFactor:
    """L such that L·Lᵀ is the matrix. Raises `LinAlgError` unless that is positive definite."""

    def __init__(self, matrix: Arrowhead) -> None:
        self._elimination = SchurComplement(matrix)
        self._lower, failed = linalg.lapack.dpotrf(self._elimination.core.T, lower=True)
        if failed:
            raise np.linalg.LinAlgError

    def divide(self, sides: Array) -> Array:
        """L⁻¹ times each column."""
        core, far = self._elimination.reduce(sides)
        return np.concatenate([linalg.lapack.dtrtrs(self._lower, core, lower=True)[0], far])

    def divide_transposed(self, sides: Array) -> Array:
        """L⁻ᵀ times each column."""
        core, far = sides[: len(self._lower)], sides[len(self._lower) :]
        solved = linalg.lapack.dtrtrs(self._lower, core, lower=True, trans=1)[0]
        return self._elimination.restore(solved, far)


def null_space(matrix: Arrowhead) -> Array:
    """Orthonormal rows that span it, for a semidefinite matrix whose diagonal is at most 1."""
    elimination = SchurComplement(matrix)
    size = len(elimination.core)
    factor, pivots, rank, _ = linalg.lapack.dpstrf(elimination.core, tol=_NEGLIGIBLE)
    if rank == size:
        return np.zeros((0, len(matrix.columns)))
    null = np.empty((size, size - rank))
    null[pivots[:rank] - 1] = -linalg.solve_triangular(factor[:rank, :rank], factor[:rank, rank:])
    null[pivots[rank:] - 1] = np.eye(size - rank)
    far = np.zeros((len(matrix.left.T), size - rank))
    return np.linalg.qr(elimination.restore(null, far))[0].T
