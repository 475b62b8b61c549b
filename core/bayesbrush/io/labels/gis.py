"""Shapefiles and GeoPackages, through GDAL."""

import tempfile
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import counted
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.image import Image
from bayesbrush.io.files import atomic_write
from bayesbrush.io.images.extras import import_extra
from bayesbrush.io.labels.formats import SHAPEFILE_START, members
from bayesbrush.io.labels.outlines import Outline, OutlineFile, in_pixels

_HEADER_BYTES = 100
_NO_SYSTEM = ("LOCAL_CS", "ENGCRS", 'GEOGCS["Undefined', 'GEOGCRS["Undefined')
_DRIVERS = {".shp": "ESRI Shapefile", ".gpkg": "GPKG"}


def read_gis(path: Path, image: Image) -> OutlineFile:
    """Every layer's outlines. Where there are several layers, the field "layer" tells them apart."""
    pyogrio = import_extra("pyogrio", "geo", f"{path.name} is a GIS file")
    with warnings.catch_warnings(action="ignore"):
        layers = [(source, name) for source in _sources(path) for name, kind in pyogrio.list_layers(source) if kind]
    outlines: list[Outline] = []
    notes: list[str] = []
    refusals = []
    for source, layer in layers:
        with warnings.catch_warnings(action="ignore"):
            about, _, geometries, columns = pyogrio.raw.read(source, layer=layer, force_2d=True)
        fields = {name: column.tolist() for name, column in zip(about["fields"], columns, strict=True)}
        if len(layers) > 1:
            fields.setdefault("layer", [layer] * len(geometries))
        found = [
            Outline(geometry, {name: column[row] for name, column in fields.items()})
            for row, geometry in enumerate(shapely.from_wkb(geometries, on_invalid="fix"))
            if geometry is not None
        ]
        if empty := len(geometries) - len(found):
            notes.append(f"Left out of {path.name}: {counted(empty, 'feature')} with no outline.")
        crs = None if not about["crs"] or about["crs"].startswith(_NO_SYSTEM) else about["crs"]
        try:
            placed = in_pixels(path, found, crs, image)
        except BayesBrushError as refusal:
            refusals.append(refusal)
            placed = OutlineFile([], (f"The layer “{layer}” of {path.name} is left out, as it is not on the image.",))
        outlines += placed.outlines
        notes += placed.notes
    if refusals and not outlines:
        raise refusals[0]
    return OutlineFile(outlines, tuple(dict.fromkeys(notes)))


def _sources(path: Path) -> list[str]:
    """What GDAL is to open. It goes by content, and a file of another kind could send it on to other files."""
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
    if start.startswith(b"PK"):
        with zipfile.ZipFile(path) as archive:
            shapefiles = members(archive, ".shp")
            for member in shapefiles:
                with archive.open(member) as zipped:
                    _require_whole_shapefile(zipped.read(_HEADER_BYTES), member.file_size)
        return [f"/vsizip/{{{path.absolute()}}}/{member.filename}" for member in shapefiles]
    if start.startswith(SHAPEFILE_START):
        _require_whole_shapefile(start, path.stat().st_size)
        for part in (".shx", ".dbf"):
            if not any(path.with_suffix(cased).is_file() for cased in (part, part.upper())):
                raise BayesBrushError(f"{path.name} needs {path.stem}{part} beside it: a shapefile is several files.")
    # pyogrio takes these marks for parts of an address, except in one of GDAL's virtual paths.
    name = str(path.absolute())
    return [f"/vsisubfile/0,{name}" if set(name) & set("!;?") else name]


def _require_whole_shapefile(header: bytes, size: int) -> None:
    """GDAL would read what is left of one that was cut short, without a word."""
    if not header.startswith(SHAPEFILE_START):
        raise ValueError("it is damaged")
    if size < 2 * int.from_bytes(header[24:28]):
        raise ValueError("it is cut short")


def write_gis(path: Path, outlines: list[Outline], place: Georeference | None) -> None:
    """Polygons in pixels, which all have the same fields, as a shapefile or a GeoPackage."""
    pyogrio = import_extra("pyogrio", "geo", f"{path.name} is a GIS file")
    if place:
        outlines = [replace(each, geometry=shapely.transform(each.geometry, place.to_map)) for each in outlines]
    names = list(outlines[0].fields)
    columns = [np.array([outline.fields[name] for outline in outlines]) for name in names]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        pyogrio.raw.write(
            str(Path(folder, f"outlines{path.suffix.lower()}")),
            shapely.to_wkb([outline.geometry for outline in outlines]),
            [column.astype(object) if column.dtype.kind == "U" else column for column in columns],
            names,
            layer="outlines" if path.suffix.lower() == ".shp" else path.stem,
            driver=_DRIVERS[path.suffix.lower()],
            geometry_type="MultiPolygon",
            promote_to_multi=True,
            crs=place.crs if place and place.crs else None,
        )
        written = {part.suffix: part for part in Path(folder).iterdir()}
        for suffix, part in written.items():
            with atomic_write(path if suffix == path.suffix.lower() else path.with_suffix(suffix)) as file:
                file.write(part.read_bytes())
    if ".shp" in written and ".prj" not in written:
        path.with_suffix(".prj").unlink(missing_ok=True)  # an earlier shapefile's would misplace this one
