"""Pixels, actions and posteriors as colours."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.channels import Channels, depth_of
from bayesbrush.data.ids import REJECT, SOMETHING_ELSE
from bayesbrush.data.image import Block, Image
from bayesbrush.project.display import Display
from bayesbrush.project.document import Project
from bayesbrush.project.indices import Index
from bayesbrush.project.kinds import OTHER

_USUAL_CLIP = 0.5  # percent
_FAINTEST_STAIN = 0.1  # an optical density. A stain that is absent must not be stretched into noise
_HISTOGRAM_BINS = 128
_HEAT_STOPS = np.array([[0, 0, 4], [87, 16, 110], [188, 55, 84], [249, 142, 9], [252, 255, 164]])
HEAT = np.column_stack([np.interp(np.linspace(0, 4, 256), range(5), stops) for stops in _HEAT_STOPS.T]).astype(np.uint8)


def palette(project: Project) -> Array:
    """An RGB row for each id. No data, Reject and "Something else" are black."""
    colours = np.zeros((SOMETHING_ELSE + 1, 3), np.uint8)
    for category in project.categories.values():
        colours[category.id] = list(bytes.fromhex(category.colour[1:]))
    return colours


def kind_palette(project: Project) -> Array:
    """The same for the kinds of objects."""
    return palette(Project(classes=project.kinds, added_actions=(OTHER,)))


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
    """How one image's numbers become a visible picture: each shown channel in its colour, added up."""

    bands: tuple[int, ...]
    limits: tuple[tuple[float, float], ...]
    colours: tuple[bytes, ...]  # red, green and blue
    gamma: float
    index: tuple[Index, Channels] | None = None  # it stands in for the image's channels, as the only one

    @classmethod
    def of(cls, image: Image, display: Display) -> "Stretch":
        if display.index:
            values = display.index.values(image.stack_probe.T, image.channels)
            top = max(float(np.percentile(values, 100 - _USUAL_CLIP)) if values.size else 1, _FAINTEST_STAIN)
            span = (-1.0, 1.0) if display.index.bands else (0.0, top)
            return cls((0,), (span,), (b"\xff" * 3,), display.gamma, (display.index, image.channels))
        shown = {band: look for band, look in enumerate(display.looks(image)) if look.visible}
        limits = (look.limits or fitted_limits(image, band, display.clip) for band, look in shown.items())
        colours = (bytes.fromhex(look.colour[1:]) for look in shown.values())
        return cls(tuple(shown), tuple(limits), tuple(colours), display.gamma)

    def __call__(self, block: Block) -> Array:
        """(h, w, 3) uint8, black where there is no data."""
        picture = np.zeros((*block.pixels.shape[:2], 3), np.uint8)
        if self.index:
            block = block._replace(pixels=self.index[0].values(block.pixels, self.index[1])[..., None])
        lit = [False, False, False]
        for band, limits, colour in zip(self.bands, self.limits, self.colours, strict=True):
            plane = self._levels(block.pixels[..., band], *limits)
            for slot in np.flatnonzero(list(colour)):
                part = plane if colour[slot] == 255 else levels(np.arange(256) * colour[slot] / 255**2).take(plane)
                before = picture[..., slot]
                picture[..., slot] = before + np.minimum(part, 255 - before) if lit[slot] else part
                lit[slot] = True
        if block.valid is not None:
            picture[~block.valid] = 0
        return picture

    def _levels(self, plane: Array, low: float, high: float) -> Array:
        if (low, high, self.gamma) == (0, 255, 1) and plane.dtype == np.uint8:
            return plane
        shares = (np.nan_to_num(plane).astype(np.float64).clip(low, high) - low) / (high - low)
        return levels(shares if self.gamma == 1 else shares ** (1 / self.gamma))


def fitted_limits(image: Image, band: int, clip: float | None) -> tuple[float, float]:
    """The values to show as black and as full colour. A stack shares them, so that its planes can be compared."""
    is_photo = depth_of(image.dtype, image.metadata.bits) == "8-bit" and image.shape[2] <= 3
    if (clip is None and is_photo) or not image.stack_probe.size:
        return 0.0, 255.0
    values, share = image.stack_probe[band].astype(np.float64), _USUAL_CLIP if clip is None else clip
    low, high = np.percentile(values, [share, 100 - share]).tolist()
    if high <= low:
        low, high = float(values.min()), float(values.max())
    slack = 0 if high > low else max(abs(low), 1)  # A flat band shows as mid grey.
    return low - slack, high + slack


class Histogram(NamedTuple):
    counts: Array
    low: float
    high: float


def histogram(image: Image, band: int) -> Histogram:
    """Of a subsample. Whole numbers get bins of a whole width, which would otherwise alternate between two heights."""
    values = image.stack_probe[band].astype(np.float64)
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)
    if image.dtype == np.uint8 and image.metadata.bits in (None, 8):
        low, high = 0, 255
    bins = _HISTOGRAM_BINS
    if image.dtype.kind != "f":
        width = (high - low) // bins + 1
        bins = int((high - low) // width) + 1
        high = low + bins * width
    high = max(high, low + max(abs(low), 1e-30) * 1e-6)
    return Histogram(np.histogram(values, bins, (low, high))[0], low, high)
