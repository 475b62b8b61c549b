"""Finding where an image lies: from its tags, a world file, an `.aux.xml` or a `.prj`, in GDAL's order."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from bayesbrush.data.calibration import METRES, PixelSize
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.image import Metadata
from bayesbrush.io.geo.gdal import gdal, open_dataset
from bayesbrush.io.geo.georeference import aux_text, world_text
from bayesbrush.io.geo.geotiff import RPC, TIE_POINTS, Tags, tagged_georeference, tags_for
from bayesbrush.io.geo.ground import Ground, ground_size
from bayesbrush.io.geo.sidecars import aux_path, beside, read_aux, world_suffix

_PICTURE_DRIVERS = ["GTiff", "PNG", "JPEG", "BMP", "GIF", "WEBP", "PNM"]
_LONGEST_SIDECAR = 2**16


class _Found(NamedTuple):
    place: Georeference | None = None
    gcps: tuple[Any, Any] = ((), None)  # rasterio's ground control points and their CRS
    rpcs: Any = None


def located(
    metadata: Metadata, path: Path, shape: tuple[int, int], typed: PixelSize | None, driver: str | None = None
) -> Metadata:
    """The metadata of an upright (H, W) image, with its georeference and its pixels' size on the ground.

    A `typed` size overrules the ground's. `driver` is GDAL's, for a format that only GDAL reads.
    """
    world = beside(path, world_suffix(path), "*w", ".wld") if path.suffix else None
    near = world, beside(path, ".tab"), beside(path, ".rpb", "_rpc.txt"), aux_path(path)
    files = [file for file in near if file and file.is_file()]
    if not (driver or metadata.geo_tags or files):
        return metadata

    remarks: list[str] = []
    if (aux := read_aux(path)) is None:
        aux = ElementTree.Element("PAMDataset")
        remarks.append(f"{aux_path(path).name} is damaged, so its georeference and no-data are not carried over.")
    in_world = _read_world(world) if world else None
    if world and not in_world:
        remarks.append(f"{world.name} is not a world file of six numbers, so it is not used.")
    found = _as_gdal_sees_it(path, driver, _Found(_overruled(tagged_georeference(metadata.geo_tags) or in_world, aux)))

    if found.place is None or not _is_usable(found.place):
        metadata = _without_grid(metadata, found, aux, remarks)
    else:
        stored, stated_crs = _checked(found.place), aux.findtext("SRS") or ""
        if not stored.crs and (projection := beside(path, ".prj", "*.prj")):
            files.append(projection)
            stored = _checked(replace(stored, crs=_short_text(projection)))
            stated_crs = stored.crs
            if not stored.crs:
                remarks.append(f"The projection in {projection.name} cannot be read, so it is not carried over.")
        if world and in_world and not _same_transform(in_world, stored):
            remarks.append(f"{world.name} disagrees with the image's own georeference, which is used, as in GDAL.")
        place = replace(stored, transform=_turned(stored, metadata.orientation, shape))
        ground = Ground(metadata.pixel_size or typed) if typed else ground_size(place, shape)
        if ground.note:
            remarks.append(ground.note)
        metadata = replace(
            _for_exports(metadata, found.rpcs, place, stated_crs, world if in_world else None),
            georeference=place,
            pixel_size=ground.pixel_size,
            ground_areas=ground.areas,
        )
    notes = (*metadata.notes, " ".join(remarks)) if remarks else metadata.notes
    return replace(metadata, notes=notes, files=(*metadata.files, *files))


def _for_exports(metadata: Metadata, rpcs: Any, place: Georeference, stated_crs: str, world: Path | None) -> Metadata:
    """An image's own tags and world file are copied while they tell the truth, and are otherwise written anew."""
    tags, sidecars = metadata.geo_tags, {}
    if world:
        sidecars["world"] = _short_text(world) if _same_transform(_read_world(world), place) else world_text(place)
    if metadata.orientation in range(2, 9):
        tags, rpcs = _without(tags, RPC), None
    tags_hold = _same_transform(tagged_georeference(tags), place) and not stated_crs
    if rpcs or not tags_hold:
        tags = tags_for(place, rpcs=rpcs)
    # GeoTIFF's keys cannot spell every coordinate system, so one that came from elsewhere also goes beside the file.
    if not tags_hold and (text := aux_text(stated_crs or place.crs, None if world else place)):
        sidecars["aux"] = text
    return replace(metadata, geo_tags=tags, sidecars=sidecars)


def _without_grid(metadata: Metadata, found: _Found, aux: ElementTree.Element, remarks: list[str]) -> Metadata:
    """Control points and a sensor's model (RPC) are carried over, but give no one size to the pixels."""
    kept = ElementTree.Element("PAMDataset")
    kept.extend(item for item in aux if item.tag in ("SRS", "GCPList"))
    tags, sidecars = metadata.geo_tags, {"aux": ElementTree.tostring(kept, "unicode")} if len(kept) else {}
    if found.place:
        remarks.append("The georeference gives the pixels no extent, so it is not used.")
        tags, sidecars = (), {}
    elif found.gcps[0] or found.rpcs or aux.find("GCPList") is not None or _without(tags, TIE_POINTS, RPC) != tags:
        remarks.append("The image is placed by control points or a sensor model, so warp it to a map grid for areas.")
        if metadata.orientation in range(2, 9):
            remarks.append("They are not carried over, because the picture is turned upright.")
            tags, sidecars = (), {}
        elif found.gcps[0] or found.rpcs:
            tags = tags_for(None, found.gcps, found.rpcs)
    return replace(metadata, geo_tags=tags, sidecars=sidecars)


def _without(tags: Tags, *codes: int) -> Tags:
    return tuple(tag for tag in tags if tag[0] not in codes)


def _short_text(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(_LONGEST_SIDECAR)


def _read_world(path: Path) -> Georeference | None:
    try:
        a, d, b, e, x, y = map(float, _short_text(path).replace(",", ".").split()[:6])
    except ValueError:
        return None
    # A world file gives the first pixel's centre.
    return Georeference((a, b, x - (a + b) / 2, d, e, y - (d + e) / 2))


def _overruled(place: Georeference | None, aux: ElementTree.Element) -> Georeference | None:
    with suppress(ValueError):
        x, a, b, y, d, e = map(float, aux.findtext("GeoTransform", "").split(","))
        place = replace(place or Georeference(()), transform=(a, b, x, d, e, y))
    return replace(place, crs=aux.findtext("SRS") or place.crs) if place else None


def _as_gdal_sees_it(path: Path, driver: str | None, otherwise: _Found) -> _Found:
    with gdal() as rasterio:
        try:
            dataset = open_dataset(path, [driver] if driver else _PICTURE_DRIVERS)
        except (rasterio.errors.RasterioError, UnicodeError):
            return otherwise  # a format or a file name that GDAL does not take
        with dataset:
            place = otherwise.place
            if not dataset.transform.is_identity:
                place = Georeference(tuple(dataset.transform)[:6])
            if place and dataset.crs:
                place = replace(place, crs=dataset.crs.to_wkt(version="WKT2_2019"))
            return _Found(place, dataset.gcps, dataset.rpcs)


def _checked(place: Georeference) -> Georeference:
    """With the unit of its CRS, or without a CRS that PROJ cannot read."""
    if not place.crs:
        return place
    with gdal() as rasterio:
        try:
            is_code = place.crs.upper().startswith(("EPSG:", "+PROJ="))
            crs = rasterio.CRS.from_string(place.crs) if is_code else rasterio.CRS.from_wkt(place.crs.strip())
            name, factor = crs.units_factor
        except ValueError:
            return replace(place, crs="")
        lengths = (unit for unit, metres in METRES.items() if math.isclose(metres, factor, rel_tol=1e-8))
        if crs.is_geographic:
            unit = "°" if math.isclose(factor, math.radians(1)) else name
        else:
            unit = "" if name == "unknown" else next(lengths, name)
        return Georeference(place.transform, crs.to_wkt(version="WKT2_2019"), unit)


def _is_usable(place: Georeference) -> bool:
    a, b, _, d, e, _ = place.transform
    return all(map(math.isfinite, place.transform)) and 0 < abs(a * e - b * d) < math.inf


def _same_transform(first: Georeference | None, second: Georeference) -> bool:
    """Whether they agree to a hundredth of a pixel, a thousand pixels from the corner."""
    points = np.array([[0, 0], [1000, 0], [0, 1000]])
    return first is not None and np.allclose(second.to_pixels(first.to_map(points)), points, rtol=0, atol=0.01)


def _turned(stored: Georeference, orientation: int, shape: tuple[int, int]) -> tuple[float, ...]:
    """A georeference describes the pixels as they are stored, since GIS programs ignore EXIF's orientation."""
    height, width = shape
    to_stored = np.eye(3)
    if orientation in (2, 3, 6, 7):
        to_stored[0] = -1, 0, width
    if orientation in (3, 4, 7, 8):
        to_stored[1] = 0, -1, height
    if orientation in (5, 6, 7, 8):
        to_stored = to_stored[[1, 0, 2]]
    return Georeference.from_matrix(stored.matrix @ to_stored).transform
