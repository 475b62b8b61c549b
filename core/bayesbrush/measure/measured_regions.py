"""All that is measured inside one image's regions, whether they were drawn or come from the map."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesbrush._util.boxes import Box
from bayesbrush.data.georeference import GroundAreas
from bayesbrush.measure.objects.outlines import outlines
from bayesbrush.measure.pieces import with_pieces
from bayesbrush.measure.regions import PlacedRegions, RegionCounts, count_regions
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.document import Category
from bayesbrush.project.objects import PieceEdit
from bayesbrush.project.regions import MapRegions, Region
from bayesbrush.project.runs import Runs


@dataclass(frozen=True, eq=False)
class MeasuredRegions:
    placed: PlacedRegions  # the drawn regions that are not excluded, then the pieces of the map
    counted: PlacedRegions  # the same, with the pixels of deleted objects excluded too
    counts: RegionCounts
    weighted: RegionCounts  # in multiples of the stated pixel's area; `counts` where all pixels are one size
    least_pixels: int | None  # of a piece, where the map gives regions
    notes: tuple[str, ...]
    lacking: int = 0  # pieces that were left out for want of a class
    deleted: int = 0  # pieces

    def pieces(self) -> list[Region]:
        """The regions from the map, traced along the edges of their pixels."""
        names, runs = self.placed.names[self.placed.drawn :], self.placed.runs[self.placed.drawn :]
        return [_traced(name, pixels) for name, pixels in zip(names, runs, strict=True)]


def measure_regions(
    class_map: ClassMap,
    classes: Sequence[Category],
    regions: Sequence[Region],
    rule: MapRegions | None = None,
    ground: GroundAreas | None = None,
    deleted: Sequence[Runs] = (),
    edits: Sequence[PieceEdit] = (),
) -> MeasuredRegions:
    placed = PlacedRegions.of(regions, class_map.bounds)
    least, lacking, gone = None, 0, 0
    notes = [
        f"The region “{name}” holds no pixel of the image."
        for name, runs in zip(placed.names, placed.runs, strict=True)
        if not runs.pixels
    ]
    if rule:
        backgrounds = [entry.id for entry in classes if entry.background]
        placed, least, lacking, gone, more = with_pieces(placed, class_map, backgrounds, rule, edits)
        notes += more
    counted = copy.copy(placed)
    if deleted:
        counted.excluded = Runs.union([placed.excluded, *deleted])
    counts = count_regions(class_map, counted)
    weighted = count_regions(class_map, counted, ground.within) if ground else counts
    return MeasuredRegions(placed, counted, counts, weighted, least, tuple(notes), lacking, gone)


def _traced(name: str, runs: Runs) -> Region:
    import shapely

    top, left = runs.box.top, runs.box.left
    from_corner = Runs(runs.rows - top, runs.starts - left, runs.stops - left)
    ((_, outline),) = outlines(lambda box: from_corner.mask(box).astype(np.int32), Box(0, 0, *runs.box.shape))
    polygons = [shapely.get_rings(polygon) for polygon in shapely.get_parts(outline)]
    corner = np.array([left, top])
    return Region.of_polygons(name, [[shapely.get_coordinates(ring) + corner for ring in rings] for rings in polygons])
