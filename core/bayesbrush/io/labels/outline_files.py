"""The outlines of a file in any format that has them."""

from pathlib import Path

from bayesbrush.data.image import Image
from bayesbrush.io.labels import geojson, gis, imagej, labelme
from bayesbrush.io.labels.formats import Format
from bayesbrush.io.labels.json_text import read_json
from bayesbrush.io.labels.outlines import OutlineFile


def read_outlines(path: Path, kind: Format, image: Image) -> OutlineFile:
    """The outlines of a file in one of `OUTLINE_FORMATS`, in the image's pixels."""

    if kind is Format.GIS:
        return gis.read_gis(path, image)
    if kind is Format.IMAGEJ:
        return imagej.read_rois(path, image)
    content = read_json(path)
    if isinstance(content, dict) and "shapes" in content:
        return labelme.read_labelme(path, content, image)
    return geojson.read_geojson(path, content, image)
