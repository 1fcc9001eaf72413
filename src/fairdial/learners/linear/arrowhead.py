"""The symmetric matrices of a linear model, without the square of its largest category."""

from dataclasses import dataclass, replace

import numpy as np

from fairdial.stats.arrays import Array


@dataclass(frozen=True)
class Arrowhead:
    """A block arrowhead matrix: dense in its first columns, the border, and diagonal beyond.

    The part beyond, the levels' square, is `blocks` + leftᵀ·right.
    No row has two levels, so the square is diagonal but for a few terms such as centring. A vector
    runs term by term, and within a term output by output. Without levels the matrix is `columns`.
    """

    columns: Array
    """Shape (size, border)."""
    blocks: Array
    """Shape (levels, outputs, outputs)."""
    left: Array
    right: Array
    """Shape (rank, size − border)."""

    @classmethod
    def of(cls, columns: Array, blocks: Array) -> Arrowhead:
        none = np.zeros((0, len(columns) - columns.shape[1]))
        return cls(columns, blocks, none, none)

    @property
    def border(self) -> int:
        return self.columns.shape[1]

    def __add__(self, other: Arrowhead) -> Arrowhead:
        return Arrowhead(
            self.columns + other.columns,
            self.blocks + other.blocks,
            np.concatenate([self.left, other.left]),
            np.concatenate([self.right, other.right]),
        )

    def __mul__(self, factor: float) -> Arrowhead:
        return Arrowhead(
            self.columns * factor, self.blocks * factor, self.left, self.right * factor
        )

    def __matmul__(self, vector: Array) -> Array:
        border = self.border
        product, levels = self.columns @ vector[:border], vector[border:]
        if len(levels):
            product[:border] += levels @ self.columns[border:]
            by_level = levels.reshape(len(self.blocks), -1)
            product[border:] += np.einsum("lij,lj->li", self.blocks, by_level).ravel()
            product[border:] += (self.right @ levels) @ self.left
        return product

    def square(self, vector: Array) -> float:
        """vᵀ·M·v."""
        return float(vector @ (self @ vector))

    def diagonal(self) -> Array:
        levels = np.einsum("lii->li", self.blocks).ravel() + (self.left * self.right).sum(axis=0)
        return np.concatenate([self.columns.diagonal(), levels])

    def plus_diagonal(self, values: Array) -> Arrowhead:
        columns, blocks = self.columns.copy(), self.blocks.copy()
        np.einsum("ii->i", columns[: self.border])[:] += values[: self.border]
        np.einsum("lii->li", blocks)[:] += values[self.border :].reshape(blocks.shape[:2])
        return replace(self, columns=columns, blocks=blocks)

    def plus_outer(self, left: Array, right: Array) -> Arrowhead:
        """Plus leftᵀ·right, which has to be symmetric."""
        border = self.border
        return Arrowhead(
            self.columns + left.T @ right[:, :border],
            self.blocks,
            np.concatenate([self.left, left[:, border:]]),
            np.concatenate([self.right, right[:, border:]]),
        )

    def scaled(self, factors: Array) -> Arrowhead:
        """With each row and each column multiplied by its factor."""
        levels = factors[self.border :]
        by_level = levels.reshape(self.blocks.shape[:2])
        return Arrowhead(
            self.columns * factors[:, None] * factors[: self.border],
            self.blocks * by_level[:, :, None] * by_level[:, None],
            self.left * levels,
            self.right * levels,
        )

    def across(self, outputs: Array) -> Arrowhead:
        """The Kronecker product of a matrix for one output with a matrix between outputs."""
        if len(outputs) == 1:
            return self * outputs.item()
        return Arrowhead(
            np.kron(self.columns, outputs),
            self.blocks * outputs,
            np.kron(self.left, np.eye(len(outputs))),
            np.kron(self.right, outputs),
        )
