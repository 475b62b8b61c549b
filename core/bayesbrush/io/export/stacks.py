"""A stack's labels as a file."""

from contextlib import closing
from itertools import product
from pathlib import Path

from bayesbrush._util.boxes import CELL
from bayesbrush._util.threads import with_progress
from bayesbrush.data.image import Image
from bayesbrush.data.stacks import planes_of
from bayesbrush.io.export.maps import action_names
from bayesbrush.io.export.rasters import Raster
from bayesbrush.io.export.render import palette
from bayesbrush.io.files import atomic_write
from bayesbrush.io.geo.georeference import write_sidecars
from bayesbrush.project.document import Project, ProjectImage


def write_label_stack(path: Path, project: Project, entry: ProjectImage, image: Image) -> None:
    """The strokes on every plane of the entry's stack, with 0 for unlabelled."""
    raster = Raster(path, palette=palette(project), class_names=action_names(project), stack=True)
    raster.require_writable(image)
    strokes = {own.content: own.labels for own in project.images}
    planes, cells, none = planes_of(image), image.bounds.tiles(CELL), entry.labels.emptied
    with atomic_write(path) as file, closing(raster.collector(image)) as collector:
        for plane, cell in with_progress(product(planes, cells), len(planes) * len(cells)):
            labels = strokes.get(entry.at_plane(plane).content, none)
            collector.add(cell, raster.encode(labels.raster(cell, image.shape[1])), plane)
        collector.write(file)
    write_sidecars(image.metadata, path, raster.class_names)
