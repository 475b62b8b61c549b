"""What a fit took from each image, kept so that a project can be fitted again without its images."""

from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.adaptation.reference import PaintedImage
from bayesbrush.model.auto.features.space import TextureSpace

WINDOW = 9  # the side of the square of lattice points that is measured around a few samples, to learn classes' widths


@dataclass(frozen=True, eq=False)
class KeptImage:
    x: Array  # (n,) the positions of the samples that were fitted; n is at least 1
    y: Array
    features: Array  # (n, D) float32
    unlabelled: Array  # (m, D) float32, in random order
    windowed: Array  # (w,) the rows of the samples that have a window
    windows: Array  # (w, WINDOW², D + R) float32: the features around each, and then the guide
    painted: PaintedImage | None = None

    def find(self, x: Array, y: Array) -> Array:
        """The row of `features` for each position, or -1 where none was kept."""
        kept, wanted = _places(self.x, self.y), _places(x, y)
        order = np.argsort(kept)
        rows = order[np.searchsorted(kept, wanted, sorter=order).clip(max=len(kept) - 1)]
        return np.where(kept[rows] == wanted, rows, -1)


@dataclass(frozen=True, eq=False)
class KeptFeatures:
    texture: TextureSpace
    images: dict[int, KeptImage]  # by image id


def _places(x: Array, y: Array) -> Array:
    return np.asarray(y.astype(np.int64) << 32 | x.astype(np.int64))
