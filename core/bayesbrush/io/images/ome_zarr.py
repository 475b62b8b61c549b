"""Zarr folders: OME-Zarr images, collections and plates, and plain arrays. Each image is a series."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.image import Metadata
from bayesbrush.io.images.axes import axes_of_array, could_be_image
from bayesbrush.io.images.chunks import LARGEST_CACHED_CHUNK, ChunkedArray, Where
from bayesbrush.io.images.extras import import_extra
from bayesbrush.io.images.facts import Length, in_seconds, stated_size
from bayesbrush.io.images.formats import ZARR_MARKERS, image_path
from bayesbrush.io.images.packing import fill_value, packed_scales
from bayesbrush.io.images.series import Series, is_level, is_preview, series_index
from bayesbrush.io.images.stamps import FileStamp


def image_names(path: Path) -> tuple[str, ...]:
    root = _opened(path)
    return _names(root, _places(root))


def read_zarr(path: Path, number: int | None) -> Series:
    root = _opened(path)
    index = series_index(path, places := _places(root), number)
    node, names, no_data = root[places[index]] if places[index] else root, _names(root, places), None
    if hasattr(node, "shape"):
        stored = [node]
        axis_names = node.attrs.get("_ARRAY_DIMENSIONS") or getattr(node.metadata, "dimension_names", None) or ()
        metadata, no_data = Metadata(scales=packed_scales(node.attrs)), fill_value(node.attrs)
        # In Zarr 2, xarray keeps it as the array's own fill. Other writers leave that at 0, and mean nothing by it.
        if no_data is None and "_ARRAY_DIMENSIONS" in node.attrs and node.fill_value:
            no_data = float(node.fill_value)
    else:
        pyramid = _ome(node)["multiscales"][0]
        stored = [node[level["path"]] for level in pyramid["datasets"]]
        # Before version 0.4 an axis is a bare name, and before 0.3 there are always five.
        described = [axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")]
        axis_names = [axis["type"] if axis.get("type") in ("channel", "time") else axis["name"] for axis in described]
        steps = _steps(pyramid, described)
        *sides, time = (steps.get(name, (None, None)) for name in "xyzt")
        metadata = replace(_channels(_ome(node)), pixel_size=stated_size(*sides), time_step=in_seconds(*time))
    axes, note = axes_of_array(axis_names, stored[0].shape)
    array, *levels = (_cached(path, level) for level in stored)
    return Series(
        array,
        axes,
        replace(metadata, series_names=names, series=index + 1),
        [level for level in levels if is_level(level.shape, array.shape, axes)],
        by_window=array.chunk_bytes <= LARGEST_CACHED_CHUNK,
        no_data=no_data,
        axes_note=note,
    )


def _opened(path: Path) -> Any:
    # As a Path it is a local folder, whatever it is called.
    return import_extra("zarr", "microscopy", f"{path.name} is a Zarr folder").open(image_path(path), mode="r")


def _ome(group: Any) -> dict[str, Any]:
    """Version 0.5 moved the attributes under one key."""
    attributes = dict(group.attrs)
    return dict(attributes.get("ome", attributes))


def _places(node: Any) -> list[str]:
    """The path of each image below the folder."""
    if hasattr(node, "shape"):
        return [node.path] if could_be_image(node.shape, node.dtype) else []
    ome = _ome(node)
    if "multiscales" in ome:
        return [] if node.path and is_preview(ome["multiscales"][0].get("name")) else [node.path]
    if "plate" in ome:
        return [place for well in ome["plate"]["wells"] for place in _places(node[well["path"]])]
    if "well" in ome:
        return [f"{node.path}/{field['path']}".lstrip("/") for field in ome["well"]["images"]]
    # Shorter names first, so that 2 comes before 10.
    members = sorted(node.members(), key=lambda member: (len(member[0]), member[0]))
    return [place for name, member in members if name != "labels" for place in _places(member)]


def _names(root: Any, places: list[str]) -> tuple[str, ...]:
    """Their paths, except in a collection that only numbers them, where each image has its own name."""
    if len(places) < 2 or not all(place.isdecimal() for place in places):
        return tuple(places)
    return tuple(str(_ome(root[place]).get("multiscales", [{}])[0].get("name") or place) for place in places)


def _cached(path: Path, array: Any) -> ChunkedArray:
    markers = (image_path(path) / array.path / name for name in ZARR_MARKERS)
    stamp = FileStamp.of(next(marker for marker in markers if marker.is_file()))

    def read(where: Where) -> Array:
        with stamp.unchanged():
            return np.asarray(array[where])

    return ChunkedArray(path, array.shape, array.dtype, array.chunks, read)


def _channels(ome: dict[str, Any]) -> Metadata:
    channels = ome.get("omero", {}).get("channels", [])
    colours = (re.fullmatch("#?([0-9a-fA-F]{6})", str(channel.get("color"))) for channel in channels)
    return Metadata(
        channel_names=tuple(str(channel.get("label") or "") for channel in channels),
        channel_colours=tuple(f"#{colour[1].lower()}" if colour else "" for colour in colours),
    )


def _steps(pyramid: dict[str, Any], axes: list[dict[str, Any]]) -> dict[str, Length]:
    """By axis: the largest level's scale, times any that all levels share."""
    steps = [step for owner in (pyramid["datasets"][0], pyramid) for step in owner.get("coordinateTransformations", [])]
    scales = [step["scale"] for step in steps if "scale" in step]
    if not scales:
        return {}
    sides = zip(axes, np.prod(scales, axis=0).tolist(), strict=True)
    return {axis["name"].lower(): (side, axis.get("unit")) for axis, side in sides}
