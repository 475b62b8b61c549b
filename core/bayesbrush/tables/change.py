"""What is kept of the change between two dates, and the tables that are made from it."""

from typing import NamedTuple

import msgspec

from bayesbrush.data.calibration import PixelSize, pixel_area
from bayesbrush.data.georeference import Georeference
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.data.reading import Reading
from bayesbrush.evaluation.change_check import ChangeEstimate
from bayesbrush.tables.definitions import Rows
from bayesbrush.tables.legend import Legend


class Transition(NamedTuple):
    before: int  # action ids
    after: int
    pixels: int
    ground: float  # the pixels weighted by their area on the ground, where that varies

    @property
    def is_change(self) -> bool:
        """A pixel that was left undecided on either date is not known to have changed."""
        return self.before != self.after and self.before in CLASS_IDS and self.after in CLASS_IDS


class Date(msgspec.Struct):
    source: bytes  # its file's path from the folder of results
    size: tuple[int, int]
    reading: Reading
    georeference: Georeference | None


class Change(msgspec.Struct):
    """It is on the earlier image's grid. A transition's value in the map of change is its place here, from 1."""

    dates: tuple[Date, Date]
    transitions: list[Transition]  # those that occur
    hidden: int  # pixels that are not clear on both dates
    pixel_size: PixelSize | None
    model: str  # the digest of what decided the maps
    legend: Legend
    warnings: list[str]  # of a date that is unlike the painted images

    @property
    def unit(self) -> tuple[float | None, str]:
        """One pixel's area, and its unit."""
        return pixel_area(self.pixel_size, self.legend.area_unit) if self.pixel_size else (None, "")

    @property
    def changed(self) -> float:
        """In pixels, weighted by their area on the ground."""
        return sum(one.ground for one in self.transitions if one.is_change)


def change_table(change: Change) -> Rows:
    """A row for every pair of classes, and for any other pair of actions that occurs."""
    project, (each, unit) = change.legend.project, change.unit
    found = {(one.before, one.after): (value, one) for value, one in enumerate(change.transitions, 1)}
    yield ["from", "to", "pixels", "area", "unit", "value"]
    for pair in sorted({*found, *((a, b) for a in project.class_ids for b in project.class_ids)}):
        value, one = found.get(pair, (None, Transition(*pair, 0, 0)))
        yield [*project.names(pair), one.pixels, each and each * one.ground, unit, value]


def checked_change_table(change: Change, found: ChangeEstimate) -> Rows:
    """The last row is all the change together. Without a pixel size, areas are in pixels."""
    project, (each, unit) = change.legend.project, change.unit
    each, mapped = each or 1, {(one.before, one.after): one.ground for one in change.transitions}
    yield ["from", "to", "area", "corrected_area", "corrected_area_low", "corrected_area_high", "unit"]
    for pair, pixels in found.pairs.items():
        if set(pair) <= set(project.class_ids):
            yield [*project.names(pair), each * mapped.get(pair, 0), *(each * end for end in pixels), unit or "pixels"]
    yield [
        "any class",
        "another class",
        each * change.changed,
        *(each * end for end in found.changed),
        unit or "pixels",
    ]
