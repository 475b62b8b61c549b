"""The spatial step: each pixel takes its posteriors from the neighbours that are like it.

Posteriors p are found on the lattice, and shared there between points that no edge parts. At full resolution

    p(k | x) ∝ p(k)ᵃ × presence(k)ᵇ × N(colour of x; mₖ, v)ᶜ

where presence is p blurred, mₖ is the class's mean colour nearby, and v the variance about those means. Strokes seldom
lie beside an edge, so the densities know little of the pixels there; this puts an edge halfway between its two sides.
A speck is unlike all its neighbours, takes nothing from them, and is judged by its own features.
"""

from collections.abc import Callable

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.auto.constants import Constants
from bayesbrush.model.auto.features.grid import Grid
from bayesbrush.model.auto.features.lattice import Lattice
from bayesbrush.model.auto.features.measuring import TileFeatures
from bayesbrush.model.decision.smoothing import smooth
from bayesbrush.model.features.blur import blur, radius_of

_FEWEST_POINTS = 3  # across a lattice; a thinner image has nothing to smooth
_WIDEST_STEP_WITH_SPECKS = 2
_LEAST_VARIANCE = 0.02  # in the guide's units
_MOST_EVIDENCE = 6.0  # in nats
_SETTLED = 0.998  # a posterior that so much evidence cannot overturn
_TINY = np.float32(1e-12)
_CHUNK = 8192


def spatial_step(
    posteriors_of: Callable[[Array], Array],
    tile: TileFeatures,
    emphasis: Array,
    amount: float,
    edge_weight: float,
    constants: Constants,
) -> Array:
    """(K, h, w) posteriors. `posteriors_of` takes (D, n) features, and (R, R) `emphasis` turns channels to a guide."""
    shape = tile.guide.shape[1:]
    if not amount or min(tile.lattice.guide.shape[1:]) < _FEWEST_POINTS:
        return _each_alone(posteriors_of, tile, np.arange(shape[0] * shape[1])).reshape(-1, *shape)
    lattice = _for_view(tile.lattice, tile.step)
    features, guide = lattice.features.planes, np.tensordot(emphasis, lattice.guide, 1)
    shared = posteriors_of(features.reshape(len(features), -1)).reshape(-1, *features.shape[1:])
    shared = smooth(shared, guide, lattice.valid, amount, constants.longest_jump // lattice.spacing)

    weights = shared if lattice.valid is None else shared * lattice.valid
    presence, discriminants = local_colours(weights, guide, constants.edge_sigma / lattice.spacing)
    strength = min(amount / constants.smoothing, 1)
    presence_power = constants.presence_power * strength
    shared = np.exp(constants.posterior_power * np.log(shared + _TINY) + presence_power * np.log(presence + _TINY))
    shared /= shared.sum(axis=0)
    planes = lattice.features._replace(planes=shared).on(tile.own.down.positions, tile.own.across.positions)
    if edge_weight:
        discriminants *= edge_weight
        _weigh_colours(planes, lattice.features._replace(planes=discriminants), tile, emphasis)
    if constants.speck_contrast and tile.step <= _WIDEST_STEP_WITH_SPECKS:
        contrast = constants.speck_contrast * strength**constants.speck_power
        shares = speck_shares(np.tensordot(emphasis, tile.own.planes - tile.guide, 1), contrast)
        if len(specks := np.flatnonzero(shares)):
            flat = planes.reshape(len(planes), -1)
            flat[:, specks] += shares[specks] * (_each_alone(posteriors_of, tile, specks) - flat[:, specks])
    return planes


def local_colours(weights: Array, guide: Array, sigma: float) -> tuple[Array, Array]:
    """Each class's (K, h, w) share of the neighbourhood, and its (K × (R + 1), h, w) linear discriminant there.

    The classes are Gaussians with their own local means m and one local variance v, so the log-likelihood of a
    colour x is (m · x − |m|² / 2) / v, but for a term that they share.
    """

    def nearby(planes: Array) -> Array:
        radius = radius_of(sigma)
        return blur(np.pad(planes, ((0, 0), (radius, radius), (radius, radius)), "symmetric"), sigma)

    presence = nearby(weights)
    total = presence.sum(axis=0) + np.float32(1e-6)
    scores = np.empty((len(weights), len(guide) + 1, *guide.shape[1:]), np.float32)
    means = scores[:, :-1]
    for mean, weight in zip(means, weights, strict=True):
        mean[:] = nearby(weight * guide)
    # A class that is all but absent takes the neighbourhood's own mean, which gives it no advantage.
    absent = np.float32(1e-3)
    means += absent * means.sum(axis=0) / total
    means /= (presence + absent)[:, None]
    squares = np.zeros(guide.shape[1:], np.float32)
    for mean, weight in zip(means, weights, strict=True):
        offsets = guide - mean
        squares += weight * np.einsum("rhw,rhw->hw", offsets, offsets)
    scores[:, -1] = np.einsum("krhw,krhw->khw", means, means) / -2
    scores /= nearby(squares[None])[0] / total + np.float32(_LEAST_VARIANCE)
    return presence / total, scores.reshape(-1, *guide.shape[1:])


def speck_shares(detail: Array, contrast: float) -> Array:
    """(h × w,) how far each pixel stands alone: not at all up to `contrast`, and wholly from one and a half times it.

    `detail` is the (R, h, w) difference between the pixels and their blur.
    """
    found = np.sqrt(np.einsum("rhw,rhw->hw", detail, detail).ravel() / np.float32(len(detail) * contrast**2))
    return np.asarray((2 * found - 2).clip(np.float32(0), np.float32(1)))


def _weigh_colours(planes: Array, discriminants: Grid, tile: TileFeatures, emphasis: Array) -> None:
    """Bayes' rule, in place, with each pixel's colour under the local means."""
    flat, local = planes.reshape(len(planes), -1), discriminants.planes.reshape(len(discriminants.planes), -1)
    # They change slowly, so the nearest point's will do.
    rows, columns = (
        discriminants.down.nearest(tile.own.down.positions),
        discriminants.across.nearest(tile.own.across.positions),
    )
    colours = tile.guide.reshape(len(emphasis), -1)
    unsettled = np.flatnonzero(flat.max(axis=0) < _SETTLED)
    for start in range(0, len(unsettled), _CHUNK):
        chosen = unsettled[start : start + _CHUNK]
        down, across = np.divmod(chosen, len(columns))
        terms = local.take(rows[down] * discriminants.across.size + columns[across], axis=1).reshape(
            len(planes), -1, len(chosen)
        )
        evidence = terms[:, -1] + np.einsum("krn,rn->kn", terms[:, :-1], emphasis @ colours.take(chosen, axis=1))
        evidence -= evidence.max(axis=0)
        shares = flat.take(chosen, axis=1) * np.exp(evidence.clip(-_MOST_EVIDENCE, 0))
        flat[:, chosen] = shares / shares.sum(axis=0)


def _each_alone(posteriors_of: Callable[[Array], Array], tile: TileFeatures, indices: Array) -> Array:
    chunks = (indices[start : start + 4 * _CHUNK] for start in range(0, len(indices), 4 * _CHUNK))
    return np.concatenate([posteriors_of(tile.at(chunk)) for chunk in chunks], axis=1)


def _for_view(lattice: Lattice, step: int) -> Lattice:
    """A zoomed-out view is an approximation, and should cost no more a sample."""
    return lattice.thinned() if step > 1 and lattice.features.down.pitch < 2 * step else lattice
