"""Telling one kind of label file from another."""

import zipfile
from enum import Enum
from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.io.files import reading

SHAPEFILE_START = b"\0\0\x27\x0a"
_SHAPEFILE_PARTS = (".dbf", ".shx", ".prj", ".cpg")
_TO_GEOJSON = "in QGIS, or with ogr2ogr, save it as GeoJSON"
_NOT_READ = {
    ".qpdata": "QuPath's own data: in QuPath, choose File ▸ Export objects as GeoJSON",
    ".qpproj": "a QuPath project: in QuPath, choose File ▸ Export objects as GeoJSON",
    ".kml": f"KML: {_TO_GEOJSON}",
    ".kmz": f"KML: {_TO_GEOJSON}",
    ".gml": f"GML: {_TO_GEOJSON}",
    ".fgb": f"FlatGeobuf: {_TO_GEOJSON}",
    ".gdb": f"a geodatabase: {_TO_GEOJSON}",
    ".dxf": f"a DXF drawing: {_TO_GEOJSON}",
    ".xml": "XML: export its annotations as GeoJSON or as a label image",
    ".classifier": "a Labkit classifier, which holds no labels: in Labkit, choose Labeling ▸ Save Labeling",
}


class Format(Enum):
    IMAGE = "an image"
    LABKIT = "a Labkit labeling"
    LABKIT_TIFF = "a Labkit TIFF labeling"
    ILASTIK = "an ilastik project"
    JSON = "GeoJSON or labelme's JSON"
    GIS = "a shapefile or GeoPackage"
    IMAGEJ = "ImageJ ROIs"


OUTLINE_FORMATS = (Format.JSON, Format.GIS, Format.IMAGEJ)


def format_of(path: Path) -> Format:
    suffix = path.suffix.lower()
    if suffix in _NOT_READ:
        raise BayesBrushError(f"{path.name} is {_NOT_READ[suffix]}.")
    if suffix in _SHAPEFILE_PARTS:
        raise BayesBrushError(f"{path.name} is one part of a shapefile, so choose {path.stem}.shp.")
    if suffix == ".labels":
        raise BayesBrushError(f"{path.name} only names the labels of a Labkit labeling, so choose {path.stem}.")
    if path.is_dir():
        return Format.IMAGE
    with reading(path, "labels"):
        with path.open("rb") as file:
            start = file.read(4096)
        if start.startswith(b"PK"):
            with zipfile.ZipFile(path) as archive:
                return Format.GIS if members(archive, ".shp") else Format.IMAGEJ
    if start.startswith((SHAPEFILE_START, b"SQLite format 3")):
        return Format.GIS
    if start.startswith(b"Iout") or suffix == ".roi":
        return Format.IMAGEJ
    if suffix == ".ilp":
        return Format.ILASTIK
    # Before JSON's first bracket there may be a byte-order mark, spaces, and the zeros of UTF-16.
    is_json = start.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith((b"{", b"["))
    if suffix == ".labeling" or (is_json and b'"interval"' in start[:64]):
        return Format.LABKIT
    if is_json or suffix in (".json", ".geojson"):
        return Format.JSON
    if suffix in (".shp", ".gpkg"):
        raise BayesBrushError(f"{path.name} could not be read as {Format.GIS.value}: it is damaged.")
    return Format.LABKIT_TIFF if label_sets_path(path).is_file() else Format.IMAGE


def label_sets_path(path: Path) -> Path:
    """Where Labkit says what the values of a TIFF labeling mean."""
    return path.with_name(f"{path.name}.labels")


def members(archive: zipfile.ZipFile, suffix: str) -> list[zipfile.ZipInfo]:
    """The files of one kind in a zip, less the shadows of them that macOS adds."""
    return [
        member
        for member in archive.infolist()
        if member.filename.lower().endswith(suffix) and not Path(member.filename).name.startswith("._")
    ]
