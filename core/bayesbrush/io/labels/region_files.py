"""Regions to and from other programs' files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import shapely

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import listed
from bayesbrush.data.image import Image
from bayesbrush.io.files import reading
from bayesbrush.io.labels.fields import candidate_fields
from bayesbrush.io.labels.formats import OUTLINE_FORMATS, format_of
from bayesbrush.io.labels.geojson import Feature, write_geojson
from bayesbrush.io.labels.gis import write_gis
from bayesbrush.io.labels.imagej_writing import write_rois
from bayesbrush.io.labels.outline_files import read_outlines
from bayesbrush.io.labels.outlines import Outline, field_text, left_out_note, polygons_of, repair_note, valid_area
from bayesbrush.project.regions import Region, unique_names

REGION_SUFFIXES = (".geojson", ".zip", ".gpkg", ".shp")  # that can be written; a zip is an ImageJ ROI set


class FoundRegions(NamedTuple):
    regions: tuple[Region, ...]
    notes: tuple[str, ...]  # what was repaired or left out


def read_regions(path: Path, image: Image) -> FoundRegions:
    """The outlines in a file that lie on an image, in its pixels, each with a name of its own."""
    if (kind := format_of(path)) not in OUTLINE_FORMATS:
        raise BayesBrushError(
            f"{path.name} holds no outlines; regions come from GeoJSON, GIS files, ImageJ ROIs or labelme."
        )
    with reading(path, kind.value):
        file = read_outlines(path, kind, image)
        regions, open_ones, outside, cut = [], [], [], []
        for outline, name in zip(file.outlines, _names(file.outlines), strict=True):
            region = _region(outline, name)
            if region is None and not outline.geometry.is_empty:
                open_ones.append(f"“{name}”")
            elif region is None or not region.runs(image.bounds).pixels:
                outside.append(f"“{name}”")
            else:
                regions.append(region)
                if _overhangs(region, image):
                    cut.append(f"“{name}”")
    if len({tuple(outline.plane.items()) for outline in file.outlines if outline.plane}) > 1:
        raise BayesBrushError(
            f"The outlines in {path.name} belong to different planes, and a region holds for every plane. If they are "
            "all meant to, save them without their positions, as with Remove Positions in ImageJ's ROI Manager."
        )
    # With none left to measure inside, the whole image would be measured in their place.
    if outside and all(region.excluded for region in regions) and not _only_exclusions(file.outlines):
        raise BayesBrushError(
            f"Every region in {path.name} lies outside the image, or holds no pixel's centre: {listed(outside)}."
        )
    if not regions and not outside:
        raise BayesBrushError(f"{path.name} holds no closed outline, and lines and points have no inside.")
    notes = [*file.notes, *repair_note(path, file.outlines), *left_out_note(path, open_ones, "with no inside")]
    notes += left_out_note(path, outside, "outside the image, or too small to hold a pixel's centre")
    if cut:
        notes.append(f"In {path.name}, only the part on the image is measured of {listed(cut)}.")
    return FoundRegions(tuple(regions), tuple(notes))


def _names(outlines: list[Outline]) -> list[str]:
    """Its `name`, else its class, else its number. A name that is used again gets a number."""
    fields = [field for field in candidate_fields(outlines) if field.casefold() in ("classification", "class", "label")]
    given = []
    for place, outline in enumerate(outlines):
        named = sorted((field for field in outline.fields if field.casefold() == "name"), reverse=True)
        texts = (field_text(outline.fields.get(field)) for field in (*named, *fields))
        given.append(next(filter(None, texts), f"Region {place + 1}"))
    return unique_names(given)


def _region(outline: Outline, name: str) -> Region | None:
    area = valid_area(polygons_of(outline.geometry))
    if area.is_empty:
        return None
    left, top, right, bottom = area.bounds
    if outline.is_ellipse or (shapely.get_num_coordinates(area) == 5 and area.equals(area.envelope)):
        region = Region.between(name, "ellipse" if outline.is_ellipse else "rectangle", (left, top), (right, bottom))
    else:
        region = Region.of_polygons(name, polygons_of(area))
    return replace(region, excluded=_is_excluded(outline))


def _is_excluded(outline: Outline) -> bool:
    """QuPath keeps no field of ours, but has a class for what is to be ignored."""
    marked = field_text(outline.fields.get("excluded")).casefold() in ("true", "1", "yes", "t")
    return marked or outline.fields.get("classification") == "Ignore*"


def _only_exclusions(outlines: list[Outline]) -> bool:
    return all(map(_is_excluded, outlines))


def _overhangs(region: Region, image: Image) -> bool:
    left, top, right, bottom = region.extent
    return min(left, top) < -0.5 or right > image.shape[1] + 0.5 or bottom > image.shape[0] + 0.5


def write_regions(path: Path, regions: Sequence[Region], image: Image) -> None:
    """In the format that the name's ending asks for. GIS formats are in map coordinates, if the image has any."""
    regions = [region for region in regions if not valid_area(region.polygons).is_empty]
    if not regions:
        raise BayesBrushError("There are no regions to export.")
    suffix, place = path.suffix.lower(), image.metadata.georeference
    if suffix in (".geojson", ".json"):
        write_geojson(path, map(_feature, regions), place)
    elif suffix in (".zip", ".roi"):
        write_rois(path, regions, image)
    elif suffix in (".gpkg", ".shp"):
        outlines = [Outline(valid_area(r.outline()), {"name": r.name, "excluded": int(r.excluded)}) for r in regions]
        write_gis(path, outlines, place)
    else:
        raise BayesBrushError(f"The name {path.name} must end in one of {', '.join(REGION_SUFFIXES)}.")


def _feature(region: Region) -> Feature:
    properties: dict[str, object] = {"objectType": "annotation", "name": region.name, "excluded": region.excluded}
    if region.excluded:
        properties["classification"] = {"name": "Ignore*"}
    return Feature(valid_area(region.outline()), properties, is_ellipse=region.shape == "ellipse")
