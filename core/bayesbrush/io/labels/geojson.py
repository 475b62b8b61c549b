"""GeoJSON, as QuPath and GIS programs write and read it."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import shapely.geometry

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.image import Image
from bayesbrush.io.files import atomic_write
from bayesbrush.io.labels.outlines import LONGITUDE_LATITUDE, Outline, OutlineFile, in_pixels, moved
from bayesbrush.io.labels.placing import named_plane, stored_size, stored_to_upright, turned_note, upright_note

_QUPATH_FIELDS = {"objectType", "object_type", "isLocked"}
_OWN_CODE = r'(?:AUTHORITY|ID)\["(\w+)", ?"?(\d+)"?\]\]\s*$'  # the last item of WKT


class Feature(NamedTuple):
    geometry: Any  # shapely's, in pixels
    properties: dict[str, Any]  # QuPath shows "name", "objectType", "classification" and "measurements"
    plane: dict[str, int] | None = None
    is_ellipse: bool = False


def read_geojson(path: Path, content: Any, image: Image) -> OutlineFile:
    features = [feature for feature in _features(content) if feature.get("geometry")]
    outlines = [_outline(path, feature, image) for feature in features]
    crs = _declared_crs(path, content)
    in_map_units = isinstance(content, dict) and content.get("coordinates_in") == "map"
    if crs is None and not in_map_units and any(_QUPATH_FIELDS & outline.fields.keys() for outline in outlines):
        file = OutlineFile(moved(outlines, lambda points: points))
    else:
        file = in_pixels(path, outlines, crs, image)
    if any(outline.fields.get("classification") for outline in outlines):
        file = replace(file, class_field="classification")
    if image.metadata.orientation == 1 or image.metadata.georeference:
        return file
    # The format does not say whether a photo was drawn on upright, but the outlines may fit it only one way.
    corner = shapely.get_coordinates([outline.geometry for outline in file.outlines]).max(axis=0, initial=0)[::-1]
    fits_upright, fits_stored = ((corner <= np.add(size, 1)).all() for size in (image.shape[:2], stored_size(image)))
    if fits_stored and not fits_upright:
        turned = moved(file.outlines, lambda points: stored_to_upright(points, image))
        return replace(file, outlines=turned, notes=(*file.notes, turned_note(path)))
    return replace(file, notes=(*file.notes, upright_note(path))) if fits_upright == fits_stored else file


def _features(content: Any) -> list[dict[str, Any]]:
    """QuPath also writes a bare list of features, or just one."""
    if isinstance(content, list):
        return [feature for member in content for feature in _features(member)]
    kind = content.get("type") if isinstance(content, dict) else None
    if kind == "FeatureCollection":
        return _features(content.get("features") or [])
    if kind == "Feature":
        return [content]
    if kind and ("coordinates" in content or "geometries" in content):
        return [{"geometry": content}]
    if isinstance(content, dict) and "annotations" in content:
        raise ValueError("it looks like COCO's annotations, so convert those to a label image")
    raise ValueError("it is JSON of another kind")


def _outline(path: Path, feature: dict[str, Any], image: Image) -> Outline:
    geometry, fields, colour = feature["geometry"], dict(feature.get("properties") or {}), None
    if isinstance(classification := fields.get("classification"), dict):
        fields["classification"] = classification.get("name") or ": ".join(classification.get("names", ()))
        colour = _colour(classification.get("color", classification.get("colorRGB")))
    plane = None
    # QuPath leaves out the first plane.
    if "plane" in geometry or _QUPATH_FIELDS & fields.keys():
        position = geometry.get("plane", {})
        plane = named_plane(path, image, position.get("z", 0), position.get("t", 0))
    if "coordinates" not in geometry and "geometries" not in geometry:
        raise ValueError("a geometry has no coordinates")
    with np.errstate(invalid="ignore"):
        shape = shapely.force_2d(shapely.geometry.shape(geometry))
    return Outline(shape, fields, colour, plane, geometry.get("isEllipse") is True)


def _colour(given: Any) -> str | None:
    if isinstance(given, int):
        return f"#{given & 0xFFFFFF:06x}"
    return "#" + bytes(given[:3]).hex() if isinstance(given, list) and len(given) >= 3 else None


def _declared_crs(path: Path, content: Any) -> str | None:
    """Only a code or WKT is taken, since GDAL would follow any other name to a file or an address."""
    if not isinstance(content, dict) or not content.get("crs"):
        return None
    given = content["crs"].get("properties", {})
    name = str(given.get("name") or f"EPSG:{given.get('code')}")
    if name.endswith("CRS84"):
        return LONGITUDE_LATITUDE
    if code := re.search(r"(EPSG|ESRI|IAU_2015)[:/](?:[\d.]*[:/])?(\d+)$", name, re.IGNORECASE):
        return f"{code[1].upper()}:{code[2]}"
    if re.match(r'[A-Z_]+\["', name):
        return name
    raise BayesBrushError(f"{path.name} gives its coordinate system neither as an EPSG code nor as WKT.")


def write_geojson(path: Path, features: Iterable[Feature], place: Georeference | None) -> None:
    """One feature at a time, in map coordinates where there is a georeference, and otherwise in pixels."""
    header: dict[str, Any] = {"type": "FeatureCollection"}
    if place and place.crs:
        header["crs"] = {"type": "name", "properties": {"name": _crs_name(place.crs)}}
    elif place:
        header["coordinates_in"] = "map"  # a world file names no system, and QuPath's fields would suggest pixels
    with atomic_write(path) as file:
        file.write(msgspec.json.encode(header)[:-1] + b',"features":[')
        for number, feature in enumerate(features):
            file.write(b",\n" if number else b"\n")
            content = {"type": "Feature", "geometry": _geometry(feature, place), "properties": feature.properties}
            file.write(msgspec.json.encode(content))
        file.write(b"\n]}\n")


def _crs_name(crs: str) -> str:
    code = re.fullmatch(r"(\w+):(\d+)", crs) or re.search(_OWN_CODE, crs)
    return f"urn:ogc:def:crs:{code[1]}::{code[2]}" if code and code[1] in ("EPSG", "ESRI") else crs


def _geometry(feature: Feature, place: Georeference | None) -> msgspec.Raw:
    text = shapely.to_geojson(shapely.transform(feature.geometry, place.to_map) if place else feature.geometry)
    # QuPath keeps these two beside the coordinates.
    more: dict[str, Any] = {}
    if feature.is_ellipse and not place:
        more["isEllipse"] = True
    if plane := feature.plane:
        more["plane"] = {"c": -1, "z": plane.get("Z", plane.get("P", 0)), "t": plane.get("T", 0)}
    return msgspec.Raw(text[:-1].encode() + b"," + msgspec.json.encode(more)[1:] if more else text)
