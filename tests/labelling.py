"""Small images, and their labels as arrays, for the tests of label and region files."""

import json
from pathlib import Path

import numpy as np

from bayesbrush.data.georeference import Georeference
from bayesbrush.data.image import ArrayImage, Metadata
from bayesbrush.data.stacks import array_stack
from bayesbrush.io.labels.reading import read_labels
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.imports import LabelOptions, import_labels

PLAIN = ArrayImage(np.zeros((40, 60), np.uint8))
UTM = Georeference((10, 0, 500_000, 0, -10, 6_650_000), "EPSG:32633", "m")
MAPPED = ArrayImage(np.zeros((40, 60), np.uint8), None, Metadata(georeference=UTM))
STACK = array_stack(np.zeros((2, 3, 40, 60), np.uint8), "TZ")


def imported(path, image=PLAIN, project=None, **options):
    """The class ids on the image's plane, and the project."""
    project = edits.add_image(project or Project(), image, Path("image.tif"), "")
    found = read_labels(path, image, LabelOptions(**options))
    project = import_labels(project, project.images[-1].id, image, found.on(image.plane))
    return project.images[-1].labels.raster(image.bounds, image.shape[1]), project


def names(project):
    return project.names(project.class_ids)


def ring(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]]


def feature(*rings, **properties):
    return {"type": "Feature", "geometry": {"type": "Polygon", "coordinates": rings}, "properties": properties}


def geojson(folder, *features, **members):
    (path := folder / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features} | members))
    return path


def painted(*boxes):
    """From (id, left, top, right, bottom), each over those before it."""
    ids = np.zeros(PLAIN.shape[:2], np.uint8)
    for class_id, left, top, right, bottom in boxes:
        ids[top:bottom, left:right] = class_id
    return ids
