"""Features of a pixel alone: chosen channels, in a chosen colour space. Their halo is zero."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.channels import Channels

_SPACE_CHANNELS = {"lab": ("L*", "a*", "b*"), "hsv": ("Hue", "Saturation", "Value")}
# Linear sRGB to XYZ, each row divided by the D65 white.
_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / np.array([[0.95047], [1.0], [1.08883]])


def channel_choices(channels: Channels, colour_space: str) -> tuple[str, ...]:
    """The names that the `channels` setting counts through."""
    return _SPACE_CHANNELS.get(colour_space, channels.names)


@dataclass(frozen=True)
class PixelFeatures:
    channels: Channels
    colour_space: str = "rgb"
    chosen: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        count = len(self.channels.names)
        if self.colour_space != "rgb" and count != 3:
            raise BayesBrushError(f"The {self.colour_space} colour space needs 3 channels, not {count}.")
        if self.chosen and max(self.chosen) > count:
            raise BayesBrushError(f"Channel {max(self.chosen)} was chosen, but there are only {count}.")

    @cached_property
    def _rows(self) -> list[int]:
        chosen = [channel - 1 for channel in self.chosen or range(1, len(self.channels.names) + 1)]
        if self.colour_space == "hsv":
            return [row for channel in chosen for row in ((0, 1), (2,), (3,))[channel]]
        return chosen

    @property
    def names(self) -> tuple[str, ...]:
        names = channel_choices(self.channels, self.colour_space)
        if self.colour_space == "hsv":
            names = ("cos Hue", "sin Hue", *names[1:])
        return tuple(names[row] for row in self._rows)

    def __call__(self, values: Array) -> Array:
        """(C, n) channel values to (D, n) features."""
        if self.colour_space != "rgb":
            convert = _lab if self.colour_space == "lab" else _hsv
            values = convert(np.divide(values, self.channels.white, dtype=np.float64).astype(np.float32, order="C"))
        return values if self.chosen is None else values[self._rows]


def _lab(rgb: Array) -> Array:
    linear = np.where(rgb > 0.04045, ((np.maximum(rgb, 0) + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = np.einsum("ij,jn->in", _TO_XYZ.astype(np.float32), linear)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])


def _hsv(rgb: Array) -> Array:
    """Hue becomes a point on the unit circle, so that 359° is next to 0°. A grey has none, and sits at the centre."""
    red, green, blue = rgb
    value = rgb.max(axis=0)
    chroma = value - rgb.min(axis=0)
    coloured = chroma > 0
    safe = np.where(coloured, chroma, 1)
    sixths = np.where(
        value == red,
        (green - blue) / safe,
        np.where(value == green, 2 + (blue - red) / safe, 4 + (red - green) / safe),
    )
    hue = sixths * (np.pi / 3)
    return np.stack([np.cos(hue) * coloured, np.sin(hue) * coloured, chroma / np.where(value > 0, value, 1), value])
