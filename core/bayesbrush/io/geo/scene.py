"""An image together with the files that belong to it: other bands, sidecars and masks."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage, Image, Metadata, for_each_plane
from bayesbrush.data.reading import Reading
from bayesbrush.data.scale import declared
from bayesbrush.data.scaling import RepackedImage, ScaledImage
from bayesbrush.io.geo.bands import stacked
from bayesbrush.io.geo.formats import data_file, envi_header, is_picture
from bayesbrush.io.geo.gdal_facts import GdalFacts, gdal_facts
from bayesbrush.io.geo.locating import located
from bayesbrush.io.geo.masks import Masked, Rule, missing_by_band, under_mask_file, under_own_band
from bayesbrush.io.geo.patterns import file_of, require_file, scene_of
from bayesbrush.io.geo.products import as_product_band
from bayesbrush.io.geo.resampling import on_grid_of
from bayesbrush.io.geo.sidecars import beside, jpeg_mask
from bayesbrush.io.images.facts import distinct_names
from bayesbrush.io.images.formats import format_of, is_zarr
from bayesbrush.io.images.pixels import upright

OpenFile = Callable[[Path, Reading, bool], Image]  # one file as it is; the flag is `as_labels`
# Values this large are no data in any case, so as a no-data value it only cancels the file's own.
_NO_VALUE = -1e38
_AS_STORED = Reading(alpha="channel", no_data=_NO_VALUE)


def open_scene(path: Path, reading: Reading, as_labels: bool, open_file: OpenFile) -> Image:
    """A file that fits none of the band patterns is read alone, since it may hold all the bands itself."""
    if path.is_dir() and not is_zarr(path):
        path = _first_band_in(path, reading.bands)
    scene = scene_of(path, reading.bands)
    if scene:
        paths = [require_file(scene, pattern, f"A band of {path.name}'s scene") for pattern in reading.bands]
        image = stacked([_one_file(band, reading, as_labels, open_file) for band in paths], paths, reading.bands)
    else:
        image = _one_file(path, reading, as_labels, open_file)
    files = image.metadata.files
    if (mask := reading.mask) and mask.file:
        file = require_file(scene or (path.parent, (data_file(path).stem,)), mask.file, f"The mask of {path.name}")
        codes = _with_sidecars(file, replace(_AS_STORED, bands=reading.bands), True, open_file)
        files = (*files, file, *codes.metadata.files)
        if codes.stack and codes.metadata.plane_axes != image.metadata.plane_axes:
            raise BayesBrushError(f"{file.name} must have one plane, or the same planes as {path.name}.")

        def masked(plane: Image) -> Image:
            own = codes.at_plane(plane.plane) if codes.stack else codes
            return under_mask_file(plane, mask, on_grid_of(own, plane, file.name, path.name), file.name)

        image = for_each_plane(image, masked)
    elif mask:
        image = for_each_plane(image, lambda plane: under_own_band(plane, mask, path.name))
    notes = image.metadata.notes
    if mask:
        source = PurePosixPath(mask.file).name if mask.file else f"Band {mask.band}"
        notes += (f"{source} is the mask, so pixels are hidden where it holds “{mask.hide}”.",)
    others = tuple(file for file in dict.fromkeys(files) if file.absolute() != path.absolute())
    metadata = replace(image.metadata, files=others, notes=notes)
    # Masks and no-data values are of the stored numbers, so the scales come last.
    packing = reading.packing
    if metadata.scales and not (as_labels or reading.as_stored):
        if packing is None:
            return for_each_plane(_described(image, metadata), ScaledImage)
        if len(packing.scales) in (1, image.shape[2]):
            return for_each_plane(_described(image, metadata), lambda plane: RepackedImage(plane, packing))
    return _described(image, replace(metadata, scales=()))


def scene_files(path: Path, reading: Reading) -> tuple[Path, ...]:
    """The files that exist of the scene that `path` belongs to. The one to open is first."""
    scene = scene_of(path, reading.bands)
    found = [file_of(scene, pattern) for pattern in reading.bands] if scene else [data_file(path)]
    found += [envi_header(file) for file in found if file and file.is_file() and not is_picture(file)]
    if reading.mask and reading.mask.file and found[0]:
        found.append(file_of(scene or (path.parent, (found[0].stem,)), reading.mask.file))
    return tuple(dict.fromkeys(file for file in found if file))


def _first_band_in(folder: Path, bands: tuple[str, ...]) -> Path:
    name = PurePosixPath(bands[0]).name if bands else ""
    found = [file for file in sorted(folder.rglob(name)) if not file.name.startswith(".")] if name else []
    if len(found) != 1:
        holds = f"of {len(found):,} scenes" if found else "and not one scene's band files"
        raise BayesBrushError(f"{folder.name} is a folder {holds}, so choose a file in it.")
    return found[0]


def _one_file(path: Path, reading: Reading, as_labels: bool, open_file: OpenFile) -> Image:
    image = _with_sidecars(path, reading, as_labels, open_file)
    return image if reading.as_stored or as_labels else as_product_band(image, path, reading)


def _with_sidecars(path: Path, reading: Reading, as_labels: bool, open_file: OpenFile) -> Image:
    kind = format_of(path)
    if kind in (None, "Zarr"):  # GDAL reads the sidecars of its own formats
        return open_file(path, reading, as_labels)
    found = gdal_facts(path, kind == "TIFF")
    facts, by_band = found or GdalFacts(), False
    if facts.no_data and reading.no_data is None:
        values = set(facts.no_data.values())
        by_band = len(values) > 1 or not np.isfinite(list(values)).all()
        reading = replace(reading, no_data=_NO_VALUE if by_band else values.pop())
    image = open_file(path, reading, as_labels)
    metadata = image.metadata
    if found:
        metadata = located(
            _with_bands(metadata, found, image.shape[2]), path, image.shape[:2], reading.pixel_size, found
        )

    rules: list[Rule] = []
    if by_band:
        rules.append(lambda pixels, _: missing_by_band(pixels, facts.no_data))
    if len(facts.no_data_colour) == image.shape[2]:
        rules.append(lambda pixels, _: np.asarray((pixels == facts.no_data_colour).all(axis=2)))
    masks = []
    if file := beside(path, "*.msk"):
        masks.append(_gdal_mask(file, image, open_file))
        metadata = replace(metadata, files=(*metadata.files, file))
    elif kind == "JPEG" and (bits := jpeg_mask(path, _stored_shape(image))) is not None:
        masks.append(ArrayImage(upright(bits, metadata.orientation)))
    if masks:
        rules.append(lambda _, read: np.asarray((read(masks[0]).pixels == 0).any(axis=2)))
    if rules:
        return for_each_plane(image, lambda plane: Masked(plane, metadata, rules, masks))
    return _described(image, metadata)


def _with_bands(metadata: Metadata, facts: GdalFacts, channels: int) -> Metadata:
    """GDAL's names and scales overrule any others, where its bands are the channels, or those and a last of alpha."""
    if len(facts.names) not in (channels, channels + metadata.has_alpha):
        return metadata
    own = metadata.channel_names or ("",) * channels
    names = distinct_names([name or own[band] for band, name in enumerate(facts.names[:channels])])
    return replace(metadata, channel_names=names, scales=declared(facts.scales[:channels]) or metadata.scales)


def _gdal_mask(file: Path, image: Image, open_file: OpenFile) -> Image:
    """A `.msk` is a TIFF that is 0 where there is no data, in one band for the whole image or in one for each band."""
    mask = open_file(file, _AS_STORED, True)
    if image.metadata.orientation in range(2, 9):
        mask = ArrayImage(upright(np.asarray(mask), image.metadata.orientation))
    if mask.shape[:2] != image.shape[:2]:
        raise BayesBrushError(f"{file.name} is the mask of an image of another size, so remove it or make it again.")
    return mask


def _stored_shape(image: Image) -> tuple[int, int]:
    height, width = image.shape[:2]
    return (width, height) if image.metadata.orientation > 4 else (height, width)


def _described(image: Image, metadata: Metadata) -> Image:
    if metadata == image.metadata:
        return image
    if image.stack:
        return for_each_plane(image, lambda plane: Masked(plane, metadata))
    image.metadata = metadata
    return image
