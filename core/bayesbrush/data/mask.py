"""The user's rule for hiding clouds or a collar."""

import re
from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError

_RANGE = re.compile(r"(-?\d{1,18})(?:[-–](-?\d{1,18}))?")
_MOST_BITS = 32


@dataclass(frozen=True)
class Mask:
    """Pixels have no data where a mask file, or a quality band of the image itself, holds certain values."""

    hide: str  # "0", "2-4,255", "nonzero", or "bits 3,4" counted from 0
    file: str = ""  # beside the image unless absolute; * stands for the scene's name. Empty for the image itself
    band: int = 1  # counted from 1

    def __post_init__(self) -> None:
        if self.band < 1:
            raise BayesBrushError("A mask's band is counted from 1.")
        self.hides(np.zeros(1, np.uint8))

    def hides(self, values: Array) -> Array:
        """Which of the mask's values stand for no data."""
        rule = self.hide.strip().casefold()
        if rule in ("nonzero", "non-zero"):
            return np.asarray(values != 0)
        if not rule.startswith("bit"):
            return np.asarray(np.any([(low <= values) & (values <= high) for low, high in self._ranges(rule)], axis=0))
        ranges = self._ranges(rule.removeprefix("bit").removeprefix("s"))
        if any(low < 0 or high >= _MOST_BITS for low, high in ranges):
            raise BayesBrushError(f"Bits are numbered from 0 to {_MOST_BITS - 1}.")
        flags = sum({1 << bit for low, high in ranges for bit in range(low, high + 1)})
        return np.asarray(np.nan_to_num(values, posinf=0, neginf=0).astype(np.int64) & flags != 0)

    def _ranges(self, text: str) -> list[tuple[int, int]]:
        parts = re.split(r"[,;\s]+", re.sub(r"\s*([-–])\s+", r"\1", text).strip(",; "))
        ranges = [(int(found[1]), int(found[2] or found[1])) for part in parts if (found := _RANGE.fullmatch(part))]
        if len(ranges) < len(parts) or any(low > high for low, high in ranges):
            raise BayesBrushError(
                f'"{self.hide}" does not say which values to hide: give values such as "2-4,255", "nonzero", '
                'or "bits 3,4".'
            )
        return ranges
