"""The small files that GIS programs keep beside an image, and what they say of its bands."""

import os
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError

GDAL_METADATA_TAG = 42112


def beside(path: Path, *endings: str) -> Path | None:
    """The first file that is named like `path` but for its ending. In an ending, * is the path's own suffix."""
    for ending in endings:
        for cased in (ending.lower(), ending.upper()):
            candidate = path.with_name(path.stem + cased.replace("*", path.suffix))
            if candidate != path and candidate.is_file():
                return candidate
    return None


def world_suffix(path: Path) -> str:
    return f"{path.suffix[:2]}{path.suffix[-1:]}w"


def aux_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.aux.xml")


def sidecars_of(path: Path) -> list[Path]:
    """The files that are there now, and that a GIS would read with the image at `path` and with no other."""
    endings = ["*.aux.xml", "*.ovr", "*.msk", "*w"]
    # MAP.tif and MAP.tiff share one world file.
    if not (world_suffix(path).lower() == ".tfw" and beside(path, ".tif", ".tiff")):
        endings.append(world_suffix(path))
    return [file for ending in endings if path.suffix and (file := beside(path, ending))]


def read_aux(path: Path) -> ElementTree.Element | None:
    """The contents of an image's `.aux.xml`, which are empty if there is none, and None if it is damaged."""
    if not aux_path(path).is_file():
        return ElementTree.Element("PAMDataset")
    try:
        return ElementTree.parse(aux_path(path)).getroot()
    except ElementTree.ParseError:
        return None


@dataclass
class BandFacts:
    """By band, counted from 0."""

    no_data: dict[int, float] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    scales: dict[int, float] = field(default_factory=dict)
    offsets: dict[int, float] = field(default_factory=dict)
    no_data_colour: tuple[float, ...] = ()  # a value for each band, all of which must match


def band_facts(path: Path, is_tiff: bool) -> BandFacts:
    """What GDAL's tag in a TIFF says, and then the `.aux.xml`, which overrules it."""
    facts, aux = BandFacts(), read_aux(path)
    numbers = {"nodatavalue": facts.no_data, "scale": facts.scales, "offset": facts.offsets}
    try:
        for item in ElementTree.fromstring((_gdal_tag(path) if is_tiff else "") or "<GDALMetadata/>"):
            if item.get("role") in numbers:
                numbers[item.attrib["role"]][int(item.attrib["sample"])] = float(item.text or "")
            elif item.get("name") == "NODATA_VALUES":
                facts.no_data_colour = tuple(map(float, (item.text or "").split()))
    except (ElementTree.ParseError, KeyError, ValueError):
        pass  # some programs leave other text in this tag, which GDAL passes over too
    if aux is None:
        return facts
    try:
        for band in aux.findall("PAMRasterBand[@band]"):
            index = int(band.attrib["band"]) - 1
            for item in band:
                if item.tag.lower() in numbers:
                    numbers[item.tag.lower()][index] = float((item.text or "").replace(",", "."))
            if name := band.findtext("Description"):
                facts.names[index] = name
        if colour := aux.findtext("Metadata/MDI[@key='NODATA_VALUES']"):
            facts.no_data_colour = tuple(map(float, colour.split()))
    except ValueError as error:
        raise BayesBrushError(
            f"{aux_path(path).name} has text where a number belongs, so mend or remove it."
        ) from error
    return facts


def _gdal_tag(path: Path) -> str:
    import tifffile

    with tifffile.TiffFile(path, is_ome=False) as tiff:
        return str(tiff.pages.first.tags.valueof(GDAL_METADATA_TAG, ""))


def jpeg_mask(path: Path, shape: tuple[int, int]) -> Array | None:
    """The (H, W) mask that GDAL appends to a JPEG: deflated bits, then the length of the picture before them."""
    with path.open("rb") as file:
        end = file.seek(-4, os.SEEK_END)
        length = int.from_bytes(file.read(4), "little")
        if not 2 <= length < end:
            return None
        file.seek(length - 2)
        if file.read(3) != b"\xff\xd9\x78":  # the end of a picture, and the start of a zlib stream
            return None
        count = shape[0] * shape[1]
        packed = zlib.decompressobj().decompress(b"\x78" + file.read(end - length - 1), -(-count // 8))
    return np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little")[:count].reshape(shape)
