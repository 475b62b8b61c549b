"""Carrying a georeference from an image to what is exported on the same grid."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Metadata
from bayesbrush.io.files import write_text

GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)
_PIXEL_SCALE, _TRANSFORM, _KEYS = 33550, 34264, 34735
_MODEL_TYPE_KEY, _GEOGRAPHIC, _LINEAR_UNIT_KEY = 1024, 2, 3076
_LINEAR_UNITS = {9001: "m", 9002: "ft", 9003: "US ft"}


def geo_pixel_size(tags: dict[int, Any]) -> PixelSize | None:
    """The ground size of a pixel, where the projection is in a known unit of length. Degrees give no area."""
    directory = tags.get(_KEYS, ())
    keys = dict(zip(directory[4::4], directory[7::4], strict=False))
    unit = _LINEAR_UNITS.get(keys.get(_LINEAR_UNIT_KEY, 0))
    if unit is None or keys.get(_MODEL_TYPE_KEY) == _GEOGRAPHIC:
        return None
    if scale := tags.get(_PIXEL_SCALE):
        return PixelSize(abs(scale[0]), abs(scale[1]), unit)
    if (matrix := tags.get(_TRANSFORM)) and (width := math.hypot(matrix[0], matrix[4])):
        return PixelSize(width, abs(matrix[0] * matrix[5] - matrix[1] * matrix[4]) / width, unit)
    return None


def with_sidecars(metadata: Metadata, path: Path) -> Metadata:
    """Add the world file and the projection and transform of an `.aux.xml`, if they lie beside the image."""
    sidecars, notes = {}, metadata.notes
    endings = (_world_suffix(path), f"{path.suffix}w", ".wld") if path.suffix else ()
    worlds = (path.with_suffix(cased) for ending in endings for cased in (ending.lower(), ending.upper()))
    if world := next((candidate for candidate in worlds if candidate.is_file()), None):
        sidecars["world"] = world.read_text("ascii", errors="ignore")
    if (aux := _aux_path(path)).is_file():
        try:
            # Its other contents, such as band statistics, would be false of a class map.
            kept = ElementTree.Element("PAMDataset")
            kept.extend(
                item for item in ElementTree.parse(aux).getroot() if item.tag in ("SRS", "GeoTransform", "GCPList")
            )
            if len(kept):
                sidecars["aux"] = ElementTree.tostring(kept, "unicode")
        except ElementTree.ParseError:
            notes += (f"{aux.name} is damaged, so any georeference in it is not carried over.",)
    if world and "aux" not in sidecars and (projection := path.with_suffix(".prj")).is_file():
        notes += (f"The projection in {projection.name} is not carried over, so copy that file beside each export.",)
    return replace(metadata, sidecars=sidecars, notes=notes)


def write_sidecars(metadata: Metadata, path: Path) -> None:
    if "world" in metadata.sidecars:
        write_text(path.with_suffix(_world_suffix(path)), metadata.sidecars["world"])
    if "aux" in metadata.sidecars:
        write_text(_aux_path(path), metadata.sidecars["aux"])


def _world_suffix(path: Path) -> str:
    return f"{path.suffix[:2]}{path.suffix[-1]}w"


def _aux_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.aux.xml")
