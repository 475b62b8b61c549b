"""Channels brought to a common scale, and many bands brought down to a few."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array

MOST_CHANNELS_KEPT = 12
_FAR = 1000  # in standard deviations; keeps a hot pixel's powers finite in float32


@dataclass(frozen=True, eq=False)
class Basis:
    """It is fixed at training, so that a value means the same in every image classified later."""

    offset: Array  # (D,)
    scale: Array  # (D,)
    axes: Array | None = None  # (R, D) principal axes; None keeps every channel

    @classmethod
    def of(cls, features: Array) -> "Basis":
        """The basis that suits these (D, n) pixel features."""
        features = features.astype(np.float64)
        offset, spread, size = features.mean(axis=1), features.std(axis=1), np.abs(features).max(axis=1)
        varying = spread > 1e-7 * size
        scale = np.where(varying, spread, spread[varying].mean() if varying.any() else size.max() or 1.0)
        if len(features) <= MOST_CHANNELS_KEPT:
            return cls(offset, scale)
        standard = (features - offset[:, None]) / scale[:, None]
        variances, vectors = np.linalg.eigh(standard @ standard.T / standard.shape[1])
        axes = vectors[:, ::-1][:, :MOST_CHANNELS_KEPT].T / np.sqrt(max(variances[-1], 1))
        return cls(offset, scale, axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1))

    @classmethod
    def principal(cls, features: Array, count: int) -> "Basis":
        """The first principal components of (D, n) features, in units of the first one's standard deviation.

        Those in which the features do not vary are left out, since they would hold only rounding errors.
        """
        features = features.astype(np.float64)
        offset = features.mean(axis=1)
        centred = features - offset[:, None]
        variances, vectors = np.linalg.eigh(centred @ centred.T / centred.shape[1])
        rank = max(int((variances > 1e-10 * variances[-1]).sum()), 1)
        axes = vectors[:, ::-1][:, : min(count, rank)].T
        axes = axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
        return cls(offset, np.full(len(offset), np.sqrt(variances[-1]) or 1.0), axes)

    @property
    def size(self) -> int:
        return len(self.offset if self.axes is None else self.axes)

    @cached_property
    def key(self) -> bytes:
        return b"".join(part.tobytes() for part in (self.offset, self.scale, self.axes) if part is not None)

    def __call__(self, features: Array) -> Array:
        """(D, n) pixel features to (R, n) float32 channels of about unit spread."""
        standard = features.astype(np.result_type(features, np.float32), order="C")
        with np.errstate(over="ignore"):
            standard -= self.offset[:, None].astype(standard.dtype)
            standard /= self.scale[:, None].astype(standard.dtype)
        standard = np.clip(standard, -_FAR, _FAR, out=standard).astype(np.float32, copy=False)
        return standard if self.axes is None else np.asarray(self.axes.astype(np.float32) @ standard)

    def grey(self, channels: Array) -> Array:
        """The one plane of (R, H, W) channels on which texture is measured."""
        return np.asarray(channels.mean(axis=0) if self.axes is None else channels[0])
