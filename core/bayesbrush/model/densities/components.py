"""Weighted sums of Gaussians or Student-t's: the form that every model but the histogram ends in."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities.kernel import Kernel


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
    def kernel(self) -> Kernel:
        return Kernel(self.classes)

    @property
    def rows_used(self) -> int:
        return self.kernel.rows_used

    def log_density(self, features: Array) -> Array:
        return self.kernel.log_density(features)
