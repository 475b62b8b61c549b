"""HDF5, as ilastik and Fiji write it or with no conventions at all. Each array that could be an image is a series."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import listed
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Metadata
from bayesbrush.io.images.axes import axes_of_array, could_be_image
from bayesbrush.io.images.chunks import LARGEST_CACHED_CHUNK, ChunkedArray, Where
from bayesbrush.io.images.extras import import_extra
from bayesbrush.io.images.facts import stated_size
from bayesbrush.io.images.packing import fill_value, packed_scales
from bayesbrush.io.images.series import Series, series_index
from bayesbrush.io.images.stamps import FileStamp

_DEEPEST_NESTING = 8


def dataset_names(path: Path) -> tuple[str, ...]:
    with _opened(path) as file:
        return _names(path, file)


def read_hdf5(path: Path, number: int | None) -> Series:
    stamp = FileStamp.of(path)
    with _opened(path) as file:
        index = series_index(path, names := _names(path, file), number)
        dataset = file[names[index]]
        if dataset.size and not dataset.is_virtual and not dataset.id.get_storage_size():
            raise ValueError("its header claims more pixels than it holds")
        tags = _axis_tags(dataset)
        axes, note = axes_of_array([tag.get("key", "") for tag in tags] or _labels(dataset), dataset.shape)
        metadata = Metadata(
            channel_names=tuple(map(_text, np.atleast_1d(dataset.attrs.get("channel_names", [])))),
            pixel_size=_pixel_size(dataset, tags),
            scales=packed_scales(dataset.attrs),
            series_names=names,
            series=index + 1,
            files=_sources(path, dataset),
        )
        array, chunk = _Dataset(stamp, dataset), dataset.chunks
        series = Series(array, axes, metadata, no_data=fill_value(dataset.attrs), axes_note=note)
    if chunk is None:
        return series
    cached = ChunkedArray(path, array.shape, array.dtype, chunk, array.__getitem__)
    return replace(series, array=cached, by_window=cached.chunk_bytes <= LARGEST_CACHED_CHUNK)


def _sources(path: Path, dataset: Any, depth: int = 0) -> tuple[Path, ...]:
    """The other files that hold its pixels. HDF5 would read zeros in place of a file or an array that is missing."""
    virtual = [one for one in dataset.virtual_sources() if "%b" not in one.file_name] if dataset.is_virtual else []
    parts = dict.fromkeys(
        (path if one.file_name == "." else path.parent / one.file_name, one.dset_name) for one in virtual
    )
    files = [*(file for file, _ in parts), *(path.parent / name for name, _, _ in dataset.external or ())]
    if missing := [file.name for file in dict.fromkeys(files) if not file.is_file()]:
        raise BayesBrushError(f"{path.name} keeps its pixels in other files, and these are missing: {listed(missing)}.")
    if depth > _DEEPEST_NESTING:
        raise ValueError("its arrays refer to each other in a circle")
    for file, name in parts:
        with _opened(file) as source:
            if name not in source:
                raise BayesBrushError(
                    f"{path.name} takes pixels from “{name}” in {file.name}, which has no such array."
                )
            files += _sources(file, source[name], depth + 1)
    return tuple(file for file in dict.fromkeys(files) if file != path)


def _opened(path: Path) -> Any:
    return import_extra("h5py", "microscopy", f"{path.name} is an HDF5 file").File(path, "r", locking=False)


class _Dataset:
    """The file is open only during a read, so that other programs can still write to it."""

    def __init__(self, stamp: FileStamp, dataset: Any) -> None:
        self._stamp, self._name = stamp, dataset.name
        self.shape: tuple[int, ...] = dataset.shape
        self.dtype: np.dtype[Any] = dataset.dtype

    def __getitem__(self, where: Where) -> Array:
        with self._stamp.unchanged(), _opened(self._stamp.path) as file:
            return np.asarray(file[self._name][where])


def _names(path: Path, file: Any) -> tuple[str, ...]:
    if "ilastikVersion" in file:
        raise BayesBrushError(f"{path.name} is an ilastik project and not an image, so import it as labels onto one.")
    names = []

    def consider(name: str, item: Any) -> None:
        if hasattr(item, "dtype") and could_be_image(getattr(item, "shape", None), item.dtype):
            names.append(name)

    file.visititems(consider)
    return tuple(names)


def _axis_tags(dataset: Any) -> list[dict[str, Any]]:
    """ilastik's description of each axis."""
    with suppress(KeyError, TypeError, ValueError):
        return [dict(tag) for tag in json.loads(dataset.attrs["axistags"])["axes"]]
    return []


def _labels(dataset: Any) -> list[str]:
    """NetCDF names an axis by the array of coordinates that is attached to it."""
    labels = [_text(label) for label in dataset.attrs.get("DIMENSION_LABELS", _text(dataset.attrs.get("axes", "")))]
    return labels or [along[0].name.rpartition("/")[2] if len(along) else "" for along in dataset.dims]


def _pixel_size(dataset: Any, tags: list[dict[str, Any]]) -> PixelSize | None:
    if len(sides := np.atleast_1d(dataset.attrs.get("element_size_um", [])).tolist()) >= 2:
        depth = sides[-3] if len(sides) > 2 else None
        return stated_size((sides[-1], "µm"), (sides[-2], "µm"), (depth, "µm"))
    with suppress(KeyError, TypeError, ValueError):
        units = json.loads(dataset.attrs["axis_units"])
        lengths = {tag["key"]: (tag.get("resolution"), units.get(tag["key"])) for tag in tags}
        return stated_size(lengths["x"], lengths["y"], lengths.get("z", (None, None)))
    return None


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
