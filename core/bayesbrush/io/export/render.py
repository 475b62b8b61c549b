"""Pixels, actions and posteriors as colours."""

from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.ids import REJECT, SOMETHING_ELSE
from bayesbrush.data.image import Block, Image
from bayesbrush.project.document import Display, Project

_USUAL_CLIP = 0.5  # percent
_HEAT_STOPS = np.array([[0, 0, 4], [87, 16, 110], [188, 55, 84], [249, 142, 9], [252, 255, 164]])
HEAT = np.column_stack([np.interp(np.linspace(0, 4, 256), range(5), stops) for stops in _HEAT_STOPS.T]).astype(np.uint8)


def palette(project: Project) -> Array:
    """An RGB row for each id. No data, Reject and "Something else" are black."""
    colours = np.zeros((SOMETHING_ELSE + 1, 3), np.uint8)
    for category in project.categories.values():
        colours[category.id] = list(bytes.fromhex(category.colour[1:]))
    return colours


def blended(planes: Array, colours: Array) -> Array:
    """(K, ...) posteriors and (K, 3) colours to (..., 3)."""
    return (np.tensordot(planes, colours.astype(np.float32), (0, 0)) + 0.5).astype(np.uint8)


def levels(shares: Array) -> Array:
    """0 to 1 as 0 to 255."""
    return np.asarray(np.clip(shares, 0, 1) * 255 + 0.5).astype(np.uint8)


def overlaid(picture: Array, actions: Array, colours: Array, opacity: float, hidden: tuple[int, ...] = ()) -> Array:
    alphas = np.full(REJECT + 1, opacity, np.float32)
    alphas[[0, *hidden]] = 0
    alpha = alphas[actions][..., None]
    return np.asarray(picture * (1 - alpha) + colours[actions] * alpha + 0.5).astype(np.uint8)


@dataclass(frozen=True)
class Stretch:
    """How one image's numbers become a visible picture."""

    bands: tuple[int, ...]
    lows: tuple[float, ...]
    highs: tuple[float, ...]
    gamma: float

    @classmethod
    def of(cls, image: Image, display: Display) -> "Stretch":
        bands = shown_bands(image.shape[2], display)
        if not image.probe.size or (display.clip is None and image.channels.depth == "8-bit" and image.shape[2] <= 3):
            return cls(bands, (0.0,) * len(bands), (255.0,) * len(bands), display.gamma)
        clip = _USUAL_CLIP if display.clip is None else display.clip
        values = image.probe[list(bands)].astype(np.float64)
        lows, highs = np.percentile(values, [clip, 100 - clip], axis=1)
        lows, highs = np.where(highs > lows, [lows, highs], [values.min(axis=1), values.max(axis=1)])
        # A flat band shows as mid grey.
        slack = np.where(highs > lows, 0, np.maximum(np.abs(lows), 1))
        return cls(bands, tuple((lows - slack).tolist()), tuple((highs + slack).tolist()), display.gamma)

    def __call__(self, block: Block) -> Array:
        """(h, w, 3) uint8, black where there is no data."""
        picture = np.empty((*block.pixels.shape[:2], 3), np.uint8)
        for slot, (band, low, high) in enumerate(zip(self.bands, self.lows, self.highs, strict=True)):
            plane = block.pixels[..., band]
            if (low, high, self.gamma) != (0, 255, 1) or plane.dtype != np.uint8:
                shares = np.clip((np.nan_to_num(plane).astype(np.float64).clip(low, high) - low) / (high - low), 0, 1)
                plane = levels(shares if self.gamma == 1 else shares ** (1 / self.gamma))
            picture[..., slot] = plane
        if len(self.bands) == 1:
            picture[..., 1:] = picture[..., :1]
        if block.valid is not None:
            picture[~block.valid] = 0
        return picture


def shown_bands(count: int, display: Display) -> tuple[int, ...]:
    if display.bands and max(display.bands) < count:
        return display.bands
    return {1: (0,), 2: (0, 1, 0)}.get(count, (0, 1, 2))
