"""Labels, confusion matrices and areas as files."""

import re
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from bayesbrush._util.boxes import CELL
from bayesbrush._util.threads import with_progress
from bayesbrush.data.image import Image
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.io.export.rasters import Raster
from bayesbrush.io.export.render import palette
from bayesbrush.io.files import atomic_write
from bayesbrush.io.geo.georeference import write_sidecars
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.io.tables.losses import CORNER
from bayesbrush.measure.areas import Area
from bayesbrush.project.document import Project
from bayesbrush.project.labels import Labels

_LONGEST_NAME_IN_FILE = 40


def write_labels(path: Path, project: Project, image: Image, labels: Labels) -> None:
    """The strokes as a palette image, with 0 for unlabelled."""
    raster, cells = Raster(path, palette=palette(project)), image.bounds.tiles(CELL)
    raster.require_writable(image)
    with atomic_write(path) as file, closing(raster.collector(image)) as collector:
        for cell in with_progress(cells, len(cells)):
            collector.add(cell, raster.encode(labels.raster(cell, image.shape[1])))
        collector.write(file)
    write_sidecars(image.metadata, path)


def write_confusion(path: Path, project: Project, confusion: Confusion) -> None:
    loss = confusion.loss
    rows = zip(project.names(loss.action_ids), confusion.counts.tolist(), strict=True)
    write_csv(path, [[CORNER, *project.names(loss.class_ids)], *([name, *counts] for name, counts in rows)])


def write_areas(path: Path, images: Iterable[tuple[str, list[Area]]]) -> None:
    header = ["image", "id", "name", "pixels", "share", "area", "unit"]
    write_csv(path, [header, *([name, *row] for name, rows in images for row in rows)])


def name_in_file(name: str) -> str:
    """A user's text as part of a file name, on any system."""
    return re.sub(r"[^\w-]+", "_", name).strip("_")[:_LONGEST_NAME_IN_FILE]
