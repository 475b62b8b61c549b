"""What an image's colours are like, in few enough numbers to be saved with a model."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.image import Image
from bayesbrush.model.adaptation.lighting import Lighting
from bayesbrush.model.features.limits import Limits

# Ten that describe the bulk of the pixels, then two for the highlights.
LEVELS = (0.05, 0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.95, 0.99, 0.999)
_FEWEST_PIXELS, _MOST_PIXELS = 200, 1000
_MOST_VALUES = 60_000


@dataclass(frozen=True, eq=False)
class Colours:
    values: Array  # (n, C) pixels in random order; n is at least 1
    quantiles: Array  # (len(LEVELS), C), of a larger sample

    @classmethod
    def of(cls, probe: Array) -> "Colours":
        """From the (C, n) values of an image's fixed subsample. Hot pixels and undeclared fill are left out."""
        if (ordinary := Limits.of(probe).hold(probe)).any():
            probe = probe[:, ordinary]
        channels, count = probe.shape
        kept = np.clip(_MOST_VALUES // channels, _FEWEST_PIXELS, _MOST_PIXELS)
        chosen = np.random.default_rng(0).permutation(count)[:kept]
        ranks = np.rint(np.multiply(LEVELS, count - 1)).astype(int)
        # Only a stable sort is a radix sort, which is several times quicker on 8 and 16 bits.
        ordered = np.sort(probe, axis=1, kind="stable" if probe.dtype.itemsize <= 2 else None)
        return cls(probe[:, chosen].T.astype(np.float64), ordered[:, ranks].T.astype(np.float64))

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same pixels, whatever file or dtype they come in."""
        return hashlib.sha256(self.values.tobytes() + self.quantiles.tobytes()).hexdigest()

    def under(self, lighting: Lighting) -> "Colours":
        return Colours(lighting.corrected(self.values), lighting.corrected(self.quantiles)) if lighting else self


_described = WeakKeyDictionary[Image, Colours]()  # since every fit asks again


def colours_of(image: Image) -> Colours | None:
    """None if the image's subsample holds no data."""
    if image not in _described and image.probe.size:
        _described[image] = Colours.of(image.probe)
    return _described.get(image)
