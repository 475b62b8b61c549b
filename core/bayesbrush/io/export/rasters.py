"""Writing an image that arrives a cell at a time, as PNG or as tiled TIFF."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.image import Image
from bayesbrush.io.images.opening import TIFF_SUFFIXES
from bayesbrush.io.images.pixels import MOST_WHOLE_PIXELS

_NO_DATA_TAG = 42113
_CLASSIC_TIFF_BYTES = 2**32 - 2**26
_CENTIMETRES = {"nm": 1e-7, "µm": 1e-4, "mm": 0.1, "cm": 1.0, "m": 100.0}

Encoded = Array | list[bytes]


@dataclass(frozen=True, eq=False)
class Raster:
    """One output file. Cells are (h, w), (h, w, 3) for colour, or (K, h, w) float32 for planes."""

    path: Path
    colour: bool = False
    planes: int = 0  # float32 planes; 0 for 8-bit pixels
    palette: Array | None = None

    @property
    def is_tiff(self) -> bool:
        return self.path.suffix.lower() in TIFF_SUFFIXES

    def require_writable(self, image: Image) -> None:
        if not self.is_tiff and (self.planes or self.path.suffix.lower() != ".png"):
            raise BayesBrushError(f"{self.path.name} must end in .tif{'' if self.planes else ' or .png'}.")
        if not self.is_tiff and image.bounds.area > MOST_WHOLE_PIXELS:
            raise BayesBrushError(f"A PNG may have {MOST_WHOLE_PIXELS // 10**6} megapixels, so export this as a TIFF.")

    def encode(self, cell: Array) -> Encoded:
        """The part of writing that can run anywhere."""
        if not self.is_tiff:
            return cell
        import imagecodecs

        def tile(plane: Array) -> bytes:
            padded = np.zeros((CELL, CELL, *plane.shape[2:]), plane.dtype.newbyteorder("<"))
            padded[: plane.shape[0], : plane.shape[1]] = plane
            return bytes(imagecodecs.deflate_encode(padded, level=1))

        return [tile(plane) for plane in (cell if self.planes else [cell])]

    def collector(self, image: Image) -> "PngCollector | TiffCollector":
        return TiffCollector(self, image) if self.is_tiff else PngCollector(self, image)


class PngCollector:
    def __init__(self, raster: Raster, image: Image) -> None:
        self._raster = raster
        self._pixels = np.empty((*image.shape[:2], 3) if raster.colour else image.shape[:2], np.uint8)

    def add(self, cell: Box, encoded: Encoded) -> None:
        self._pixels[cell.slices()] = encoded

    def write(self, file: BinaryIO) -> None:
        import PIL.Image

        picture = PIL.Image.fromarray(self._pixels)
        if self._raster.palette is not None:
            picture.putpalette(self._raster.palette[:256].tobytes())
        picture.save(file, "PNG", compress_level=3)

    def close(self) -> None:
        del self._pixels


class TiffCollector:
    """Tiles wait on disk, because a TIFF wants one plane after another and they arrive together."""

    def __init__(self, raster: Raster, image: Image) -> None:
        self._raster, self._image = raster, image
        raster.path.parent.mkdir(parents=True, exist_ok=True)
        self._spool = tempfile.TemporaryFile(dir=raster.path.parent)  # noqa: SIM115 - `close` ends its life
        self._places: list[list[tuple[int, int]]] = [[] for _ in range(max(raster.planes, 1))]

    def add(self, cell: Box, encoded: Encoded) -> None:
        for places, tile in zip(self._places, encoded, strict=True):
            places.append((self._spool.tell(), self._spool.write(tile)))

    def write(self, file: BinaryIO) -> None:
        import tifffile

        raster, metadata, size = self._raster, self._image.metadata, self._image.shape[:2]
        tags = [(*tag, True) for tag in metadata.geo_tags]
        options: dict[str, Any] = {"shape": size, "photometric": "minisblack"}
        if raster.colour:
            options = {"shape": (*size, 3), "photometric": "rgb"}
        elif raster.planes > 1:
            options |= {"shape": (raster.planes, *size), "planarconfig": "separate"}
        elif raster.palette is not None:
            options |= {"photometric": "palette", "colormap": raster.palette[:256].T.astype(np.uint16) * 257}
            tags.append((_NO_DATA_TAG, "s", 0, "0", True))
        pixel = metadata.pixel_size
        if pixel and pixel.unit in _CENTIMETRES and not metadata.geo_tags:
            per_centimetre = [1 / (side * _CENTIMETRES[pixel.unit]) for side in (pixel.width, pixel.height)]
            if max(per_centimetre) < 2**32:
                options |= {"resolution": per_centimetre, "resolutionunit": "centimeter"}
        with tifffile.TiffWriter(file, bigtiff=self._spool.tell() > _CLASSIC_TIFF_BYTES, byteorder="<") as writer:
            dtype = "<f4" if raster.planes else "u1"
            tile = CELL, CELL
            writer.write(
                self._tiles(), dtype=dtype, tile=tile, compression="zlib", extratags=tags, metadata=None, **options
            )

    def close(self) -> None:
        self._spool.close()

    def _tiles(self) -> Iterator[bytes]:
        for places in self._places:
            for start, length in places:
                checkpoint()
                self._spool.seek(start)
                yield self._spool.read(length)
