"""Windows of channels that filters can run over: mirrored past the image's edge, and with no holes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.model.features.blur import blur, centre, radius_of

_FILL_SIGMA = 3


class Window(NamedTuple):
    channels: Array  # (R, h, w) float32
    valid: Array  # (h, w) where the image holds data
    measured: Array  # (h, w) where that data is also free of faults


class Padded(NamedTuple):
    """A region with a halo on every side. The masks are None where they would be all true."""

    channels: Array  # (R, H, W)
    measured: Array | None  # (H, W) where the channels are not filled in
    valid: Array | None  # (h, w) where the region itself holds data


def padded(read: Callable[[Box], Window], bounds: Box, region: Box, halo: int) -> Padded:
    """Holes are filled from around them, so their values reach no filter."""
    wanted = region.grown(halo + radius_of(_FILL_SIGMA))
    inside = wanted.clipped(bounds)
    channels, valid, measured = read(inside)
    padding = (
        (inside.top - wanted.top, wanted.bottom - inside.bottom),
        (inside.left - wanted.left, wanted.right - inside.right),
    )
    if inside != wanted:
        channels = np.pad(channels, ((0, 0), *padding), "symmetric")
    if measured.all():
        return Padded(centre(channels, region.shape, halo), None, None)
    measured = np.pad(measured, padding, "symmetric")
    around = blur(channels * measured, _FILL_SIGMA) / (blur(measured.astype(np.float32), _FILL_SIGMA) + 1e-4)
    measured = centre(measured, region.shape, halo)
    filled = np.where(measured, centre(channels, region.shape, halo), around)
    return Padded(filled, measured, None if valid.all() else valid[region.within(inside).slices()])
