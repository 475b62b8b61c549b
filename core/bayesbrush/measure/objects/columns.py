"""The columns of objects.csv: each one's name, its unit, and how it follows from what was measured."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.measure.objects.corrections import Corrected
from bayesbrush.measure.objects.rings import Rings


class Column(NamedTuple):
    unit: str
    values: Callable[[Array], Array]  # for an array of object numbers. NaN is no value
    names: Mapping[int, str] | None = None  # what the values stand for, if they are ids

    @classmethod
    def of(cls, by_number: Array, unit: str = "") -> "Column":
        return cls(unit, by_number.__getitem__)


def measured_columns(corrected: Corrected, ids: Array) -> dict[str, Column]:
    """`ids` has each object number's place in the measures. Positions are in pixels from the first plane's corner."""
    measures, extents, stack, deep = corrected.measures, corrected.extents, corrected.stack, corrected.stack.deep
    length, area, dimensions = stack.unit, f"{stack.unit}²", len(stack.axes)

    def stored(values: Array, unit: str = "") -> Column:
        return Column(unit, lambda numbers: values[ids[numbers]])

    def roundness(numbers: Array) -> Array:
        # Both are of a pixel's nominal size, even where its area on the ground varies.
        size, boundary = measures.pixels[ids[numbers]] * stack.voxel_size, measures.boundaries[ids[numbers]]
        ratio = np.cbrt(36 * np.pi * size**2) / boundary if deep else 4 * np.pi * size / boundary**2
        return np.asarray(np.minimum(ratio, 1))

    def diameter(numbers: Array) -> Array:
        return np.asarray((2 * dimensions / np.pi * measures.sizes[ids[numbers]]) ** (1 / dimensions))

    axes = ("major_axis", "middle_axis", "minor_axis") if deep else ("major_axis", "minor_axis")
    means = [(f"mean_{name}", stored(row)) for name, row in zip(stack.value_names, measures.means.T, strict=True)]
    channels = stack.images[0].shape[2]
    return {
        "object": Column("", np.asarray),
        "id": stored(extents.class_ids),
        "pixels": stored(measures.pixels),
        stack.size_name: stored(measures.sizes, stack.size_unit),
        **{name: stored(along, "px") for name, along in zip("xyz", measures.centres.T[::-1], strict=False)},
        "surface" if deep else "perimeter": stored(measures.boundaries, area if deep else length),
        **{name: stored(along, length) for name, along in zip(axes, measures.axes.T, strict=True)},
        "roundness": Column("", roundness),
        **dict(means[:channels]),
        "mean_posterior": stored(measures.posteriors),
        "on_border": stored(measures.on_border),
        "too_large_to_split": stored(extents.unsplit),
        "edited": Column("", lambda numbers: ids[numbers] >= corrected.first_made),
        "kind": Column("", np.zeros_like, {0: ""}),
        "kind_posterior": Column("", lambda numbers: np.full(len(numbers), np.nan)),
        "diameter": Column(length, diameter),
        "feret_max": stored(measures.ferets[:, 0], length),
        "feret_min": stored(measures.ferets[:, 1], length),
        "solidity": stored(measures.solidities),
        "nearest": Column.of(_nearest(corrected, ids), length),
        **dict(means[channels:]),
        **{f"sd_{name}": stored(row) for name, row in zip(stack.value_names, measures.spreads.T, strict=True)},
        "grain": stored(measures.grains),
    }


def _nearest(corrected: Corrected, ids: Array) -> Array:
    """(n + 1,) from each centre to the nearest other of its class, or NaN if there is none."""
    from scipy.spatial import KDTree

    stack, class_ids = corrected.stack, corrected.extents.class_ids[ids]
    distances = np.full(len(ids), np.nan)
    for class_id in np.flatnonzero(np.bincount(class_ids[1:]) > 1):
        numbers = np.flatnonzero(class_ids == class_id)
        centres = corrected.measures.centres[ids[numbers]] * np.take(stack.spacing, stack.axes)
        distances[numbers] = KDTree(centres, balanced_tree=False).query(centres, [2])[0][:, 0]
    return distances


def ring_columns(corrected: Corrected, ids: Array, rings: Rings) -> dict[str, Column]:
    """Each ratio is the object's mean over its ring's."""
    stack, means = corrected.stack, corrected.measures.means

    def ratio(place: int) -> Column:
        def values(numbers: Array) -> Array:
            around = rings.means[place, numbers]
            return np.asarray(means[ids[numbers], place] / np.where(around == 0, np.nan, around))

        return Column("", values)

    return {
        f"ring_{stack.size_name}": Column.of(rings.sizes, stack.size_unit),
        **{f"ring_mean_{name}": Column.of(row) for name, row in zip(stack.value_names, rings.means, strict=True)},
        **{f"ratio_{name}": ratio(place) for place, name in enumerate(stack.value_names)},
    }
