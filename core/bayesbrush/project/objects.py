"""Which classes are counted as objects and how, and the user's corrections to them."""

import math
from dataclasses import dataclass
from typing import Literal

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.ids import CLASS_IDS

# x and y in pixels from the image's top left corner, then the Z plane counted from 0.
Position = tuple[float, float, int]
_FURTHEST = 1e7


@dataclass(frozen=True)
class ObjectSettings:
    """Sizes are areas in the project's unit, or pixels where an image has none. For objects in 3D they are volumes."""

    class_ids: tuple[int, ...] = ()  # the classes that are counted
    split: bool = True
    eagerness: float = 0.5  # 0 parts objects only at a thin neck, and 1 at the slightest waist
    min_size: float = 0.0
    max_size: float | None = None
    drop_border: bool = False
    fill_holes: bool = False
    sieve: float = 0.0  # the exported map's minimum mapping unit, always an area; 0 leaves the map as it is

    def __post_init__(self) -> None:
        if not set(self.class_ids) <= set(CLASS_IDS) or len(set(self.class_ids)) < len(self.class_ids):
            raise BayesBrushError(f"Only classes can be counted, each once, and {list(self.class_ids)} was given.")
        if not 0 <= self.eagerness <= 1:
            raise BayesBrushError(f"The eagerness to split must be from 0 to 1, not {self.eagerness:g}.")
        sizes = {"smallest size": self.min_size, "largest size": self.max_size, "minimum mapping unit": self.sieve}
        for name, size in sizes.items():
            if size is not None and not 0 <= size < math.inf:
                raise BayesBrushError(f"The {name} must be a number of 0 or more, not {size:g}.")
        if self.max_size is not None and self.max_size < self.min_size:
            raise BayesBrushError(f"The largest size, {self.max_size:g}, is below the smallest, {self.min_size:g}.")


@dataclass(frozen=True)
class ObjectEdit:
    """One correction. It names places and not object numbers, so it still holds when the map changes.

    `delete` removes the objects at its points, and `merge` makes them one. The points of a `cut` are a line, which
    divides each object that it crosses.
    """

    kind: Literal["delete", "merge", "cut"]
    points: tuple[Position, ...]
    deep: bool = False  # whether it is for the 3D objects of a stack, whose edits are kept with its first Z plane
    pixels: tuple[int, ...] = ()  # of the object at each point when it was chosen, so that another is not taken for it

    def __post_init__(self) -> None:
        fewest = {"delete": 1, "merge": 2, "cut": 2}.get(self.kind)
        if fewest is None:
            raise BayesBrushError(f"An object can be deleted, merged or cut, and {self.kind!r} is none of these.")
        if self.pixels and len(self.pixels) != len(self.points):
            raise BayesBrushError("A change to objects needs a size for each of its points, or for none.")
        if len(self.points) < fewest:
            raise BayesBrushError(f"There are too few points to {self.kind} objects by.")
        if not all(len(point) == 3 and all(abs(along) < _FURTHEST for along in point) for point in self.points):
            raise BayesBrushError("Each point of a change to objects needs an x, a y and a plane near the image.")
