"""Unlabelled pixels that surely belong to a class show it beyond where it was painted.

A class adopts the pixels whose posterior passes a threshold, and its density is fitted again.
"""

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush.model.auto.densities import DensityFitter
from bayesbrush.model.auto.experts import Experts
from bayesbrush.model.decision.priors import estimate_priors, posteriors_from


def self_trained(fitter: DensityFitter, unlabelled: Array, something_else: bool) -> tuple[Experts, Array, Array]:
    """The experts, those of the (m, D) unlabelled pixels that took part, and the (K,) classes' shares of them."""
    constants, experts = fitter.constants, fitter.fit()
    if something_else:
        unlabelled = unlabelled[experts.knows_colour(unlabelled.T)]
    densities, rows = experts.colour.densities, experts.colour.rows
    colour = in_chunks(densities.log_density, unlabelled.T[rows], densities.rows_used)
    scores = experts.scores(np.ascontiguousarray(unlabelled.T))
    priors = estimate_priors(scores, constants.share_shrinkage.at(fitter.count))
    scores += constants.colour_objection * objections(colour, priors, constants.colour_tolerance)
    posteriors = posteriors_from(scores, priors)
    if constants.adopted_weight.ample and len(unlabelled):
        experts = fitter.fit([unlabelled[row > constants.sure] for row in posteriors])
    return experts, unlabelled, (posteriors.sum(axis=1) + 1) / (len(unlabelled) + len(posteriors))


def objections(colour: Array, shares: Array, tolerance: float) -> Array:
    """(K, m), at most 0: by how many nats past `tolerance` a commoner class explains each pixel's colour better.

    Context takes the rim around a small object for the object, and adopting the rim would confirm the mistake.
    `colour` holds the (K, m) log-likelihoods under the painted pixels alone.
    """
    order = np.argsort(-shares, kind="stable")
    behind = np.empty_like(colour)
    behind[order] = colour[order] - np.maximum.accumulate(colour[order])
    return np.minimum(behind + np.float32(tolerance), 0)
