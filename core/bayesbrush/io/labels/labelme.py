"""labelme's shapes."""

import base64
import io
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import PIL.Image
import shapely

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Image
from bayesbrush.io.labels.outlines import Outline, OutlineFile, line_or_point, moved, polygon_or_less
from bayesbrush.io.labels.placing import stored_size, stored_to_upright, turned_note
from bayesbrush.project.regions import ellipse_corners
from bayesbrush.project.runs import Runs


class _Shape(msgspec.Struct):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None
    mask: str | None = None  # a PNG in base 64, whose top left corner is at the first point


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_height: int | None = None
    image_width: int | None = None


def read_labelme(path: Path, content: Any, image: Image) -> OutlineFile:
    file = msgspec.convert(content, _File, strict=False)
    outlines = [
        Outline(
            _geometry(shape, image),
            {"label": shape.label, "name": shape.label},
            is_ellipse=shape.shape_type == "circle",
        )
        for shape in file.shapes
        if shape.points
    ]
    size = file.image_height, file.image_width
    if None in size or size == image.shape[:2]:
        return OutlineFile(moved(outlines, lambda points: points), class_field="label", later_wins=True)
    # labelme turns a photo upright, but its early versions did not.
    if size == stored_size(image):
        turned = moved(outlines, lambda points: stored_to_upright(points, image))
        return OutlineFile(turned, (turned_note(path),), class_field="label", later_wins=True)
    raise BayesBrushError(
        f"{path.name} was drawn on an image of {size[1]} × {size[0]} pixels, but this image's size is "
        f"{image.shape[1]} × {image.shape[0]}."
    )


def _geometry(shape: _Shape, image: Image) -> Any:
    points = np.array(shape.points)
    if not np.isfinite(points).all():
        raise ValueError(f"a point of “{shape.label}” is not a finite number")
    match shape.shape_type:
        case "rectangle":
            return shapely.box(*points.min(axis=0), *points.max(axis=0))
        case "circle":
            centre, radius = points[0], np.linalg.norm(points[-1] - points[0])
            return shapely.Polygon(ellipse_corners(*centre - radius, *centre + radius))
        case "line" | "linestrip":
            return line_or_point(points)
        case "point" | "points":
            return shapely.MultiPoint(points)
        case "mask":
            return _mask_area(shape, image)
        case None | "polygon" | "rotation" | "oriented_rectangle":
            return polygon_or_less(points)
    raise ValueError(f"it has a shape of an unknown type, “{shape.shape_type}”")


def _mask_area(shape: _Shape, image: Image) -> Any:
    with PIL.Image.open(io.BytesIO(base64.b64decode(shape.mask or "")), formats=["PNG"]) as picture:
        if max(picture.size) > max(image.shape[:2]) + 1:
            raise ValueError("a shape's mask is larger than the image")
        mask = np.asarray(picture.convert("L")) > 0
    left, top = map(int, shape.points[0])
    runs = Runs.of_mask(mask, Box(top, left, top + mask.shape[0], left + mask.shape[1]))
    return shapely.union_all(shapely.box(runs.starts, runs.rows, runs.stops, runs.rows + 1)).simplify(0)
