"""Which classes are counted as objects and how, and the user's corrections and labels on them."""

import math
from dataclasses import dataclass
from typing import Literal

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.project.indices import Index
from bayesbrush.project.quantities import Size, amount_of, as_typed, is_less
from bayesbrush.project.regions import LONGEST_REGION_NAME

# x and y in pixels from the image's top left corner, then the Z plane counted from 0.
Position = tuple[float, float, int]
_FURTHEST = 1e7
_MOST_GROWTH, _SLACK = 3, 20  # a factor, and pixels


@dataclass(frozen=True)
class ObjectSettings:
    """Limits on size are areas, or for objects in 3D volumes. A bare number is in the project's unit."""

    class_ids: tuple[int, ...] = ()  # the classes that are counted
    split: bool = True
    eagerness: float = 0.5  # 0 parts objects only at a thin neck, and 1 at the slightest waist
    min_size: Size | None = None  # None leaves out specks, judged by the painted images' objects
    max_size: Size | None = None
    drop_border: bool = False
    fill_holes: bool = False
    sieve: Size = 0.0  # the exported map's minimum mapping unit, always an area; 0 leaves the map as it is
    ring: Size = 0.0  # the width of a ring around each object, which stands in for its cell; 0 measures none
    indices: tuple[Index, ...] = ()  # measured wherever the channels are

    def __post_init__(self) -> None:
        if not set(self.class_ids) <= set(CLASS_IDS) or len(set(self.class_ids)) < len(self.class_ids):
            raise BayesBrushError(f"Only classes can be counted, each once, and {list(self.class_ids)} was given.")
        if not 0 <= self.eagerness <= 1:
            raise BayesBrushError(f"The eagerness to split must be from 0 to 1, not {self.eagerness:g}.")
        sizes = {"smallest size": self.min_size, "largest size": self.max_size}
        for name, size in (sizes | {"minimum mapping unit": self.sieve, "ring's width": self.ring}).items():
            if size is not None and not 0 <= amount_of(size) < math.inf:
                raise BayesBrushError(f"The {name} must be a number of 0 or more, not {as_typed(size)}.")
        if self.min_size is not None and self.max_size is not None and is_less(self.max_size, self.min_size):
            raise BayesBrushError(
                f"The largest size, {as_typed(self.max_size)}, is below the smallest, {as_typed(self.min_size)}."
            )
        if len({index.name for index in self.indices}) < len(self.indices):
            raise BayesBrushError("Each normalised difference needs a name of its own.")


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


@dataclass(frozen=True)
class PieceEdit:
    """A name for the piece of the map at a point, or its deletion."""

    x: float
    y: float
    name: str | None  # None deletes it
    pixels: int = 0  # of the piece when it was chosen, if that is known

    def __post_init__(self) -> None:
        _require_near(self.x, self.y)
        if self.name is not None and not 0 < len(self.name.strip()) <= LONGEST_REGION_NAME:
            raise BayesBrushError(f"A piece's name must have from 1 to {LONGEST_REGION_NAME} characters.")


def is_still_meant(pixels_now: int, pixels_then: int) -> bool:
    """Whether what lies at a correction's point is still the thing that was chosen, and not something far larger."""
    return pixels_now <= _MOST_GROWTH * pixels_then + _SLACK


@dataclass(frozen=True)
class TypicalObject:
    """Of one class, on the map of the painted images. It is saved, like an `Example`."""

    model: str  # the digest of what decided that map
    pixels: int
    pixel_size: PixelSize | None

    def __post_init__(self) -> None:
        if self.pixels < 1:
            raise BayesBrushError("An object has at least one pixel.")


@dataclass(frozen=True)
class Example:
    """What was measured of a labelled object. It is saved, so that a project sorts objects without its images."""

    signature: str  # of all that decided the measures
    number: int  # of the object, or 0 if the label is on none
    measures: dict[str, float | None]
    class_id: int = 0


@dataclass(frozen=True)
class KindLabel:
    """The kind of the object at a point. It names a place, so it still holds when the map changes."""

    x: float
    y: float
    kind_id: int
    flat: Example | None = None  # of the object in the label's own plane
    deep: Example | None = None  # of the object in 3D

    def __post_init__(self) -> None:
        _require_near(self.x, self.y)

    def example(self, deep: bool) -> Example | None:
        return self.deep or self.flat if deep else self.flat


@dataclass(frozen=True)
class Threshold:
    """What one measure of a kind must be. A bare number is in the project's unit, if the measure has a unit."""

    kind_id: int
    measure: str  # a column of the objects
    relation: Literal[">", ">=", "<", "<="]
    value: Size

    def __str__(self) -> str:
        return f"{self.measure} {self.relation} {as_typed(self.value)}"


def _require_near(x: float, y: float) -> None:
    if not (abs(x) < _FURTHEST and abs(y) < _FURTHEST):
        raise BayesBrushError(f"The point at x {x:g}, y {y:g} is nowhere near an image.")
