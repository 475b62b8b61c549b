"""How a stack's classes change with depth or time."""

from collections.abc import Sequence

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.axes import depth_axis
from bayesbrush.data.image import Plane
from bayesbrush.measure.survey import Volume


def counts_along(volumes: Sequence[Volume], axis: str, through: Plane) -> Array:
    """(n, 256) pixels by action id, inside the regions: of each plane along depth, or of each volume along time.

    Any other axis stays where it is in `through`.
    """
    axes = volumes[0].planes[0].image.metadata.plane_axes
    fixed = [name for name in axes if name not in (axis, depth_axis(axes))]
    counts = np.zeros((axes[axis], 256), np.int64)
    for volume in volumes:
        if all(volume.moment[name] == through[name] for name in fixed):
            for plane in volume.planes:
                counts[plane.image.plane[axis]] += plane.regions.counts.inside
    return counts
