"""The user's word on how to read a file, where it says nothing or says the wrong thing."""

from dataclasses import dataclass

from bayesbrush.data.calibration import PixelSize


@dataclass(frozen=True)
class Reading:
    """None leaves the matter to the file. A project saves these, and a batch reads every file by them."""

    series: int | None = None  # counted from 1
    axes: str | None = None  # such as "CYX"
    alpha: str | None = None  # "mask" or "channel"
    pixel_size: PixelSize | None = None
    no_data: float | None = None
