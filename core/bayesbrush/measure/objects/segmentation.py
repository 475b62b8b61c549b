"""The slow part of finding objects: joining pixels into clumps, splitting those, and measuring what results."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import parallel_map, part_of_progress, with_progress
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Image
from bayesbrush.measure.objects.blocks import Cuboid, Runs, Shape
from bayesbrush.measure.objects.brightness import brightness_of
from bayesbrush.measure.objects.components import Components
from bayesbrush.measure.objects.holes import counted_classes
from bayesbrush.measure.objects.measures import NO_OBJECT, Extents, Measures, measure
from bayesbrush.measure.objects.numbered import NumberedMap, Patch
from bayesbrush.measure.objects.splitting import Splitter
from bayesbrush.measure.objects.stack import Stack
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.objects import ObjectSettings

MOST_OBJECTS = 3_000_000
# A clump is split if its box has at most this many pixels. It is also how many are worked on at once.
LARGEST_SPLIT = 6_000_000
_DEEP_GROUP = (32, 192, 192)


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Objects before the user's corrections and the limits on size. Their ids index the arrays, and 0 is none."""

    stack: Stack
    settings: ObjectSettings
    fewest_pixels: int  # clumps of fewer were left out
    ids: NumberedMap
    extents: Extents
    measures: Measures

    def suits(self, settings: ObjectSettings) -> bool:
        """Whether it will do for other settings too, as it does when only their limits differ."""
        complete = self.fewest_pixels <= max(self.stack.fewest_pixels(settings.min_size), 1)
        return complete and _slow_choices(settings) == _slow_choices(self.settings)


def _slow_choices(settings: ObjectSettings) -> tuple[object, ...]:
    return (
        set(settings.class_ids),
        settings.eagerness if settings.split else None,
        settings.fill_holes,
        settings.indices,
    )


def segment(
    maps: Sequence[ClassMap],
    images: Sequence[Image],
    settings: ObjectSettings,
    pixel_size: PixelSize | None = None,
    tile: Shape | None = None,
) -> Segmentation:
    """Find objects in one map, or in 3D in the maps of a stack's Z planes. The maps must hold their posteriors.

    The result does not depend on `tile`, the shape of the blocks that are worked on.
    """
    stack = Stack(maps, images, pixel_size, settings.indices)
    with part_of_progress(0, 0.05):
        classes = counted_classes(stack, settings.class_ids, settings.fill_holes, tile)
    with part_of_progress(0.05, 0.1):
        fewest, clumps = 1, Components(classes, stack.bounds, tile=tile)
    if clumps.count > MOST_OBJECTS:
        del clumps
        fewest = stack.fewest_pixels(settings.min_size)
        with part_of_progress(0.15, 0):
            clumps = Components(classes, stack.bounds, fewest=fewest, tile=tile)
    if clumps.count > MOST_OBJECTS:
        raise BayesBrushError(
            f"There are {clumps.count:,} objects, and the limit is {MOST_OBJECTS:,}; set a smallest size."
        )
    ids = NumberedMap(stack.bounds)
    with part_of_progress(0.15, 0.65):
        extents = _number(stack, clumps, settings, ids, tile or (_DEEP_GROUP if stack.deep else clumps.tile))
    del clumps, classes
    with part_of_progress(0.8, 0.2):
        measures = measure(stack, ids.read, extents, stack.bounds.tiles((1, CELL, CELL), stack.bounds))
    return Segmentation(stack, settings, fewest, ids, extents, measures)


def _number(stack: Stack, clumps: Components, settings: ObjectSettings, ids: NumberedMap, group: Shape) -> Extents:
    """Fill `ids` with the clumps that stay whole, and then with the parts of the others."""
    starts, stops = clumps.extents
    too_large = (np.prod(stops - starts, axis=1, dtype=np.int64) > LARGEST_SPLIT) & settings.split
    whole = too_large if settings.split else np.ones(len(starts), bool)
    too_large[0] = whole[0] = False
    found = [NO_OBJECT, Extents(clumps.values[whole], starts[whole], stops[whole], too_large[whole])]
    if whole.any():
        with part_of_progress(0, 0 if settings.split else 1):
            _add_whole(clumps, np.where(whole, np.cumsum(whole), 0), ids)
    if settings.split:
        count = int(whole.sum())
        for patches, parts in _split(stack, clumps, ~whole, Splitter(stack, settings.eagerness), ids, group):
            ids.add(patches, np.arange(count, count + len(parts.class_ids) + 1, dtype=np.int32))
            count += len(parts.class_ids)
            found.append(parts)
    return Extents.joined(found)


def _add_whole(clumps: Components, numbers: Array, ids: NumberedMap) -> None:
    def pack(tile: Cuboid) -> tuple[list[Patch], Array]:
        pieces, components = clumps.pieces(tile)
        kept = numbers[components].astype(np.int32)
        return ids.pack(tile, pieces * (kept > 0)[pieces]), kept

    for patches, kept in with_progress(parallel_map(pack, clumps.tiles), len(clumps.tiles)):
        ids.add(patches, kept)


class _Group(NamedTuple):
    """Clumps of one class that are split together."""

    class_id: int
    members: Array
    cuboid: Cuboid


def _split(
    stack: Stack, clumps: Components, chosen: Array, splitter: Splitter, ids: NumberedMap, shape: Shape
) -> Iterator[tuple[list[Patch], Extents]]:
    groups, room = _groups(clumps, np.flatnonzero(chosen[1:]) + 1, shape), _Room(LARGEST_SPLIT)
    centres = sum(clumps.extents) // np.int32(2)
    looks = {
        class_id: brightness_of(stack, class_id, np.asarray(centres)[clumps.values == class_id])
        for class_id in {group.class_id for group in groups}
    }

    def split(group: _Group) -> tuple[list[Patch], Extents]:
        window, look = group.cuboid.grown(splitter.halo).clipped(stack.bounds), looks[group.class_id]
        with room.taken(window.size):
            labels = splitter.split(clumps.mask(window, group.members), look.read(stack, window), look.trust)
            count, corner = int(labels.max()), np.array(window.start, np.int32)
            starts, stops = (ends[1:] + corner for ends in Runs.of(labels).extents(count))
            parts = Extents(np.full(count, group.class_id, np.uint8), starts, stops, np.zeros(count, bool))
            return ids.pack(window, labels), parts

    return with_progress(parallel_map(split, groups), len(groups))


def _groups(clumps: Components, members: Array, shape: Shape) -> list[_Group]:
    """Clumps go together if their boxes start in the same block, unless that would make the window too large."""
    starts, stops = clumps.extents
    keys = np.column_stack([starts[members] // shape, clumps.values[members]])
    order = np.lexsort((np.prod(stops[members] - starts[members], axis=1, dtype=np.int64), *keys.T[::-1]))
    groups = []
    for waiting in np.split(members[order], np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)) + 1):
        while len(waiting):  # from the smallest to the largest
            low, high = np.minimum.accumulate(starts[waiting]), np.maximum.accumulate(stops[waiting])
            fitting = int((np.prod(high - low, axis=1, dtype=np.int64) <= LARGEST_SPLIT).sum())
            cuboid = Cuboid.between(low[fitting - 1], high[fitting - 1])
            groups.append(_Group(int(clumps.values[waiting[0]]), waiting[:fitting], cuboid))
            waiting = waiting[fitting:]
    return groups


class _Room:
    """Keeps threads from holding more than so many pixels between them. One alone is always let in."""

    def __init__(self, pixels: int) -> None:
        self._most, self._held, self._changed = pixels, 0, threading.Condition()

    @contextmanager
    def taken(self, pixels: int) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._held or self._held + pixels <= self._most)
            self._held += pixels
        try:
            yield
        finally:
            with self._changed:
                self._held -= pixels
                self._changed.notify_all()
