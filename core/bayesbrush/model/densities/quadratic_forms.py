"""Squared Mahalanobis distances to many components at once, as one float32 matrix product.

The plain equivalent is in `Mixture.log_components`. With u = (x, 1), and a component's whitener W and mean μ,

    q(x) = |W (x - μ)|² = |A u|² = uᵀ (AᵀA) u,    where A = [W, -Wμ].

The last form, "expanded", is linear in the products xᵢxⱼ, which all components share. That is the fast way for few
features. The middle one, "whitened", is faster for many, and does not suffer from cancellation.
"""

import copy

import numpy as np

from bayesbrush._util.arrays import Array

_FAR = 1e6  # in standard deviations; keeps squares finite in float32


class QuadraticForms:
    """`intercepts + slopes × q(x)` for S components over D features."""

    def __init__(
        self,
        means: Array,  # (S, D)
        whiteners: Array,  # (S, D, D)
        slopes: Array,  # (S, 1)
        intercepts: Array,  # (S, 1)
        centre: Array,  # (D,) and the next: typical of x, which is standardised by them to keep its precision
        spread: Array,
        expanded: Array,  # (S,) whether each component may be expanded
    ) -> None:
        count, size = means.shape
        self._centre = centre[:, None]
        if (np.abs(centre) < 100 * spread).all():
            self._centre = self._centre.astype(np.float32)
        self._gain = (1 / spread[:, None]).astype(np.float32)
        self._slopes, self._intercepts = slopes.astype(np.float32), intercepts.astype(np.float32)
        affine = np.concatenate([whiteners / self._gain.T, whiteners @ (self._centre - means[:, :, None])], axis=2)

        self.expands = size <= 2 * count + 2  # whether there are few enough products for it to pay
        self._whitened = np.flatnonzero(~expanded) if self.expands else np.arange(count)
        self._whitening = affine[self._whitened].reshape(-1, size + 1).astype(np.float32)
        self._shifts = size // 2 + 1 if self.expands else 0
        self._coefficients = self._coefficients_of(affine.mT @ affine * slopes[:, :, None])
        self.rows_used = len(self._whitening) + sum(self._coefficients.shape)

    def __call__(self, features: Array) -> Array:
        """(D, n) features to a new (S, n) float32 array."""
        terms = self._terms(features)
        if not self.expands:
            return self._by_whitening(terms)
        values: Array = self._coefficients @ terms
        if len(self._whitened):
            values[self._whitened] = self._by_whitening(terms[-len(features) - 1 :])
        return values

    def rescaled(self, gain: float, offsets: Array) -> "QuadraticForms":
        """Forms that give `gain` times these, plus (S, 1) offsets, at no further cost."""
        other = copy.copy(self)
        coefficients = self._coefficients.astype(np.float64) * gain
        coefficients[:, -1:] += offsets
        other._coefficients, other._slopes = coefficients.astype(np.float32), self._slopes * np.float32(gain)
        other._intercepts = (self._intercepts.astype(np.float64) * gain + offsets).astype(np.float32)
        return other

    def _by_whitening(self, points: Array) -> Array:
        """From (D + 1, n) columns u, the values of the whitened components."""
        offsets = (self._whitening @ points).reshape(len(self._whitened), len(points) - 1, -1)
        values: Array = np.einsum("mdn,mdn->mn", offsets, offsets)
        values *= self._slopes[self._whitened]
        values += self._intercepts[self._whitened]
        return values

    def _coefficients_of(self, matrices: Array) -> Array:
        """(S, D + 1, D + 1) symmetric matrices to (S, T): the coefficient of each row of `_terms`."""
        size = matrices.shape[1] - 1
        shift, i = np.divmod(np.arange(self._shifts * size), size)
        j = (i + shift) % size
        # xᵢxⱼ stands for the entries (i, j) and (j, i). These are one entry for a square, and when the shift is
        # half of D, the terms hold xⱼxᵢ as well.
        entries = np.where((shift == 0) | (2 * shift == size), 1, 2)
        quadratic, linear, constant = entries * matrices[:, i, j], 2 * matrices[:, -1, :-1], matrices[:, -1, -1:]
        return np.hstack([quadratic, linear, constant + self._intercepts]).astype(np.float32)

    def _terms(self, features: Array) -> Array:
        """(T, n): xᵢ times x at (i + shift) mod D for each shift and i, then the standardised x itself, then 1."""
        size, count = features.shape
        products = self._shifts * size
        rows = np.empty((products + size + max(self._shifts - 1, 1), count), np.float32)
        x = rows[products : products + size]
        self._standardise(features, out=x)
        if self._shifts:
            # With its first rows repeated after it, every shifted x is a view, and one call multiplies by all.
            rows[products + size : products + size + self._shifts - 1] = x[: self._shifts - 1]
            shape, (row, item) = (self._shifts, size, count), rows.strides
            shifted = np.ndarray(shape, np.float32, buffer=rows[products:], strides=(row, row, item))
            np.multiply(shifted, x, out=rows[:products].reshape(shape))
        rows[products + size] = 1
        return rows[: products + size + 1]

    def _standardise(self, features: Array, out: Array) -> None:
        with np.errstate(over="ignore"):
            if np.can_cast(features.dtype, np.float32) and self._centre.dtype == np.float32:
                out[:] = features
                out -= self._centre
            else:
                np.subtract(features, self._centre, out=out, dtype=np.float64, casting="unsafe")
            out *= self._gain
        if features.dtype.itemsize > 2 or features.dtype.kind == "f":
            out.clip(np.float32(-_FAR), np.float32(_FAR), out=out)
