"""What a run is asked to write and to measure, beyond the project's own choices."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.options import reading_from
from bayesbrush.project.regions import Region

_FORMATS = {"png": "png", "tiff": "tiff", "tif": "tiff"}


@dataclass(frozen=True)
class Options:
    format: str | None = None  # "png" or "tiff"; None follows each input
    probabilities: bool = False
    risk: bool = False
    stack: bool = False  # one file for all the planes of a stack
    outlines: bool = False  # of the objects
    intensities: bool = False  # the mean of each channel in each class
    # One set for all images, or a file of them, or a folder or pattern of each image's own. None is the project's.
    regions: tuple[Region, ...] | Path | None = None
    reading: dict[str, Any] = field(default_factory=dict)  # by the names of `READING_OPTIONS`

    def __post_init__(self) -> None:
        if self.format is not None:
            if str(self.format).lower() not in _FORMATS:
                raise BayesBrushError(f"The format must be png or tiff, not {self.format}.")
            object.__setattr__(self, "format", _FORMATS[self.format.lower()])
        if self.stack and self.format == "png":
            raise BayesBrushError("A PNG holds one plane, so a whole stack must be written as tiff.")
        reading_from(self.reading)
