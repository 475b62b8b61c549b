"""What a pixel's numbers mean, and whether one source's numbers fit a model made from another's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesbrush._util.errors import BayesBrushError

TABLE_DEPTH = "table"
# 0-1, 0-255 and 0-65535 lie 255 times apart; two exposures of one scene lie well within this.
_WIDEST_PEAK_RATIO = 16
_WIDEST_PEAK_RATIO_ALIKE = 100  # two float images, say, where a dim frame is the likelier cause


@dataclass(frozen=True)
class Channels:
    names: tuple[str, ...]
    depth: str  # "8-bit", "signed 16-bit", "floating-point", ... or TABLE_DEPTH
    peak: float  # the largest magnitude seen
    named: bool = False  # whether the file itself named the channels

    @property
    def bits(self) -> int | None:
        """The bit depth, where it fixes the scale: for integers of up to 16 bits."""
        return int(self.depth.removeprefix("signed ").removesuffix("-bit")) if self.depth.endswith("-bit") else None

    @property
    def white(self) -> float:
        """The value of full brightness."""
        if self.bits:
            return float(2 ** (self.bits - self.depth.startswith("signed")) - 1)
        return next((white for white in (1.0, 255.0, 65535.0) if self.peak <= 1.5 * white), self.peak)

    @property
    def black(self) -> float:
        """The least value of an integer depth."""
        return -self.white - 1 if self.depth.startswith("signed") else 0.0

    def describe(self) -> str:
        names = ", ".join(self.names if len(self.names) <= 8 else (*self.names[:3], "…", self.names[-1]))
        depth = "" if self.depth == TABLE_DEPTH else f"{self.depth} "
        plural = "" if len(self.names) == 1 else "s"
        return f"{len(self.names)} {depth}channel{plural} ({names}) with values up to {self.peak:g}"

    def require_match(self, other: "Channels", subject: str = "The image", judge_range: bool = True) -> None:
        """Refuse numbers that a model made for these channels would misread."""
        names, other_names = ([name.casefold() for name in channels.names] for channels in (self, other))
        if len(names) != len(other_names) or (self.named and other.named and names != other_names):
            problem = "channels"
        elif (self.depth != other.depth) if self.bits and other.bits else (judge_range and self._far_from(other)):
            problem = "value scales"
        else:
            return
        raise BayesBrushError(
            f"{subject} has {other.describe()}, but the classifier is for {self.describe()}: the {problem} differ."
        )

    def _far_from(self, other: "Channels") -> bool:
        low, high = sorted((self.peak, other.peak))
        return low > 0 and high / low > (_WIDEST_PEAK_RATIO_ALIKE if self.depth == other.depth else _WIDEST_PEAK_RATIO)


def depth_of(dtype: np.dtype[Any], bits: int | None = None) -> str:
    if dtype.kind == "f":
        return "floating-point"
    if dtype.itemsize > 2:
        return "integer"
    return f"{'signed ' if dtype.kind == 'i' else ''}{bits or 8 * dtype.itemsize}-bit"


def default_channel_names(count: int) -> tuple[str, ...]:
    return {1: ("Grey",), 3: ("R", "G", "B")}.get(count) or tuple(f"Band {n + 1}" for n in range(count))


def table_channels(values: np.typing.NDArray[Any], names: tuple[str, ...] = ()) -> Channels:
    """The channels of (N, C) samples that come from no image."""
    peak = float(np.abs(values, dtype=np.float64).max(initial=0))
    return Channels(names or default_channel_names(values.shape[1]), TABLE_DEPTH, peak)
