"""A stack's labels, volumes and intensities as files."""

from collections.abc import Sequence
from contextlib import closing
from itertools import product
from pathlib import Path

import numpy as np

from bayesbrush._util.boxes import CELL
from bayesbrush._util.threads import part_of_progress, with_progress
from bayesbrush.data.image import Image
from bayesbrush.data.stacks import planes_of
from bayesbrush.io.export.maps import action_names
from bayesbrush.io.export.rasters import Raster
from bayesbrush.io.export.render import palette
from bayesbrush.io.export.results import INTENSITY_COLUMNS, VOLUME_COLUMNS, intensity_rows
from bayesbrush.io.files import atomic_write
from bayesbrush.io.geo.georeference import write_sidecars
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.measure.survey import Survey, Volume
from bayesbrush.project.document import Project, ProjectImage, plane_label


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


def write_volumes(path: Path, name: str, volumes: Sequence[Volume]) -> None:
    """As a batch's `volumes.csv`."""
    rows = ([f"{name} {plane_label(volume.moment)}".strip(), *row] for volume in volumes for row in volume.volumes)
    write_csv(path, [VOLUME_COLUMNS, *rows])


def write_intensities(path: Path, groups: Sequence[tuple[str, Sequence[Survey]]]) -> None:
    """As a batch's `intensities.csv`, with each named group of planes pooled."""
    table: list[Sequence[object]] = [INTENSITY_COLUMNS]
    done, total = 0, sum(len(planes) for _, planes in groups)
    for name, planes in groups:
        channels = planes[0].image.channels.names
        counts, sums = np.zeros(256, np.int64), np.zeros((256, len(channels)))
        for plane in planes:
            with part_of_progress(done / total, 1 / total):
                counts += plane.regions.counts.inside
                sums += plane.channel_sums()
            done += 1
        table += ([name, *cells] for cells in intensity_rows(planes[0].project, counts, sums, channels))
    write_csv(path, table)
