"""Writing an image, or a whole stack, that arrives a cell at a time, as PNG or as TIFF."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import parallel_map, with_progress
from bayesbrush._util.version import __version__
from bayesbrush.data.axes import depth_axis
from bayesbrush.data.image import Image, Plane
from bayesbrush.io.export import tiff_tags
from bayesbrush.io.export.tile_store import TileStore, pack
from bayesbrush.io.files import atomic_write
from bayesbrush.io.geo.georeference import write_sidecars
from bayesbrush.io.images.formats import TIFF_SUFFIXES
from bayesbrush.io.images.pixels import MOST_WHOLE_PIXELS

_PROGRAM = "BayesBrush"
_PNG_MARK = b"tEXtSoftware\0" + _PROGRAM.encode()
_CLASSIC_TIFF_BYTES = 2**32 - 2**26
_MOST_IMAGEJ_PIXELS = 2**31 - 1  # a Java array
_MOST_ROW_OF_CELLS_BYTES = 256 * 2**20
_MOST_PLAIN_BYTES = 2**30
_STRIP_BYTES = 2**18

Encoded = Array | list[bytes]


@dataclass(frozen=True, eq=False)
class Raster:
    """One output file. Cells are (h, w), (h, w, 3) for colour, or (K, h, w) float32 for planes."""

    path: Path
    colour: bool = False
    planes: int = 0  # float32 planes; 0 for whole numbers
    palette: Array | None = None
    numbered: int | None = None  # for numbered objects, the highest number
    band_names: Sequence[str] = ()  # one for each plane, or one for the map
    class_names: Mapping[int, str] = field(default_factory=dict)  # by pixel value
    stack: bool = False  # whether it holds every plane of the image's stack

    @property
    def is_tiff(self) -> bool:
        return self.path.suffix.lower() in TIFF_SUFFIXES

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.numbered is not None:
            return np.dtype("<u2" if self.numbered < 2**16 else "<u4")
        return np.dtype("<f4" if self.planes else "u1")

    @property
    def no_data(self) -> float | None:
        if self.planes:
            return math.nan
        return 0 if self.palette is not None or self.numbered is not None else None

    def require_writable(self, image: Image) -> None:
        tiff_only = self.stack or self.dtype.itemsize > 1
        if not self.is_tiff and (tiff_only or self.path.suffix.lower() != ".png"):
            raise BayesBrushError(f"{self.path.name} must end in .tif{'' if tiff_only else ' or .png'}.")
        if not self.is_tiff and image.bounds.area > MOST_WHOLE_PIXELS:
            raise BayesBrushError(f"A PNG may have {MOST_WHOLE_PIXELS // 10**6} megapixels, so export this as a TIFF.")

    def encode(self, cell: Array, valid: Array | None = None) -> Encoded:
        """The part of writing that can run anywhere. The (h, w) `valid` is false where there is no data.

        Float planes become NaN there. Colours and masks have no value to spare, so they take `valid` along.
        """
        if not self.is_tiff:
            return cell
        if self.planes and valid is not None:
            cell = np.where(valid, cell, np.nan)
        packed = [pack(band.astype(self.dtype, copy=False)) for band in (cell if self.planes else [cell])]
        if self.no_data is None and valid is not None and not valid.all():
            packed.append(pack(~valid))
        return packed

    def collector(self, image: Image) -> "PngCollector | TiffCollector":
        return TiffCollector(self, image) if self.is_tiff else PngCollector(self, image)


def write_map(raster: Raster, planes: Sequence[tuple[Image, Callable[[Box], Array]]]) -> list[Path]:
    """From each plane's image and a reader of its (h, w) values. Returns the files written beside it for a GIS."""
    image = planes[0][0]
    raster.require_writable(image)
    jobs = [(plane, read, cell) for plane, read in planes for cell in image.bounds.tiles(CELL)]
    with atomic_write(raster.path) as file, closing(raster.collector(image)) as collector:
        encoded = with_progress(parallel_map(lambda job: raster.encode(job[1](job[2])), jobs), len(jobs))
        for part, (plane, _, cell) in zip(encoded, jobs, strict=True):
            collector.add(cell, part, plane.plane)
        collector.write(file)
    return write_sidecars(image.metadata, raster.path, raster.class_names)


def is_our_result(path: Path) -> bool:
    """Whether a file was written here, whatever it is now called."""
    import tifffile

    try:
        with path.open("rb") as file:
            start = file.read(2048)
            if start.startswith(b"\x89PNG"):
                return _PNG_MARK in start
            file.seek(0)
            with tifffile.TiffFile(file, is_ome=False) as tiff:
                return str(tiff.pages.first.software).startswith(_PROGRAM)
    except Exception:  # what cannot be read fails, with its cause, when it is classified
        return False


class PngCollector:
    def __init__(self, raster: Raster, image: Image) -> None:
        self._raster = raster
        self._pixels = np.empty((*image.shape[:2], 3) if raster.colour else image.shape[:2], np.uint8)

    def add(self, cell: Box, encoded: Encoded, plane: Plane | None = None) -> None:
        self._pixels[cell.slices()] = encoded

    def write(self, file: BinaryIO) -> None:
        import PIL.Image
        import PIL.PngImagePlugin

        picture, texts = PIL.Image.fromarray(self._pixels), PIL.PngImagePlugin.PngInfo()
        texts.add_text("Software", f"{_PROGRAM} {__version__}")
        if self._raster.palette is not None:
            picture.putpalette(self._raster.palette[:256].tobytes())
        picture.save(file, "PNG", compress_level=3, pnginfo=texts)

    def close(self) -> None:
        del self._pixels


class TiffCollector:
    """Cells may come in any order. They wait on disk, because a TIFF wants one plane after another.

    ImageJ reads strips and not tiles, and takes float planes only as pages, while GDAL takes them only as the bands
    of one page. So a map with a georeference has bands, and any other has pages.
    """

    def __init__(self, raster: Raster, image: Image) -> None:
        self._raster, self._metadata, self._bounds = raster, image.metadata, image.bounds
        self._samples = (3,) if raster.colour else ()
        self._bands = max(raster.planes, 1)
        stated = image.metadata.plane_axes if raster.stack else {}
        # A hyperstack has only depth and time, so any further axis runs on in time.
        depth = depth_axis(stated) or "Z"
        self._axes = dict(sorted(stated.items(), key=lambda item: (item[0] == depth, item[0] == "T")))
        self._slices = stated.get(depth, 1)
        self._frames = math.prod(stated.values()) // self._slices
        self._time_step = image.metadata.time_step if self._frames == stated.get("T") else None
        self._on_map = bool(image.metadata.georeference or image.metadata.geo_tags) and not stated
        raster.path.parent.mkdir(parents=True, exist_ok=True)
        self._store = TileStore(raster.path.parent, image.bounds, raster.dtype, self._samples)
        self._gaps = TileStore(raster.path.parent, image.bounds, np.dtype(bool), ())

    def add(self, cell: Box, encoded: Encoded, plane: Plane | None = None) -> None:
        place = tuple((plane or {}).get(axis, 0) for axis in self._axes)
        for band, packed in enumerate(encoded[: self._bands]):
            self._store.put((*place, band), cell, packed)
        if self._on_map and len(encoded) > self._bands:
            self._gaps.put((), cell, encoded[-1])

    def write(self, file: BinaryIO) -> None:
        import tifffile

        layers = list(itertools.product(*map(range, self._axes.values()), range(self._bands)))
        levels = math.ceil(math.log2(max(*self._bounds.shape, CELL) / CELL)) if self._on_map else 0
        for level, layer in itertools.product(range(1, levels + 1), layers):
            self._store.add_level(layer, level)
        pixel_bytes = self._raster.dtype.itemsize * math.prod(self._samples)
        raw = len(layers) * self._bounds.area * pixel_bytes * (4 / 3 if levels else 1)
        # The store's codec is somewhat tighter than Deflate, and far tighter on blank ground.
        big = min(1.01 * raw, 2 * self._store.size + raw / 50) > _CLASSIC_TIFF_BYTES
        too_wide = CELL * self._bounds.shape[1] * pixel_bytes > _MOST_ROW_OF_CELLS_BYTES
        tiled = big or too_wide or self._bounds.area > _MOST_IMAGEJ_PIXELS
        # ImageJ shows the planes' names only if they are not compressed, and floats shrink little anyway.
        plain = self._bands > 1 and raw < _MOST_PLAIN_BYTES and not (tiled or self._on_map)
        with tifffile.TiffWriter(file, bigtiff=big, byteorder="<") as writer:
            for level in range(levels + 1):
                bounds = self._store.bounds(level)
                # A power of two, so that no strip straddles two rows of cells.
                rows = min(CELL, 2 ** max(0, (_STRIP_BYTES // (bounds.shape[1] * pixel_bytes)).bit_length() - 1))
                layout = {"tile": (CELL, CELL)} if tiled else {"rowsperstrip": rows}
                writer.write(
                    self._tiles(layers, level) if tiled else self._strips(layers, level, rows, plain),
                    shape=(len(layers), *bounds.shape, *self._samples)[len(layers) == 1 :],
                    dtype=self._raster.dtype,
                    compression=None if plain else "zlib",
                    metadata=None,
                    software=f"{_PROGRAM} {__version__}",
                    **layout,
                    **self._pixel_options(),
                    **({"subfiletype": 1, "extratags": self._no_data_tags()} if level else self._described(not tiled)),
                )
                if level == 0 and self._gaps.size:
                    self._write_mask(writer)

    def close(self) -> None:
        self._store.close()
        self._gaps.close()

    def _write_mask(self, writer: Any) -> None:
        """GDAL's internal mask, with a bit for each pixel."""
        height, width = self._bounds.shape
        rows = (
            self._gaps.read((), Box(top, 0, top + CELL, width).clipped(self._bounds)) for top in range(0, height, CELL)
        )
        strips = (_deflated(np.packbits(~gaps, axis=1)) for gaps in rows)
        options = {"photometric": "mask", "subfiletype": 4, "rowsperstrip": CELL, "compression": "zlib"}
        writer.write(strips, shape=(height, width), dtype=bool, metadata=None, **options)

    def _pixel_options(self) -> dict[str, Any]:
        if self._raster.colour:
            return {"photometric": "rgb"}
        if self._raster.palette is not None:
            return {"photometric": "palette", "colormap": self._raster.palette[:256].T.astype(np.uint16) * 257}
        return {"photometric": "minisblack", "planarconfig": "separate" if self._on_map and self._bands > 1 else None}

    def _no_data_tags(self) -> list[tiff_tags.Tag]:
        return [] if self._raster.no_data is None else [tiff_tags.no_data_tag(self._raster.no_data)]

    def _described(self, suits_imagej: bool) -> dict[str, Any]:
        raster, size = self._raster, tiff_tags.one_pixel_size(self._metadata)
        shape, tags = (self._frames, self._slices, self._bands), self._no_data_tags()
        tags += [(code, kind, count, value, True) for code, kind, count, value in self._metadata.geo_tags]
        if self._on_map and (raster.band_names or raster.class_names):
            tags.append(tiff_tags.gdal_names_tag(raster.band_names, raster.class_names))
        if self._on_map:
            options = tiff_tags.map_options(size)
        elif not suits_imagej and math.prod(shape) > 1:
            options = tiff_tags.ome_options(
                shape, self._bounds.shape, raster.dtype, raster.colour, size, self._time_step, raster.band_names
            )
        else:
            options = tiff_tags.imagej_options(shape, size, self._time_step)
            labels = list(raster.band_names) * self._frames * self._slices if self._bands > 1 else []
            tags += tiff_tags.imagej_name_tags(labels, raster.class_names)
        return options | {"extratags": tags}

    def _strips(self, layers: list[tuple[int, ...]], level: int, rows: int, plain: bool) -> Iterator[bytes]:
        bounds = self._store.bounds(level)
        for layer, top in itertools.product(layers, range(0, bounds.bottom, CELL)):
            pixels = self._store.read(layer, Box(top, 0, top + CELL, bounds.right).clipped(bounds), level)
            strips = [pixels[row : row + rows] for row in range(0, len(pixels), rows)]
            yield from (strip.tobytes() for strip in strips) if plain else parallel_map(_deflated, strips)

    def _tiles(self, layers: list[tuple[int, ...]], level: int) -> Iterator[bytes]:
        def tile(job: tuple[tuple[int, ...], Box]) -> bytes:
            layer, cell = job
            padded = np.zeros((CELL, CELL, *self._samples), self._raster.dtype)
            padded[: cell.shape[0], : cell.shape[1]] = self._store.read(layer, cell, level)
            return _deflated(padded)

        return parallel_map(tile, list(itertools.product(layers, self._store.bounds(level).tiles(CELL))))


def _deflated(pixels: Array) -> bytes:
    import imagecodecs

    return bytes(imagecodecs.deflate_encode(pixels, level=1))
