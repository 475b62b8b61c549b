"""The user's word on how to read a file, where it says nothing or says the wrong thing."""

import math
import re
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.mask import Mask
from bayesbrush.data.scale import Packing

ALPHA_CHOICES = ("mask", "channel")


@dataclass(frozen=True)
class Reading:
    """None leaves the matter to the file. A project saves these, and a batch reads every file by them."""

    series: int | None = None  # counted from 1
    axes: str | None = None  # such as "CYX"
    alpha: str | None = None  # "mask" or "channel"
    pixel_size: PixelSize | None = None
    no_data: float | None = None
    bands: tuple[str, ...] = ()  # one file a band, as patterns such as "*_B1.TIF"
    mask: Mask | None = None
    as_stored: bool = (
        False  # whether to pass over declared scales, offsets and bad bands, a product's fill and a data bar
    )
    palette: bool = True  # whether an ImageJ picture in indexed colour gives its colours, and not its stored numbers
    packing: Packing | None = None  # of a project that learnt from stored numbers, into which values are converted

    def __post_init__(self) -> None:
        if self.series is not None and not (isinstance(self.series, Integral) and self.series >= 1):
            raise BayesBrushError(f"Series are counted from 1, so there is no series {self.series!r}.")
        if self.alpha not in (None, *ALPHA_CHOICES):
            raise BayesBrushError(f'Alpha is either "mask" or "channel", not {self.alpha!r}.')
        if self.no_data is not None and not isinstance(self.no_data, Real):
            raise BayesBrushError(f"The no-data value must be a number, not {self.no_data!r}.")
        if self.pixel_size is not None:
            _require_sound(self.pixel_size)
        if self.series is not None:
            object.__setattr__(self, "series", int(self.series))
        if self.axes is not None:
            object.__setattr__(self, "axes", _checked_axes(self.axes))
        if self.no_data is not None:
            # NaN and infinity are no data in any case, and JSON cannot hold them.
            object.__setattr__(self, "no_data", float(self.no_data) if math.isfinite(self.no_data) else None)

    @property
    def as_meant(self) -> bool:
        """Whether the channels are the values that a file declares, and not its stored numbers."""
        return not self.as_stored and self.packing is None

    @property
    def shared_mask(self) -> Path | None:
        """The mask file, if it is one for all images and not a pattern."""
        file = self.mask.file if self.mask else ""
        return Path(file) if Path(file).is_absolute() and "*" not in file else None

    def with_mask_file(self, file: str) -> "Reading":
        return replace(self, mask=self.mask and replace(self.mask, file=file))


def _checked_axes(typed: str) -> str:
    axes = re.sub(r"[\s,]", "", str(typed)).upper()
    if not re.fullmatch("[TZMPCSYX]+", axes) or any(axes.count(axis) > 1 for axis in "TZYX") or not {*"YX"} <= {*axes}:
        raise BayesBrushError(
            f'"{typed}" does not name axes: give Y and X, with any of C (channels), Z, T (time), M (positions) and '
            "P (other planes), in the order in which they are stored, such as CYX or TZYX."
        )
    return axes


def _require_sound(size: PixelSize) -> None:
    if not isinstance(size, PixelSize):
        raise BayesBrushError(f"{size!r} is not a pixel size.")
    if not all(side is None or 0 < side < math.inf for side in (size.width, size.height, size.depth)):
        raise BayesBrushError("A pixel size must be a finite length above 0.")
