"""Labelled pixels or table rows, ready to fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayesbrush._util.arrays import Array, rank_within, scrambled

NO_IMAGE = -1
_COLUMNS = ("values", "class_ids", "strokes", "image_ids", "x", "y")


@dataclass(frozen=True, eq=False)
class Samples:
    values: Array  # (N, C), in the image's own channels
    class_ids: Array
    strokes: Array  # samples that share a number touch each other; a table row is a stroke of its own
    image_ids: Array  # NO_IMAGE for samples with no position
    x: Array
    y: Array
    # For each plane of a stack that has a sampled neighbour, the id of the first image in their run of planes.
    slabs: Mapping[int, int] = field(default_factory=dict)

    @classmethod
    def without_position(cls, values: Array, class_ids: Array) -> "Samples":
        nowhere = np.full(len(values), NO_IMAGE, np.int64)
        return cls(values, class_ids.astype(np.uint8), np.arange(len(values)), nowhere, nowhere, nowhere)

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        parts = [part for part in parts if len(part)] or parts[:1]
        if len(parts) == 1:
            return parts[0]
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS}
        firsts = np.cumsum([0, *(int(part.strokes.max()) + 1 for part in parts[:-1])])
        columns["strokes"] += np.repeat(firsts, [len(part) for part in parts])
        return cls(**columns, slabs=parts[0].slabs)

    def __len__(self) -> int:
        return len(self.class_ids)

    def __getitem__(self, chosen: Array) -> "Samples":
        return replace(self, **{name: getattr(self, name)[chosen] for name in _COLUMNS})

    @property
    def classes(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(np.bincount(self.class_ids)).tolist())

    @property
    def positioned(self) -> Array:
        return np.asarray(self.image_ids != NO_IMAGE)

    @property
    def images(self) -> tuple[int, ...]:
        """The ids of the sampled images, in the order of their first samples."""
        return tuple(image_id for image_id in self._sources() if image_id != NO_IMAGE)

    @property
    def image_numbers(self) -> Array:
        """(N,) each sample's image, counted from 0 in that order.

        Samples with no position count as one image, and so do neighbouring planes.
        """
        sources = self._sources()
        slabs = [self.slabs.get(image_id, image_id) for image_id in sources]
        numbers = {slab: number for number, slab in enumerate(dict.fromkeys(slabs))}
        order = np.argsort(sources)
        places = order[np.searchsorted(sources, self.image_ids, sorter=order)]
        return np.take([numbers[slab] for slab in slabs], places)

    def _sources(self) -> list[int]:
        starts = np.flatnonzero(np.diff(self.image_ids, prepend=NO_IMAGE - 1))
        return list(dict.fromkeys(self.image_ids[starts].tolist()))

    def priority(self, seed: int) -> Array:
        """A seeded lottery number for each sample. A pixel keeps its number as other strokes come and go."""
        place = self.y << 24 | self.x
        row_number = np.cumsum(~self.positioned)
        return scrambled(np.where(self.positioned, place, row_number), seed)

    def fair_subsample(self, per_class: int, seed: int) -> Array:
        """Indices of at most `per_class` samples a class. Strokes take turns, so a large one drowns none."""
        if np.bincount(self.class_ids).max() <= per_class:
            return np.arange(len(self))
        priority = self.priority(seed)
        turn = rank_within(self.strokes, priority)
        early = np.flatnonzero(turn < per_class)
        # By turn, and within a turn by priority. Both are packed into one number, which sorts faster than two.
        order = turn[early].astype(np.uint64) << np.uint64(40) | priority[early] >> np.uint64(24)
        return early[rank_within(self.class_ids[early], order) < per_class]
