"""Opening an image file of any supported kind."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import Image, Plane
from bayesbrush.data.reading import Reading
from bayesbrush.io import files
from bayesbrush.io.geo.formats import GDAL_SUFFIXES, gdal_driver
from bayesbrush.io.geo.gdal_image import open_gdal
from bayesbrush.io.geo.scene import open_scene
from bayesbrush.io.images import czi, hdf5, lif, nd2, ome_zarr, photos
from bayesbrush.io.images.formats import OWN_SUFFIXES, TIFF_SUFFIXES, foreign_image, format_of, other_document
from bayesbrush.io.images.npy import read_npy
from bayesbrush.io.images.planes import open_plane
from bayesbrush.io.images.sem import as_scanned
from bayesbrush.io.images.sem_records import record_beside
from bayesbrush.io.images.series import Series, series_index

__all__ = ["IMAGE_SUFFIXES", "TIFF_SUFFIXES", "open_image"]

IMAGE_SUFFIXES = (*OWN_SUFFIXES, *GDAL_SUFFIXES, ".hdr", ".zattrs", "zarr.json")  # what a file dialog offers
_AS_THE_FILE_SAYS = Reading()


class _Container(NamedTuple):
    """The reader of a format whose files can hold several series."""

    names: Callable[[Path], tuple[str, ...]]
    read: Callable[[Path, int | None], Series]


_CONTAINERS = {
    "CZI": _Container(czi.scene_names, czi.read_czi),
    "ND2": _Container(nd2.position_names, nd2.read_nd2),
    "LIF": _Container(lif.image_names, lif.read_lif),
    "HDF5": _Container(hdf5.dataset_names, hdf5.read_hdf5),
    "Zarr": _Container(ome_zarr.image_names, ome_zarr.read_zarr),
}

# With no handler, their remarks on sound files (any interlaced PNG, for one) would go to stderr.
for _decoder in ("imagecodecs", "tifffile", "czifile", "liffile"):
    logging.getLogger(_decoder).addHandler(logging.NullHandler())


def open_image(
    path: Path, plane: Plane | None = None, as_labels: bool = False, reading: Reading = _AS_THE_FILE_SAYS
) -> Image:
    """Open a file by its content, whatever its name. With `as_labels` a palette gives its indices."""
    with files.reading(path, "an image"):
        image = open_scene(path, reading, as_labels, partial(_open_file, path, plane or {}))
        return image.at_plane(plane) if plane else image


def _open_file(chosen: Path, plane: Plane, path: Path, reading: Reading, as_labels: bool) -> Image:
    """One file of a scene. `plane` is of the `chosen` file, and not of its masks."""
    with files.reading(path, "an image"):
        kind = format_of(path)
        if kind is None:
            if driver := gdal_driver(path):
                return open_gdal(path, driver, reading, as_labels)
            raise _refusal(path)
        series = _read_series(path, kind, reading, as_labels)
        series_index(path, series.metadata.series_names, reading.series)
        return open_plane(path, series, plane if path == chosen else {}, reading)


def _read_series(path: Path, kind: str, reading: Reading, as_labels: bool) -> Series:
    match kind:
        case "TIFF":
            from bayesbrush.io.images.tiff import read_tiff

            return read_tiff(path, reading, as_labels)
        case "NumPy":
            return read_npy(path, reading)
        case "Netpbm":
            return photos.read_netpbm(path)
        case "HEIC":
            return photos.read_heif(path)
    if kind in _CONTAINERS:
        return _CONTAINERS[kind].read(path, reading.series)
    photo = photos.read_photo(path, kind, as_labels)
    record = record_beside(path, photo.array.shape[0])
    return as_scanned(photo, record, not (reading.as_stored or as_labels)) if record else photo


def _refusal(path: Path) -> BayesBrushError:
    if known := foreign_image(path) or other_document(path):
        return BayesBrushError(f"{path.name} is {known}.")
    if not path.stat().st_size:
        return BayesBrushError(f"{path.name} could not be read as an image: it is empty.")
    if path.suffix.lower() in OWN_SUFFIXES:
        kind = path.suffix[1:].upper()
        return BayesBrushError(f"{path.name} could not be read as an image: it is damaged, or not a {kind} file.")
    return BayesBrushError(
        f"{path.name} is in no image format that BayesBrush knows. If it is an image, save it as TIFF or PNG."
    )


def series_names(path: Path, kind: str) -> tuple[str, ...]:
    """From the header of a file in any format but TIFF, whose series can span files."""
    return _CONTAINERS[kind].names(path) if kind in _CONTAINERS else ("",)
