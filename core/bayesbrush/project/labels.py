"""The labelled pixels of one image, held sparsely."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array, rank_within, scrambled
from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.data.image import Image
from bayesbrush.data.samples import Samples

MOST_LABELLED_PIXELS = 50_000_000
SAMPLES_PER_FILL = 2000
_COLUMNS = ("indices", "class_ids", "values", "filled")


@dataclass(frozen=True, eq=False)
class Labels:
    indices: Array  # flat and ascending, so the order of painting leaves no trace
    class_ids: Array
    values: Array  # (n, C), kept so that the samples outlive the image file
    filled: Array  # which pixels came from a fill or a polygon
    fingerprint: str = ""  # of the image that they were painted on, if that is known

    @classmethod
    def none(cls, image: Image) -> "Labels":
        return cls(
            np.empty(0, np.int64), np.empty(0, np.uint8), np.empty((0, image.shape[2]), image.dtype), np.empty(0, bool)
        )

    @classmethod
    def read(cls, image: Image, indices: Array, class_ids: Array | int, filled: bool = False) -> "Labels":
        """Labels at ascending flat indices, less the pixels that hold no data."""
        if len(indices) > MOST_LABELLED_PIXELS:
            raise BayesBrushError(f"{len(indices):,} pixels are labelled, and the limit is {MOST_LABELLED_PIXELS:,}.")
        values, valid = image.values_at(indices)
        ids = np.broadcast_to(class_ids, indices.shape).astype(np.uint8)
        return cls(indices.astype(np.int64), ids, values, np.full(len(indices), filled), image.fingerprint)[valid]

    @classmethod
    def from_map(cls, image: Image, label_map: Array) -> "Labels":
        require_same_size(image, label_map.shape)
        indices = np.flatnonzero(label_map)
        return cls.read(image, indices, checked_class_ids(label_map.ravel()[indices]))

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, chosen: Array | slice) -> "Labels":
        return replace(self, **{name: getattr(self, name)[chosen] for name in _COLUMNS})

    @property
    def nbytes(self) -> int:
        return sum(getattr(self, name).nbytes for name in _COLUMNS)

    @cached_property
    def emptied(self) -> "Labels":
        """No labels, with values of the same kind."""
        return self[np.empty(0, np.intp)]

    def with_values_of(self, image: Image) -> "Labels":
        """The same strokes on another reading of their image."""
        values, valid = image.values_at(self.indices)
        return replace(self, values=values, fingerprint=image.fingerprint)[valid]

    def without(self, indices: Array) -> "Labels":
        at = np.searchsorted(self.indices, indices)
        inside = at < len(self)
        hits = at[inside][self.indices[at[inside]] == indices[inside]]
        if not len(hits):
            return self
        kept = np.ones(len(self), bool)
        kept[hits] = False
        return self[kept]

    def overlaid(self, new: "Labels") -> "Labels":
        old = self.without(new.indices)
        if not len(old):
            return new
        at = np.searchsorted(old.indices, new.indices)
        pairs = {name: (getattr(old, name), getattr(new, name)) for name in _COLUMNS}
        joined = {
            name: np.insert(a.astype(np.result_type(a, b), copy=False), at, b, 0) for name, (a, b) in pairs.items()
        }
        return Labels(**joined, fingerprint=new.fingerprint or old.fingerprint)

    def raster(self, box: Box, width: int, step: int = 1) -> Array:
        """The class id of each `step` × `step` cell of a window. One labelled pixel is enough to mark its cell."""
        first, last = np.searchsorted(self.indices, [box.top * width, box.bottom * width])
        y, x = np.divmod(self.indices[first:last], width)
        inside = (x >= box.left) & (x < box.right)
        cells = np.zeros(box.strided_shape(step), np.uint8)
        cells[(y[inside] - box.top) // step, (x[inside] - box.left) // step] = self.class_ids[first:last][inside]
        return cells

    @cached_property
    def counts(self) -> Array:
        """Labelled pixels by class id."""
        return np.bincount(self.class_ids, minlength=256)

    def samples(self, image_id: int, width: int) -> Samples:
        """Every painted pixel, and of each filled region a fixed scatter, so that one fill drowns no strokes."""
        y, x = np.divmod(self.indices, width)
        strokes = self._connected_regions(y * (width + 1) + x, width + 1)
        samples = Samples(self.values, self.class_ids, strokes, np.full(len(self), image_id), x, y)
        if self.filled.sum() <= SAMPLES_PER_FILL:
            return samples
        kept = ~self.filled
        ranks = rank_within(strokes[self.filled], scrambled(self.indices[self.filled], seed=0))
        kept[self.filled] = ranks < SAMPLES_PER_FILL
        return samples[kept]

    def _connected_regions(self, places: Array, row_length: int) -> Array:
        """A number for each 8-connected region of one class. `places` leave a gap after each row."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        if not len(self):
            return np.empty(0, np.int64)
        starts = np.ones(len(self), bool)
        starts[1:] = (np.diff(places) != 1) | (np.diff(self.class_ids) != 0)
        runs, firsts = np.cumsum(starts) - 1, np.flatnonzero(starts)
        # Two runs that touch do so at the first pixel of one of them.
        offsets = np.array([row + column for row in (-row_length, row_length) for column in (-1, 0, 1)])
        wanted = places[firsts] + offsets[:, None]
        at = np.minimum(np.searchsorted(places, wanted), len(self) - 1)
        touching = (places[at] == wanted) & (self.class_ids[at] == self.class_ids[firsts])
        links = coo_array((np.ones(touching.sum()), (touching.nonzero()[1], runs[at[touching]])), (len(firsts),) * 2)
        return np.asarray(connected_components(links, directed=False)[1][runs], np.int64)


class Difference(NamedTuple):
    removed: Labels
    added: Labels

    def reversed(self) -> "Difference":
        return Difference(self.added, self.removed)

    def applied_to(self, labels: Labels) -> Labels:
        return labels.without(self.removed.indices).overlaid(self.added)


def difference(old: Labels, new: Labels) -> Difference:
    """The fewest pixels to remove from `old`, and to add to it, that give `new`."""
    if not (len(old) and len(new)) or (old.values.dtype, old.values.shape[1]) != (
        new.values.dtype,
        new.values.shape[1],
    ):
        return Difference(old, new)
    # A stroke spans few rows, so most labels pair off from the two ends without any search.
    shorter = min(len(old), len(new))
    head = _leading_trues(_equal(old[:shorter], new[:shorter]))
    tail = min(_leading_trues(_equal(old[-shorter:], new[-shorter:])[::-1]), shorter - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    _, in_old, in_new = np.intersect1d(old.indices, new.indices, assume_unique=True, return_indices=True)
    same = _equal(old[in_old], new[in_new])
    return Difference(
        old[np.delete(np.arange(len(old)), in_old[same])], new[np.delete(np.arange(len(new)), in_new[same])]
    )


def _equal(first: Labels, second: Labels) -> Array:
    same = (first.indices == second.indices) & (first.class_ids == second.class_ids) & (first.filled == second.filled)
    same[np.flatnonzero(first.values != second.values) // first.values.shape[1]] = False
    return np.asarray(same)


def _leading_trues(flags: Array) -> int:
    return len(flags) if flags.all() else int(flags.argmin())


def require_same_size(image: Image, shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise BayesBrushError(f"Labels must have shape (H, W), not {shape}.")
    if shape != image.shape[:2]:
        raise BayesBrushError(
            f"The labels are {shape[1]} × {shape[0]} pixels, but the image's size is "
            f"{image.shape[1]} × {image.shape[0]}."
        )


def checked_class_ids(labels: Array) -> Array:
    if labels.dtype.kind not in "uifb":
        raise BayesBrushError("Class labels must be whole numbers from 1 to 239, not text.")
    if len(wrong := np.setdiff1d(labels, CLASS_IDS)):
        raise BayesBrushError(f"Class labels must be whole numbers from 1 to 239, and one is {wrong[0]:g}.")
    return labels.astype(np.uint8)
