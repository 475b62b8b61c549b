"""The tuned arithmetic behind `Mixtures`: every component of every class as one float32 matrix product."""

import copy
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bayesbrush._util.arrays import Array

_FAR = 1e6  # in standard deviations; keeps squares finite in float32
_LEAST_EXPONENT = np.float32(-70)  # below this, later products give slow denormals
_ABSENT = -1e30
_HEADROOM = 60  # nats by which sums of powers are raised, so that the farthest do not underflow
# The expansion's rounding error is about 6e-8 times its largest term, so this keeps it near 1e-4.
_LARGEST_EXPANDED_TERM = 4000


class ClassDensity(Protocol):
    """What is read of each class's `Mixture`."""

    @property
    def weights(self) -> Array: ...
    @property
    def means(self) -> Array: ...
    @property
    def covariances(self) -> Array: ...
    @property
    def dof(self) -> float | None: ...
    @property
    def whiteners(self) -> Array: ...
    @property
    def log_heights(self) -> Array: ...
    def moments(self) -> tuple[Array, Array]: ...


class Kernel:
    """Components sit in K × M slots, padded with absent ones, so that no step loops over classes."""

    def __init__(self, classes: Sequence[ClassDensity], largest_term: float = _LARGEST_EXPANDED_TERM) -> None:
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
            deviations = np.sqrt(np.diagonal(mixture.covariances, axis1=1, axis2=2))[:, :, None]
            reach = np.abs(mixture.whiteners) @ (np.abs(mixture.means[:, :, None] - self.centre) + deviations)
            largest_terms[slot, :count] = reach.max(axis=(1, 2)) ** 2
        whiteners = whiteners.reshape(-1, size, size + 1)

        # A Gaussian's exponent is height - q / 2; a Student-t's is height + power × log(1 + q / dof).
        dofs = np.repeat([mixture.dof or np.nan for mixture in classes], self.shape[1])[:, None]
        self.powers = None if classes[0].dof is None else (-(dofs + size) / 2).astype(np.float32)
        self.expanded = size <= 2 * len(whiteners) + 2
        self.heights = heights.reshape(-1, 1).astype(np.float32)
        slopes = np.full_like(dofs, -0.5) if self.powers is None else 1 / dofs
        self.slopes = slopes.astype(np.float32)
        self.intercepts = self.heights if self.powers is None else np.ones_like(self.heights)

        # The expansion cancels badly for a component that is thin, or tight and off centre, so those are whitened.
        self.whitened = np.flatnonzero((largest_terms.ravel() > largest_term) | (not self.expanded))
        self.whitening = whiteners[self.whitened].reshape(-1, size + 1).astype(np.float32)
        self.shifts = size // 2 + 1 if self.expanded else 0
        self.expansion = self._expansion(whiteners.mT @ whiteners * slopes[:, :, None])
        self.rows_used = len(self.whitening) + sum(self.expansion.shape)

    def _expansion(self, forms: Array) -> Array:
        """The coefficient of each row of `_terms`, from each slot's (D + 1, D + 1) quadratic form."""
        size = forms.shape[1] - 1
        shift, first = np.divmod(np.arange(self.shifts * size), size)
        # A product stands for two entries of the form, unless it is a square or occurs twice itself.
        products = forms[:, first, (first + shift) % size] * np.where(2 * shift % size, 2, 1)
        return np.hstack([products, 2 * forms[:, -1, :-1], forms[:, -1, -1:] + self.intercepts]).astype(np.float32)

    def with_exponents_mapped(self, gain: float, offsets: Array) -> "Kernel":
        """For Gaussians: a kernel whose `exponents` are `gain` times these, plus an offset for each slot."""
        mapped = copy.copy(self)
        expansion = self.expansion.astype(np.float64) * gain
        expansion[:, -1:] += offsets
        mapped.expansion, mapped.slopes = expansion.astype(np.float32), self.slopes * np.float32(gain)
        mapped.intercepts = (self.intercepts.astype(np.float64) * gain + offsets).astype(np.float32)
        return mapped

    def log_density(self, features: Array) -> Array:
        if self.powers is not None and (self.powers == self.powers[0]).all() and self.powers[0, 0] in (-3, -4):
            return self._log_sums_of_powers(self._forms(features), -int(self.powers[0, 0]))
        return self._log_sums(self.exponents(features))

    def exponents(self, features: Array) -> Array:
        """The log of each weighted component."""
        exponents = self._forms(features)
        if self.powers is not None:
            exponents.clip(np.float32(1), np.float32(np.inf), out=exponents)
            np.log(exponents, out=exponents)
            exponents *= self.powers
            exponents += self.heights
        return exponents

    def _forms(self, features: Array) -> Array:
        """Each slot's intercept, plus its slope times the squared distance q."""
        terms = self._terms(features)
        forms: Array = self.expansion @ terms if self.expanded else terms
        if len(slots := self.whitened):
            offsets = (self.whitening @ terms[-len(features) - 1 :]).reshape(len(slots), len(features), -1)
            squares: Array = np.einsum("mdn,mdn->mn", offsets, offsets)
            squares *= self.slopes[slots]
            squares += self.intercepts[slots]
            if not self.expanded:
                return squares
            forms[slots] = squares
        return forms

    def _log_sums_of_powers(self, forms: Array, power: int) -> Array:
        """A Student-t that falls as a cube or a fourth power, like `auto`'s on grey or RGB, needs no exponential."""
        heights = self.heights.reshape(self.shape).astype(np.float64)
        tops = heights.max(axis=1, keepdims=True) - _HEADROOM
        roots = np.exp((heights - tops) / power).astype(np.float32).reshape(-1, 1)
        shares = np.divide(roots, forms.clip(np.float32(1), np.float32(1e15), out=forms), out=forms)
        shares *= np.square(shares, out=shares) if power == 4 else np.square(shares)
        total: Array = np.log(shares.reshape(*self.shape, -1).sum(axis=1))
        total += tops.astype(np.float32)
        return total

    def _log_sums(self, exponents: Array) -> Array:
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

    def _terms(self, features: Array) -> Array:
        """Products of the standardised pixel with each of its rotations, then the pixel itself, then 1."""
        size, count = features.shape
        products = self.shifts * size
        rows = np.empty((products + size + max(self.shifts - 1, 1), count), np.float32)
        pixel = rows[products : products + size]
        with np.errstate(over="ignore"):
            if np.can_cast(features.dtype, np.float32) and self.centre.dtype == np.float32:
                pixel[:] = features
                pixel -= self.centre
            else:
                np.subtract(features, self.centre, out=pixel, dtype=np.float64, casting="unsafe")
            pixel *= self.gain
        if features.dtype.itemsize > 2 or features.dtype.kind == "f":
            pixel.clip(np.float32(-_FAR), np.float32(_FAR), out=pixel)
        if self.shifts:
            # With its first rows repeated after it, every rotation of the pixel is a view, and one call does all.
            rows[products + size : products + size + self.shifts - 1] = pixel[: self.shifts - 1]
            shape, stride = (self.shifts, size, count), rows.strides[0]
            rotations = np.ndarray(shape, np.float32, rows[products:], strides=(stride, stride, 4))
            np.multiply(rotations, pixel, out=rows[:products].reshape(shape))
        rows[products + size] = 1
        return rows[: products + size + 1]
