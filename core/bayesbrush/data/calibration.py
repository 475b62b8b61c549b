"""How large a pixel is, and the units in which lengths and areas are given."""

import math
import re
import unicodedata
from dataclasses import dataclass

from bayesbrush._util.errors import BayesBrushError

METRES = {
    "pm": 1e-12,
    "Å": 1e-10,
    "nm": 1e-9,
    "µm": 1e-6,
    "mm": 1e-3,
    "cm": 1e-2,
    "dm": 0.1,
    "m": 1.0,
    "km": 1e3,
    "in": 0.0254,
    "ft": 0.3048,
    "US ft": 1200 / 3937,
    "yd": 0.9144,
    "mi": 1609.344,
}
SQUARE_METRES = {f"{unit}²": metres**2 for unit, metres in METRES.items()} | {"ha": 1e4, "acre": 4046.8564224}

_PREFIXES = {"pico": "p", "nano": "n", "micro": "µ", "milli": "m", "centi": "c", "deci": "d", "kilo": "k", "": ""}
_SPELLINGS = {
    **{unit.casefold(): unit for unit in METRES},
    **{f"{prefix}{word}": f"{letter}m" for prefix, letter in _PREFIXES.items() for word in ("metre", "meter")},
    **dict.fromkeys(("um", "micron", "μ"), "µm"),
    **dict.fromkeys(("angstrom", "ångström"), "Å"),
    **dict.fromkeys(("inch", "inches"), "in"),
    **dict.fromkeys(("foot", "feet"), "ft"),
    **dict.fromkeys(("us survey foot", "us survey feet", "us-ft", "ftus"), "US ft"),
    "yard": "yd",
    "mile": "mi",
}
_LENGTH = re.compile(r"((?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?)\s*([^\W\d_][^\d]*)?")
_TIMES = re.compile(r"\s*[xX×*]\s*(?=[\d.,])")
_PER_PIXEL = re.compile(r"\s*(?:/|per )\s*(?:pixel|voxel|px)s?$", re.IGNORECASE)
_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class PixelSize:
    width: float
    height: float
    unit: str
    depth: float | None = None  # the distance between the Z planes of a stack

    @property
    def area(self) -> float:
        return self.width * self.height

    def to(self, unit: str) -> "PixelSize":
        """The same size in another unit of length."""
        factor = convert_length(1.0, self.unit, unit)
        depth = None if self.depth is None else self.depth * factor
        return PixelSize(self.width * factor, self.height * factor, length_unit(unit) or unit, depth)

    def __str__(self) -> str:
        """As `parse_pixel_size` reads it."""
        sides = [self.width] if self.width == self.height and self.depth is None else [self.width, self.height]
        if self.depth is not None:
            sides.append(self.depth)
        return f"{' × '.join(f'{side:.6g}' for side in sides)} {self.unit}"


def length_unit(name: str) -> str | None:
    """The symbol of a unit of length, however it is spelt; None if it is not one."""
    if name.strip() in ("Mm", "Pm"):  # mega- and petametres, which differ from small units only in case
        return None
    spelling = unicodedata.normalize("NFKC", name).strip().rstrip(".").casefold()
    return _SPELLINGS.get(spelling) or (_SPELLINGS.get(spelling.removesuffix("s")) if len(spelling) > 3 else None)


def convert_length(value: float, unit: str, to: str) -> float:
    source, target = length_unit(unit), length_unit(to)
    if unit == to:
        return value
    if source is None or target is None:
        raise BayesBrushError(f"A length in {unit} cannot be given in {to}.")
    return value * (METRES[source] / METRES[target])


def parse_pixel_size(text: str) -> PixelSize:
    """Read "0.5 µm", "0,5 x 0,6 um", or "0.5 × 0.5 × 2 µm", whose third number is the Z spacing."""
    found = [_LENGTH.fullmatch(part) for part in _TIMES.split(_PER_PIXEL.sub("", text.strip()))]
    parts = [part for part in found if part]
    if len(parts) < len(found) or len(parts) > 3 or not parts[-1][2]:
        raise BayesBrushError(
            f'"{text}" is not a pixel size: give a length and its unit, such as "0.5 µm", "0.5 x 0.6 µm", '
            'or "0.5 x 0.5 x 2 µm" with the Z spacing.'
        )
    unit = _known_length_unit(parts[-1][2])
    sides = [convert_length(_positive(part[1]), _known_length_unit(part[2] or unit), unit) for part in parts]
    return PixelSize(sides[0], sides[1] if len(sides) > 1 else sides[0], unit, sides[2] if len(sides) > 2 else None)


def typed_size(width: str, height: str, depth: str, unit: str) -> PixelSize | None:
    """From the fields of a form. An empty height is the width, and a form with no number gives None."""
    if not (width + height + depth).strip():
        return None
    if not width.strip():
        raise BayesBrushError("Give the pixel's width too.")
    unit = _typed_unit(unit)
    across, down = _typed_length(width, unit), _typed_length(height.strip() or width, unit)
    return PixelSize(across, down, unit, _typed_length(depth, unit) if depth.strip() else None)


def size_from_line(pixels: float, length: str, unit: str, earlier: PixelSize | None) -> PixelSize:
    """Square pixels, from a line of this many that has the typed length. An earlier Z spacing is kept."""
    unit = _typed_unit(unit)
    side = _typed_length(length, unit) / pixels
    comparable = earlier and (earlier.unit == unit or (earlier.unit in METRES and unit in METRES))
    return PixelSize(side, side, unit, earlier.to(unit).depth if earlier and comparable else None)


def _typed_unit(unit: str) -> str:
    """A form takes any unit, such as arcsec, though only lengths can be converted."""
    if not unit.strip():
        raise BayesBrushError("A pixel's size must have a unit.")
    return length_unit(unit) or unit.strip()


def _typed_length(text: str, unit: str) -> float:
    """In `unit`, though the text may name another."""
    if (found := _LENGTH.fullmatch(text.strip())) is None:
        raise BayesBrushError(f'A length must be a number above zero, and "{text.strip()}" is not.')
    return convert_length(_positive(found[1]), _known_length_unit(found[2]) if found[2] else unit, unit)


def parse_area_unit(name: str) -> str:
    """The symbol for "hectares", "km2", "sq ft" and the like."""
    spelling = name.strip().casefold()
    if spelling.removesuffix("s") in ("ha", "hectare"):
        return "ha"
    if spelling.removesuffix("s") in ("ac", "acre"):
        return "acre"
    if unit := length_unit(re.sub(r"^(square|sq\.?)\s*|\^?[2²]$", "", spelling)):
        return f"{unit}²"
    raise BayesBrushError(f'"{name}" is not a unit of area: use one such as µm², mm², m², ha, km² or acre.')


def pixel_area(size: PixelSize, unit: str | None = None) -> tuple[float, str]:
    """A pixel's area and the symbol of its unit: the one asked for, or else the square of the size's own."""
    symbol, side = None if unit is None else parse_area_unit(unit), length_unit(size.unit)
    if symbol is None or side is None:
        return size.area, f"{size.unit}²"
    return size.area * (SQUARE_METRES[f"{side}²"] / SQUARE_METRES[symbol]), symbol


def _known_length_unit(name: str) -> str:
    if (unit := length_unit(name)) is None:
        raise BayesBrushError(f'"{name.strip()}" is not a unit of length: use one of {", ".join(METRES)}.')
    return unit


def _positive(number: str) -> float:
    if _THOUSANDS.fullmatch(number):
        decimal, whole = number.replace(",", "."), number.replace(",", "")
        raise BayesBrushError(f"{number} could mean {decimal} or {whole}, so type one of those.")
    value = float(number.replace(",", "."))
    if not 0 < value * value < math.inf:
        raise BayesBrushError(f"A length must be a finite number above 0, and {number} is not.")
    return value
