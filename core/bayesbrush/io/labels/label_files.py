"""Labels made elsewhere: label images, colour masks and Labkit's `.labeling`."""

from pathlib import Path

import msgspec
import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.data.image import Block, Image
from bayesbrush.io.files import reading
from bayesbrush.io.images.opening import open_image
from bayesbrush.project.imports import ForeignClass, LabelImport
from bayesbrush.project.labels import MOST_LABELLED_PIXELS

_STRIP_PIXELS = 2**22
_COLOUR_FLAG = 1 << 24


def read_labels(path: Path, size: tuple[int, int], zero_is_class: bool = False) -> LabelImport:
    """Labels for an image of (height, width) `size`. With `zero_is_class`, 0 or black is the first class."""
    if path.suffix.lower() == ".labeling":
        return _read_labkit(path, size)
    with reading(path, "an image"), path.open("rb") as file:
        if file.read(2) == b"\xff\xd8":
            raise BayesBrushError(f"{path.name} is a JPEG, which blurs labels, so save the original as PNG or TIFF.")
    image = open_image(path, as_labels=True)
    if image.shape[2] not in (1, 3) or image.metadata.plane_axes:
        raise BayesBrushError(f"{path.name} is not a label image: it has more than one plane of ids or colours.")
    indices, codes = _labelled_pixels(path, image, zero_is_class)
    found, members = np.unique(codes, return_inverse=True)
    if len(found) > len(CLASS_IDS):
        raise BayesBrushError(
            f"{path.name} is not a label image: it has {len(found):,} different values, and at most "
            f"{len(CLASS_IDS)} classes fit (lossy compression and smoothed edges blur labels)."
        )
    if image.shape[2] == 3:
        colours = [(code - _COLOUR_FLAG).to_bytes(3) for code in found.tolist()]
        if any(len(set(colour)) > 1 for colour in colours):
            return LabelImport(image.shape[:2], indices, members, [ForeignClass(colour="#" + c.hex()) for c in colours])
        found = found & 255
    if len(wrong := found[(found < 0) | (found != np.floor(found))]):
        raise BayesBrushError(f"{path.name} is not a label image: {wrong[0]:g} is not a class number.")
    values = [int(value) for value in found]
    if zero_is_class:
        # A mask of 0 and 255 means the first class and the second.
        ids = [2 if values == [0, 255] and value else value + 1 for value in values]
        return LabelImport(image.shape[:2], indices, members, [ForeignClass(id=class_id) for class_id in ids])
    return LabelImport(image.shape[:2], indices, members, [ForeignClass(id=value) for value in values])


def _labelled_pixels(path: Path, image: Image, zero_is_class: bool) -> tuple[Array, Array]:
    height, width = image.shape[:2]
    rows = max(1, _STRIP_PIXELS // width)
    indices, codes, count = [], [], 0
    for top in range(0, height, rows):
        block = image.read(image.bounds._replace(top=top, bottom=min(top + rows, height)))
        labelled = np.ones(block.pixels.shape[:2], bool) if zero_is_class else block.pixels.any(axis=2)
        found = np.flatnonzero(labelled if block.valid is None else labelled & block.valid)
        if (count := count + len(found)) > MOST_LABELLED_PIXELS:
            raise BayesBrushError(f"{path.name} labels more than {MOST_LABELLED_PIXELS:,} pixels, which is the limit.")
        indices.append(found + top * width)
        codes.append(_codes(block, found))
    return np.concatenate(indices), np.concatenate(codes)


def _codes(block: Block, indices: Array) -> Array:
    values = block.pixels.reshape(-1, block.pixels.shape[2])[indices]
    if values.shape[1] == 1:
        return values[:, 0]
    if values.dtype != np.uint8:
        raise BayesBrushError("A colour mask must have 8 bits a channel.")
    return np.asarray(values @ np.array([1 << 16, 1 << 8, 1]) + _COLOUR_FLAG)


class _Interval(msgspec.Struct):
    max: list[int]
    min: list[int] = []


class _Labeling(msgspec.Struct):
    interval: _Interval
    labels: dict[str, list[list[int]]]
    colors: dict[str, str] = {}


def _read_labkit(path: Path, size: tuple[int, int]) -> LabelImport:
    with reading(path, "a Labkit labeling"):
        labeling = msgspec.json.decode(path.read_bytes(), type=_Labeling)
        origin = np.array(labeling.interval.min or 0)
        extent = (np.array(labeling.interval.max) - origin + 1).tolist()
        if len(extent) < 2 or max(extent[2:], default=1) > 1:
            raise ValueError("only two-dimensional labelings can be imported")
        if any(len(point) != len(extent) for points in labeling.labels.values() for point in points):
            raise ValueError(f"a point does not have {len(extent)} coordinates")
        groups = [np.array(points, np.int64).reshape(-1, len(extent)) - origin for points in labeling.labels.values()]
        points = np.concatenate([np.empty((0, len(extent)), np.int64), *groups])
        if ((points < 0) | (points >= extent)).any():
            raise ValueError("a point lies outside its interval")
    (width, height), (x, y) = extent[:2], points.T[:2]
    if (height, width) != size and (width, height) == size:
        width, height, x, y = height, width, y, x
    members = np.repeat(np.arange(len(groups)), [len(group) for group in groups])
    # Labkit lets labels overlap; the first listed wins.
    indices, first = np.unique(y * width + x, return_index=True)
    classes = [ForeignClass(name, colour=labeling.colors.get(name, "").lower() or None) for name in labeling.labels]
    return LabelImport((height, width), indices, members[first], classes)
