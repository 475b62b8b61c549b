"""What a feature recipe is. The released ones are listed in `recipes.py`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.padding import Padded

OWN = "own"  # the block that a pixel has by itself; every other block is context, and needs the image


@dataclass(frozen=True)
class FeatureBlock:
    """Named features that lie together in a (D, n) array."""

    name: str
    features: tuple[str, ...]
    start: int = 0  # the row of the first

    @property
    def stop(self) -> int:
        return self.start + len(self.features)


@dataclass(frozen=True)
class Smoother:
    """A way of sharing posteriors between nearby pixels."""

    name: str
    apply: Callable[[Array, Array, Array | None, float, int], Array]  # posteriors, guide, valid, amount, step
    reach: int  # in working pixels
    usual_amount: float  # for a model with context, where the `smoothing` setting is left open


@dataclass(frozen=True)
class Recipe:
    """How an image becomes features, and how posteriors are smoothed. A saved model names its recipe."""

    name: str
    scale: int  # the working scale: context is measured on the image reduced this many times
    halo: int  # how many working pixels away a feature can see
    # From the basis's channel names, the feature names of each block, in the order of their rows. OWN is first.
    blocks: Callable[[tuple[str, ...]], dict[str, tuple[str, ...]]]
    # From channels with the halo to spare on every side, the (D, h, w) float32 features of all blocks.
    features: Callable[[Padded, Basis], Array]
    smoother: Smoother
    on_lattice: bool = False  # whether `features` gives only every second row and column, with edges found after
    in_depth: bool = False  # whether a last block, and the smoothing, reach into the planes around


def laid_out(names: dict[str, tuple[str, ...]]) -> tuple[FeatureBlock, ...]:
    """Blocks that follow each other from row 0."""
    blocks: list[FeatureBlock] = []
    for name, features in names.items():
        blocks.append(FeatureBlock(name, features, blocks[-1].stop if blocks else 0))
    return tuple(blocks)


def rows_of(blocks: Sequence[FeatureBlock]) -> slice | Array:
    """An index for these blocks' features. Neighbouring blocks give a slice, which copies nothing."""
    if all(before.stop == after.start for before, after in pairwise(blocks)):
        return slice(blocks[0].start, blocks[-1].stop)
    return np.concatenate([np.arange(block.start, block.stop) for block in blocks])
