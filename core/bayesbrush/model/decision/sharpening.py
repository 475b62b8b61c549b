"""Putting the edges of a smoothed map where the image has them, at full resolution.

Strokes seldom lie beside an edge, so densities know little of the pixels there, and tend to give them to the more
varied class: small objects come out too large. Here each class's colour is measured again in the neighbourhood, and a
pixel leans to the class whose local colour is nearer. An edge then lies halfway between its two sides.
"""

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.features.blur import blur, radius_of
from bayesbrush.model.features.grid import Grid

_SIGMA = 4  # of the neighbourhood, in working pixels
REACH = radius_of(_SIGMA) + 2
_LEAST_VARIANCE = 0.02  # in the guide's units
_SECOND_CHANCE = 0.02  # the share of its presence nearby that a class is given, however unlikely it was
_POSTERIOR_POWER = 0.8
_PRESENCE_POWER = 0.6
_MOST_EVIDENCE = 6.0  # in nats
_EVIDENCE_WEIGHT = 0.7
_SETTLED = 0.998  # a posterior above which a pixel is left alone
_TINY = np.float32(1e-12)
_CHUNK = 8192


def sharpened(posteriors: Grid, guide: Array, valid: Array | None, spacing: int, pixels: Grid) -> Array:
    """(K, H, W) posteriors at `pixels`, which hold the guide's (R, H, W) values there.

    `posteriors` are smoothed, and they, `guide` and `valid` are on a lattice with `spacing` working pixels a step.
    """
    weights = posteriors.planes if valid is None else posteriors.planes * valid
    presence, scores = _local_model(weights, guide, _SIGMA / spacing)
    leaning = posteriors.planes + np.float32(_SECOND_CHANCE) * presence
    leaning = np.exp(_POSTERIOR_POWER * np.log(leaning + _TINY) + _PRESENCE_POWER * np.log(presence + _TINY))
    leaning /= leaning.sum(axis=0)

    rows, columns = pixels.down.positions, pixels.across.positions
    planes = posteriors._replace(planes=leaning).on(rows, columns)
    flat, colours = planes.reshape(len(planes), -1), pixels.planes.reshape(len(guide), -1)
    unsettled, local = np.flatnonzero(flat.max(axis=0) < _SETTLED), posteriors._replace(planes=scores)
    for start in range(0, len(unsettled), _CHUNK):
        chosen = unsettled[start : start + _CHUNK]
        down, across = np.divmod(chosen, len(columns))
        terms = local.at(rows[down], columns[across]).reshape(len(planes), -1, len(chosen))
        evidence = terms[:, -1] + np.einsum("krn,rn->kn", terms[:, :-1], colours.take(chosen, axis=1))
        evidence -= evidence.max(axis=0)
        shares = flat.take(chosen, axis=1) * np.exp(evidence.clip(-_MOST_EVIDENCE, 0))
        flat[:, chosen] = shares / shares.sum(axis=0)
    return planes


def tempered(posteriors: Array) -> Array:
    """(K, H, W) posteriors to the power 5/8, normalised. The order of the classes at a pixel stays.

    Sharpening counts the colour a second time, which places edges well and leaves the map too sure of them.
    """
    # Three roots take a quarter of the time of one power.
    softer = np.sqrt(posteriors * np.sqrt(np.sqrt(posteriors)))
    softer /= softer.sum(axis=0)
    return np.asarray(softer)


def _local_model(weights: Array, guide: Array, sigma: float) -> tuple[Array, Array]:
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
    scores *= _EVIDENCE_WEIGHT / (nearby(squares[None])[0] / total + np.float32(_LEAST_VARIANCE))
    return presence / total, scores.reshape(-1, *guide.shape[1:])
