"""Carrying a georeference from an image to what is exported on the same grid."""

import re
from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.image import Metadata
from bayesbrush.io.files import write_text
from bayesbrush.io.geo.sidecars import aux_path, sidecars_of, world_suffix

_ATTRIBUTE_COLUMNS = ("Value", "0", "5"), ("Class", "2", "2")  # name, then GDAL's codes for type and use


def write_sidecars(metadata: Metadata, path: Path, class_names: Mapping[int, str] | None = None) -> list[Path]:
    """Write what GIS programs look for beside a map at `path`, and return those files.

    Any others there describe the map that it replaced, and would put it in the wrong place or show the old pixels.
    """
    sidecars, place = dict(metadata.sidecars), metadata.georeference
    if place and path.suffix.lower() == ".png":
        sidecars = {"world": world_text(place), "aux": aux_text(place.crs, None)} | sidecars
    if class_names and (place or metadata.geo_tags):
        sidecars["aux"] = _with_categories(sidecars.get("aux") or "<PAMDataset/>", class_names)
    texts = {path.with_suffix(world_suffix(path)): sidecars.get("world"), aux_path(path): sidecars.get("aux")}
    written = {file: text for file, text in texts.items() if text}
    for stale in (file for file in sidecars_of(path) if file not in written):
        try:
            stale.unlink()
        except OSError as error:
            raise BayesBrushError(
                f"{stale} is of an earlier map, and could not be removed: {error.strerror}."
            ) from error
    for file, text in written.items():
        write_text(file, text)
    return list(written)


def world_text(place: Georeference) -> str:
    a, b, _, d, e, _ = place.transform
    return "".join(f"{number!r}\n" for number in (a, d, b, e, *place.to_map((0.5, 0.5)).tolist()))


def aux_text(crs: str, place: Georeference | None) -> str:
    """An `.aux.xml` with a CRS and a transform; empty with neither."""
    root = ElementTree.Element("PAMDataset")
    if crs:
        ElementTree.SubElement(root, "SRS").text = crs
    if place:
        a, b, x, d, e, y = place.transform
        ElementTree.SubElement(root, "GeoTransform").text = ", ".join(map(repr, (x, a, b, y, d, e)))
    return ElementTree.tostring(root, "unicode") if len(root) else ""


def _with_categories(aux: str, class_names: Mapping[int, str]) -> str:
    """GDAL keeps a GeoTIFF's class names only here: as categories for a legend, and as an attribute table."""
    root = ElementTree.fromstring(aux)
    band = ElementTree.SubElement(root, "PAMRasterBand", band="1")
    categories = ElementTree.SubElement(band, "CategoryNames")
    for value in range(max(class_names) + 1):
        ElementTree.SubElement(categories, "Category").text = xml_safe(class_names.get(value, ""))
    table = ElementTree.SubElement(band, "GDALRasterAttributeTable", tableType="thematic")
    for index, column in enumerate(_ATTRIBUTE_COLUMNS):
        definition = ElementTree.SubElement(table, "FieldDefn", index=str(index))
        for tag, text in zip(("Name", "Type", "Usage"), column, strict=True):
            ElementTree.SubElement(definition, tag).text = text
    for index, (value, name) in enumerate(sorted(class_names.items())):
        row = ElementTree.SubElement(table, "Row", index=str(index))
        for text in (str(value), xml_safe(name)):
            ElementTree.SubElement(row, "F").text = text
    return ElementTree.tostring(root, "unicode")


def xml_safe(text: str) -> str:
    """Without the characters that XML cannot hold."""
    return re.sub(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", text)
