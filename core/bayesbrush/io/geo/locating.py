"""Where an image lies, by GDAL or a `.prj`, and what its exports need to lie there too."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from bayesbrush.data.calibration import METRES, PixelSize
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.image import Metadata
from bayesbrush.io.geo.gdal import gdal
from bayesbrush.io.geo.gdal_facts import GdalFacts
from bayesbrush.io.geo.georeference import aux_text, world_text
from bayesbrush.io.geo.geotiff import PIXEL_SCALE, RPC, TIE_POINTS, TRANSFORM, Tags, tags_for
from bayesbrush.io.geo.ground import Ground, ground_size
from bayesbrush.io.geo.sidecars import aux_path, beside, placing_files, read_aux, world_file

_LONGEST_SIDECAR = 2**16


def located(
    metadata: Metadata, path: Path, shape: tuple[int, int], typed: PixelSize | None, found: GdalFacts
) -> Metadata:
    """The metadata of an upright (H, W) image, with its georeference and its pixels' size on the ground.

    A `typed` size overrules the ground's.
    """
    files, world, remarks = placing_files(path), world_file(path), []
    if (aux := read_aux(path)) is None:
        aux = ElementTree.Element("PAMDataset")
        remarks.append(f"{aux_path(path).name} is damaged, so its georeference and no-data are not carried over.")
    if world and world.name.lower() not in found.file_names:
        if not (found.place or found.problem):
            remarks.append(f"{world.name} is not a world file of six plain numbers, so it is not used.")
        world = None

    if found.problem:
        remarks.append(f"{found.problem}, so no georeference, scale or offset is read.")
    elif found.place is None or not _is_usable(found.place):
        metadata = _without_grid(metadata, found, aux, remarks)
    else:
        stored, stated_crs = _checked(found.place), aux.findtext("SRS") or ""
        if not stored.crs and (projection := beside(path, ".prj", "*.prj")):
            files.append(projection)
            stored = _checked(replace(stored, crs=_short_text(projection)))
            stated_crs = stored.crs
            if not stored.crs:
                remarks.append(f"The projection in {projection.name} cannot be read, so it is not carried over.")
        place = replace(stored, transform=_turned(stored, metadata.orientation, shape))
        ground = Ground(metadata.pixel_size or typed) if typed else ground_size(place, shape)
        if ground.note:
            remarks.append(ground.note)
        as_written = place.transform == stored.transform and aux.find("GeoTransform") is None
        metadata = replace(
            _for_exports(metadata, found.rpcs, place, stated_crs, world, as_written),
            georeference=place,
            pixel_size=ground.pixel_size,
            ground_areas=ground.areas,
        )
    notes = (*metadata.notes, " ".join(remarks)) if remarks else metadata.notes
    return replace(metadata, notes=notes, files=(*metadata.files, *files))


def _for_exports(
    metadata: Metadata, rpcs: Any, place: Georeference, stated_crs: str, world: Path | None, as_written: bool
) -> Metadata:
    """An image's own tags and world file are copied if its transform is `as_written`, and are otherwise made anew."""
    tags, sidecars = metadata.geo_tags, {}
    if world:
        sidecars["world"] = _short_text(world) if as_written else world_text(place)
    if metadata.orientation in range(2, 9):
        tags, rpcs = _without(tags, RPC), None
    tags_hold = as_written and not (stated_crs or world) and _without(tags, PIXEL_SCALE, TRANSFORM) != tags
    if rpcs or not tags_hold:
        tags = tags_for(place, rpcs=rpcs)
    # GeoTIFF's keys cannot spell every coordinate system, so one that came from elsewhere also goes beside the file.
    if not tags_hold and (text := aux_text(stated_crs or place.crs, None if world else place)):
        sidecars["aux"] = text
    return replace(metadata, geo_tags=tags, sidecars=sidecars)


def _without_grid(metadata: Metadata, found: GdalFacts, aux: ElementTree.Element, remarks: list[str]) -> Metadata:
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
