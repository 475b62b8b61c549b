"""What a pixel's numbers mean, and whether one source's numbers fit a model made from another's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesbrush._util.errors import BayesBrushError

TABLE_DEPTH = "table"
# 0-1, 0-255 and 0-65535 lie 255 times apart; two exposures of one scene lie well within this.
_WIDEST_PEAK_RATIO = 16
_WIDEST_PEAK_RATIO_ALIKE = 100  # two float images, say, where a dim frame is the likelier cause
# Fiji labels each slice with its place and its file, as in "c:1/3 z:2/9 - well1.czi #1". That names no channel.
_SLICE_LABEL = re.compile(r"[czt]:\d+(/\d+)?(\s|;|$)")
_FILE_NAME = re.compile(r"\.(tiff?|png|jpe?g|bmp|czi|nd2|lif|lsm|oi[bfr]|vsi|ims|dv|stk)\b")


@dataclass(frozen=True)
class Channels:
    names: tuple[str, ...]
    depth: str  # "8-bit", "signed 16-bit", "floating-point", ... or TABLE_DEPTH
    peak: float  # the largest magnitude seen
    named: bool = False  # whether the file itself named the channels, or some of them
    grey: bool = False  # whether they are three copies of one channel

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
        if self.places_in(other) != tuple(range(len(self.names))):
            problem = "channels"
        elif (self.depth != other.depth) if self.bits and other.bits else (judge_range and self._far_from(other)):
            problem = "value scales"
        else:
            return
        raise BayesBrushError(
            f"{subject} has {other.describe()}, but the classifier is for {self.describe()}: the {problem} differ."
        )

    def places_in(self, other: "Channels") -> tuple[int, ...] | None:
        """Where each of these channels is among the other's, or None if that is not certain."""
        if len(self.names) != len(other.names):
            return None
        if self.names == other.names:
            return tuple(range(len(self.names)))
        # A table's headings need not name channels, but where they are the image's names they do.
        headings, names = ([name.casefold() for name in each.names] for each in (self, other))
        if self.depth == TABLE_DEPTH and other.named and sorted(headings) == sorted(set(names)):
            return tuple(map(names.index, headings))
        mine, theirs = self._given_names(), other._given_names()
        return _places(mine, theirs) or _places(_telling(mine, theirs), _telling(theirs, mine))

    def _given_names(self) -> list[str]:
        """As they are compared. A channel that the file did not name has an empty one."""
        return [
            name.casefold() if self.named and name != _stand_in(place) and not is_slice_label(name) else ""
            for place, name in enumerate(self.names)
        ]

    def _far_from(self, other: "Channels") -> bool:
        low, high = sorted((self.peak, other.peak))
        return low > 0 and high / low > (_WIDEST_PEAK_RATIO_ALIKE if self.depth == other.depth else _WIDEST_PEAK_RATIO)


def _places(wanted: list[str], found: list[str]) -> tuple[int, ...] | None:
    """Names pair off first. What is left pairs off if one of each pair is unnamed and nothing could be swapped."""
    by_name = {name: place for place, name in enumerate(found) if name}
    places = {place: by_name[name] for place, name in enumerate(wanted) if name in by_name}
    wanted_left = [place for place in range(len(wanted)) if place not in places]
    found_left = sorted(set(range(len(found))) - set(places.values()))
    if len(wanted_left) != len(found_left) or (len(wanted_left) > 1 and wanted_left != found_left):
        return None
    for place, other_place in zip(wanted_left, found_left, strict=True):
        if wanted[place] and found[other_place]:
            return None
        places[place] = other_place
    return tuple(places[place] for place in range(len(wanted)))


def _telling(names: list[str], others: list[str]) -> list[str]:
    """A label that is the name of a source file tells which channel it is only if the other image has its like."""
    known = _distinctive(others)
    pairs = zip(names, _distinctive(names), strict=True)
    return ["" if _FILE_NAME.search(name) and words not in known else words for name, words in pairs]


def _distinctive(names: list[str]) -> list[str]:
    """Without the words that all begin or end with, such as the file's name in "well1_DAPI" and "well1_GFP"."""
    words = [re.findall(r"[^\W_]+", name.partition("\n")[0]) for name in names]
    for end in (0, -1):
        while len(words) > 1 and all(len(own) > 1 and own[end] == words[0][end] for own in words):
            for own in words:
                del own[end]
    return [" ".join(own) or name for own, name in zip(words, names, strict=True)]


def is_slice_label(name: str) -> bool:
    return _SLICE_LABEL.match(name) is not None


def depth_of(dtype: np.dtype[Any], bits: int | None = None) -> str:
    if dtype.kind == "f":
        return "floating-point"
    if dtype.itemsize > 2:
        return "integer"
    return f"{'signed ' if dtype.kind == 'i' else ''}{bits or 8 * dtype.itemsize}-bit"


def default_channel_names(count: int) -> tuple[str, ...]:
    return {1: ("Grey",), 3: ("R", "G", "B")}.get(count) or tuple(map(_stand_in, range(count)))


def filled_names(names: Sequence[str], count: int) -> tuple[str, ...]:
    """A name for each of `count` channels, given those that the file has."""
    if not any(names):
        return default_channel_names(count)
    return tuple(name or _stand_in(place) for place, name in enumerate(names))


def _stand_in(place: int) -> str:
    return f"Band {place + 1}"


def table_channels(values: np.typing.NDArray[Any], names: tuple[str, ...] = ()) -> Channels:
    """The channels of (N, C) samples that come from no image."""
    peak = float(np.abs(values, dtype=np.float64).max(initial=0))
    return Channels(names or default_channel_names(values.shape[1]), TABLE_DEPTH, peak)
