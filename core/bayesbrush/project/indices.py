"""Quantities that are worked out from a pixel's channels, to be shown and measured. They never change the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesbrush._util import typed_values
from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable, listed
from bayesbrush.data.channels import Channels

# The optical density of each stain in red, green and blue (Ruifrok and Johnston 2001).
_STAINS = {"haematoxylin": (0.65, 0.70, 0.29), "eosin": (0.07, 0.99, 0.11), "DAB": (0.27, 0.57, 0.78)}
_UNMIXING = dict(zip(_STAINS, np.linalg.inv(list(_STAINS.values())).T, strict=True))


@dataclass(frozen=True)
class Index:
    """A stain's optical density, or with `bands`, their normalised difference (a − b) / (a + b)."""

    name: str
    bands: tuple[int, int] | None = None  # counted from 0

    def __post_init__(self) -> None:
        if not self.name.strip() or (min(self.bands) < 0 if self.bands else self.name not in _STAINS):
            raise BayesBrushError(f"“{self.name}” is neither a stain nor the difference of two bands.")

    def require_channels(self, channels: Channels) -> None:
        if self.bands is None and len(channels.names) != 3:
            raise BayesBrushError(f"Stains are separated in colour images, and these have {channels.describe()}.")
        if self.bands and max(self.bands) >= len(channels.names):
            raise BayesBrushError(
                f"{self.name} needs band {max(self.bands) + 1}, and these have {channels.describe()}."
            )

    def values(self, pixels: Array, channels: Channels) -> Array:
        """(...,) float32 from (..., C) pixels."""
        self.require_channels(channels)
        with np.errstate(all="ignore"):  # pixels with no data may hold anything
            if self.bands:
                first, second = (pixels[..., band].astype(np.float32) for band in self.bands)
                return np.asarray(np.where(first + second != 0, (first - second) / (first + second), 0))
            # Black would be infinitely dense, so it is taken for the darkest grey of an 8-bit image.
            densities = -np.log10(np.maximum(pixels.astype(np.float32) / np.float32(_white(channels)), 1 / 255))
            return np.asarray(np.maximum((densities * _UNMIXING[self.name].astype(np.float32)).sum(axis=-1), 0))


def _white(channels: Channels) -> float:
    """Cameras store 10, 12 or 14 bits in 16, and the clear glass of a slide is near their limit."""
    limits = (1023, 4095, 16383) if channels.bits == 16 else ()
    return next((limit for limit in limits if channels.peak <= limit), channels.white)


STAINS = tuple(map(Index, _STAINS))


def with_indices(pixels: Array, channels: Channels, indices: Sequence[Index]) -> list[Array]:
    """From (n, C) pixels, the (n,) values of each channel and then of each index."""
    return [*pixels.T, *(index.values(pixels, channels) for index in indices)]


def value_names(channels: Channels, indices: Sequence[Index]) -> tuple[str, ...]:
    """Those of `with_indices`. A name that is not one channel's alone also gets its number."""
    names = [*channels.names, *(index.name for index in indices)]
    # An object's mean_posterior is no channel's mean.
    return tuple(f"{name}_{n}" if [*names, "posterior"].count(name) > 1 else name for n, name in enumerate(names, 1))


def value_place(name: str, names: Sequence[str]) -> int:
    """Of a channel or an index, among `value_names`."""
    known = list(map(comparable, names))
    if comparable(name) not in known:
        raise BayesBrushError(f"“{name}” is not one of the channels, stains and differences ({listed(names)}).")
    return known.index(comparable(name))


def parse_difference(text: str, channels: Channels) -> Index:
    """Read "NDVI=4,3" or "NIR,Red"."""
    name, _, typed = text.rpartition("=")
    bands = typed_values.channels(typed, channels.names)
    if len(bands) != 2 or bands[0] == bands[1]:
        raise BayesBrushError(f"A normalised difference needs two bands, as in “NDVI=4,3”, and “{text}” was given.")
    first, second = (band - 1 for band in bands)
    return Index(name.strip() or f"{channels.names[first]} − {channels.names[second]} index", (first, second))
