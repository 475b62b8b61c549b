"""How large a pixel is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PixelSize:
    width: float
    height: float
    unit: str
    depth: float | None = None  # the distance between the Z planes of a stack
