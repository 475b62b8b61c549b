"""Reading ImageJ's ROIs, alone or in a set."""

import math
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from roifile import ROI_COLOR_NONE, ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.image import Image
from bayesbrush.io.labels.formats import members
from bayesbrush.io.labels.outlines import (
    Outline,
    OutlineFile,
    left_out_note,
    line_or_point,
    moved,
    polygon_or_less,
    valid_area,
)
from bayesbrush.io.labels.placing import named_plane, slowest_first, stored_to_upright, turned_note
from bayesbrush.project.regions import ellipse_corners

_LARGEST_SET = 256 * 2**20  # bytes, unpacked
_AUTOMATIC_NAME = r"\d{3,}(-\d{3,}){1,2}(-\d+)*"  # its slice, row and column
_NAME_WITH_SLICE = r"(\d{4,})-\d{4,}-\d{4,}"
_LINES = (ROI_TYPE.LINE, ROI_TYPE.FREELINE, ROI_TYPE.POLYLINE, ROI_TYPE.ANGLE)
MOVE_TO, LINE_TO, QUADRATIC_TO, CUBIC_TO, CLOSE = range(5)  # the steps of a composite's path
_CURVE_STEPS = 32


def read_rois(path: Path, image: Image) -> OutlineFile:
    rois = [part for roi in _rois(path) for part in _by_slice(roi)]
    drawings = [roi.name for roi in rois if roi.subtype in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE, ROI_SUBTYPE.ARROW)]
    rois = [roi for roi in rois if roi.subtype not in (ROI_SUBTYPE.TEXT, ROI_SUBTYPE.IMAGE, ROI_SUBTYPE.ARROW)]
    outlines = [
        Outline(
            _geometry(roi),
            {"name": roi.name, "class": class_name, "excluded": roi.properties.get("excluded")} | _markings(roi),
            plane=_plane(path, roi, image),
            is_ellipse=roi.roitype == ROI_TYPE.OVAL,
            line_width=max(roi.float_stroke_width or roi.stroke_width, 1) if roi.roitype in _LINES else 1,
        )
        for roi, class_name in zip(rois, _class_names(path, rois), strict=True)
    ]
    notes = left_out_note(path, drawings, "of text, arrows or pictures")
    if image.metadata.orientation != 1:
        notes.append(turned_note(path))
    return OutlineFile(
        moved(outlines, lambda points: stored_to_upright(points, image)), tuple(notes), class_field="class"
    )


def _rois(path: Path) -> Iterator[Any]:
    def named(content: bytes, file_name: str) -> Any:
        roi = ImagejRoi.frombytes(content)
        return replace(roi, name=roi.name or Path(file_name).stem)

    with path.open("rb") as file:
        if file.read(2) != b"PK":
            file.seek(0)
            yield named(file.read(_LARGEST_SET), path.name)
            return
        with zipfile.ZipFile(file) as archive:
            if not (found := members(archive, ".roi")):
                raise BayesBrushError(f"{path.name} is a zip file with neither ImageJ ROIs nor a shapefile in it.")
            if sum(member.file_size for member in found) > _LARGEST_SET:
                raise ValueError(f"it unpacks to more than {_LARGEST_SET >> 20} MiB")
            yield from (named(archive.read(member), member.filename) for member in found)


def _by_slice(roi: Any) -> list[Any]:
    """The multi-point tool keeps a slice for each point, so such a ROI becomes one for each slice."""
    slices = roi.counter_positions
    if roi.roitype != ROI_TYPE.POINT or slices is None or not slices.any():
        return [roi]

    def on_slice(number: int) -> Any:
        names = "integer_coordinates", "subpixel_coordinates"
        own = {name: points[slices == number] for name in names if (points := getattr(roi, name)) is not None}
        return replace(roi, **own, position=number, z_position=0, t_position=0)

    return [on_slice(number) for number in np.unique(slices).tolist()]


def _markings(roi: Any) -> dict[str, Any]:
    colour = None if roi.stroke_color == ROI_COLOR_NONE else roi.hexcolor(roi.stroke_color)
    return {"group": roi.group or None, "colour": colour}


def _class_names(path: Path, rois: list[Any]) -> list[Any]:
    """From the names that the user gave; failing those, from groups, colours, or the file's own name."""
    names = [None if re.fullmatch(_AUTOMATIC_NAME, roi.name) else roi.name for roi in rois]
    if not any(names):
        if any(roi.group for roi in rois):
            return [f"Group {roi.group}" if roi.group else None for roi in rois]
        colours = [_markings(roi)["colour"] for roi in rois]
        return [colour or "No colour" for colour in colours] if len(set(colours)) > 1 else [path.stem] * len(rois)
    # ImageJ tells twins apart as “leaf” and “leaf-1”, and users number them too. “type-1” and “type-2” alone differ.
    stems = {name: re.sub(r"(?<=\S)[-_ ]\d+(-\d+)*$", "", name) for name in names if name}
    all_numbered = all(name != stem for name, stem in stems.items()) and len(set(stems.values())) > 1
    return [stems[name] if name and (all_numbered or stems[name] in stems) else name for name in names]


def _plane(path: Path, roi: Any, image: Image) -> dict[str, int] | None:
    axes = image.metadata.plane_axes
    if roi.z_position or roi.t_position:
        return named_plane(path, image, max(roi.z_position - 1, 0), max(roi.t_position - 1, 0))
    # With no position, the ROI Manager goes by the slice that an automatic name begins with.
    named = re.match(_NAME_WITH_SLICE, roi.name) if axes else None
    if (position := roi.position if roi.position > 0 else int(named[1]) if named else 0) <= 0:
        return None
    # A position counts every channel of a hyperstack, but an RGB picture once.
    planes, channels = math.prod(axes.values()), image.shape[2]
    is_rgb = (
        channels == 3 and image.dtype == np.uint8 and (image.metadata.interleaved or "C" not in image.metadata.axes)
    )
    number = (position - 1) // (1 if is_rgb else channels)
    if number >= planes:
        raise BayesBrushError(f"{path.name} has a ROI on slice {position}, which the image does not have.")
    order = slowest_first(axes)
    return dict(zip(order, map(int, np.unravel_index(number, [axes[axis] for axis in order])), strict=True))


def _geometry(roi: Any) -> Any:
    if roi.composite:
        areas = [valid_area([[ring]]) for ring in _path_rings(roi.multi_coordinates.tolist()) if len(ring) >= 3]
        while len(areas) > 1:  # in pairs, since one at a time takes the square of their number
            checkpoint()
            areas = [reduce(shapely.symmetric_difference, areas[at : at + 2]) for at in range(0, len(areas), 2)]
        return areas[0] if areas else shapely.Polygon()
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        left, top, right, bottom = roi.left, roi.top, roi.right, roi.bottom
        if roi.subpixelrect:
            left, top, right, bottom = roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd
        if roi.roitype == ROI_TYPE.OVAL:
            return shapely.Polygon(ellipse_corners(left, top, right, bottom))
        if radius := min(roi.rounded_rect_arc_size, right - left, bottom - top) / 2:
            corners = [(x, y) for x in (left + radius, right - radius) for y in (top + radius, bottom - radius)]
            return shapely.MultiPoint(corners).convex_hull.buffer(radius, quad_segs=_CURVE_STEPS)
        return shapely.box(left, top, right, bottom)
    points = np.asarray(roi.coordinates(), float)
    if roi.options & ROI_OPTIONS.SPLINE_FIT and len(points) >= 3:
        points = _spline(points, closed=roi.roitype not in _LINES)
    # Areas are counted from a pixel's corner, but lines and points from its centre.
    if roi.roitype == ROI_TYPE.POINT:
        return shapely.MultiPoint(points + 0.5)
    return line_or_point(points + 0.5) if roi.roitype in _LINES else polygon_or_less(points)


def _path_rings(path: list[float]) -> list[Array]:
    """The closed figures of a Java path, whose curves become short lines."""
    rings: list[list[Array]] = []
    steps, at = np.linspace(0, 1, _CURVE_STEPS + 1)[1:, None], 0
    while at < len(path):
        kind = int(path[at])
        count = {MOVE_TO: 1, LINE_TO: 1, QUADRATIC_TO: 2, CUBIC_TO: 3, CLOSE: 0}[kind]
        points = np.reshape(path[at + 1 : at + 1 + 2 * count], (count, 2))
        at += 1 + 2 * count
        if kind == MOVE_TO:
            rings.append([])
        if count > 1:
            controls = enumerate([rings[-1][-1], *points])
            points = np.sum([math.comb(count, n) * steps**n * (1 - steps) ** (count - n) * p for n, p in controls], 0)
        rings[-1].extend(points)
    return [np.array(ring) for ring in rings]


def _spline(knots: Array, closed: bool) -> Array:
    """ImageJ saves only the knots of a fitted spline, which it spaces by the square roots of their distances."""
    from scipy.interpolate import CubicSpline

    knots = np.vstack([knots, knots[:1]]) if closed else knots
    gaps = np.maximum(np.sqrt(np.linalg.norm(np.diff(knots, axis=0), axis=1)), 0.001)
    along = np.r_[0, np.cumsum(gaps)]
    spline = CubicSpline(along, knots, bc_type="periodic" if closed else "natural")
    return np.asarray(spline(np.linspace(0, along[-1], _CURVE_STEPS * len(gaps) + 1)))
