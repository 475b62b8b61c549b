"""One file a band, stacked into one image on the grid of the finest."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import listed
from bayesbrush.data.image import Block, Image, Metadata
from bayesbrush.data.scale import Scale, declared
from bayesbrush.io.geo.patterns import band_name
from bayesbrush.io.geo.resampling import on_grid_of


def stacked(images: Sequence[Image], paths: Sequence[Path], patterns: Sequence[str]) -> Image:
    if len({path.resolve() for path in paths}) < len(paths):
        raise BayesBrushError(f"The patterns {listed(patterns)} name the same file more than once.")
    for image, path in zip(images, paths, strict=True):
        if image.metadata.plane_axes:
            raise BayesBrushError(f"{path.name} is a stack of planes, so it cannot be one band of a scene.")
    finest = max(range(len(images)), key=lambda index: images[index].bounds.area)
    grid = images[finest]
    bands = [on_grid_of(image, grid, path.name, paths[finest].name) for image, path in zip(images, paths, strict=True)]
    notes = dict.fromkeys(note for image in images for note in image.metadata.notes)
    if moved := [
        band_name(name) for name, band, image in zip(patterns, bands, images, strict=True) if band is not image
    ]:
        notes[f"Resampled to the grid of {band_name(patterns[finest])}, by nearest neighbour: {listed(moved)}."] = None
    wavelengths = [length for image in images for length in image.metadata.wavelengths or (0.0,) * image.shape[2]]
    scales = (scale for image in images for scale in image.metadata.scales or (Scale(),) * image.shape[2])
    depths = {image.metadata.bits for image in images}
    metadata = replace(
        grid.metadata,
        channel_names=_channel_names(images, patterns),
        channel_colours=(),
        wavelengths=tuple(wavelengths) if any(wavelengths) else (),
        scales=declared(scales),
        bits=depths.pop() if len(depths) == 1 else None,
        files=(*paths, *(file for image in images for file in image.metadata.files)),
        notes=tuple(notes),
    )
    return _Bands(bands, metadata)


def _channel_names(images: Sequence[Image], patterns: Sequence[str]) -> tuple[str, ...]:
    """The files' own names for their bands where those tell them apart, and otherwise the patterns'."""
    own = [name for image in images for name in image.metadata.channel_names if name]
    if len(set(own)) == sum(image.shape[2] for image in images):
        return tuple(own)
    return tuple(
        band_name(pattern) if image.shape[2] == 1 else f"{band_name(pattern)} {channel + 1}"
        for image, pattern in zip(images, patterns, strict=True)
        for channel in range(image.shape[2])
    )


class _Bands(Image):
    def __init__(self, bands: Sequence[Image], metadata: Metadata) -> None:
        shape = (*bands[0].shape[:2], sum(band.shape[2] for band in bands))
        super().__init__(shape, np.result_type(*{band.dtype for band in bands}), metadata)
        self._bands = bands
        self.in_memory = all(band.in_memory for band in bands)
        self.has_pyramid = any(band.has_pyramid for band in bands)

    def read(self, box: Box, step: int = 1) -> Block:
        return _joined([band.read(box, step) for band in self._bands])

    def read_for_display(self, box: Box, step: int) -> Block:
        return _joined([band.read_for_display(box, step) for band in self._bands])


def _joined(blocks: Sequence[Block]) -> Block:
    """A pixel needs data in every file."""
    masks = [block.valid for block in blocks if block.valid is not None]
    pixels = np.concatenate([block.pixels for block in blocks], axis=2)
    return Block(pixels, np.logical_and.reduce(masks) if masks else None)
