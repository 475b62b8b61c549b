"""The length of a scale bar."""

import math

from bayesbrush.data.calibration import METRES, PixelSize

_METRIC = ("km", "m", "mm", "µm", "nm", "pm")


def scale_bar(most_pixels: float, size: PixelSize | None) -> tuple[float, str]:
    """The longest round length within this many of the image's pixels across: its pixels, and its label."""
    if size is None:
        pixels = max(_round_down(most_pixels), 1)
        return pixels, f"{pixels:,.10g} px"
    unit, each = size.unit, size.width
    if unit in (*_METRIC, "cm", "dm"):
        metres = each * METRES[unit]
        unit = next((name for name in _METRIC if most_pixels * metres >= METRES[name]), _METRIC[-1])
        each = metres / METRES[unit]
    length = _round_down(most_pixels * each)
    return length / each, f"{length:,.10g} {unit}"


def _round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    value *= 1 + 1e-9  # so that a change of unit cannot leave a round value just short
    power = 10.0 ** math.floor(math.log10(value))
    return max(step * power for step in (1, 2, 5) if step == 1 or step * power <= value)
