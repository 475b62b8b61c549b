"""How large each counted class's objects are where the user painted. That sets one size of speck for a whole study.

An image's own objects cannot set it: in an empty control they are all specks, and would all count.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.image import Image
from bayesbrush.data.painting import HandWork
from bayesbrush.mapper import Mapper
from bayesbrush.measure.objects.specks import typical_pixels
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.objects import TypicalObject

_MOST_CELLS = 4  # of the grid, for each class


class TypicalObjects:
    """The latest for each class. Snapshots of one project share it."""

    def __init__(self) -> None:
        self._latest: dict[int, TypicalObject] = {}

    def known(self, project: Project) -> Project:
        found = {**project.typical_objects, **self._latest}
        return replace(project, typical_objects={key: found[key] for key in project.class_ids if key in found})

    def measure(
        self,
        mapper: Mapper,
        painted: Sequence[ProjectImage],
        image_of: Callable[[ProjectImage], Image],
        features: FeatureStore,
    ) -> None:
        """`painted` are those that are at hand. If one is missing, what was saved for this model holds."""
        project = mapper.project
        for class_id in project.objects.class_ids:
            if not (cells := _painted_cells(painted, class_id)):
                continue
            key = mapper.digest, project.pixel_size_of(cells[0][0])
            known = project.typical_objects.get(class_id), self._latest.get(class_id)
            if (found := next((each for each in known if each and (each.model, each.pixel_size) == key), None)) is None:
                sizes = np.concatenate([_sizes(mapper, image_of(e), cell, class_id, features) for e, cell in cells])
                found = TypicalObject(mapper.digest, typical_pixels(sizes, 2), key[1])
            self._latest[class_id] = found


def _painted_cells(painted: Sequence[ProjectImage], class_id: int) -> list[tuple[ProjectImage, Box]]:
    """An even few of those in which the class was painted."""
    found = []
    for entry in painted:
        bounds, places = Box(0, 0, *entry.size), entry.labels.indices[entry.labels.class_ids == class_id]
        corners = np.unique(np.column_stack(np.divmod(places, entry.size[1])) // CELL, axis=0) * CELL
        found += [(entry, bounds.cell_at(row, column)) for row, column in corners.tolist()]
    return found[:: len(found) // (_MOST_CELLS + 1) + 1]


def _sizes(mapper: Mapper, image: Image, cell: Box, class_id: int, features: FeatureStore) -> Array:
    """In pixels, of the class's connected parts there. Hand work is left out, so that only the model decides."""
    from scipy.ndimage import label

    checkpoint()
    actions = Predictor(mapper.model, image, features, HandWork(None, None)).actions(cell, mapper.loss)
    return np.bincount(label(actions == class_id, np.ones((3, 3)))[0].ravel())[1:]
