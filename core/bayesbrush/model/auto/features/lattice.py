"""Features on a lattice of every second working pixel."""

import math
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.threads import checkpoint
from bayesbrush.model.auto.features.grid import Axis, Grid
from bayesbrush.model.auto.features.texture import HALO, texture_features
from bayesbrush.model.auto.features.working import WorkingImage
from bayesbrush.model.features.blur import blur, centre, radius_of
from bayesbrush.model.features.padding import Padded, padded


class Lattice(NamedTuple):
    features: Grid  # (D, ...). A point's own values are those at the working scale
    channels: Grid  # (R, ...) at the working scale, as densely as they are known
    guide: Array  # (R, h, w) lightly blurred channels
    valid: Array | None  # (h, w)
    spacing: int  # in working pixels

    def on(self, rows: Array, columns: Array) -> Array:
        """(D, len(rows), len(columns)) features."""
        return _with_channels(self.features.on(rows, columns), self.channels.on(rows, columns))

    def at(self, rows: Array, columns: Array) -> Array:
        """(D, n) features."""
        return _with_channels(self.features.at(rows, columns), self.channels.at(rows, columns))

    def thinned(self) -> "Lattice":
        """Every second row and column. Lattices start on an even point, so all tiles keep the same ones."""
        planes, *axes = self.features
        down, across = (Axis(axis.first, 2 * axis.pitch, -(-axis.size // 2)) for axis in axes)
        valid = None if self.valid is None else self.valid[::2, ::2]
        features = Grid(np.ascontiguousarray(planes[:, ::2, ::2]), down, across)
        return Lattice(features, self.channels, self.guide[:, ::2, ::2], valid, 2 * self.spacing)


def _with_channels(features: Array, channels: Array) -> Array:
    """The first rows are a pixel's own values, and the next the channels at the working scale."""
    size = len(channels)
    features[:size] = features[size : 2 * size] = channels
    return features


def lattice_under(working: WorkingImage, box: Box, margin: int = 0) -> Lattice:
    """The points around a box of the image, and `margin` working pixels more."""
    top, left, bottom, right = working.covering(box).grown(margin + 2).clipped(working.bounds)
    points = Box(top // 4 * 4, left // 4 * 4, (bottom - 1) // 2 * 2 + 1, (right - 1) // 2 * 2 + 1)
    region = points._replace(bottom=bottom, right=right)
    pixels = working.space.pixels
    channels, measured, valid = padded(working.read, working.bounds, region, HALO)
    where = np.s_[..., : points.shape[0] + 2 * HALO, : points.shape[1] + 2 * HALO]
    around = Padded(channels[where], None if measured is None else measured[where], None)
    context = [plane for _, plane in texture_features(around, pixels.basis, pixels.names)]
    depth = working.depth_features(points) if working.space.in_depth else ()
    features = np.stack([*context[: len(channels)], *context, *depth])
    guide = blur(centre(around.channels, points.shape, radius_of(1)), 1)[:, ::2, ::2]
    return Lattice(
        Grid(features, *working.axes(points, 2)),
        Grid(centre(channels, region.shape).copy(), *working.axes(region)),
        np.ascontiguousarray(guide),
        None if valid is None else valid[::2, ::2],
        spacing=2,
    )


def lattice_at_stride(working: WorkingImage, region: Box, step: int) -> Lattice:
    """Features at every `step`-th pixel of a region, computed a part at a time to bound the memory."""
    down, across = strided_axes(region, step)
    size, shape = working.space.pixels.basis.size, (down.size, across.size)
    features, guide = np.empty((len(working.space.names), *shape), np.float32), np.empty((size, *shape), np.float32)
    valid = np.ones(shape, bool)
    parts = [math.ceil(axis.size * step / (1.25 * working.cell_size)) for axis in (down, across)]
    for down_part in np.array_split(np.arange(down.size), min(parts[0], down.size)):
        for across_part in np.array_split(np.arange(across.size), min(parts[1], across.size)):
            checkpoint()
            rows, columns = down.positions[down_part], across.positions[across_part]
            part = lattice_under(working, Box(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1))
            where = slice(down_part[0], down_part[-1] + 1), slice(across_part[0], across_part[-1] + 1)
            features[:, *where] = part.on(rows, columns)
            guide[:, *where] = part.features._replace(planes=part.guide).on(rows, columns)
            if part.valid is not None:
                valid[where] = part.valid[
                    np.ix_(part.features.down.nearest(rows), part.features.across.nearest(columns))
                ]
    grid, spacing = Grid(features, down, across), round(step / min(working.pitch))
    return Lattice(grid, grid._replace(planes=features[:size]), guide, None if valid.all() else valid, spacing)


def strided_axes(box: Box, step: int) -> tuple[Axis, Axis]:
    height, width = box.strided_shape(step)
    return Axis(box.top, step, height), Axis(box.left, step, width)
