"""Weighted sums of Gaussians or Student-t's: the form that every model but the histogram ends in."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbrush.arrays import Array

_FAR = 1e6  # in standard deviations; keeps squares finite in float32
_LEAST_EXPONENT = np.float32(-80)  # below this, exp gives slow denormals
_ABSENT = -1e30
# The expansion's rounding error is about 6e-8 times its largest term, so this keeps it near 1e-4.
_LARGEST_EXPANDED_TERM = 4000


@dataclass(frozen=True, eq=False)
class Mixture:
    """One class's density."""

    weights: Array  # (M,)
    means: Array  # (M, D)
    covariances: Array  # (M, D, D); the scale matrices of a Student-t
    dof: float | None = None  # None for Gaussians

    @classmethod
    def single(cls, mean: Array, covariance: Array, dof: float | None = None) -> "Mixture":
        return cls(np.ones(1), mean[None], covariance[None], dof)

    @cached_property
    def whiteners(self) -> Array:
        """(M, D, D) inverse Cholesky factors: each turns its component into a unit sphere."""
        return np.linalg.inv(np.linalg.cholesky(self.covariances))

    @cached_property
    def log_heights(self) -> Array:
        """(M,) log of each weighted component at its own mean."""
        size = self.means.shape[1]
        constant = -size / 2 * math.log(2 * math.pi)
        if self.dof is not None:
            constant = math.lgamma((self.dof + size) / 2) - math.lgamma(self.dof / 2)
            constant -= size / 2 * math.log(self.dof * math.pi)
        log_roots = np.log(np.diagonal(self.whiteners, axis1=1, axis2=2)).sum(axis=1)
        return np.asarray(np.log(self.weights) + constant + log_roots)

    def log_components(self, features: Array) -> Array:
        """(D, n) features to the (M, n) log of each weighted component, plainly and in float64."""
        whitened = self.whiteners @ (features - self.means[:, :, None])
        distances = np.einsum("mdn,mdn->mn", whitened, whitened)
        if self.dof is not None:
            distances = (self.dof + len(features)) * np.log1p(distances / self.dof)
        return np.asarray(self.log_heights[:, None] - distances / 2)

    def moments(self) -> tuple[Array, Array]:
        """The mean and covariance of the whole, taking the components as Gaussian."""
        mean = self.weights @ self.means
        offsets = self.means - mean
        return mean, np.tensordot(self.weights, self.covariances, 1) + offsets.T * self.weights @ offsets

    def marginal(self, projection: Array, offset: Array) -> "Mixture":
        """The density of `projection @ x + offset`, with every other direction integrated out."""
        covariances = projection @ self.covariances @ projection.T
        return Mixture(self.weights, self.means @ projection.T + offset, covariances, self.dof)


@dataclass(frozen=True, eq=False)
class Mixtures:
    """All classes' mixtures, evaluated together as one float32 matrix product."""

    classes: tuple[Mixture, ...]

    @cached_property
    def _kernel(self) -> "_Kernel":
        return _Kernel(self.classes)

    @property
    def rows_used(self) -> int:
        return self._kernel.rows_used

    def log_density(self, features: Array) -> Array:
        return self._kernel.log_density(features)


class _Kernel:
    """Components sit in K × M slots, padded with absent ones, so that no step loops over classes."""

    def __init__(self, classes: tuple[Mixture, ...]) -> None:
        self.shape = len(classes), max(len(mixture.weights) for mixture in classes)
        means, covariances = map(np.array, zip(*(mixture.moments() for mixture in classes), strict=True))
        size = means.shape[1]
        spread = np.sqrt(means.var(axis=0) + np.diagonal(covariances, axis1=1, axis2=2).mean(axis=0))
        self.centre = means.mean(axis=0)[:, None]
        if (np.abs(self.centre[:, 0]) < 100 * spread).all():
            self.centre = self.centre.astype(np.float32)
        self.gain = (1 / spread[:, None]).astype(np.float32)

        # Each slot maps a standardised pixel with a 1 appended to its whitened offset from the mean.
        whiteners = np.zeros((*self.shape, size, size + 1))
        heights, largest_terms = np.full(self.shape, _ABSENT), np.zeros(self.shape)
        for slot, mixture in enumerate(classes):
            count = len(mixture.weights)
            whiteners[slot, :count, :, :size] = mixture.whiteners / self.gain.T
            whiteners[slot, :count, :, size:] = mixture.whiteners @ (self.centre - mixture.means[:, :, None])
            heights[slot, :count] = mixture.log_heights
            reach = np.abs(mixture.whiteners) @ np.abs(mixture.means[:, :, None] - self.centre)
            largest_terms[slot, :count] = reach.max(axis=(1, 2)) ** 2
        whiteners = whiteners.reshape(-1, size, size + 1)
        self.heights = heights.reshape(-1, 1).astype(np.float32)

        # A Gaussian's exponent is height - q / 2; a Student-t's is height + power × log(1 + q / dof).
        dofs = np.repeat([mixture.dof or np.nan for mixture in classes], self.shape[1])[:, None]
        self.powers = None if classes[0].dof is None else (-(dofs + size) / 2).astype(np.float32)
        slopes = np.full_like(dofs, -0.5) if self.powers is None else 1 / dofs
        self.slopes = slopes.astype(np.float32)
        self.intercepts = self.heights if self.powers is None else np.ones_like(self.heights)

        self.expanded = size <= 2 * len(whiteners) + 2
        if not self.expanded:
            self.matrix = whiteners.reshape(-1, size + 1).astype(np.float32)
            self.rows_used = len(self.matrix)
            return
        rows, columns = np.triu_indices(size + 1)
        terms = (whiteners.mT @ whiteners)[:, rows, columns] * np.where(rows == columns, 1, 2) * slopes
        terms[:, -1:] += self.intercepts
        # Reordered to match `_terms`: products first, then the pixel itself and the 1.
        self.matrix = terms[:, np.argsort(columns == size, kind="stable")].astype(np.float32)
        # The expansion cancels badly for a tight component far from the centre, so those are whitened after all.
        self.tight = np.flatnonzero(largest_terms.ravel() > _LARGEST_EXPANDED_TERM)
        self.tight_matrix = whiteners[self.tight].reshape(-1, size + 1).astype(np.float32)
        self.rows_used = sum(self.matrix.shape) + len(self.tight_matrix)

    def log_density(self, features: Array) -> Array:
        terms = self._terms(features)
        exponents: Array = self.matrix @ terms
        if not self.expanded:
            exponents = self._from_whitened(exponents, slice(None))
        elif len(self.tight):
            exponents[self.tight] = self._from_whitened(self.tight_matrix @ terms[-len(features) - 1 :], self.tight)
        if self.powers is not None:
            exponents.clip(np.float32(1), np.float32(np.inf), out=exponents)
            np.log(exponents, out=exponents)
            exponents *= self.powers
            exponents += self.heights
        if self.shape[1] == 1:
            return exponents
        by_class = exponents.reshape(*self.shape, -1)
        top = by_class.max(axis=1)
        by_class -= top[:, None]
        by_class.clip(_LEAST_EXPONENT, np.float32(0), out=by_class)  # three times as fast as `maximum` with a scalar
        total: Array = np.exp(by_class, out=by_class).sum(axis=1)
        np.log(total, out=total)
        total += top
        return total

    def _from_whitened(self, rows: Array, slots: Array | slice) -> Array:
        whitened = rows.reshape(len(self.slopes[slots]), -1, rows.shape[1])
        exponents: Array = np.einsum("mdn,mdn->mn", whitened, whitened)
        exponents *= self.slopes[slots]
        exponents += self.intercepts[slots]
        return exponents

    def _terms(self, features: Array) -> Array:
        size = len(features)
        terms = np.empty((self.matrix.shape[1], features.shape[1]), np.float32)
        pixel = terms[-size - 1 : -1]
        with np.errstate(over="ignore"):
            if np.can_cast(features.dtype, np.float32) and self.centre.dtype == np.float32:
                pixel[:] = features
                pixel -= self.centre
            else:
                np.subtract(features, self.centre, out=pixel, dtype=np.float64, casting="unsafe")
            pixel *= self.gain
        if features.dtype.itemsize > 2 or features.dtype.kind == "f":
            np.clip(pixel, -_FAR, _FAR, out=pixel)
        terms[-1] = 1
        if self.expanded:
            row = 0
            for first in range(size):
                np.multiply(pixel[first:], pixel[first], out=terms[row : row + size - first])
                row += size - first
        return terms
