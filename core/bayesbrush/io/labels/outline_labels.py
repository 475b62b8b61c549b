"""Outlines as labels: polygons are filled, and lines and points are strokes."""

import math
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush._util.words import comparable, counted
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.data.image import Image
from bayesbrush.io.labels.fields import ClassFieldNeeded, candidate_fields, class_field, class_numbers, is_whole_number
from bayesbrush.io.labels.label_images import numbered_class
from bayesbrush.io.labels.outlines import (
    Outline,
    OutlineFile,
    field_text,
    left_out_note,
    parts,
    polygons_of,
    repair_note,
)
from bayesbrush.io.labels.placing import require_few_enough
from bayesbrush.project.imports import ForeignClass, FoundLabels, LabelImport, LabelOptions
from bayesbrush.project.labels import MOST_LABELLED_PIXELS
from bayesbrush.project.runs import Runs, ellipse_runs, polygon_runs
from bayesbrush.project.shapes import brush_segment, merged

_VOID = -1  # as a member
_LABELME_VOID = "__ignore__"
_QUPATH_REGION = "Region*"  # marks where to work, and is no class
_WIDEST_LINE = 1000
_THINNED_PIXELS = 4_000_000  # shared out equally among the outlines


class _Covered(NamedTuple):
    indices: Array
    member: int
    filled: bool
    size: int  # pixels, before any thinning


def outline_labels(path: Path, file: OutlineFile, image: Image, options: LabelOptions, thin: bool) -> FoundLabels:
    if not file.outlines:
        raise BayesBrushError(f"{path.name} holds no outlines.")
    field = class_field(path, file.outlines, options.class_field or file.class_field)
    values = [field_text(outline.fields.get(field)) if field else path.stem for outline in file.outlines]
    classes, members = _classes(path, file.outlines, field, values, options)

    patches: dict[tuple[tuple[str, int], ...], list[_Covered]] = {}
    classless, outside, count = [], [], 0
    areas = [_area(outline, image.bounds) for outline in file.outlines]
    thin = thin and not file.later_wins and sum(area.pixels for area in areas) > MOST_LABELLED_PIXELS
    for place, (outline, value, area) in enumerate(zip(file.outlines, values, areas, strict=True)):
        checkpoint()
        if comparable(value) not in members:
            classless.append(outline.called(place))
            continue
        strokes = _strokes(outline, image.bounds)
        if not area.pixels and not len(strokes):
            outside.append(outline.called(place))
            continue
        kept = _thinned(area, _THINNED_PIXELS / len(areas)) if thin else area
        require_few_enough(path, count := count + kept.pixels + len(strokes))
        member, plane = members[comparable(value)], image.plane if outline.plane is None else outline.plane
        on_plane = patches.setdefault(tuple((axis, plane.get(axis, 0)) for axis in image.metadata.plane_axes), [])
        on_plane.append(_Covered(kept.indices(image.shape[1]), member, filled=True, size=area.pixels))
        on_plane.append(_Covered(strokes, member, filled=False, size=len(strokes)))
    if not patches and outside:
        raise BayesBrushError(f"Every outline in {path.name} lies outside the image, or holds no pixel's centre.")
    if not patches:
        raise ClassFieldNeeded(f"No outline in {path.name} has a class in its field “{field}”.")

    planes, disputed = [], 0
    for place_in_stack, on_plane in sorted(patches.items()):
        # Where the format has no rule, an outline drawn inside another is the exception to it.
        ordered = on_plane if file.later_wins else sorted(on_plane, key=lambda patch: -patch.size)
        indices, painted, filled, overlap = _painted(ordered)
        planes.append(LabelImport(image.shape[:2], indices, painted, classes, filled, dict(place_in_stack)))
        disputed += overlap
    notes = [*file.notes, *repair_note(path, file.outlines), *left_out_note(path, classless, "with no class")]
    notes += left_out_note(path, outside, "outside the image, or too small to hold a pixel's centre")
    if field is None:
        notes.append(f"The outlines in {path.name} have no classes, so they are all “{path.stem}”.")
    elif not (options.class_field or file.class_field) and len(candidate_fields(file.outlines)) > 1:
        notes.append(f"The classes in {path.name} are taken from its field “{field}”.")
    if thin:
        notes.append(f"The outlines in {path.name} are too large to label whole, so a lattice of their pixels is.")
    if disputed and not file.later_wins:
        notes.append(f"In {path.name} classes overlap on {counted(disputed, 'pixel')}, where the smaller outline wins.")
    return FoundLabels(image.shape[:2], classes, [labels for labels in planes if len(labels.indices)], tuple(notes))


def _classes(
    path: Path, outlines: list[Outline], field: str | None, values: list[str], options: LabelOptions
) -> tuple[list[ForeignClass], dict[str, int]]:
    """The classes in order of first appearance, and each comparable value's place among them."""
    numbers = class_numbers(outlines, field) if field else {}
    classes: list[ForeignClass] = []
    members: dict[str, int] = {}
    for outline, value in zip(outlines, values, strict=True):
        if (key := comparable(value)) in members or value in ("", _QUPATH_REGION):
            continue
        if value == _LABELME_VOID or options.is_void(value):
            members[key] = _VOID
            continue
        members[key] = len(classes)
        if field and is_whole_number(value):
            classes.append(numbered_class(int(value), options))
        else:
            classes.append(ForeignClass(value, numbers.get(key), outline.colour))
    if len(classes) > len(CLASS_IDS):
        raise ClassFieldNeeded(
            f"The field “{field}” of {path.name} has {len(classes):,} different values, and at most "
            f"{len(CLASS_IDS)} classes fit."
        )
    return classes, members


def _area(outline: Outline, bounds: Box) -> Runs:
    checkpoint()
    if outline.is_ellipse and outline.geometry.area:
        left, top, right, bottom = outline.geometry.bounds
        return ellipse_runs(left, top, right, bottom, bounds)
    return Runs.union(polygon_runs(rings, bounds) for rings in polygons_of(outline.geometry))


def _thinned(area: Runs, most: float) -> Runs:
    """Steps are powers of two, so an outline inside another covers all of that one's lattice that lies in it."""
    return area if area.pixels <= most else area.lattice(2 ** math.ceil(math.log2(2 * area.pixels / most)))


def _strokes(outline: Outline, bounds: Box) -> Array:
    """The flat indices under its lines and points."""
    width = min(outline.line_width, _WIDEST_LINE)
    pieces = [np.empty(0, np.int64)]
    for part in parts(outline.geometry):
        if part.geom_type == "Polygon":
            continue
        for visible in parts(shapely.clip_by_rect(part, -width, -width, bounds.right + width, bounds.bottom + width)):
            points = shapely.get_coordinates(visible).tolist()
            pieces += [brush_segment(start, end, width, bounds) for start, end in pairwise([points[0], *points])]
    return merged(pieces)


def _painted(patches: list[_Covered]) -> tuple[Array, Array, Array, int]:
    """Each patch over those before it: indices, members, which are filled, and on how many pixels classes overlap."""
    lengths = [len(patch.indices) for patch in patches]
    indices = np.concatenate([patch.indices for patch in patches])
    order = np.argsort(indices, kind="stable")
    indices = indices[order]
    members = np.repeat(np.array([patch.member for patch in patches], np.int16), lengths)[order]
    filled = np.repeat([patch.filled for patch in patches], lengths)[order]
    covered = np.diff(indices, append=-1) == 0
    disputed = covered & (np.diff(members, append=_VOID) != 0)
    kept = ~covered & (members != _VOID)
    return indices[kept], members[kept], filled[kept], len(np.unique(indices[disputed]))
