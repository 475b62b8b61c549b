"""Runs of painted planes that lie so near each other that they are near copies, and must be held out together."""

from collections.abc import Mapping

import numpy as np

from bayesbrush.data.axes import depth_axis
from bayesbrush.data.image import Plane
from bayesbrush.model.auto.features.depth import REACH


def slabs_of(planes: Mapping[int, Plane], spacing: float) -> dict[int, int]:
    """For one stack's planes by image id, `spacing` pixels apart: the first id in each run of two or more.

    Neighbours are next to each other in time, and within the reach of 3D context in depth.
    """
    axes = sorted({axis for plane in planes.values() for axis in plane})
    if len(planes) < 2 or not axes:
        return {}
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    reach = [max(int(REACH / spacing), 1) + 0.5 if axis == depth_axis(axes) else 1.5 for axis in axes]
    places = np.array([[plane.get(axis, 0) for axis in axes] for plane in planes.values()]) / reach
    pairs = KDTree(places).query_pairs(1, p=np.inf, output_type="ndarray")
    _, runs = connected_components(coo_array((np.ones(len(pairs)), pairs.T), shape=(len(planes),) * 2), directed=False)
    ids, firsts, sizes = list(planes), np.unique(runs, return_index=True)[1], np.bincount(runs)
    return {image_id: ids[firsts[run]] for image_id, run in zip(ids, runs, strict=True) if sizes[run] > 1}
