"""The pixel size of an Opera or Operetta plate. Its TIFFs state the camera's, and its index the specimen's."""

import re
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree

from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Metadata
from bayesbrush.io.files import file_stamp, reading
from bayesbrush.io.images.facts import size_in_microns

_FIELD = re.compile(r"r\d+c\d+f\d+p\d+(rc\d+)?-ch\d+(sk|t)\d+\w*\.tiff?", re.IGNORECASE)
_INDEXES = "Index.idx.xml", "Index.ref.xml", "Index.xml"


def describe_plate_image(path: Path) -> Metadata | None:
    """None for a file that is not named as these instruments name theirs."""
    if not _FIELD.fullmatch(path.name):
        return None
    for index in (path.with_name(name) for name in _INDEXES):
        if index.is_file() and (size := _stated_size(index, file_stamp(index))):
            return Metadata(pixel_size=size, files=(index,))
    return Metadata(notes=(f"The plate's {_INDEXES[0]} gives the pixel size, and is not beside the image.",))


@lru_cache(8)
def _stated_size(index: Path, stamp: object) -> PixelSize | None:
    """That of the plate's first image, since one objective takes them all. `stamp` is for the cache."""
    sides: dict[str, float] = {}
    with reading(index, "a plate's index"), index.open("rb") as file:
        for _, element in ElementTree.iterparse(file):
            if (name := element.tag.rpartition("}")[2]) in ("ImageResolutionX", "ImageResolutionY"):
                sides[name[-1]] = float(element.text or 0)
            if len(sides) == 2:
                return size_in_microns(sides["X"], sides["Y"], None, element.get("Unit", "m"))
    return None
