"""Each table's columns, units and scope. A run, the window and a script all write these."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayesbrush.measure.areas import Area, areas, hidden_area, volumes
from bayesbrush.measure.survey import WHOLE_IMAGE
from bayesbrush.project.document import Project
from bayesbrush.tables.records import Measured

Cells = Sequence[object]
Rows = Iterator[Cells]


class Table(NamedTuple):
    columns: tuple[str, ...]  # between "image" and "counted"
    rows: Callable[[Project, Measured], Rows]  # each starts with the name of its image, plane or time
    scope: Callable[[Measured], str]  # what they count, in words. Empty for a plain count
    applies: Callable[[Measured], object]  # whether an image has anything for this table


def table(name: str, project: Project, images: Sequence[Measured]) -> Rows:
    """One of TABLES: its header, then its rows. Where any image's counts are not plain, a last column says how."""
    definition = TABLES[name]
    images = [image for image in images if definition.applies(image)]
    scopes = list(map(definition.scope, images))
    is_plain = not any(scopes)
    yield ["image", *definition.columns, *([] if is_plain else ["counted"])]
    for image, scope in zip(images, scopes, strict=True):
        yield from (
            [*cells, *([] if is_plain else [scope or WHOLE_IMAGE])] for cells in definition.rows(project, image)
        )


def summary_table(
    project: Project,
    images: Sequence[Measured],
    reviews: Sequence[Cells],
    objects: Sequence[Mapping[int, int]],
    each_time: bool,
) -> Rows:
    """A row for each image, or with `each_time` for each time or position of a whole stack.

    Beside each image come its rank and warnings, and its counts of objects by class id.
    """
    counted = {class_id for counts in objects for class_id in counts}
    size = "volume" if images and all(image.counted.volumes for image in images) else "area"
    header = ["image", "review_rank", "warnings"]
    for action_id, name in zip(project.loss.action_ids, project.names(project.loss.action_ids), strict=True):
        header += [f"{name}_share", f"{name}_{size}", *([f"{name}_objects"] if action_id in counted else [])]
    yield [*header, "unit", "pixels", "counted"]
    for image, review, counts in zip(images, reviews, objects, strict=True):
        parts = [(image.name, image.areas(project), counts)]
        if len(times := image.counted.volumes) > 1:  # the same cells at several times do not add up
            each = [
                (image.name_of(time.name), volumes(project, time.counts, image.pixel_size), time.objects)
                for time in times
            ]
            parts = list(each) if each_time else [(image.name, parts[0][1], {})]
        for name, found, own in parts:
            cells = [name, *review]
            for area in found:
                cells += [area.share, area.pixels if area.area is None else area.area]
                cells += [own.get(area.id)] if area.id in counted else []
            unit = found[0].unit or ("voxels" if times else "pixels")
            yield [*cells, unit, sum(area.pixels for area in found), image.counted.scope]


def _area_rows(project: Project, image: Measured) -> Rows:
    for tally in (plane.whole for plane in image.counted.planes):
        measures = project, tally.counts, image.pixel_size, tally.weighted
        yield from ([image.name_of(tally.name), *area] for area in [*areas(*measures), *hidden_area(*measures)])


def _region_rows(project: Project, image: Measured) -> Rows:
    """Through a whole stack, a drawn region has voxels and a volume. Pieces of the map stay with their planes."""
    through = image.counted.volume_regions
    for moment, regions in zip(image.counted.volumes, through, strict=False):
        for region in regions:
            for volume in volumes(project, region.counts, image.pixel_size):
                yield [image.name_of(moment.name), region.name, *volume, region.objects.get(volume.id)]
    for plane in image.counted.planes:
        for region in plane.regions[len(through[0]) if through else 0 :]:
            for area in areas(project, region.counts, image.pixel_size, region.weighted):
                yield [image.name_of(plane.whole.name), region.name, *area, region.objects.get(area.id)]


def _volume_rows(project: Project, image: Measured) -> Rows:
    for tally in image.counted.volumes:
        yield from ([image.name_of(tally.name), *volume] for volume in volumes(project, tally.counts, image.pixel_size))


def _intensity_rows(project: Project, image: Measured) -> Rows:
    sums, counts = np.zeros((256, len(image.channel_names))), image.counts
    for plane in image.counted.planes:
        sums[list(plane.channel_sums)] += np.reshape(list(plane.channel_sums.values()), (-1, sums.shape[1]))
    for action_id, name in zip(project.loss.action_ids, project.names(project.loss.action_ids), strict=True):
        pixels = int(counts[action_id])
        for channel, total in zip(image.channel_names, sums[action_id].tolist(), strict=True):
            yield [image.name, action_id, name, pixels, channel, total / pixels if pixels else None]


def _of_whole_image(image: Measured) -> str:
    """Beside tables that count inside regions, this one must say that it does not."""
    return ", ".join(filter(None, [WHOLE_IMAGE if image.counted.has_regions else "", image.counted.remark]))


def _of_regions_together(image: Measured) -> str:
    return image.counted.scope if image.counted.has_regions or image.counted.remark else ""


TABLES = {
    "areas": Table(Area._fields, _area_rows, _of_whole_image, lambda _: True),
    "regions": Table(
        ("region", *Area._fields, "objects"),
        _region_rows,
        lambda image: image.counted.remark,
        lambda image: image.counted.has_regions,
    ),
    "volumes": Table(
        ("id", "name", "voxels", "share", "volume", "unit"),
        _volume_rows,
        _of_regions_together,
        lambda image: image.counted.volumes,
    ),
    "intensities": Table(
        ("id", "name", "pixels", "channel", "mean"),
        _intensity_rows,
        _of_regions_together,
        lambda image: image.channel_names,
    ),
}
