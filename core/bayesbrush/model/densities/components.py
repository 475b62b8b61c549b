"""Weighted sums of Gaussians or Student-t's: the form that every model but the histogram ends in."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities.quadratic_forms import QuadraticForms

_LEAST_EXPONENT = np.float32(-70)  # below this, later products give slow denormals
_ABSENT = -1e30  # the log height of an empty slot
_HEADROOM = 60  # nats by which sums of powers are raised, so that the farthest do not underflow
# An expanded form's rounding error is about 6e-8 times its largest term, so this keeps it near 1e-4.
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
    """All classes' mixtures, evaluated together in float32. They are all Gaussian, or all Student-t.

    The plain equivalent is the log of the sum of each class's exponentiated `log_components`. Here every class has
    M slots, some of them empty, so that no step loops over classes. With q a slot's squared Mahalanobis distance,
    its log is height - q / 2 for a Gaussian, and height + power × log(1 + q / dof) for a Student-t.
    """

    classes: tuple[Mixture, ...]

    @cached_property
    def shape(self) -> tuple[int, int]:
        """K classes by M slots."""
        return len(self.classes), max(len(mixture.weights) for mixture in self.classes)

    @property
    def gaussian(self) -> bool:
        return self.classes[0].dof is None

    @cached_property
    def log_heights(self) -> Array:
        """(K × M, 1)."""
        return self._in_slots([mixture.log_heights for mixture in self.classes], _ABSENT).astype(np.float32)[:, None]

    @cached_property
    def forms(self) -> QuadraticForms:
        return self.make_forms(_LARGEST_EXPANDED_TERM)

    @property
    def rows_used(self) -> int:
        return self.forms.rows_used

    def make_forms(self, largest_term: float) -> QuadraticForms:
        """Of each slot: height - q / 2 for Gaussians, and 1 + q / dof for Student-t's."""
        class_means, class_covariances = map(np.array, zip(*(one.moments() for one in self.classes), strict=True))
        centre = class_means.mean(axis=0)
        spread = np.sqrt(class_means.var(axis=0) + np.diagonal(class_covariances, axis1=1, axis2=2).mean(axis=0))
        means = self._in_slots([mixture.means for mixture in self.classes])
        whiteners = self._in_slots([mixture.whiteners for mixture in self.classes])
        variances = self._in_slots([np.diagonal(mixture.covariances, axis1=1, axis2=2) for mixture in self.classes])
        # Expanding cancels badly for a component that is thin, or tight and off centre.
        reach = np.abs(whiteners) @ (np.abs(means - centre) + np.sqrt(variances))[:, :, None]
        expanded = reach.max(axis=(1, 2)) ** 2 <= largest_term
        if self.gaussian:
            slopes, intercepts = np.full((len(means), 1), -0.5), self.log_heights
        else:
            slopes, intercepts = 1 / self._dofs, np.ones((len(means), 1))
        return QuadraticForms(means, whiteners, slopes, intercepts, centre, spread, expanded)

    def log_density(self, features: Array) -> Array:
        values = self.forms(features)
        if not self.gaussian:
            if self._small_power:
                return self._log_sums_of_powers(values, self._small_power)
            values.clip(np.float32(1), np.float32(np.inf), out=values)
            np.log(values, out=values)
            values *= self._powers
            values += self.log_heights
        return self._log_sum_exp(values)

    def _in_slots(self, by_class: list[Array], empty: float = 0.0) -> Array:
        """Each class's (components, ...) array as one of (K × M, ...)."""
        slots = np.full((*self.shape, *by_class[0].shape[1:]), empty)
        for row, values in zip(slots, by_class, strict=True):
            row[: len(values)] = values
        return slots.reshape(-1, *slots.shape[2:])

    @cached_property
    def _dofs(self) -> Array:
        return np.array([mixture.dof for mixture in self.classes], np.float64).repeat(self.shape[1])[:, None]

    @cached_property
    def _powers(self) -> Array:
        return np.asarray(-(self._dofs + self.classes[0].means.shape[1]) / 2, np.float32)

    @cached_property
    def _small_power(self) -> int | None:
        """3 or 4 where every slot falls as that power, as `auto`'s do on grey and RGB."""
        return next((power for power in (3, 4) if (self._powers == -power).all()), None)

    def _log_sum_exp(self, exponents: Array) -> Array:
        """(K × M, n) to (K, n), summed over each class's slots. The argument is overwritten."""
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

    def _log_sums_of_powers(self, bases: Array, power: int) -> Array:
        """exp(height) / baseᵖ is (exp(height / p) / base)ᵖ, which takes no exponential or logarithm for a slot."""
        heights = self.log_heights.reshape(self.shape).astype(np.float64)
        tops = heights.max(axis=1, keepdims=True) - _HEADROOM
        roots = np.exp((heights - tops) / power).astype(np.float32).reshape(-1, 1)
        terms = np.divide(roots, bases.clip(np.float32(1), np.float32(1e15), out=bases), out=bases)
        if power == 4:
            np.square(np.square(terms, out=terms), out=terms)
        else:
            terms *= np.square(terms)
        total: Array = np.log(terms.reshape(*self.shape, -1).sum(axis=1))
        total += tops.astype(np.float32)
        return total
