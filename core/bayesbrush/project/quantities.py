"""Lengths, areas and volumes that carry their unit, so that a limit means the same on every file."""

import math
import re
from dataclasses import dataclass

from bayesbrush._util import typed_values
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import METRES, SQUARE_METRES, PixelSize, length_unit, parse_area_unit

PIXEL_UNIT = "px"
POWERS = {1: "", 2: "²", 3: "³"}
_NOUNS = {1: "a length", 2: "an area", 3: "a volume"}
_IN_METRES = {
    1: METRES,
    2: SQUARE_METRES,
    3: {f"{unit}³": metres**3 for unit, metres in METRES.items()},
}
_TYPED = re.compile(r"([-+−]?[\d.,]+(?:[eE][-+]?\d+)?)\s*(.*)")
_PIXELS = re.compile(r"(px|pix|pixels?|vox|voxels?)\^?[23²³]?", re.IGNORECASE)


@dataclass(frozen=True)
class Quantity:
    amount: float
    unit: str  # such as "µm", "ha" or "µm³". "px" counts pixels, whether along a line, in an area or in a volume

    def __str__(self) -> str:
        return f"{self.amount:.12g} {self.unit}"


Size = float | Quantity  # a bare number has yet to be given the project's unit


def amount_of(size: Size) -> float:
    return size.amount if isinstance(size, Quantity) else size


def as_typed(size: Size) -> str:
    return str(size) if isinstance(size, Quantity) else f"{size:.12g}"


def parse_size(text: str) -> Size:
    """Read "5", "0,5 um2", "2 ha", "30 µm³" or "20 pixels"."""
    if (found := _TYPED.fullmatch(text.strip())) is None:
        raise BayesBrushError(f"“{text}” is not a size: give a number, or one with its unit such as “5 µm²”.")
    amount, name = typed_values.amount(found[1]), found[2]
    if not name:
        return amount
    if _PIXELS.fullmatch(name):
        return Quantity(amount, PIXEL_UNIT)
    if length := length_unit(name):
        return Quantity(amount, length)
    if side := length_unit(re.sub(r"^cubic\s*|\^?[3³]$", "", name)):
        return Quantity(amount, f"{side}³")
    return Quantity(amount, parse_area_unit(name))


def conversion(unit: str, to: str) -> float | None:
    """How many of `to` make one `unit`, or None if they do not measure the same thing."""
    if unit == to:
        return 1.0
    return next((table[unit] / table[to] for table in _IN_METRES.values() if unit in table and to in table), None)


def is_less(first: Size, second: Size) -> bool:
    """False where only an image could tell, as between pixels and µm²."""
    factor = conversion(*(size.unit if isinstance(size, Quantity) else "" for size in (first, second)))
    return factor is not None and amount_of(first) * factor < amount_of(second)


def amount_in(size: Size, pixel_size: PixelSize | None, power: int) -> float:
    """A length, area or volume in the unit of an image with such pixels, or in pixels. A bare number already is."""
    if not isinstance(size, Quantity) or not size.amount:
        return amount_of(size)
    if size.unit == PIXEL_UNIT:
        if pixel_size is None:
            return size.amount
        one = {1: math.sqrt(pixel_size.area), 2: pixel_size.area, 3: pixel_size.area * (pixel_size.depth or math.nan)}
        return size.amount * one[power]
    own_power = next((key for key, table in _IN_METRES.items() if size.unit in table), power)
    if own_power != power:
        raise BayesBrushError(f"{size} is {_NOUNS[own_power]}, and {_NOUNS[power]} is needed here.")
    if pixel_size is None or (factor := conversion(size.unit, pixel_size.unit + POWERS[power])) is None:
        lacking = "Z spacing" if power == 3 else "pixel size"
        raise BayesBrushError(
            f"{size} cannot be measured on an image with no {lacking} in such a unit. Give it one, or give the size in "
            "pixels, as in “20 px”."
        )
    return size.amount * factor
