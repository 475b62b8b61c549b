"""All that is measured on the map of one image, or on the maps of a stack."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import parallel_map, part_of_progress, with_progress
from bayesbrush._util.words import counted
from bayesbrush.data.axes import depth_axis
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Image, Plane
from bayesbrush.evaluation.sampling import SampledMap
from bayesbrush.measure.areas import Area, areas, hidden_area, volumes
from bayesbrush.measure.measured_regions import MeasuredRegions, measure_regions
from bayesbrush.measure.objects.corrections import Corrected
from bayesbrush.measure.objects.kinds import sort_objects
from bayesbrush.measure.objects.segmentation import Segmentation, segment
from bayesbrush.measure.objects.table import Objects
from bayesbrush.measure.ratios import region_ratios
from bayesbrush.measure.regions import PlacedRegions
from bayesbrush.measure.sieve import sieved
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.document import Project
from bayesbrush.project.indices import with_indices
from bayesbrush.project.marks import Marks
from bayesbrush.project.quantities import amount_in
from bayesbrush.project.runs import Runs

WHOLE_IMAGE = "whole image"
NO_SPACING = 'No Z spacing is known, so there is no volume; give one as in --pixel-size "0.5 x 0.5 x 2 µm".'


@dataclass(frozen=True, eq=False)
class Survey:
    """Of one image or plane."""

    project: Project
    image: Image
    marks: Marks
    class_map: ClassMap  # as decided
    exported_map: ClassMap  # after the sieve, if there is one. Areas are counted on this
    regions: MeasuredRegions
    segmentation: Segmentation | None = None
    objects: Objects | None = None
    deleted: frozenset[Hashable] = frozenset()  # objects, whose pixels are left out of every count
    touched_up: int = 0  # pixels
    ratios: tuple[Array, ...] = ()  # for each of the project's, (regions,) with NaN where there is none

    @property
    def pixel_size(self) -> PixelSize | None:
        return self.image.metadata.pixel_size

    @cached_property
    def areas(self) -> list[Area]:
        """Of the whole image, less any excluded regions."""
        return areas(self.project, self.regions.counts.whole, self.pixel_size, self.regions.weighted.whole)

    @property
    def hidden(self) -> list[Area]:
        return hidden_area(self.project, self.regions.counts.whole, self.pixel_size, self.regions.weighted.whole)

    @cached_property
    def areas_inside(self) -> list[Area]:
        """Of all the regions together, or with none, as `areas`."""
        return areas(self.project, self.regions.counts.inside, self.pixel_size, self.regions.weighted.inside)

    @cached_property
    def region_areas(self) -> list[tuple[str, list[Area]]]:
        by_region = zip(self.regions.counts.by_region, self.regions.weighted.by_region, strict=True)
        found = (areas(self.project, counts, self.pixel_size, weighted) for counts, weighted in by_region)
        return list(zip(self.regions.placed.names, found, strict=True))

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.regions.notes, *(self.objects.notes if self.objects is not None else ()))

    @property
    def sieve_remark(self) -> str:
        """Empty where the map is not sieved."""
        return f"after a sieve of {self.project.sieve}" if self.project.sieve else ""

    @property
    def scope(self) -> str:
        return scope_of([self])

    @property
    def frame(self) -> PlacedRegions:
        """Where a check's points fall. Never only in the map's own pieces, or they could not find what it missed."""
        counted = self.regions.counted
        return (
            PlacedRegions([], [], counted.excluded, counted.bounds, whole=True) if self.project.map_regions else counted
        )

    @property
    def sampled_scope(self) -> str:
        return ", ".join(filter(None, [WHOLE_IMAGE, remark_on([self])])) if self.frame.whole else self.scope

    def objects_in_region(self, place: int) -> dict[int, int]:
        """By class id, for the classes that are counted."""
        return {} if self.objects is None else self.objects.counts_in(place)

    def kind_in_region(self, place: int) -> int:
        """The id of the kind of its largest object that has one, or 0."""
        if self.objects is None or not len(numbers := self.objects.numbers_in(place)):
            return 0
        kinds = self.objects.column("kind", numbers)
        return int(kinds[(self.objects.column("pixels", numbers) * (kinds > 0)).argmax()])

    def sampled(self) -> SampledMap:
        """For drawing points in its `frame`."""
        frame = self.frame
        counts, weighted = (
            each.whole if frame.whole else each.inside for each in (self.regions.counts, self.regions.weighted)
        )
        return SampledMap(
            frame.bounds, counts, weighted, lambda: lambda box: self.exported_map.read(box) * frame.mask(box)
        )

    def inside(self, box: Box) -> Array:
        """(h, w) actions of the exported map, and no data outside what `areas_inside` covers."""
        return np.asarray(self.exported_map.read(box) * self.regions.counted.mask(box))

    def channel_sums(self) -> Array:
        """(256, C): by action id, the sum of each channel and index over what `areas_inside` covers."""

        def of_cell(cell: Box) -> Array:
            actions, pixels = self.inside(cell).ravel(), self.image.read(cell).pixels
            planes = with_indices(pixels.reshape(len(actions), -1), self.image.channels, self.project.objects.indices)
            return np.column_stack([np.bincount(actions, np.where(actions, plane, 0), 256) for plane in planes])

        cells = self.image.bounds.tiles(CELL)
        return np.asarray(sum(with_progress(parallel_map(of_cell, cells), len(cells))))


def survey(
    project: Project,
    image: Image,
    marks: Marks,
    class_map: ClassMap,
    earlier: Survey | None = None,
    deleted_in_depth: Mapping[Hashable, Runs] | None = None,
) -> Survey:
    """Areas and regions. What an `earlier` survey of the same map has found is used again where it still holds.

    `deleted_in_depth` has this plane's pixels of each object that was deleted in 3D.
    """
    earlier = earlier if earlier and earlier.class_map is class_map else None
    if earlier and earlier.project.sieve == project.sieve:
        exported = earlier.exported_map
    else:
        size = image.metadata.pixel_size
        exported = sieved(class_map, amount_in(project.sieve or 0, size, 2), size)
    segmentation, edits = earlier.segmentation if earlier else None, marks.edits_on(image.plane)
    deleted = dict(deleted_in_depth or {})
    if project.objects.class_ids and any(edit.kind == "delete" and not edit.deep for edit in edits):
        with part_of_progress(0, 0):
            segmentation = _segmented(project, image, class_map, segmentation)
            flat = Corrected(segmentation, edits).deleted_pixels()
            deleted |= {(*image.plane.items(), number): runs for number, runs in flat.items()}
    ground, gone = image.metadata.ground_areas, list(deleted.values())
    pieces = marks.pieces_on(image.plane)
    regions = measure_regions(exported, project.classes, marks.regions, project.map_regions, ground, gone, pieces)
    ratios = tuple(region_ratios(project, ratio, image, exported, regions) for ratio in project.ratios)
    return Survey(
        project, image, marks, class_map, exported, regions, segmentation, deleted=frozenset(deleted), ratios=ratios
    )


def scope_of(surveys: Sequence[Survey]) -> str:
    """What `areas_inside` covers in one image or stack, such as "inside 2 regions, after a sieve of 50 µm²"."""
    placed = surveys[len(surveys) // 2].regions.placed
    place = WHOLE_IMAGE if placed.whole else f"inside {counted(len(placed.names), 'region')}"
    return ", ".join(filter(None, [place, pieces_left_out(surveys), remark_on(surveys)]))


def pieces_left_out(surveys: Sequence[Survey]) -> str:
    """Such as "not in 3 pieces that lack nucleus"."""
    project, parts = surveys[0].project, []
    if project.map_regions and (lacking := sum(one.regions.lacking for one in surveys)):
        parts.append(f"{counted(lacking, 'piece')} without {' or '.join(project.names(project.map_regions.holding))}")
    if deleted := sum(one.regions.deleted for one in surveys):
        parts.append(counted(deleted, "deleted piece"))
    return f"not in {' or '.join(parts)}" if parts else ""


def remark_on(surveys: Sequence[Survey]) -> str:
    """How their counts differ from a plain count of the model's map."""
    excluded = sum(region.excluded for region in surveys[0].marks.regions)
    deleted = len({key for one in surveys for key in one.deleted})
    touched = sum(one.touched_up for one in surveys)
    parts = [
        f"less {counted(excluded, 'excluded region')}" if excluded else "",
        f"less {counted(deleted, 'deleted object')}" if deleted else "",
        surveys[0].sieve_remark,
        f"with {counted(touched, 'pixel')} touched up" if touched else "",
    ]
    return ", ".join(filter(None, parts))


def _segmented(project: Project, image: Image, class_map: ClassMap, earlier: Segmentation | None) -> Segmentation:
    settings = project.objects_for()
    return (
        earlier
        if earlier and earlier.suits(settings)
        else segment([class_map], [image], settings, image.metadata.pixel_size)
    )


def with_objects(found: Survey) -> Survey:
    """With the objects of the plane by itself, if the project counts any. They come from the map before the sieve."""
    if not (settings := found.project.objects_for()).class_ids:
        return found
    segmentation = _segmented(found.project, found.image, found.class_map, found.segmentation)
    edits, typical = found.marks.edits_on(found.image.plane), found.project.typical_objects
    in_pieces = found.regions.weighted.by_region if found.project.map_regions else None
    objects = Objects(segmentation, settings, edits, found.regions.placed, in_pieces, typical)
    return replace(found, segmentation=segmentation, objects=sort_objects(objects, found.project, found.marks))


class Volume(NamedTuple):
    """The planes of a stack at one time."""

    moment: Plane  # its place along every axis but depth
    planes: list[Survey]
    objects: Objects | None

    @property
    def counts(self) -> Array:
        """(256,) voxels by action id, inside the regions if there are any."""
        return np.asarray(np.sum([plane.regions.counts.inside for plane in self.planes], axis=0))

    @property
    def region_counts(self) -> Array:
        """(drawn regions, 256) voxels by action id. A drawn region holds for every plane."""
        drawn = self.planes[0].regions.placed.drawn
        return np.asarray(np.sum([plane.regions.counts.by_region[:drawn] for plane in self.planes], axis=0))

    def objects_in_region(self, place: int) -> dict[int, int]:
        """By class id, for the classes that are counted."""
        return {} if self.objects is None else self.objects.counts_in(place)

    def sorted_by(self, project: Project) -> "Volume":
        """With its objects sorted into kinds by this project's examples."""
        return self._replace(
            objects=None if self.objects is None else sort_objects(self.objects, project, self.planes[0].marks)
        )

    @property
    def volumes(self) -> list[Area]:
        return volumes(self.planes[0].project, self.counts, self.planes[0].pixel_size)

    @property
    def notes(self) -> tuple[str, ...]:
        size = self.planes[0].pixel_size
        spacing = (NO_SPACING,) if len(self.planes) > 1 and not (size and size.depth) else ()
        flat = sum(not edit.deep for plane in self.planes for edit in plane.marks.edits_on(plane.image.plane))
        unused = f"The objects in 3D do not follow {counted(flat, 'correction')} made to those of single planes."
        corrections = (unused,) if flat and len(self.planes) > 1 and self.objects is not None else ()
        return (*spacing, *corrections, *(self.objects.notes if self.objects is not None else ()))


def volumes_of(planes: Sequence[Survey]) -> list[Volume]:
    """From the surveys of all a stack's planes, in order. Objects join in depth, and never across time."""
    depth = depth_axis(planes[0].image.metadata.plane_axes)
    moments: dict[tuple[tuple[str, int], ...], list[Survey]] = {}
    for plane in planes:
        moments.setdefault(tuple(item for item in plane.image.plane.items() if item[0] != depth), []).append(plane)
    found = []
    for number, (moment, members) in enumerate(moments.items()):
        with part_of_progress(number / len(moments), 1 / len(moments)):
            if len(members) == 1:
                flat = with_objects(members[0])
                found.append(Volume(dict(moment), [flat], flat.objects))
            else:
                found.append(_less_deleted(Volume(dict(moment), members, _objects_through(members))))
    return found


def _less_deleted(volume: Volume) -> Volume:
    """With the planes that held a deleted object counted again."""
    planes = list(volume.planes)
    for place, one in enumerate(planes):
        if volume.objects is not None and (pixels := volume.objects.deleted_pixels(place)):
            gone: dict[Hashable, Runs] = {(*volume.moment.items(), number): runs for number, runs in pixels.items()}
            with part_of_progress(0, 0):
                again = survey(one.project, one.image, one.marks, one.class_map, one, gone)
            planes[place] = replace(again, touched_up=one.touched_up)
    return volume._replace(planes=planes)


def _objects_through(planes: list[Survey]) -> Objects | None:
    first, settings = planes[0], planes[0].project.objects_for(deep=True)
    if not settings.class_ids:
        return None
    segmentation = segment([p.class_map for p in planes], [p.image for p in planes], settings, first.pixel_size)
    # Pieces of the map differ from plane to plane, so only drawn regions can hold objects that cross planes.
    drawn = PlacedRegions.of(first.marks.regions, first.image.bounds)
    objects = Objects(
        segmentation, settings, first.marks.edits_on(first.image.plane), drawn, typical=first.project.typical_objects
    )
    return sort_objects(objects, first.project, first.marks)
