"""Bringing files into a project, and reading them another way. Each image that is opened goes into the pool."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayesbrush._util.threads import with_progress
from bayesbrush.data.conforming import conformed
from bayesbrush.data.image import Plane
from bayesbrush.data.reading import Reading
from bayesbrush.io.geo.recognition import named_mask, product_files, recognise_bands
from bayesbrush.io.images.formats import image_path
from bayesbrush.io.images.listing import list_images
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.project import project_images
from bayesbrush.io.project.image_pool import ImagePool
from bayesbrush.options import reading_from
from bayesbrush.project import edits
from bayesbrush.project.document import Project, ProjectImage


def read_entry(
    project: Project, pool: ImagePool, path: Path, reading: Reading | None, plane: Plane | None
) -> ProjectImage:
    image, reading = project_images.open_corrected(project, path, reading or project.reading, plane)
    image = conformed(image, project.binding_channels, path.name) if project.binding_channels else image
    entry = project_images.file_entry(image, path, reading)
    pool.admit(entry, image)
    return entry


def with_image(
    project: Project, pool: ImagePool, path: Path, reading: Reading | None = None, plane: Plane | None = None
) -> Project:
    entry = read_entry(project, pool, path, reading, plane)
    image = pool.get(project, entry)
    project = edits.add_entry(project, entry, image.channels)
    return replace(project, display=project.display.settled(image))


def with_images(
    project: Project, pool: ImagePool, paths: Sequence[Path], reading: Reading | None, options: Mapping[str, Any]
) -> Project:
    paths = [file for path in paths for file in (path.is_dir() and product_files(path)) or [image_path(path)]]
    if reading is None and not project.images:
        if scene := recognise_bands(paths):
            paths, reading = [scene[0], *paths], scene[1]
        elif paths and not options.get("as_stored") and (mask := named_mask(paths[0])):
            reading = replace(project.reading, mask=mask)
    if options:
        reading = reading_from(options, reading or project.reading, first_image=paths[0])
    earlier_size, project = project.reading.pixel_size, replace(project, reading=reading or project.reading)
    sources = list(dict.fromkeys(source.path for source in list_images(paths, project.reading, paths).sources))
    for path in with_progress(sources, len(sources)):
        project = with_image(project, pool, path)
    if not sources or (typed := project.reading.pixel_size) in (None, earlier_size):
        return project
    # A typed size is for these files, and for those that state none or state the same as these did.
    later = replace(project.reading, pixel_size=None)
    stated = open_image(sources[0], reading=later).metadata.pixel_size
    return replace(project, reading=later, usual_pixel_size=typed, misstated_pixel_size=stated)


def with_reading(project: Project, pool: ImagePool, entry: ProjectImage, reading: Reading) -> Project:
    readings = project_images.changed_readings(project, entry, reading)
    others = replace(project, images=tuple(one for one in project.images if one.source not in readings))
    first = project_images.open_for(others.binding_channels, entry.path, reading)
    changed = replace(project, reading=replace(reading, pixel_size=project.reading.pixel_size))
    for old in (one for one in project.images if one.source in readings):
        own = readings[old.source]
        image = first if old.source == entry.source else project_images.open_for(first.channels, old.path, own)
        plane = {axis: index for axis, index in old.plane.items() if axis in image.metadata.plane_axes}
        new = project_images.reread(old, image.at_plane(plane), own)
        pool.admit(new, image)
        changed = edits.change_image(changed, old.id, **{k: v for k, v in vars(new).items() if k != "id"})
    if others.binding_channels is not None:
        return changed
    if project.channels and first.channels.depth != project.channels.depth:
        others = replace(others, display=replace(others.display, channels=()))  # its ranges were of other numbers
    admitted = edits.with_channels(others, first.channels, entry.name)
    following = {name: getattr(admitted, name) for name in ("channels", "settings", "objects", "ratios")}
    return replace(changed, **following, display=admitted.display.settled(first))
