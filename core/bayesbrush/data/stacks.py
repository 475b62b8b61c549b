"""Stacks whose planes are all in memory."""

import itertools
from dataclasses import replace

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage, Image, Metadata, Plane, Stack


def array_stack(pixels: Array, axes: str = "Z", valid: Array | None = None, metadata: Metadata | None = None) -> Image:
    """The first plane of a stack, whose `at_plane` gives the others.

    `axes` names the leading axes of `pixels`, so "TZ" takes (T, Z, H, W) or (T, Z, H, W, C). `valid` is (T, Z, H, W).
    """
    if pixels.ndim - len(axes) not in (2, 3):
        leading = ", ".join(axes)
        raise BayesBrushError(f"A stack must be ({leading}, H, W) or ({leading}, H, W, C), not {pixels.shape}.")
    sizes = {axis: size for axis, size in zip(axes, pixels.shape, strict=False) if size != 1}
    described = replace(metadata or Metadata(), plane_axes=sizes)

    def make_plane(plane: Plane) -> Image:
        where = tuple(plane.get(axis, 0) for axis in axes)
        return ArrayImage(pixels[where], None if valid is None else valid[where], described)

    return Stack(sizes, make_plane).at({}) if sizes else make_plane({})


def planes_of(image: Image) -> list[Plane]:
    """Every plane of the image's stack, the last axis fastest. A lone image has the one plane `{}`."""
    axes = image.metadata.plane_axes
    return [dict(zip(axes, place, strict=True)) for place in itertools.product(*map(range, axes.values()))]
