"""The experts' votes on a rectangle, for a third of the work. Fit only for posteriors that will be smoothed.

The plain equivalent is `experts.vote` at every pixel.
"""

from collections.abc import Sequence

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush.model.densities.experts import Expert, vote

# In nats. At this, lines one pixel wide come out as they do when every pixel is asked.
_MOST_SURPRISE = 4


def vote_sparsely(experts: Sequence[Expert], features: Array, something_else: bool) -> Array:
    """(D, h, w) features to (K, h × w) log-likelihoods.

    Colour votes at every pixel. Context votes on even rows and columns and is interpolated between them, except
    where interpolating would have been far off for colour.
    """
    colour, context = experts
    shape, columns = features.shape[1:], features.reshape(len(features), -1)

    def ask(expert: Expert, chosen: Array) -> Array:
        needed = chosen[: expert.blocks[-1].stop]  # so that padding a chunk copies no more than it must
        return in_chunks(lambda chunk: vote([expert], chunk, something_else), needed, expert.densities.rows_used)

    own, lattice = ask(colour, columns), features[:, ::2, ::2]
    errors = _interpolated(own.reshape(-1, *shape)[:, ::2, ::2], shape)
    errors -= own
    surprising = np.flatnonzero(np.ptp(errors, axis=0) > _MOST_SURPRISE * colour.weight)
    around = _interpolated(ask(context, lattice.reshape(len(lattice), -1)).reshape(-1, *lattice.shape[1:]), shape)
    around[:, surprising] = ask(context, columns.take(surprising, axis=1))
    own += around
    return own


def _interpolated(planes: Array, shape: tuple[int, ...]) -> Array:
    """From even rows and columns to all, as (K, h × w). A last odd row or column repeats the one before it."""
    full = np.empty((len(planes), *shape), np.float32)
    full[:, ::2, ::2] = planes
    for lines in full[:, ::2].swapaxes(1, 2), full:
        between = lines[:, 1:-1:2]
        np.add(lines[:, :-2:2], lines[:, 2::2], out=between)
        between *= np.float32(0.5)
        if lines.shape[1] % 2 == 0:
            lines[:, -1] = lines[:, -2]
    return full.reshape(len(planes), -1)
