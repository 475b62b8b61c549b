"""Where a file's pixels and planes lie in an image."""

import itertools
import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Image
from bayesbrush.project.imports import ForeignClass, FoundLabels, LabelImport
from bayesbrush.project.labels import MOST_LABELLED_PIXELS

_TRANSPOSED, _UPSIDE_DOWN, _MIRRORED = (5, 6, 7, 8), (3, 4, 7, 8), (2, 3, 6, 7)  # EXIF orientations


def stored_size(image: Image) -> tuple[int, int]:
    """The (H, W) that programs see which ignore a photo's orientation: Fiji, Labkit and ilastik."""
    height, width = image.shape[:2]
    return (width, height) if image.metadata.orientation in _TRANSPOSED else (height, width)


def stored_to_upright(points: Array, image: Image) -> Array:
    """(n, 2) x and y in the picture as its file stores it, in the picture as it is shown."""
    return _flipped(points[:, ::-1] if image.metadata.orientation in _TRANSPOSED else points, image)


def upright_to_stored(points: Array, image: Image) -> Array:
    points = _flipped(points, image)
    return points[:, ::-1] if image.metadata.orientation in _TRANSPOSED else points


def _flipped(points: Array, image: Image) -> Array:
    flips = [image.metadata.orientation in _MIRRORED, image.metadata.orientation in _UPSIDE_DOWN]
    return np.where(flips, np.array(image.shape[1::-1]) - points, points)


def turned_note(path: Path) -> str:
    return f"The photo is stored on its side or flipped, so what {path.name} marks was turned with it."


def on_image(path: Path, found: FoundLabels, image: Image, made_as_stored: bool) -> FoundLabels:
    """Labels on the image's own grid, or a refusal.

    Where their size does not tell whether they were made on a photo as stored or as shown, `made_as_stored` does.
    """
    height, width = size = image.shape[:2]
    fits_stored = image.metadata.orientation != 1 and found.size == stored_size(image)
    if fits_stored and (made_as_stored or found.size != size):
        planes = [_turned(labels, image) for labels in found.planes]
        return FoundLabels(size, found.classes, planes, (*found.notes, turned_note(path)))
    if found.size != size:
        raise BayesBrushError(
            f"In {path.name} the labels are {found.size[1]} × {found.size[0]} pixels, but the image's size is "
            f"{width} × {height}."
        )
    return replace(found, notes=(*found.notes, upright_note(path))) if fits_stored else found


def upright_note(path: Path) -> str:
    return (
        f"The photo is stored on its side or flipped, and {path.name} is taken to fit it upright, as it is shown; "
        "check that it does."
    )


def _turned(labels: LabelImport, image: Image) -> LabelImport:
    y, x = np.divmod(labels.indices, labels.size[1])
    x, y = stored_to_upright(np.column_stack([x, y]) + 0.5, image).astype(np.int64).T
    indices = y * image.shape[1] + x
    order = np.argsort(indices)
    return replace(labels, size=image.shape[:2], indices=indices[order], members=labels.members[order])


def matching_planes(path: Path, axes: dict[str, int], image: Image) -> list[dict[str, int]]:
    """The image's plane for each of a file's, which run along `axes` with the last fastest.

    Programs disagree on whether a plain stack is in depth or in time, so a lone axis matches by its length.
    """
    theirs, ours = {name: size for name, size in axes.items() if size != 1}, image.metadata.plane_axes
    if not theirs:
        return [image.plane]
    if theirs == ours:
        order = list(theirs)
    elif len(theirs) == 1 and math.prod(theirs.values()) == math.prod(ours.values()):
        order = slowest_first(ours)
    else:
        raise BayesBrushError(f"{path.name} has {_described(theirs)}, but the image has {_described(ours)}.")
    places = itertools.product(*(range(ours[name]) for name in order))
    return [{name: place[order.index(name)] for name in ours} for place in places]


def slowest_first(axes: dict[str, int]) -> list[str]:
    """The order in which ImageJ numbers planes: all depths of one time, then the next time."""
    return sorted(axes, key=lambda name: name == "Z")


def _described(axes: dict[str, int]) -> str:
    sizes = " × ".join(f"{size} along {name}" for name, size in axes.items())
    return f"{math.prod(axes.values())} planes ({sizes})" if axes else "one plane"


def from_points(
    size: tuple[int, int], planes: list[dict[str, int]], points: Array, members: Array, classes: list[ForeignClass]
) -> FoundLabels:
    """From (3, n) places in `planes`, rows and columns. Where a pixel is given twice, the first wins."""
    numbers, rows, columns = points
    places, first = np.unique((numbers * size[0] + rows) * size[1] + columns, return_index=True)
    numbers, indices = np.divmod(places, size[0] * size[1])
    found = []
    for number in np.unique(numbers).tolist():
        part = slice(*np.searchsorted(numbers, [number, number + 1]))
        found.append(LabelImport(size, indices[part], members[first[part]], classes, plane=planes[number]))
    return FoundLabels(size, classes, found)


def require_few_enough(path: Path, pixels: int) -> None:
    if pixels > MOST_LABELLED_PIXELS:
        raise BayesBrushError(f"{path.name} labels more than {MOST_LABELLED_PIXELS:,} pixels, which is the limit.")


def named_plane(path: Path, image: Image, depth: int, time: int) -> dict[str, int]:
    """The plane at a depth and a time, each counted from 0. Either may stand for a stack's lone axis."""
    axes = image.metadata.plane_axes
    plane = {"Z": depth, "T": time}
    if len(axes) == 1 and not (depth and time):
        plane = dict.fromkeys(axes, depth or time)
    if not all(0 <= index < axes.get(axis, 1) for axis, index in plane.items()):
        raise BayesBrushError(
            f"{path.name} has an outline at depth {depth + 1} and time {time + 1}, but the image has "
            f"{_described(axes)}."
        )
    return {axis: plane.get(axis, 0) for axis in axes}
