"""The small files that GIS programs keep beside an image."""

import os
import zlib
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from bayesbrush._util.arrays import Array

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


def world_file(path: Path) -> Path | None:
    return beside(path, world_suffix(path), "*w", ".wld") if path.suffix else None


def placing_files(path: Path) -> list[Path]:
    """The files that are there now, from which GDAL may take the image's place."""
    near = world_file(path), beside(path, ".tab"), beside(path, ".rpb", "_rpc.txt"), aux_path(path)
    return [file for file in near if file and file.is_file()]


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
