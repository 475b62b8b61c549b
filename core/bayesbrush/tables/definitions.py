"""Each table's columns, units and scope. A run, the window and a script all write these."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bayesbrush._util.typed_values import whole_if_possible
from bayesbrush.data.calibration import pixel_area
from bayesbrush.measure.areas import Area, areas, hidden_area, volumes
from bayesbrush.measure.survey import WHOLE_IMAGE
from bayesbrush.project.document import Category, Project
from bayesbrush.project.kinds import outcomes, shown_outcomes
from bayesbrush.tables.populations import PERCENTILES, Population
from bayesbrush.tables.records import Measured

Cells = Sequence[object]
Rows = Iterator[Cells]

DIAMETERS = tuple(f"d{percent}{how}" for how in ("", "_by_area") for percent in PERCENTILES)


class Table(NamedTuple):
    columns: Sequence[str] | Callable[[Project], Sequence[str]]  # between "image" and "counted"
    rows: Callable[[Project, Measured], Rows]  # each starts with the name of its image, plane or time
    scope: Callable[[Measured], str]  # what they count, in words. Empty for a plain count
    applies: Callable[[Measured], object]  # whether an image has anything for this table


def table(name: str, project: Project, images: Sequence[Measured]) -> Rows:
    """One of TABLES: its header, then its rows. Where any image's counts are not plain, a last column says how."""
    definition = TABLES[name]
    images = [image for image in images if definition.applies(image)]
    scopes = list(map(definition.scope, images))
    is_plain = not any(scopes)
    columns = definition.columns(project) if callable(definition.columns) else definition.columns
    header, conditions = ["image", *columns, *([] if is_plain else ["counted"])], condition_names(images)
    yield with_conditions(header, conditions)
    for image, scope in zip(images, scopes, strict=True):
        last = [*([] if is_plain else [scope or WHOLE_IMAGE]), *condition_cells(image, conditions)]
        yield from ([*cells, *last] for cells in definition.rows(project, image))


def as_dicts(rows: Iterable[Cells]) -> list[dict[str, Any]]:
    """A table's rows, each by the names in its header."""
    header, *body = rows
    return [dict(zip(map(str, header), row, strict=True)) for row in body]


def condition_names(images: Sequence[Measured]) -> list[str]:
    return list(dict.fromkeys(name for image in images for name in image.conditions))


def with_conditions(header: Sequence[str], conditions: Sequence[str]) -> list[str]:
    """The design's columns come last. One that is named like a table's own is marked."""
    return [*header, *(f"{name} (design)" if name in header else name for name in conditions)]


def condition_cells(image: Measured, conditions: Sequence[str]) -> list[object]:
    """A negative number goes as a number, or it would be guarded like a formula."""
    texts = (image.conditions.get(name, "") for name in conditions)
    return [whole_if_possible(float(text)) if re.fullmatch(r"-\d+(\.\d+)?", text) else text for text in texts]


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
    kinds, conditions = _kinds_among(project, images), condition_names(images)
    header += [
        "unit",
        "pixels",
        "counted",
        *(f"{kind.name}_{what}" for kind in kinds for what in ("count", "fraction")),
    ]
    yield with_conditions(header, conditions)
    for image, review, counts in zip(images, reviews, objects, strict=True):
        parts = [(image.name, image.areas(project), counts)]
        if len(times := image.counted.volumes) > 1:  # the same cells at several times do not add up
            each = [
                (image.name_of(time.name), volumes(project, time.counts, image.pixel_size), time.objects)
                for time in times
            ]
            parts = list(each) if each_time else [(image.name, parts[0][1], {})]
        populations = image.counted.populations
        sorted_as = [each.kinds.get("", {}) for each in populations] if len(populations) == len(parts) else []
        for (name, found, own), by_kind in zip(parts, sorted_as or [{}] * len(parts), strict=True):
            cells = [name, *review]
            for area in found:
                cells += [area.share, area.pixels if area.area is None else area.area]
                cells += [own.get(area.id)] if area.id in counted else []
            unit = found[0].unit or ("voxels" if times else "pixels")
            cells += [unit, sum(area.pixels for area in found), image.counted.scope]
            cells += [cell for kind in kinds for cell in _count_and_share(by_kind, kind.id)]
            yield [*cells, *condition_cells(image, conditions)]


def _kinds_among(project: Project, images: Sequence[Measured]) -> list[Category]:
    counts = [each.kinds[""] for image in images for each in image.counted.populations if each.kinds]
    return shown_outcomes(project, (key for each in counts for key, count in each.items() if count)) if counts else []


def _count_and_share(counts: Mapping[int, int], kind_id: int) -> tuple[int | None, float | None]:
    total = sum(counts.values())
    return counts.get(kind_id), counts.get(kind_id, 0) / total if total else None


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


def _populations(image: Measured) -> Iterator[tuple[str, Population]]:
    return ((image.name_of(each.label or image.counted.label), each) for each in image.counted.populations)


def _kind_rows(project: Project, image: Measured) -> Rows:
    kinds = _kinds_among(project, [image])
    for name, population in _populations(image):
        for region, counts in population.kinds.items():
            yield from ([name, region, kind.name, *_count_and_share(counts, kind.id)] for kind in kinds)


def _size_rows(project: Project, image: Measured) -> Rows:
    for name, population in _populations(image):
        size, unit = image.pixel_size, f"{population.unit}{'³' if population.deep else '²'}"
        each, per = 1.0, unit
        if size and not population.deep:
            each, per = pixel_area(size, project.area_unit)
        elif size and size.depth:
            each = size.area * size.depth
        for sizes in population.sizes:
            diameters = [*sizes.by_number, *sizes.by_size] or [None] * 2 * len(PERCENTILES)
            density = sizes.count / (population.pixels * each) if population.pixels else None
            cells = [sizes.count, *diameters, population.unit, density, f"per {per}", sizes.smallest, unit]
            yield [name, sizes.class_id, project.categories[sizes.class_id].name, *cells, sizes.dropped]


def _histogram_rows(project: Project, image: Measured) -> Rows:
    for name, population in _populations(image):
        for sizes in population.sizes:
            first = name, sizes.class_id, project.categories[sizes.class_id].name
            yield from ([*first, low, high, population.unit, *rest] for low, high, *rest in sizes.bins())


def _piece_columns(project: Project) -> list[str]:
    columns = ["region", "x", "y", "area", "unit"]
    for category in (category for category in project.classes if not category.background):
        counts = ["objects"] if category.id in project.objects.class_ids else []
        columns += [f"{category.name}_{what}" for what in ("area", "share", *counts)]
    return [*columns, *map(project.ratio_name, project.ratios), *(["kind"] if project.kinds else [])]


def _piece_rows(project: Project, image: Measured) -> Rows:
    kinds = {kind.id: kind.name for kind in outcomes(project).values()}
    for plane in image.counted.planes:
        for region in (region for region in plane.regions if region.centre):
            found = areas(project, region.counts, image.pixel_size, region.weighted)
            sizes = {
                area.id: (area.pixels if area.area is None else area.area, area.share)
                for area in found
                if not project.categories[area.id].background
            }
            cells: list[object] = [
                *(region.centre or ()),
                sum(size for size, _ in sizes.values()),
                found[0].unit or "px²",
            ]
            for class_id in (class_id for class_id in project.class_ids if class_id in sizes):
                cells += [*sizes[class_id], *([region.objects.get(class_id)] * (class_id in project.objects.class_ids))]
            cells += [*region.ratios, *([kinds.get(region.kind, "")] if project.kinds else [])]
            yield [image.name_of(plane.whole.name), region.name, *cells]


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
    "pieces": Table(
        _piece_columns,
        _piece_rows,
        lambda image: image.counted.remark,
        lambda image: any(region.centre for plane in image.counted.planes for region in plane.regions),
    ),
    "kinds": Table(
        ("region", "kind", "objects", "share"),
        _kind_rows,
        _of_regions_together,
        lambda image: any(population.kinds for population in image.counted.populations),
    ),
    "sizes": Table(
        (
            *("id", "name", "objects", *DIAMETERS, "unit"),
            *("density", "density_unit", "smallest", "smallest_unit", "dropped"),
        ),
        _size_rows,
        _of_regions_together,
        lambda image: image.counted.populations,
    ),
    "histogram": Table(
        ("id", "name", "low", "high", "unit", "objects", "share", "share_by_area"),
        _histogram_rows,
        _of_regions_together,
        lambda image: image.counted.populations,
    ),
}
