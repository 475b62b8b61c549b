"""What is kept of a map's objects as a whole: their number, their kinds, and how their sizes are spread."""

from collections.abc import Iterator, Sequence
from typing import Self

import msgspec
import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.measure.objects.table import Objects

PERCENTILES = (10, 50, 90)
# The bins are the same for every image, so that their histograms can be added up.
BINS_A_DECADE = 20


def bin_edges(first: int, stop: int) -> Array:
    return np.asarray(10 ** (np.arange(first, stop + 1) / BINS_A_DECADE))


class Sizes(msgspec.Struct, omit_defaults=True):
    """Of one class. Diameters are those of the circle or ball of equal size."""

    class_id: int
    count: int
    smallest: float  # the least area or volume that counted
    dropped: int  # objects under that
    by_number: list[float] = []  # the diameter at each of PERCENTILES
    by_size: list[float] = []  # the same, with each object weighed by its area or volume
    first_bin: int = 0
    bin_counts: list[int] = []
    bin_sizes: list[float] = []

    @classmethod
    def of(cls, objects: Objects, class_id: int) -> Self:
        numbers = objects.numbers[objects.column("id") == class_id]
        found = cls(class_id, len(numbers), *objects.limits[class_id])
        if len(numbers):
            diameters, sizes = objects.column("diameter", numbers), objects.column(objects.size_name, numbers)
            found.by_number = np.percentile(diameters, PERCENTILES).tolist()
            found.by_size = np.percentile(diameters, PERCENTILES, weights=sizes, method="inverted_cdf").tolist()
            bins = np.floor(BINS_A_DECADE * np.log10(diameters)).astype(int)
            found.first_bin, bins = int(bins.min()), bins - bins.min()
            found.bin_counts, found.bin_sizes = np.bincount(bins).tolist(), np.bincount(bins, sizes).tolist()
        return found

    @property
    def edges(self) -> Array:
        """(bins + 1,) diameters."""
        return bin_edges(self.first_bin, self.first_bin + len(self.bin_counts))

    def bins(self) -> Iterator[tuple[float, float, int, float, float]]:
        """Each bin's ends, its objects, and their share by number and by size."""
        edges, total = self.edges.tolist(), sum(self.bin_sizes)
        for place, (count, size) in enumerate(zip(self.bin_counts, self.bin_sizes, strict=True)):
            yield edges[place], edges[place + 1], count, count / self.count, size / total


class Population(msgspec.Struct, omit_defaults=True):
    """The objects of one plane, or of one volume."""

    label: str  # of its time, in a stack that has several
    unit: str  # of length
    deep: bool
    pixels: float  # that were searched: those with data, inside any regions, weighed by their area where that varies
    sizes: list[Sizes]
    units: dict[str, str]  # of those of the objects' columns that have one
    kinds: dict[str, dict[int, int]] = {}  # objects by kind id: of all, under "", and then of each drawn region

    @classmethod
    def of(cls, label: str, objects: Objects, weighted: Array, drawn: Sequence[str] = ()) -> Self:
        """`weighted` is the (256,) pixels that were searched, by action id."""
        kinds = {"": objects.kind_counts()} | {name: objects.kind_counts(place) for place, name in enumerate(drawn)}
        sizes = [Sizes.of(objects, class_id) for class_id in objects.settings.class_ids]
        stack, units = objects.stack, {name: column.unit for name, column in objects.columns.items() if column.unit}
        return cls(label, stack.unit, stack.deep, float(weighted[1:].sum()), sizes, units, kinds if kinds[""] else {})
