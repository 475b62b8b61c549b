"""Sorting objects into kinds from a few examples of each, by the densities of the `bayesian` model.

Ten examples cannot fix a covariance over twenty measures, so each kind's prior is the covariance that all kinds
share, which in turn leans on its own diagonal. More examples outweigh both.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.densities.bayesian import NormalWishart
from bayesbrush.model.densities.components import Mixture

# Each is a weight, in examples.
_ASSUMED, _DIAGONAL, _SHARED, _MEAN = 2, 70, 30, 1e-3
_ASSUMED_VARIANCE = 0.1  # within a kind, of a squashed measure
_SQUASH = 2  # standard deviations. A badly outlined object is far off in some measures, which must not decide alone
_FOLDS = 10
_TEMPERATURES = np.geomspace(1, 16, 17)


@dataclass(frozen=True, eq=False)
class KindModel:
    kind_ids: tuple[int, ...]
    centre: Array  # (D,)
    scale: Array  # (D,) infinite for a measure in which the examples do not differ
    densities: tuple[Mixture, ...]
    temperature: float = 1.0

    def log_densities(self, measures: Array) -> Array:
        """(n, D) measures to (K, n)."""
        features = _squashed(measures, self.centre, self.scale).T
        return np.array([density.log_components(features)[0] for density in self.densities])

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
    known = np.ma.masked_invalid(measures)
    centre, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    scale = np.where(spread > 1e-9 * np.abs(centre), spread, np.inf)
    features, kind_ids, size = _squashed(measures, centre, scale), np.unique(kinds), measures.shape[1]
    members = [features[kinds == kind_id] for kind_id in kind_ids]
    centred, freedom = np.concatenate([each - each.mean(axis=0) for each in members]), len(kinds) - len(kind_ids)
    variances = ((centred**2).sum(axis=0) + _ASSUMED * _ASSUMED_VARIANCE) / (freedom + _ASSUMED)
    shared = (centred.T @ centred + _DIAGONAL * np.diag(variances)) / (freedom + _DIAGONAL)
    prior = NormalWishart(np.zeros(size), _MEAN, _SHARED + size - 1, _SHARED * shared)
    densities = tuple(prior.after(each).predictive(np.ones(size)) for each in members)
    return KindModel(tuple(kind_ids.tolist()), centre, scale, densities)


def _squashed(measures: Array, centre: Array, scale: Array) -> Array:
    """From -1 to 1, and 0 where a measure is lacking."""
    return np.asarray(np.nan_to_num(np.tanh((measures - centre) / (_SQUASH * scale))))


def _normalised(logs: Array) -> Array:
    weights = np.exp(logs - logs.max(axis=0))
    return np.asarray(weights / weights.sum(axis=0))


def _temperature(logs: Array, truth: Array) -> float:
    """The one that best predicts (K, n) held-out examples. As in Platt scaling, none is taken to be quite certain."""
    usable = np.isfinite(logs).all(axis=0)
    logs, targets = logs[:, usable], truth[:, usable] + 1 / (len(truth) * max(usable.sum(), 1))
    scores = [(targets * np.log(_normalised(logs / each) + 1e-300)).sum() for each in _TEMPERATURES]
    return float(_TEMPERATURES[np.argmax(scores)])
