"""The objects that count: those that are left after the user's corrections and the limits on size."""

import copy
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.words import counted
from bayesbrush.measure.objects.blocks import Cuboid
from bayesbrush.measure.objects.columns import Column, measured_columns, ring_columns
from bayesbrush.measure.objects.corrections import Corrected
from bayesbrush.measure.objects.measures import Measures
from bayesbrush.measure.objects.rings import measure_rings
from bayesbrush.measure.objects.segmentation import LARGEST_SPLIT, Segmentation, segment
from bayesbrush.measure.objects.specks import fewest_pixels
from bayesbrush.measure.objects.stack import SIZE_TOLERANCE
from bayesbrush.measure.regions import PlacedRegions
from bayesbrush.project.document import Project
from bayesbrush.project.objects import ObjectEdit, ObjectSettings, Position, TypicalObject
from bayesbrush.project.quantities import amount_in
from bayesbrush.project.runs import Runs


class Limit(NamedTuple):
    """The smallest size that was applied to a class."""

    smallest: float  # in the stack's unit
    dropped: int  # objects that were smaller


class Objects:
    """They are numbered from 1, in the order of their first pixels. It never changes, and threads may share it."""

    def __init__(
        self,
        segmentation: Segmentation,
        settings: ObjectSettings,
        edits: Sequence[ObjectEdit] = (),
        regions: PlacedRegions | None = None,
        region_pixels: Array | None = None,
        typical: Mapping[int, TypicalObject] | None = None,
    ) -> None:
        """`segmentation` must suit the settings. This is quick beside making it.

        An object is in a drawn region if its centre is. One that is excluded, or in none of the regions, is left out.
        Where some regions are pieces of the map, `region_pixels` has their (regions, 256) pixels by action id.
        `typical` has, by class id, the objects beside which a speck is judged.
        """
        self._segmentation, self.stack, self.settings = segmentation, segmentation.stack, settings
        self._edits, self._corrected = edits, (corrected := Corrected(segmentation, edits))
        self.changes, measures = corrected.changes, corrected.measures
        kept = (corrected.current == np.arange(len(corrected.current))) & (measures.pixels > 0)
        if settings.max_size is not None:
            kept &= measures.sizes <= self.stack.size_of(settings.max_size) * (1 + SIZE_TOLERANCE)
        if settings.drop_border:
            kept &= ~measures.on_border
        ids = np.flatnonzero(kept)
        self.region_names = regions.names if regions else []
        members, held_by = _placed(ids, measures, regions)
        ids = np.flatnonzero(np.bincount(members, minlength=1))
        large, self.limits = self._large_enough(ids, typical or {})
        ids, (members, held_by) = ids[large[ids]], np.array([members, held_by])[:, large[members]]
        self._ids = np.concatenate([[0], ids[np.argsort(measures.firsts[ids])]])  # by number
        numbers = np.zeros(len(kept), np.uint32)
        numbers[self._ids] = np.arange(len(self._ids))
        self._numbers = numbers[corrected.current]  # by id
        order = np.lexsort((numbers[members], held_by))
        # The rows of the table. An object has one for each region that holds it, or one with region -1.
        self.row_numbers, self.row_regions = numbers[members[order]].astype(np.int64), held_by[order]
        self.columns = measured_columns(corrected, self._ids)  # by their names in objects.csv
        if width := amount_in(settings.ring, self.stack.pixel_size, 1):
            rings = measure_rings(self.stack, self.read, len(self), width, regions.excluded if regions else None)
            self.columns |= ring_columns(corrected, self._ids, rings)
        if regions and region_pixels is not None:
            self.columns |= self._piece_columns(regions.drawn, region_pixels)
        self.kind_notes: tuple[str, ...] = ()

    def _large_enough(self, ids: Array, typical: Mapping[int, TypicalObject]) -> tuple[Array, dict[int, Limit]]:
        """By id, whether an object reaches the smallest size; and what that does to the candidates `ids`."""
        corrected, stack, given = self._corrected, self.stack, self.settings.min_size
        class_ids, measures, made = corrected.extents.class_ids, corrected.measures, corrected.first_made
        large, limits = np.ones(len(class_ids), bool), {}
        for class_id in self.settings.class_ids:
            own = np.flatnonzero(class_ids == class_id)
            if given is None:
                own = own[own < made]  # what the user has cut or merged is no speck, and does not move the limit
                fewest = fewest_pixels(stack, measures.pixels[own], typical.get(class_id))
                large[own], smallest = measures.pixels[own] >= fewest, fewest * stack.voxel_size
            else:
                smallest = stack.size_of(given)
                large[own] = measures.sizes[own] >= smallest * (1 - SIZE_TOLERANCE)
            limits[class_id] = Limit(smallest, int(np.count_nonzero(~large[ids] & (class_ids[ids] == class_id))))
        return large, limits

    def _piece_columns(self, drawn: int, region_pixels: Array) -> dict[str, Column]:
        """The area of the piece that an object lies in, and the share of that which has the object's class."""
        numbers, pieces = self.row_numbers[self.row_regions >= drawn], self.row_regions[self.row_regions >= drawn]
        (areas, shares), totals = np.full((2, len(self._ids)), np.nan), region_pixels.sum(axis=1)[pieces]
        areas[numbers] = totals * self.stack.voxel_size
        shares[numbers] = region_pixels[pieces, self.column("id", numbers)] / np.maximum(totals, 1e-12)
        return {"piece_area": Column.of(areas, self.stack.size_unit), "piece_share": Column.of(shares)}

    def with_kinds(self, kinds: Array, posteriors: Array, names: Mapping[int, str], notes: Sequence[str]) -> "Objects":
        """The same objects, each with a kind's id and its posterior. Both arrays are by number, with an entry 0."""
        found = copy.copy(self)
        found.columns = self.columns | {"kind": Column("", kinds.take, names), "kind_posterior": Column.of(posteriors)}
        found.kind_notes = tuple(notes)
        return found

    @property
    def has_kinds(self) -> bool:
        return any(self.columns["kind"].names or ())

    def kind_counts(self, region: int | None = None) -> dict[int, int]:
        """Objects by the id of their kind, in all or in one region. It is empty if they were not sorted."""
        if not self.has_kinds:
            return {}
        kinds = self.column("kind", None if region is None else self.numbers_in(region))
        counts = np.bincount(kinds, minlength=256)
        return {kind_id: int(counts[kind_id]) for kind_id in self.columns["kind"].names or () if kind_id}

    def deleted_pixels(self, plane: int) -> dict[int, Runs]:
        """Of each object that the user deleted from one plane, by a number of its own."""
        return self._corrected.deleted_pixels(plane)

    def numbers_in(self, region: int) -> Array:
        return np.asarray(self.row_numbers[slice(*np.searchsorted(self.row_regions, [region, region + 1]))])

    def redone(self, project: Project, edits: Sequence[ObjectEdit], regions: PlacedRegions | None) -> "Objects":
        """The objects of the same maps under a project's choices. They are segmented again only if that is needed."""
        found, stack, settings = self._segmentation, self.stack, project.objects_for(self.stack.deep)
        if not found.suits(settings):
            found = segment(stack.maps, stack.images, settings, stack.pixel_size)
        return Objects(found, settings, edits, regions, typical=project.typical_objects)

    def __len__(self) -> int:
        return len(self._ids) - 1

    @property
    def numbers(self) -> Array:
        return np.arange(1, len(self) + 1)

    @cached_property
    def counts(self) -> dict[int, int]:
        """Objects by class id, for every counted class."""
        found = np.bincount(self.column("id"), minlength=256)
        return {class_id: int(found[class_id]) for class_id in self.settings.class_ids}

    @cached_property
    def region_counts(self) -> Array:
        """(regions, 256) objects by class id."""
        counts = np.zeros((len(self.region_names), 256), np.int64)
        if self.region_names:
            np.add.at(counts, (self.row_regions, self.column("id", self.row_numbers)), 1)
        return counts

    def counts_in(self, region: int) -> dict[int, int]:
        """As `counts`, for one of the regions."""
        return {class_id: int(self.region_counts[region, class_id]) for class_id in self.settings.class_ids}

    @property
    def size_name(self) -> str:
        return self.stack.size_name

    def column(self, name: str, numbers: Array | None = None) -> Array:
        """One of `columns`, for all objects in order or for some."""
        return self.columns[name].values(self.numbers if numbers is None else numbers)

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences to show with the counts."""
        notes, changes = [], self.changes
        if whole := int(self.column("too_large_to_split").sum()):
            spanning = f"spanning more than {LARGEST_SPLIT / 1e6:g} million {'voxels' if self.stack.deep else 'pixels'}"
            notes.append(f"{counted(whole, 'object')} {spanning} could not be split, and stayed whole.")
        if changes.changed:
            kinds = zip(changes, ("deleted", "merged", "cut"), strict=False)
            ways = ", ".join(f"{count:,} {way}" for count, way in kinds if count)
            notes.append(f"{counted(changes.changed, 'object')} changed by hand: {ways}.")
        if changes.missed:
            notes.append(f"{counted(changes.missed, 'correction')} had no effect on the objects of this map.")
        if self.stack.deep and not self.stack.pixel_size:
            notes.append("No Z spacing is known, so objects are measured in pixels, with planes one pixel apart.")
        return (*notes, *self.kind_notes)

    def read(self, box: Box, plane: int = 0) -> Array:
        """(h, w) uint32: each pixel's object number, and 0 for none."""
        return np.asarray(self._numbers[self._corrected.ids.read(Cuboid(plane, plane + 1, box))[0]])

    def at(self, x: float, y: float, plane: int = 0) -> int:
        """The number of the object at a point, or 0."""
        row, column = int(y // 1), int(x // 1)
        if not self.stack.bounds.box.holds(row, column):
            return 0
        return int(self.read(Box(row, column, row + 1, column + 1), plane)[0, 0])

    def would_cut(self, line: tuple[Position, ...]) -> bool:
        """Whether a cut along this line would divide any object."""
        edits = (*self._edits, ObjectEdit("cut", line, self.stack.deep))
        return Corrected(self._segmentation, edits).changes.missed == self.changes.missed

    def extents(self, numbers: Array) -> tuple[Array, Array]:
        """The (n, 3) starts and stops of the boxes around objects, as plane, row and column."""
        return self._corrected.extents.starts[self._ids[numbers]], self._corrected.extents.stops[self._ids[numbers]]

    def pixels(self, numbers: Array) -> tuple[int, ...]:
        return tuple(self._corrected.measures.pixels[self._ids[numbers]].tolist())

    def anchor(self, number: int) -> Position:
        """The point by which an edit should name an object: deep inside, where a changed map is likely to keep it."""
        from scipy.ndimage import distance_transform_cdt

        window = self._corrected.extents.cuboid(self._ids[number])
        if window.size > LARGEST_SPLIT:
            first = self._corrected.measures.firsts[self._ids[number]]
            plane, row, column = np.unravel_index(first, self.stack.bounds.shape)
        else:
            mask = self._numbers[self._corrected.ids.read(window)] == number
            depth = distance_transform_cdt(np.pad(mask if self.stack.deep else mask[0], 1))
            depth = depth[(slice(1, -1),) * depth.ndim]
            plane, row, column = np.add(window.start, np.unravel_index(depth.argmax(), window.shape))
        return float(column) + 0.5, float(row) + 0.5, int(plane)


def _placed(ids: Array, measures: Measures, regions: PlacedRegions | None) -> tuple[Array, Array]:
    """Every pair of an object and a region that holds it, as two arrays. With no regions, the region is -1."""
    if regions is None:
        return ids, np.full(len(ids), -1)
    y, x = measures.centres[ids, -2:].T
    if regions.whole:
        ids = ids[~regions.excludes(x, y)]
        return ids, np.full(len(ids), -1)
    points, held_by = regions.holding(x, y)
    if regions.drawn < len(regions.names):
        # A crescent's centre lies off the piece of the map that it is part of, but its first pixel cannot.
        rows, columns = np.divmod(measures.firsts[ids] % regions.bounds.area, regions.bounds.right)
        firsts, pieces = regions.holding(columns, rows)
        in_drawn, in_piece = held_by < regions.drawn, (pieces >= regions.drawn) & ~regions.excludes(x, y)[firsts]
        points, held_by = np.append(points[in_drawn], firsts[in_piece]), np.append(held_by[in_drawn], pieces[in_piece])
    return ids[points], held_by
