"""Figures as the window, the report and the command line all write them."""

import re

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.calibration import PixelSize, length_unit, pixel_area
from bayesbrush.data.ids import REJECT, SOMETHING_ELSE
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.map_check import Interval, map_signature
from bayesbrush.project.document import Category, MapCheck, Project

UNKNOWN = "–"
_THOUSAND_TIMES = {"nm": "µm", "µm": "mm", "mm": "m", "m": "km"}
_MEANINGS = {
    REJECT: "Reject means unsure: the pixel is left undecided, and is drawn hatched.",
    SOMETHING_ELSE: "Something else: a pixel that is unlike every class.",
}


def explained(category: Category) -> str:
    """Its name, with the meaning of those that the user did not name."""
    return _MEANINGS.get(category.id, category.name)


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


def area_unit(size: PixelSize | None, pixels: int, chosen: str | None = None) -> tuple[str, float]:
    """The chosen unit, or else one that suits an image of this many pixels; and one pixel's area in it."""
    if size is None:
        return "Pixels", 1.0
    if chosen and length_unit(size.unit):
        each, unit = pixel_area(size, chosen)
        return unit, each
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


def check_caution(project: Project, check: MapCheck, regions: str = "") -> str:
    """Why a check may not describe the present map. `regions` is the signature of the image's regions now."""
    if check.regions_signature != regions:
        return "The regions have changed since the points were drawn, so these figures are for the earlier ones."
    if check.map_signature != map_signature(project):
        return "Stale: the map has changed since. The areas still hold; the matrix and accuracy are the earlier map's."
    return ""


def crs_name(crs: str) -> str:
    """Such as "WGS 84 / UTM zone 33N (EPSG:32633)", from WKT or a code."""
    name = re.match(r'\s*\w+\["([^"]+)"', crs)
    code = re.search(r'(?:AUTHORITY|ID)\["(\w+)",\s*"?(\d+)"?\]\]\s*$', crs)
    if name is None:
        return crs or "not stated"
    return f"{name[1]} ({code[1]}:{code[2]})" if code else name[1]
