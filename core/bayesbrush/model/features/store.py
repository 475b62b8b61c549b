"""The caches that fitting, the view and export share. Features never depend on strokes, so they keep."""

import copy

from bayesbrush._util.boxes import Box
from bayesbrush._util.cache import ByteCache, ReadOnlyCache
from bayesbrush.data.image import Block, Image

_RESAMPLED_BYTES = 48 * 2**20  # kept whatever the limit, or a halo would be resampled for every tile that it touches


class FeatureStore:
    def __init__(self, limit: int = 0) -> None:
        self.tiles = ByteCache(limit)  # the features of whole tiles
        self.points = ByteCache(limit // 8)  # those of samples and of subsamples
        self.resampled = ByteCache(_RESAMPLED_BYTES)

    def allow(self, limit: int) -> None:
        self.tiles.limit = limit

    def keeping_no_tiles(self) -> "FeatureStore":
        """For a pass over more tiles than fit, which would only fill memory and push out the view's own."""
        if isinstance(self.tiles, ReadOnlyCache):
            return self
        passing = copy.copy(self)
        passing.tiles = ReadOnlyCache(self.tiles)
        return passing

    def block(self, image: Image, box: Box, step: int) -> Block:
        if image.in_memory:
            return image.read(box, step)
        return self.points.get((image.token, box, step), lambda: image.read(box, step))
