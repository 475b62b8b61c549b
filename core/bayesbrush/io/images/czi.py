"""Zeiss CZI. Each scene is a series, and its mosaic is put together where the microscope placed the tiles."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from bayesbrush.data.image import Metadata
from bayesbrush.io.images.axes import known_axes
from bayesbrush.io.images.chunks import LARGEST_CACHED_CHUNK
from bayesbrush.io.images.czi_tiles import Coverage, TiledArray, tile_of
from bayesbrush.io.images.extras import import_extra
from bayesbrush.io.images.facts import in_seconds, number_or_zero, size_in_microns
from bayesbrush.io.images.series import Series, series_index
from bayesbrush.io.images.stamps import FileStamp

_DIMENSIONS = "Metadata/Information/Image/Dimensions"


def scene_names(path: Path) -> tuple[str, ...]:
    with _opened(path) as czi:
        scenes = sorted({tile_of(entry).scene for entry in czi.subblock_directory})
        return _names(_xml(czi), scenes) if len(scenes) > 1 else ("",)


def read_czi(path: Path, number: int | None) -> Series:
    stamp = FileStamp.of(path)
    with _opened(path) as czi:
        root, tiles = _xml(czi), [tile_of(entry) for entry in czi.subblock_directory]
        scenes = sorted({tile.scene for tile in tiles})
        index = series_index(path, names := _names(root, scenes), number)
        tiles = [tile for tile in tiles if tile.scene == scenes[index]]
        full = [tile for tile in tiles if tile.shape == tile.stored_shape]
        if len({(tile.axes, tile.shape[-1]) for tile in full}) != 1:
            raise ValueError("its tiles are rescaled or of mixed kinds, so export it from ZEN as OME-TIFF")
        origin = np.min([tile.start for tile in full], axis=0)
        shape = (np.max([np.add(tile.start, tile.shape) for tile in full], axis=0) - origin).tolist()
        array = TiledArray(czi, stamp, full, origin, shape)
        pyramid = [tile for tile in tiles if tile.shrinkage > 1.5 and tile.axes == full[0].axes]
        levels = [
            TiledArray(czi, stamp, [tile for tile in pyramid if round(tile.shrinkage) == factor], origin, shape, factor)
            for factor in sorted({round(tile.shrinkage) for tile in pyramid})
        ]
    axes, coverage = full[0].axes, Coverage(array)
    channels = range(origin[axes.index("C")], origin[axes.index("C")] + shape[axes.index("C")]) if "C" in axes else [0]
    return Series(
        array,
        known_axes(axes),
        replace(_described(root, channels), series_names=names, series=index + 1),
        levels,
        by_window=array.largest_tile <= LARGEST_CACHED_CHUNK,
        mask=coverage if coverage.is_mosaic else None,
        # ZEN's fourth sample is padding, and not alpha.
        to_colours=(lambda samples: samples[..., :3]) if shape[-1] == 4 else None,
    )


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    czifile = import_extra("czifile", "microscopy", f"{path.name} is a Zeiss CZI file")
    with warnings.catch_warnings():
        # Without its directory, the file would be searched for whichever tiles are left.
        warnings.filterwarnings("error", "SubBlockDirectory")
        try:
            with czifile.CziFile(str(path)) as czi:
                yield czi
        except UserWarning as warning:
            raise ValueError("it is cut short") from warning


def _xml(czi: Any) -> Element:
    return ElementTree.fromstring(czi.metadata() or "<ImageDocument/>")


def _names(root: Element, scenes: list[int]) -> tuple[str, ...]:
    """On a plate, ZEN calls the first position of every well P1, and keeps the well's name apart."""
    named = {
        scene.get("Index"): " ".join(dict.fromkeys(filter(None, [scene.findtext("ArrayName"), scene.get("Name")])))
        for scene in root.iterfind(f"{_DIMENSIONS}/S/Scenes/Scene")
    }
    return tuple(named.get(str(scene), "") for scene in scenes)


def _described(root: Element, used: Sequence[int]) -> Metadata:
    def of_used(query: str) -> list[Element]:
        return [channel for place, channel in enumerate(root.findall(query)) if place in used]

    channels = of_used(f"{_DIMENSIONS}/Channels/Channel")
    shown = of_used("Metadata/DisplaySetting/Channels/Channel") or channels
    metres = (number_or_zero(root.findtext(f"Metadata/Scaling/Items/Distance[@Id='{axis}']/Value")) for axis in "XYZ")
    width, height, depth = metres
    colours = (re.fullmatch("#(?:..)?([0-9a-fA-F]{6})", channel.findtext("Color", "")) for channel in shown)
    return Metadata(
        channel_names=tuple(channel.get("Name") or channel.findtext("Fluor", "") for channel in channels),
        channel_colours=tuple(f"#{colour[1].lower()}" if colour else "" for colour in colours),
        wavelengths=tuple(number_or_zero(channel.findtext("EmissionWavelength")) for channel in channels),
        pixel_size=size_in_microns(width, height, depth, "m"),
        time_step=in_seconds(root.findtext(f"{_DIMENSIONS}/T/Positions/Interval/Increment"), "s"),
    )
