"""A ratio of two classes' areas, or of their mean intensities, in each region."""

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.data.image import Image
from bayesbrush.measure.measured_regions import MeasuredRegions
from bayesbrush.measure.regions import count_regions
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.document import Project
from bayesbrush.project.indices import value_place, with_indices
from bayesbrush.project.ratios import Ratio, Term


def region_ratios(project: Project, ratio: Ratio, image: Image, class_map: ClassMap, regions: MeasuredRegions) -> Array:
    """(regions,) with NaN where there is nothing to divide by."""

    def amounts(term: Term) -> Array:
        if not term.value or not regions.placed.names:
            return np.asarray(regions.weighted.by_region[:, term.class_id])
        place = value_place(term.value, project.value_names)

        def values(cell: Box) -> Array:
            pixels = image.read(cell).pixels.reshape(cell.area, -1)
            return with_indices(pixels, image.channels, project.objects.indices)[place].reshape(cell.shape)

        sums = count_regions(class_map, regions.counted, values).by_region[:, term.class_id]
        return _divided(sums, regions.counts.by_region[:, term.class_id])

    return _divided(*map(amounts, ratio.terms))


def _divided(top: Array, bottom: Array) -> Array:
    return np.asarray(top / np.where(bottom == 0, np.nan, bottom))
