"""The range of an image's real measurements, outside which lie hot pixels and undeclared fill such as −9999."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.image import LARGEST_VALUE

_TAIL = 0.001  # the share of pixels at each end that plays no part in the usual range
_MARGIN = 2  # in widths of the usual range
_MOST_STRAYS = 0.05  # the share of a class that can lie outside the limits by accident
_MOST_IN_A_SPOT = 2  # outlying pixels among nine


@dataclass(frozen=True, eq=False)
class Limits:
    low: Array  # (C,) in the image's own values
    high: Array

    @classmethod
    def of(cls, values: Array) -> "Limits":
        """From (C, n) typical pixels. A channel that hardly varies has no limits."""
        low, high = np.full(len(values), -LARGEST_VALUE), np.full(len(values), LARGEST_VALUE)
        for channel, row in enumerate(values):
            # Fill can cover most of an image, but it is one value, at one end.
            inner = np.sort(row[(row > row.min()) & (row < row.max())])
            if len(inner):
                skipped = int(_TAIL * len(inner))
                least, most = float(inner[skipped]), float(inner[-1 - skipped])
                if most > least:
                    low[channel], high[channel] = least - _MARGIN * (most - least), most + _MARGIN * (most - least)
        return cls(low, high)

    def only_for(self, channels: list[int]) -> "Limits":
        used = np.isin(np.arange(len(self.low)), channels)
        return Limits(np.where(used, self.low, -LARGEST_VALUE), np.where(used, self.high, LARGEST_VALUE))

    def admitting(self, classes: list[Array]) -> "Limits":
        """Without the limits that some class's (C, n) samples pass on purpose, as rare bright beads do."""
        below = np.max([(values < self.low[:, None]).mean(axis=1) for values in classes], axis=0)
        above = np.max([(values > self.high[:, None]).mean(axis=1) for values in classes], axis=0)
        return Limits(
            np.where(below > _MOST_STRAYS, -LARGEST_VALUE, self.low),
            np.where(above > _MOST_STRAYS, LARGEST_VALUE, self.high),
        )

    @cached_property
    def key(self) -> bytes:
        return self.low.tobytes() + self.high.tobytes()

    def hold_all(self, values: Array) -> bool:
        """A quick test of (C, n) values, which settles nearly every window of an image."""
        if not values.size or (self.low.max() <= float(values.min()) and float(values.max()) <= self.high.min()):
            return True
        rows = np.ascontiguousarray(values)
        return bool((self.low <= rows.min(axis=1)).all() and (rows.max(axis=1) <= self.high).all())

    def hold(self, values: Array) -> Array:
        """(n,) whether each of (C, n) pixels is within the limits."""
        return np.asarray(((values >= self.low[:, None]) & (values <= self.high[:, None])).all(axis=0))

    def clipped(self, values: Array) -> Array:
        return values if self.hold_all(values) else np.clip(values, self.low[:, None], self.high[:, None])

    def faults(self, values: Array, shape: tuple[int, int]) -> Array:
        """(h, w): which of a window's (C, h × w) pixels measure nothing. Those on its rim may be misjudged.

        They are outliers that stand alone, and negative fill. A wider bright patch may be real, and is only clipped.
        """
        outlying = ~self.hold(values).reshape(shape)
        padded = np.pad(outlying, 1).astype(np.uint8)
        down = padded[:-2] + padded[1:-1] + padded[2:]
        alone = down[:, :-2] + down[:, 1:-1] + down[:, 2:] <= _MOST_IN_A_SPOT
        negative = (values < np.minimum(self.low, 0)[:, None]).any(axis=0).reshape(shape)
        return np.asarray(outlying & (alone | negative))
