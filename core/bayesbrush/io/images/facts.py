"""Keeping what a file says of its channels and its scale only where that makes sense."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from bayesbrush.data.calibration import PixelSize, convert_length, length_unit
from bayesbrush.data.image import Metadata
from bayesbrush.data.reading import Reading

Fact = TypeVar("Fact")
Length = tuple[float | str | None, str | None]  # a number and its unit, as a file gives them

NOT_UNDERSTOOD = "The instrument's record of the pixel size is missing or not understood, so it gives no area."
_TIME_UNITS = {
    1e-9: "ns nanosecond",
    1e-6: "µs us usec microsecond",
    1e-3: "ms msec millisecond",
    1: "s sec second seconds",
    60: "min minute minutes",
    3600: "h hr hour hours",
    86400: "d day days",
}
_SECONDS = {name: seconds for seconds, names in _TIME_UNITS.items() for name in names.split()}


def checked_facts(metadata: Metadata, count: int, alphas: tuple[int, ...], reading: Reading) -> Metadata:
    """For an image of `count` channels, from which the bands `alphas` were taken out."""

    def per_channel(facts: tuple[Fact, ...]) -> tuple[Fact, ...]:
        if len(facts) > count:
            facts = tuple(fact for place, fact in enumerate(facts) if place not in alphas)
        return facts if len(facts) == count and any(facts) else ()

    size, notes = metadata.pixel_size, metadata.notes
    if size and metadata.orientation > 4:
        size = replace(size, width=size.height, height=size.width)
    if size and not metadata.plane_axes.keys() & {"Z", "P"}:
        size = replace(size, depth=None)
    if (total := len(metadata.series_names)) > 1 and reading.series is None:
        notes += (f"This is series {metadata.series} of {total} separate images, and another can be chosen.",)
    return replace(
        metadata,
        channel_names=distinct_names(per_channel(metadata.channel_names)),
        channel_colours=per_channel(metadata.channel_colours),
        wavelengths=per_channel(metadata.wavelengths),
        scales=metadata.scales * count if len(metadata.scales) == 1 else per_channel(metadata.scales),
        pixel_size=_overruled(size, reading.pixel_size),
        time_step=metadata.time_step if "T" in metadata.plane_axes else None,
        notes=notes,
    )


def distinct_names(names: Sequence[str]) -> tuple[str, ...]:
    """A name that two channels share tells neither apart, so it is left empty. With none left, there are none."""
    folded = [name.strip().casefold() for name in names]
    unique = tuple(name.strip() if folded.count(key) == 1 else "" for name, key in zip(names, folded, strict=True))
    return unique if any(unique) else ()


def _overruled(stated: PixelSize | None, typed: PixelSize | None) -> PixelSize | None:
    """A typed size with no Z spacing leaves the file's."""
    if typed and stated and typed.depth is None:
        return replace(typed, depth=_in_unit((stated.depth, stated.unit), typed.unit))
    return typed or stated


def stated_size(width: Length, height: Length, depth: Length = (None, None)) -> PixelSize | None:
    """In the width's unit. None unless both sides are finite lengths above 0."""
    unit = length_unit(width[1] or "")
    if unit is None:
        return None
    across, down = _in_unit(width, unit), _in_unit(height, unit)
    return PixelSize(across, down, unit, _in_unit(depth, unit)) if across and down else None


def size_in_microns(width: float | None, height: float | None, depth: float | None, unit: str) -> PixelSize | None:
    """For instruments that state metres or millimetres, though their users think in µm."""
    return stated_size((_in_unit((width, unit), "µm"), "µm"), (height, unit), (depth, unit))


def _in_unit(length: Length, unit: str) -> float | None:
    value, own_unit = length
    if value is None or own_unit is None or (own_unit != unit and not (length_unit(own_unit) and length_unit(unit))):
        return None
    try:
        # Twelve digits drop the noise of the conversion.
        converted = float(f"{abs(convert_length(float(value), own_unit, unit)):.12g}")
    except ValueError:
        return None
    return converted if 0 < converted * converted < math.inf else None


def in_seconds(amount: str | float | None, unit: object) -> float | None:
    """None unless it is a time above 0, in a unit that is known."""
    seconds = number_or_zero(amount) * _SECONDS.get(str(unit).strip().lower().replace("μ", "µ"), 0)
    return float(f"{seconds:.12g}") if 0 < seconds < math.inf else None


def number_or_zero(text: str | float | None) -> float:
    try:
        number = float(text or 0)
    except ValueError:
        return 0
    return number if math.isfinite(number) else 0
