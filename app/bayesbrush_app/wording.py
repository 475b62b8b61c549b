"""Figures as the window, the report and the command line all write them."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.words import counted
from bayesbrush.data.calibration import PixelSize, length_unit, pixel_area
from bayesbrush.data.ids import REJECT, SOMETHING_ELSE
from bayesbrush.evaluation.change_check import ChangeEstimate
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.evaluation.map_check import Interval, map_signature
from bayesbrush.measure.objects.table import Objects
from bayesbrush.project.document import Category, MapCheck, Project
from bayesbrush.tables.change import Change, Transition
from bayesbrush.tables.comparison import Comparison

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


def p_value(p: float | None) -> str:
    return "no p" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def in_percent(found: Comparison) -> bool:
    return found.question.measure.split(" of ")[0].endswith(("share", "fraction"))


def measure_title(found: Comparison) -> str:
    unit = "%" if in_percent(found) else found.unit
    return found.question.measure.replace("_", " ") + (f" ({unit})" if unit else "")


def comparison_cells(found: Comparison) -> list[list[str]]:
    """A header, and a row for each group."""
    shown: Callable[[float | None], str] = percent if in_percent(found) else number
    rows = [[found.question.by, "n", "Corrected mean" if found.is_checked else "Mean", "Difference (95%)", "p"]]
    for group, contrast in zip(found.groups, [None, *found.contrasts], strict=True):
        rows.append([group.name, str(len(group.values)), shown(group.mean), "reference", ""])
        if contrast:
            ends = "" if contrast.p is None else f" ({shown(contrast.low)} to {shown(contrast.high)})"
            rows[-1][3:] = shown(contrast.difference) + ends, p_value(contrast.p).removeprefix("p ").removeprefix("= ")
    return rows


def _change_unit(change: Change) -> tuple[str, float]:
    """Ground that is measured in metres is shown in hectares, unless the project has a unit."""
    size, pixels = change.pixel_size, sum(one.pixels for one in change.transitions)
    is_land = size and size.unit == "m" and size.area * pixels >= 1e5
    unit, each = area_unit(size, pixels, change.legend.area_unit or ("ha" if is_land else None))
    return unit if size else "pixels", each


def change_cells(change: Change, found: ChangeEstimate | None = None) -> list[list[str]]:
    """A header, and a row for each pair of actions: the largest changes first, and then what stayed as it was."""
    project, (unit, each) = change.legend.project, _change_unit(change)
    mapped, pairs = {one[:2]: one for one in change.transitions}, found.pairs if found else {}
    unmapped = [Transition(*pair, 0, 0) for pair in pairs if pair not in mapped and set(pair) <= set(project.class_ids)]
    rows = [["From", "To", f"Mapped ({unit})", *(["Corrected (95%)"] if found else [])]]
    for one in sorted([*change.transitions, *unmapped], key=lambda one: (not one.is_change, -one.ground)):
        corrected = with_interval(pairs[one[:2]], each) if one[:2] in pairs else UNKNOWN
        rows.append([*project.names(one[:2]), number(one.ground * each), *([corrected] if found else [])])
    return rows


def change_sentence(change: Change, found: ChangeEstimate | None = None) -> str:
    (unit, each), clear = _change_unit(change), sum(one.ground for one in change.transitions)
    hidden = f" Left out, as hidden or missing on one: {counted(change.hidden, 'pixel')}." if change.hidden else ""
    checked = (
        f"By {counted(found.points, 'random point')}, {with_interval(found.changed, each)} {unit} truly changed."
        if found
        else "That is unchecked: an error on either map looks like change, so check it before you quote it."
    )
    return (
        f"{number(clear * each)} {unit} are clear on both dates.{hidden} The maps differ on "
        f"{number(change.changed * each)} {unit}, which is {percent(change.changed / clear)}. {checked}"
    )


def as_columns(rows: Sequence[Sequence[str]]) -> str:
    """A table for a terminal, with its first column to the left."""
    widths = [max(len(row[column]) for row in rows if column < len(row)) for column in range(len(rows[0]))]
    return "\n".join(
        " ".join([row[0].ljust(widths[0]), *(c.rjust(w + 1) for c, w in zip(row[1:], widths[1:], strict=False))])
        for row in rows
    )


def about_limits(project: Project, objects: Objects) -> str:
    """What the smallest size left out of each class."""
    unit, is_automatic = objects.stack.size_unit, objects.settings.min_size is None
    parts = [
        f"{counted(limit.dropped, 'speck' if is_automatic else 'object')} under {number(limit.smallest)} {unit}"
        + (f" of {project.categories[class_id].name}" if len(objects.limits) > 1 else "")
        for class_id, limit in objects.limits.items()
        if limit.dropped and class_id in project.categories
    ]
    return f"Left out: {', '.join(parts)}." if parts else ""
