"""What a run is asked to write and to measure, beyond the project's own choices."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.io.geo.patterns import mask_pattern
from bayesbrush.options import reading_from
from bayesbrush.project.document import Project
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

    def settled(self, project: Project, images: Sequence[Path]) -> "Options":
        """With paths that mean the same on another machine. A mask named after one image is for that one alone."""
        options = self
        if self.outlines and not project.objects.class_ids:
            raise BayesBrushError("Outlines are those of objects, so name the classes to count (--objects).")
        if isinstance(self.regions, Path):
            if "*" not in self.regions.name and not self.regions.exists():
                raise BayesBrushError(f"{self.regions} does not exist.")
            options = replace(options, regions=self.regions.absolute())
        if mask := reading_from(self.reading).shared_mask:
            bands = reading_from(self.reading, project.reading).bands
            # The longest name first, so that the mask of "site_10" is not taken for that of "site".
            patterns = (mask_pattern(mask, image, bands) for image in sorted(images, key=lambda path: -len(path.stem)))
            own = next((pattern for pattern in patterns if "*" in pattern), mask.absolute().as_posix())
            options = replace(options, reading=self.reading | {"mask": own})
        return options
