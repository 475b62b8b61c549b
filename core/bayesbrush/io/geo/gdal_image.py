"""JPEG 2000, ENVI, VRT and Erdas Imagine files, read by window through GDAL."""

import math
import threading
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush._util.words import counted, listed
from bayesbrush.data.calibration import METRES, length_unit
from bayesbrush.data.image import MOST_CHANNELS, ArrayImage, Block, Image, Metadata, finite_block
from bayesbrush.data.reading import Reading
from bayesbrush.data.scale import Scale, declared
from bayesbrush.io import files
from bayesbrush.io.geo.formats import data_file, envi_header
from bayesbrush.io.geo.gdal import gdal, open_dataset
from bayesbrush.io.geo.gdal_facts import facts_of
from bayesbrush.io.geo.locating import located
from bayesbrush.io.geo.masks import missing_by_band
from bayesbrush.io.geo.vrt import require_plain_sidecars, vrt_sources
from bayesbrush.io.images.pixels import MOST_WHOLE_PIXELS, require_decodable, require_within_limits
from bayesbrush.io.images.series import series_index
from bayesbrush.io.images.stamps import FileStamp

_LOAD_WHOLE_UP_TO = 32 * 2**20
_MOST_PIXELS_IN_A_BYTE = 100_000  # even a blank JPEG 2000 tile takes more room


def open_gdal(path: Path, driver: str, reading: Reading, as_labels: bool = False) -> Image:
    series_index(path, ("",), reading.series)
    data = data_file(path)
    require_plain_sidecars(data)
    parts = vrt_sources(data) if driver == "VRT" else [file for file in (data, envi_header(data)) if file]
    with gdal():
        dataset = open_dataset(data, [driver])
        _require_plausible(dataset, data)
        image: Image = GdalImage(dataset, data, reading, as_labels)
        facts = facts_of(dataset)
    metadata = replace(
        image.metadata, pixel_size=reading.pixel_size, files=tuple(part for part in parts if part != path)
    )
    image.metadata = located(metadata, data, image.shape[:2], reading.pixel_size, facts)
    if image.bounds.area * image.shape[2] * image.dtype.itemsize <= _LOAD_WHOLE_UP_TO // max(1, len(reading.bands)):
        image = ArrayImage(*image.read(image.bounds), image.metadata)
    return image


def _require_plausible(dataset: Any, path: Path) -> None:
    """GDAL would fill in whatever a header claims."""
    height, width = dataset.shape
    require_within_limits(path, height, width)
    if not 0 < dataset.count <= MOST_CHANNELS:
        raise BayesBrushError(f"{path.name} claims {dataset.count:,} bands, and the limit is {MOST_CHANNELS:,}.")
    if any(dtype.startswith("complex") for dtype in dataset.dtypes):
        raise BayesBrushError(f"{path.name} holds complex numbers, so save their amplitude instead.")
    item_bytes, length = np.result_type(*set(dataset.dtypes)).itemsize, path.stat().st_size
    require_decodable(path, dataset.block_shapes[0][0], dataset.block_shapes[0][1], item_bytes)
    header = dataset.tags(ns="ENVI")
    if dataset.driver == "ENVI" and header.get("file_compression", "0") == "0":
        cut_short = length < int(header.get("header_offset", 0)) + height * width * dataset.count * item_bytes
    else:
        cut_short = dataset.driver != "VRT" and height * width > max(MOST_WHOLE_PIXELS, length * _MOST_PIXELS_IN_A_BYTE)
    if cut_short:
        raise ValueError(f"its header claims {width:,} × {height:,} pixels, which is more than it holds")


class GdalImage(Image):
    """A GDAL dataset serves one thread at a time. Taking turns with one lets all share its decoded tiles."""

    def __init__(self, dataset: Any, path: Path, reading: Reading, as_labels: bool) -> None:
        self._dataset, self._stamp, self._lock = dataset, FileStamp.of(path), threading.Lock()
        roles = {band: role.name for band, role in zip(dataset.indexes, dataset.colorinterp, strict=True)}
        alphas = [band for band, role in roles.items() if role == "alpha" and dataset.count > 1]
        self._alpha = alphas[0] if alphas and reading.alpha != "channel" else None
        bad = _bad_bands(dataset) if reading.as_meant and not as_labels else []
        self._bands = [band for band in roles if band != self._alpha and band not in bad]
        self._stored = np.result_type(*{dataset.dtypes[band - 1] for band in self._bands})
        self._no_data = {
            index: value
            for index, band in enumerate(self._bands)
            if (value := dataset.nodatavals[band - 1] if reading.no_data is None else reading.no_data) is not None
        }
        flags = [{flag.name for flag in dataset.mask_flag_enums[band - 1]} for band in self._bands]
        # No flag at all means that the band has a mask of its own.
        self._masked = [band for band, found in zip(self._bands, flags, strict=True) if not found]
        if "per_dataset" in flags[0] and "alpha" not in flags[0]:
            self._masked = self._bands[:1]
        self._palette = _palette(dataset) if list(roles.values()) == ["palette"] and not as_labels else None
        self.has_pyramid = bool(dataset.overviews(1))
        metadata = replace(_described(dataset, self._bands), has_alpha=bool(alphas))
        if self._alpha:
            note = f"The file marks band {self._alpha} as alpha, so it is a mask and not a channel."
            metadata = replace(metadata, notes=(*metadata.notes, note))
        if bad:
            note = f"The header marks {counted(len(bad), 'band')} as bad, and so left out: {listed([*map(str, bad)])}."
            metadata = replace(metadata, notes=(*metadata.notes, note))
        if self._palette is None:
            super().__init__((dataset.height, dataset.width, len(self._bands)), self._stored, metadata)
        else:
            super().__init__((dataset.height, dataset.width, 3), np.uint8, Metadata(notes=metadata.notes))

    def read(self, box: Box, step: int = 1) -> Block:
        if step == 1:
            return self._read(box, box.shape)
        # GDAL would take its own choice of pixels, from an overview, so the window is read whole, piece by piece.
        pixels = np.empty((*box.strided_shape(step), self.shape[2]), self.dtype)
        valid = np.ones(pixels.shape[:2], bool)
        for part in Box(0, 0, *valid.shape).tiles(max(CELL // step, 1)):
            top, left = box.top + part.top * step, box.left + part.left * step
            piece = Box(top, left, top + (part.shape[0] - 1) * step + 1, left + (part.shape[1] - 1) * step + 1)
            block = self._read(piece, piece.shape)
            pixels[part.slices()] = block.pixels[::step, ::step]
            if block.valid is not None:
                valid[part.slices()] = block.valid[::step, ::step]
        return finite_block(pixels, valid)

    def read_for_display(self, box: Box, step: int) -> Block:
        return self._read(box, box.strided_shape(step))

    def _read(self, box: Box, shape: tuple[int, int]) -> Block:
        checkpoint()
        dataset, where = self._dataset, {"window": ((box.top, box.bottom), (box.left, box.right))}
        with files.reading(self._stamp.path, "an image"), self._stamp.unchanged(), self._lock, gdal():
            try:
                if len(set(dataset.dtypes)) == 1:
                    bands = dataset.read(self._bands, out_shape=(len(self._bands), *shape), **where)
                else:
                    bands = np.stack([dataset.read(band, out_shape=shape, **where) for band in self._bands])
                shown = [dataset.read_masks(band, out_shape=shape, **where) > 0 for band in self._masked]
                if self._alpha:
                    shown.append(dataset.read(self._alpha, out_shape=shape, **where) > 0)
            except OSError as error:
                raise ValueError(str(error.__cause__ or error)) from error  # rasterio's own text names no cause
        pixels = np.ascontiguousarray(bands.transpose(1, 2, 0))
        if self._no_data:
            shown.append(~missing_by_band(pixels, self._no_data))
        if self._palette is not None:
            colours = self._palette.take(pixels[..., 0], axis=0, mode="clip")
            pixels = np.ascontiguousarray(colours[..., :3])
            shown.append(colours[..., 3] > 0)
        return finite_block(pixels, np.logical_and.reduce(shown) if shown else None)


def _palette(dataset: Any) -> Array:
    """(n, 4): red, green, blue and alpha."""
    return np.array([colour for _, colour in sorted(dataset.colormap(1).items())], np.uint8)


def _envi_list(dataset: Any, key: str) -> list[float]:
    """A number for each band from an ENVI header, or none."""
    numbers = [float(part) for part in dataset.tags(ns="ENVI").get(key, "").strip("{} ").split(",") if part.strip()]
    return numbers if len(numbers) == dataset.count else []


def _bad_bands(dataset: Any) -> list[int]:
    """Those that an ENVI header marks, as where water vapour leaves no signal. They hold noise or the no-data value."""
    good = _envi_list(dataset, "bbl")
    return [band for band, flag in enumerate(good, 1) if not flag] if any(good) else []


def _scales(dataset: Any) -> list[Scale]:
    """For every band. GDAL gives ENVI's gains and offsets, but neither of its ways to reflectance."""
    if gains := _envi_list(dataset, "data_reflectance_gain_values"):
        offsets = _envi_list(dataset, "data_reflectance_offset_values") or [0] * len(gains)
        return [Scale(gain, offset) for gain, offset in zip(gains, offsets, strict=True)]
    white = float(dataset.tags(ns="ENVI").get("reflectance_scale_factor", 1)) or 1
    return [Scale(gain / white, offset / white) for gain, offset in zip(dataset.scales, dataset.offsets, strict=True)]


def _described(dataset: Any, bands: list[int]) -> Metadata:
    descriptions, scales = dataset.descriptions, _scales(dataset)
    names = tuple(descriptions[band - 1] or "" for band in bands)
    wavelengths = tuple(_nanometres(dataset.tags(band)) for band in bands)
    bits = int(dataset.tags(bands[0], ns="IMAGE_STRUCTURE").get("NBITS", 16))
    return Metadata(
        channel_names=names if any(names) else (),
        wavelengths=wavelengths if any(wavelengths) else (),
        # Sentinel-2 declares 15 bits, and the same values in a GeoTIFF have 16.
        bits=bits if bits < 15 else None,
        scales=declared(scales[band - 1] for band in bands),
    )


def _nanometres(tags: dict[str, str]) -> float:
    """A band's wavelength, or 0."""
    try:
        value = float(tags.get("wavelength", 0))
    except ValueError:
        return 0
    stated = tags.get("wavelength_units", "unknown")
    # Light's wavelengths in nm and in µm lie far apart, so a missing unit is no puzzle.
    unit = ("nm" if value > 100 else "µm") if stated.lower() == "unknown" else length_unit(stated)
    return round(value * METRES[unit] / METRES["nm"], 6) if unit and math.isfinite(value) else 0
