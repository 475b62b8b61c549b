"""Label images: class numbers or colours, on one plane or on each of a stack's."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.data.image import ArrayImage, Image
from bayesbrush.data.stacks import planes_of
from bayesbrush.io.geo.projection import grid_offset
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.labels.placing import matching_planes, on_image, require_few_enough
from bayesbrush.project.imports import ForeignClass, FoundLabels, LabelImport, LabelOptions

_STRIP_PIXELS = 2**22
_LARGEST_OFFSET = 0.25  # pixels
_COLOUR = 1 << 24  # added to a colour's code, to tell it from a grey value
_DARK = 32  # no colour mask is this dark throughout


def read_label_image(path: Path, image: Image, options: LabelOptions) -> FoundLabels:
    labels = open_label_image(path)
    planes = marked_pixels(path, labels, image, options)
    codes = np.unique(np.concatenate([np.unique(marks.members) for marks in planes])).tolist()
    if len(codes) > len(CLASS_IDS):
        raise BayesBrushError(
            f"{path.name} is not a label image: it has {len(codes):,} different values, and at most "
            f"{len(CLASS_IDS)} classes fit (lossy compression and smoothed edges blur labels)."
        )
    if wrong := [code for code in codes if code < 0 or code != int(code)]:
        raise BayesBrushError(
            f"{path.name} is not a label image: {wrong[0]:g} is not a class number; if it means unlabelled, give it "
            "as the void value."
        )
    classes = _classes([int(code) for code in codes], labels.shape[2] == 3, options)
    planes = [replace(marks, members=np.searchsorted(codes, marks.members), classes=classes) for marks in planes]
    notes = []
    if 255 in codes and len(set(codes) - {0}) > 1 and max(codes[:-1]) < _DARK:
        notes.append(f"In {path.name} 255 is read as a class; if it means unlabelled, give it as the void value.")
    found = FoundLabels(labels.shape[:2], classes, [marks for marks in planes if len(marks.indices)], tuple(notes))
    # A label image with an orientation of its own has been turned by that.
    if labels.metadata.orientation != 1 and found.size == image.shape[:2]:
        return found
    found = on_image(path, found, image, made_as_stored=False)
    _require_same_place(path, labels, image)
    return found


def open_label_image(path: Path) -> Image:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(2) == b"\xff\xd8":
                raise BayesBrushError(
                    f"{path.name} is a JPEG, which blurs labels, so save the original as PNG or TIFF."
                )
    return open_image(path, as_labels=True)


def marked_pixels(path: Path, labels: Image, image: Image, options: LabelOptions) -> list[LabelImport]:
    """The labelled pixels of every plane, with each pixel's value or colour code as its member."""
    found, count = [], 0
    for plane, layer in _layers(path, labels, image):
        height, width = layer.shape[:2]
        rows = max(1, _STRIP_PIXELS // width)
        indices, codes = [], []
        for top in range(0, height, rows):
            checkpoint()
            pixels, valid = layer.read(layer.bounds._replace(top=top, bottom=min(top + rows, height)))
            labelled = np.ones(pixels.shape[:2], bool) if options.zero_is_class else pixels.any(axis=2)
            where = np.flatnonzero(labelled if valid is None else labelled & valid)
            values = _codes(path, pixels.reshape(-1, pixels.shape[2])[where])
            kept = ~np.isin(values, _void_codes(options))
            require_few_enough(path, count := count + int(kept.sum()))
            indices.append(where[kept] + top * width)
            codes.append(values[kept])
        found.append(LabelImport((height, width), np.concatenate(indices), np.concatenate(codes), [], plane=plane))
    return found


def _layers(path: Path, labels: Image, image: Image) -> Iterator[tuple[dict[str, int], Image]]:
    """Each plane of the image that the file covers, with its labels."""
    axes, channels = labels.metadata.plane_axes, labels.shape[2]
    if not axes and _channels_are_planes(labels, image):
        pixels, valid = labels.read(labels.bounds)
        for number, plane in enumerate(matching_planes(path, {"P": channels}, image)):
            yield plane, ArrayImage(pixels[..., number], valid)
        return
    if channels not in (1, 3):
        raise BayesBrushError(f"{path.name} is not a label image: it has more than one plane of ids or colours.")
    for plane, own in zip(matching_planes(path, axes, image), planes_of(labels), strict=True):
        yield plane, labels.at_plane(own)


def _channels_are_planes(labels: Image, image: Image) -> bool:
    """An array saved with no axes named opens with its planes as channels, or even as red, green and blue."""
    if labels.shape[2] == 1 or labels.shape[2] != np.prod(list(image.metadata.plane_axes.values())):
        return False
    if labels.shape[2] != 3 or labels.dtype != np.uint8:
        return True
    pixels = labels.read(labels.bounds).pixels
    return bool(pixels.max() < _DARK and (pixels != pixels[..., :1]).any())


def _codes(path: Path, values: Array) -> Array:
    """(n,) from (n, 1) values or (n, 3) colours. A grey is its own value, however it was saved."""
    if values.shape[1] == 1:
        return values[:, 0]
    if values.dtype != np.uint8:
        raise BayesBrushError(f"{path.name} is a colour mask, which must have 8 bits a channel.")
    is_grey = (values == values[:, :1]).all(axis=1)
    return np.where(is_grey, values[:, 0], values @ np.array([1 << 16, 1 << 8, 1]) + _COLOUR)


def _void_codes(options: LabelOptions) -> list[float]:
    if options.void is None:
        return []
    void = str(options.void).strip()
    try:
        if not void.startswith("#"):
            return [float(void)]
        red, green, blue = colour = bytes.fromhex(void[1:])
    except ValueError:
        raise BayesBrushError(
            f"For a label image the void value must be a number, or a colour like #e0e0c0, and not “{void}”."
        ) from None
    return [red if red == green == blue else int.from_bytes(colour) + _COLOUR]


def _classes(codes: list[int], has_colour_channels: bool, options: LabelOptions) -> list[ForeignClass]:
    if has_colour_channels and max(codes, default=0) >= _COLOUR:
        return [_colour_class(code, options) for code in codes]
    classes = [numbered_class(code, options) for code in codes]
    if options.zero_is_class and codes in ([0, 255], [255]):
        classes[-1] = replace(classes[-1], id=2)  # a mask of 0 and 255 means the first class and the second
    return classes


def _colour_class(code: int, options: LabelOptions) -> ForeignClass:
    if code < _COLOUR:
        return replace(numbered_class(code, options), id=None, colour="#" + f"{code:02x}" * 3)
    colour = f"#{code - _COLOUR:06x}"
    return ForeignClass(colour=colour, label_value=colour)


def numbered_class(value: int, options: LabelOptions) -> ForeignClass:
    number = value + 1 if options.zero_is_class else value
    return ForeignClass(id=number, label_value=str(number))


def _require_same_place(path: Path, labels: Image, image: Image) -> None:
    ours, theirs = image.metadata.georeference, labels.metadata.georeference
    if ours and theirs and (offset := grid_offset(ours, theirs, image.shape[:2])) > _LARGEST_OFFSET:
        distance = f"up to {offset:,.1f} pixels from the image's" if np.isfinite(offset) else "elsewhere on the globe"
        raise BayesBrushError(
            f"{path.name} is on another grid: its corners lie {distance}, so resample it to the image's grid, "
            "for example with gdalwarp -r near."
        )
