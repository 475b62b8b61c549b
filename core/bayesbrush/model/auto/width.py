"""How much smoothing the classes' widths allow, so that faint vessels, cracks and roots survive it.

Smoothing is tried on small windows around some painted pixels. A class's survival is the share of its posterior that
those pixels keep. Smoothing is weakened as the least survival falls below a threshold.
"""

from collections.abc import Callable

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.auto.constants import Constants
from bayesbrush.model.auto.kept import WINDOW
from bayesbrush.model.decision.smoothing import smooth

_ASSUMED_SURVIVORS = 8  # pixels a class, so that a few clicks decide little
_WEAKEST = 0.05  # of the usual smoothing


def smoothing_for_widths(
    posteriors_of: Callable[[Array], Array], windows: Array, rows: Array, emphasis: Array, constants: Constants
) -> float:
    """`windows` is (w, WINDOW², D + R), around samples of the classes in these (w,) rows of the posteriors."""
    if not (len(windows) and constants.least_survival):
        return constants.smoothing
    # One below the other, with a row between them that holds no data.
    squares = np.pad(windows.reshape(len(windows), WINDOW, WINDOW, -1), ((0, 0), (0, 1), (0, 0), (0, 0)), "edge")
    planes = np.moveaxis(squares, -1, 0).reshape(windows.shape[2], -1, WINDOW)
    valid = np.broadcast_to((np.arange(planes.shape[1]) % (WINDOW + 1) < WINDOW)[:, None], planes.shape[1:])
    features, guide = planes[: -len(emphasis)], np.tensordot(emphasis, planes[-len(emphasis) :], 1)

    middles = rows, np.arange(len(rows)) * (WINDOW + 1) + WINDOW // 2, WINDOW // 2
    posteriors = posteriors_of(features.reshape(len(features), -1)).reshape(-1, *valid.shape)
    before = np.bincount(rows, posteriors[middles])
    after = np.bincount(
        rows, smooth(posteriors, guide, valid, constants.smoothing, constants.longest_jump // 2)[middles]
    )
    survival = ((after + _ASSUMED_SURVIVORS) / (before + _ASSUMED_SURVIVORS)).min()
    share = 1 - (constants.least_survival - survival) / constants.survival_range
    return float(constants.smoothing * np.clip(share, _WEAKEST, 1))
