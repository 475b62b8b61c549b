"""What a file declares that its stored numbers stand for."""

import math
from collections.abc import Iterable
from typing import NamedTuple

Packing = tuple[tuple[float, float], ...]  # a factor and an offset for each channel, or one pair for them all


class Scale(NamedTuple):
    """One channel's value is its stored number × `factor` + `offset`."""

    factor: float = 1.0
    offset: float = 0.0
    source: str = "the file"  # what declares it
    least: float = -math.inf  # lower values are raised to this

    @property
    def changes_values(self) -> bool:
        return (self.factor, self.offset) != (1, 0)


def declared(scales: Iterable[Scale]) -> tuple[Scale, ...]:
    """These, or none if they change nothing. Some writers leave a factor of 0 or NaN where they have no scale."""
    sound = tuple(one if one.factor and math.isfinite(one.factor + one.offset) else Scale() for one in scales)
    return sound if any(one.changes_values for one in sound) else ()
