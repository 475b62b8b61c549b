"""Sorting objects into kinds from a few examples of each, by Student-t densities.

Ten examples cannot fix a covariance over twenty measures, so each kind's leans on the one that all kinds share, and
both lean on their diagonals. More examples outweigh all of that.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities.components import Mixture

_ASSUMED, _DIAGONAL, _SHARED = 2, 70, 3  # each is a weight, in examples
_ASSUMED_VARIANCE = 0.4  # within a kind, as a share of that over all the examples
# Each axis has heavy tails of its own. A badly outlined object is far off in a few measures, which must not decide.
_TAILS = Mixture.single(np.zeros(1), np.eye(1), dof=4)
_FOLDS = 10
_TEMPERATURES = np.geomspace(1, 16, 17)


@dataclass(frozen=True, eq=False)
class KindModel:
    kind_ids: tuple[int, ...]
    used: Array  # (D,) bool: the d measures in which the examples differ
    centre: Array  # (d,)
    scale: Array  # (d,)
    means: Array  # (K, d) of the standardised measures
    whiteners: Array  # (K, d, d)
    temperature: float = 1.0

    def log_densities(self, measures: Array) -> Array:
        """(n, D) measures to (K, n)."""
        features, logs = _standardised(measures[:, self.used], self.centre, self.scale), []
        for mean, whitener in zip(self.means, self.whiteners, strict=True):
            along_axes = _TAILS.log_components(((features - mean) @ whitener).reshape(1, -1)).reshape(features.shape)
            logs.append(along_axes.sum(axis=1) + np.linalg.slogdet(whitener)[1])
        return np.array(logs)

    def posteriors(self, measures: Array) -> Array:
        """(n, D) measures to (K, n), with equal priors."""
        return _normalised(self.log_densities(measures) / self.temperature)


def fit_kinds(measures: Array, kinds: Array) -> tuple[KindModel, Array]:
    """From (n, D) measures and (n,) kind ids. NaN is a measure that an object lacks.

    Also the (K, n) posteriors of each example under a fit that did not see it, by which the model is calibrated.
    """
    model, folds = _fit(measures, kinds), np.argsort(np.argsort(kinds, kind="stable")) % min(_FOLDS, len(kinds))
    held_out = np.full((len(model.kind_ids), len(kinds)), -np.inf)
    for fold in np.unique(folds):
        rest = _fit(measures[folds != fold], kinds[folds != fold])
        where = np.ix_(np.searchsorted(model.kind_ids, rest.kind_ids), folds == fold)
        held_out[where] = rest.log_densities(measures[folds == fold])
    temperature = _temperature(held_out, np.equal.outer(model.kind_ids, kinds))
    return replace(model, temperature=temperature), _normalised(held_out / temperature)


def _fit(measures: Array, kinds: Array) -> KindModel:
    known, kind_ids = np.ma.masked_invalid(measures), np.unique(kinds)
    centre, scale = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    used = scale > 1e-6 * np.abs(centre)
    features = _standardised(measures[:, used], centre[used], scale[used])
    members, freedom = [features[kinds == kind_id] for kind_id in kind_ids], len(kinds) - len(kind_ids)
    means, identity = np.array([each.mean(axis=0) for each in members]), np.eye(used.sum())
    scatters = np.array([(each - mean).T @ (each - mean) for each, mean in zip(members, means, strict=True)])
    scatters *= (freedom + _DIAGONAL * identity) / (freedom + _DIAGONAL)
    shared = (scatters.sum(axis=0) + _ASSUMED * _ASSUMED_VARIANCE * identity) / (freedom + _ASSUMED)
    covariances = [
        (own + _SHARED * shared) / (len(each) - 1 + _SHARED) for own, each in zip(scatters, members, strict=True)
    ]
    return KindModel(
        tuple(kind_ids.tolist()), used, centre[used], scale[used], means, np.array([*map(_whitener, covariances)])
    )


def _whitener(covariance: Array) -> Array:
    """(d, d): the one whose axes stay nearest to the measures themselves, so that a wild measure spoils few of them."""
    spreads = np.sqrt(np.diag(covariance))
    values, vectors = np.linalg.eigh(covariance / np.outer(spreads, spreads))
    return np.asarray((vectors / np.sqrt(values)) @ vectors.T / spreads[:, None])


def _standardised(measures: Array, centre: Array, scale: Array) -> Array:
    """A measure that is lacking is taken to be the usual one."""
    return np.asarray(np.nan_to_num((measures - centre) / scale))


def _normalised(logs: Array) -> Array:
    weights = np.exp(logs - logs.max(axis=0))
    return np.asarray(weights / weights.sum(axis=0))


def _temperature(logs: Array, truth: Array) -> float:
    """The one that best predicts (K, n) held-out examples. As in Platt scaling, none is taken to be quite certain."""
    usable = np.isfinite(logs).all(axis=0)
    logs, targets = logs[:, usable], truth[:, usable] + 1 / (len(truth) * max(usable.sum(), 1))
    scores = [(targets * np.log(_normalised(logs / each) + 1e-300)).sum() for each in _TEMPERATURES]
    return float(_TEMPERATURES[np.argmax(scores)])
