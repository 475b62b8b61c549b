"""What every reader gives: one stored array, and what its file says about it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Metadata

NAMED_COLOURS = {
    "red": "#ff0000",
    "green": "#00ff00",
    "blue": "#0000ff",
    "cyan": "#00ffff",
    "magenta": "#ff00ff",
    "yellow": "#ffff00",
    "gray": "#ffffff",
}
_PREVIEW_NAME = re.compile(r"(thumbnail|label|macro|overview|preview|map|probability)( image)?", re.IGNORECASE)


class StoredArray(Protocol):
    """An array in a file. It is indexed by a slice for each axis, from any thread."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, where: tuple[slice, ...], /) -> Array: ...


@dataclass(frozen=True)
class Series:
    """One of a file's separate images, with all its planes and channels."""

    array: StoredArray
    axes: str  # a letter for each axis of the array; see axes.py
    metadata: Metadata = field(default_factory=Metadata)
    levels: Sequence[StoredArray] = ()  # the smaller levels of a pyramid, largest first
    by_window: bool = True  # False if a window costs as much as its whole plane
    alphas: tuple[int, ...] = ()  # the samples that are marked as alpha
    no_data: float | None = None
    mask: StoredArray | None = None  # (H, W), and 0 where there is no data
    to_colours: Callable[[Array], Array] | None = None  # from (h, w, samples) of a palette, inks or the like
    axes_note: str = ""  # what was assumed about the axes, if the file does not name them


def series_index(path: Path, names: Sequence[str], number: int | None) -> int:
    """From the user's number, which counts from 1."""
    if not names:
        raise ValueError("it holds no image")
    if (number or 1) > len(names):
        raise BayesBrushError(f"{path.name} has {len(names)} series, so it has no series {number}.")
    return (number or 1) - 1


def colour_text(red: int, green: int, blue: int) -> str:
    return f"#{int(red):02x}{int(green):02x}{int(blue):02x}"


def is_preview(name: str | None) -> bool:
    """Whether a series is, by its name, a picture that a scanner keeps beside the real image."""
    return _PREVIEW_NAME.fullmatch(name or "") is not None


def is_level(shape: tuple[int, ...], full_shape: tuple[int, ...], axes: str) -> bool:
    """Whether a pyramid's level has every plane and channel of the full-sized array."""
    sizes = zip(axes, shape, full_shape, strict=False)
    return len(shape) == len(axes) and all(
        0 < own <= full if axis in "YX" else own == full for axis, own, full in sizes
    )
