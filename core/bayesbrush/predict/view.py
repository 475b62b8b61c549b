"""The tiles that a screen shows: as many pixels as it has, however large the image is."""

import math
from typing import NamedTuple

import numpy as np

from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import parallel_map
from bayesbrush.predict.predictor import Posteriors, Predictor

# Context costs full resolution, so a view over more than this keeps its preview until it is zoomed in.
_MOST_PIXELS_REFINED = 64_000_000
_FINEST_SAMPLING = 0.8  # samples to a screen pixel


class ViewTile(NamedTuple):
    box: Box
    step: int


def step_for(zoom: float) -> int:
    """The least of 1, 2, 3, 4, 6, 8, 12, ... that gives about one sample to a screen pixel."""
    wanted = _FINEST_SAMPLING / zoom
    if wanted <= 2:
        return math.ceil(wanted)
    power: int = 2 ** math.ceil(math.log2(wanted))
    return power * 3 // 4 if power * 3 // 4 >= wanted else power


def view_tiles(visible: Box, bounds: Box, zoom: float) -> list[ViewTile]:
    """From the centre out."""
    step, visible = step_for(zoom), visible.clipped(bounds)
    boxes = visible.tiles(CELL * (step if step % 2 else step // 2), bounds) if visible.area else []
    middle = visible.top + visible.bottom, visible.left + visible.right
    boxes.sort(key=lambda box: math.dist(middle, (box.top + box.bottom, box.left + box.right)))
    return [ViewTile(box, step) for box in boxes]


def can_refine(tiles: list[ViewTile]) -> bool:
    return sum(tile.box.area for tile in tiles) <= _MOST_PIXELS_REFINED


def is_quick(predictor: Predictor, tile: ViewTile) -> bool:
    """Whether the full answer needs no new features."""
    return predictor.model.has_features(predictor.corrected_image, predictor.store, *tile)


def tile_posteriors(predictor: Predictor, tile: ViewTile, preview: bool) -> Posteriors:
    if preview or predictor.model.per_pixel:
        return predictor.settled(predictor.pixel_posteriors(predictor.store.block(predictor.image, *tile)), *tile)
    return predictor.posteriors(*tile)


class Overview(NamedTuple):
    """The whole image at a stride."""

    posteriors: Posteriors
    step: int


def overview(predictor: Predictor, longest_side: int) -> Overview:
    bounds = predictor.image.bounds
    tiles = view_tiles(bounds, bounds, _FINEST_SAMPLING * longest_side / max(bounds.shape))
    step, preview = tiles[0].step, not can_refine(tiles)
    planes = np.empty((len(predictor.model.outcome_ids), *bounds.strided_shape(step)), np.float32)
    valid = np.ones(planes.shape[1:], bool)
    for tile, found in zip(tiles, parallel_map(lambda t: tile_posteriors(predictor, t, preview), tiles), strict=True):
        top, left = tile.box.top // step, tile.box.left // step
        where = slice(top, top + found.planes.shape[1]), slice(left, left + found.planes.shape[2])
        planes[:, *where], valid[where] = found.planes, True if found.valid is None else found.valid
    return Overview(Posteriors(planes, None if valid.all() else valid), step)
