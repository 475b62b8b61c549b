"""Figures as the window, the report and the command line all write them."""

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.calibration import PixelSize
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.map_check import Interval

UNKNOWN = "–"
_THOUSAND_TIMES = {"nm": "µm", "µm": "mm", "mm": "m", "m": "km"}


def percent(share: float | None) -> str:
    return UNKNOWN if share is None else f"{100 * share:.1f}%"


def number(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def with_interval(interval: Interval, unit_size: float | None = None) -> str:
    """As a percentage, or with `unit_size`, as a multiple of it."""
    value, low, high = (
        percent(part) if unit_size is None else number(float(f"{part * unit_size:.3g}")) for part in interval
    )
    return f"{value} ({low} to {high})"


def area_unit(size: PixelSize | None, pixels: int) -> tuple[str, float]:
    """A unit that suits an image of this many pixels, and one pixel's area in it."""
    if size is None:
        return "Pixels", 1.0
    unit, each = size.unit, size.width * size.height
    while each * pixels >= 1e7 and unit in _THOUSAND_TIMES:
        unit, each = _THOUSAND_TIMES[unit], each / 1e6
    return f"{unit}²", each


def figures(confusion: Confusion) -> dict[str, str]:
    return {
        "Accuracy on accepted": percent(confusion.accuracy),
        "Balanced accuracy": percent(confusion.balanced_accuracy),
        "Kappa": UNKNOWN if confusion.kappa is None else f"{confusion.kappa:.3f}",
        "Coverage": percent(confusion.coverage),
        "Rejected": percent(confusion.reject_rate),
        "Mean loss": UNKNOWN if confusion.mean_loss is None else f"{confusion.mean_loss:.3g}",
    }


def means_and_spreads(values: Array) -> list[str]:
    """For each channel of (n, C) samples, its mean and σ."""
    means, spreads = values.mean(axis=0, dtype=np.float64), values.std(axis=0, dtype=np.float64, ddof=len(values) > 1)
    return [f"{number(mean)} ± {number(float(f'{spread:.3g}'))}" for mean, spread in zip(means, spreads, strict=True)]
