"""Hiding pixels by something other than the image's own file: a `.msk`, an `.aux.xml`, or the user's mask."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.conforming import metadata_of_channels
from bayesbrush.data.image import Block, Image, Metadata
from bayesbrush.data.mask import Mask
from bayesbrush.io.images.pixels import no_data_mask

# From an image's (h, w, C) pixels, and a way to read the same window of another image, to the (h, w) that are hidden.
Rule = Callable[[Array, Callable[[Image], Block]], Array]


class Masked(Image):
    """An image under further rules, and with other metadata. `others` are the images that the rules read."""

    def __init__(
        self,
        source: Image,
        metadata: Metadata,
        rules: Sequence[Rule] = (),
        others: Sequence[Image] = (),
        without: int | None = None,
    ) -> None:
        kept = tuple(channel for channel in range(source.shape[2]) if channel != without)
        if without is not None:
            metadata = metadata_of_channels(metadata, kept)
        super().__init__((*source.shape[:2], len(kept)), source.dtype, metadata)
        self._source, self._rules, self._without = source, rules, without
        self.in_memory = all(image.in_memory for image in (source, *others))
        self.has_pyramid = source.has_pyramid

    def read(self, box: Box, step: int = 1) -> Block:
        return self._masked(lambda image: image.read(box, step))

    def read_for_display(self, box: Box, step: int) -> Block:
        if self._without is not None:  # the average of a quality band's codes means nothing
            return self.read(box, step)
        return self._masked(lambda image: image.read_for_display(box, step))

    def _masked(self, read: Callable[[Image], Block]) -> Block:
        pixels, valid = read(self._source)
        for rule in self._rules:
            hidden = rule(pixels, read)
            valid = ~hidden if valid is None else valid & ~hidden
        if self._without is not None:
            pixels = np.delete(pixels, self._without, axis=2)
        return Block(pixels, None if valid is None or valid.all() else valid)


def missing_by_band(pixels: Array, no_data: Mapping[int, float]) -> Array:
    """(h, w): where (h, w, C) pixels have no data, given no-data values by band. It extends `no_data_mask`."""
    values = [no_data.get(band, math.nan) for band in range(pixels.shape[2])]
    if len(set(values)) == 1:
        return no_data_mask(pixels, values[0])
    marked = np.dstack([no_data_mask(pixels[..., [band]], value) for band, value in enumerate(values)])
    enough_alone = np.not_equal(values, 0) & (pixels.itemsize > 1)
    return np.asarray(marked.all(axis=2) | marked[..., enough_alone].any(axis=2))


def under_own_band(image: Image, mask: Mask, name: str) -> Image:
    """A quality band is no measurement, so it ceases to be a channel."""
    _require_band(image, mask, name)
    if image.shape[2] == 1:
        raise BayesBrushError(f"{name} has only one band, so that band cannot be its mask.")
    band = mask.band - 1
    return Masked(image, image.metadata, [lambda pixels, _: mask.hides(pixels[..., band])], without=band)


def under_mask_file(image: Image, mask: Mask, codes: Image, name: str) -> Image:
    """`codes` is the mask file on the image's grid. Where it has no data of its own, nothing is known to be clear."""
    _require_band(codes, mask, name)

    def hidden(_: Array, read: Callable[[Image], Block]) -> Array:
        values, known = read(exact)
        found = mask.hides(values[..., mask.band - 1])
        return found if known is None else found | ~known

    exact = _WithoutPyramid(codes)
    return Masked(image, image.metadata, [hidden], [codes])


class _WithoutPyramid(Image):
    def __init__(self, source: Image) -> None:
        super().__init__(source.shape, source.dtype, source.metadata)
        self._source = source

    def read(self, box: Box, step: int = 1) -> Block:
        return self._source.read(box, step)


def _require_band(image: Image, mask: Mask, name: str) -> None:
    if mask.band > image.shape[2]:
        raise BayesBrushError(f"The mask is band {mask.band} of {name}, which has only {image.shape[2]}.")
