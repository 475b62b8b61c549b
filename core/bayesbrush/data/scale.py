"""What a file declares that its stored numbers stand for."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple


class Scale(NamedTuple):
    """One channel's value is its stored number × `factor` + `offset`."""

    factor: float = 1.0
    offset: float = 0.0
    source: str = "the file"  # what declares it
    least: float = -math.inf  # lower values are raised to this

    @property
    def changes_values(self) -> bool:
        return (self.factor, self.offset) != (1, 0)


@dataclass(frozen=True)
class Packing:
    """The stored numbers that a classifier learnt from. With no `scales`, it is not known what they stand for."""

    scales: tuple[tuple[float, float], ...] = ()  # a factor and an offset for each channel, or one pair for them all
    dtype: str = "float32"

    def __post_init__(self) -> None:
        are_sound = all(factor and math.isfinite(factor + offset) for factor, offset in self.scales)
        if not (are_sound and re.fullmatch(r"u?int(8|16|32|64)|float(16|32|64)", self.dtype)):
            raise ValueError("its scales are damaged")


def declared(scales: Iterable[Scale]) -> tuple[Scale, ...]:
    """These, or none if they change nothing. Some writers leave a factor of 0 or NaN where they have no scale."""
    sound = tuple(one if one.factor and math.isfinite(one.factor + one.offset) else Scale() for one in scales)
    return sound if any(one.changes_values for one in sound) else ()
