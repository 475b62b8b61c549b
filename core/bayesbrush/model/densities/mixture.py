"""Gaussian mixtures fitted by EM."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush.model.densities.components import Mixture
from bayesbrush.model.densities.kmeans import kmeans, memberships, nearest
from bayesbrush.model.densities.spread import VARIANCE_FLOOR, floored, sample_covariance, typed_covariance
from bayesbrush.model.settings import Settings

MOST_SAMPLES = 20_000
_MOST_ITERATIONS = 500
_MOST_COMPONENTS_BY_BIC = 6


@dataclass(frozen=True)
class _CovarianceKind:
    constrain: Callable[[Array, Array], Array]  # (M, D, D) scatters and the scale, to covariances
    parameters: Callable[[int], int]
    samples_needed: Callable[[int], int]


def _diagonal(scatters: Array, scale: Array) -> Array:
    variances = np.maximum(np.diagonal(scatters, axis1=1, axis2=2), VARIANCE_FLOOR * scale**2)
    return np.asarray(variances[:, :, None] * np.eye(len(scale)))


def _spherical(scatters: Array, scale: Array) -> Array:
    variances = np.maximum(np.trace(scatters, axis1=1, axis2=2), VARIANCE_FLOOR * scale @ scale) / len(scale)
    return np.asarray(variances[:, None, None] * np.eye(len(scale)))


_KINDS = {
    "full": _CovarianceKind(floored, lambda size: size * (size + 1) // 2, lambda size: size + 1),
    "diagonal": _CovarianceKind(_diagonal, lambda size: size, lambda size: 2),
    "spherical": _CovarianceKind(_spherical, lambda size: 1, lambda size: 2),
}


@dataclass(frozen=True, eq=False)
class MixtureFit:
    mixture: Mixture
    start: Mixture
    trace: tuple[float, ...]  # mean log-likelihood at the start and after each iteration
    bic: dict[int, float] = field(default_factory=dict)  # by component count, for each count tried

    @property
    def nbytes(self) -> int:
        return 4 * self.start.covariances.nbytes + 32 * len(self.trace)


def fit_mixture(samples: Array, scale: Array, class_id: int, settings: Settings) -> MixtureFit:
    """One class's mixture: from its placed means, else with its typed count, else with the count of least BIC."""
    rng = np.random.default_rng(settings.seed)
    if len(samples) > MOST_SAMPLES:
        samples = samples[rng.choice(len(samples), MOST_SAMPLES, replace=False)]
    kind, (count, size) = _KINDS[settings.covariance], samples.shape
    needed = kind.samples_needed(size)
    if count < needed:
        covariance = kind.constrain(sample_covariance(samples, scale, needed)[None], scale)[0]
        lone = Mixture.single(samples.mean(axis=0), covariance)
        return MixtureFit(lone, lone, (float(lone.log_components(samples.T).mean()),))

    def from_clusters(labels: Array) -> Mixture:
        return _maximise(samples.T, memberships(labels), scale, kind)

    def run(start: Mixture) -> MixtureFit:
        if typed := settings.start_covariances.get(class_id):
            covariances = _starting_covariances(np.array(typed), len(start.weights), scale)
            start = replace(start, covariances=kind.constrain(covariances, scale))
        return expectation_maximisation(samples, start, scale, settings.covariance, settings.tolerance)

    def best_of_restarts(components: int) -> MixtureFit:
        tries = range(settings.restarts if components > 1 else 1)
        fits = (run(from_clusters(kmeans(samples / scale, components, rng))) for _ in tries)
        return max(fits, key=lambda fit: fit.trace[-1])

    def bic(fit: MixtureFit) -> float:
        parameters = len(fit.mixture.weights) * (1 + size + kind.parameters(size)) - 1
        return float(parameters * math.log(count) - 2 * count * fit.trace[-1])

    if placed := settings.start_means.get(class_id):
        if any(len(mean) != size for mean in placed):
            raise BayesBrushError(f"Each starting mean needs {size} numbers, one for each feature in use.")
        means = np.array(placed)
        residuals = samples - means[nearest(samples - means[0], means - means[0])]
        shared = kind.constrain((residuals.T @ residuals / count)[None], scale)
        fits = [run(Mixture(np.full(len(means), 1 / len(means)), means, shared.repeat(len(means), axis=0)))]
    elif typed := settings.components_for(class_id):
        fits = [best_of_restarts(typed)]
    else:
        fits = []
        for components in range(1, min(_MOST_COMPONENTS_BY_BIC, max(count // (3 * needed), 1)) + 1):
            fits.append(best_of_restarts(components))
            if fits.index(min(fits, key=bic)) < len(fits) - 2:
                break  # two more components have not helped
    scores = {len(fit.mixture.weights): bic(fit) for fit in sorted(fits, key=bic, reverse=True)}
    return replace(min(fits, key=bic), bic=dict(sorted(scores.items())))


def _starting_covariances(rows: Array, components: int, scale: Array) -> Array:
    """(M, D, D), from what was typed: one covariance for all components, or each one's full matrix in turn."""
    size = len(scale)
    parts = np.split(rows, components) if rows.shape == (components * size, size) else [rows] * components
    matrices = [typed_covariance(part, scale) for part in parts]
    if any(matrix is None for matrix in matrices):
        raise BayesBrushError(
            f"start_covariances must be one positive number, {size} of them, a positive-definite {size} × {size} "
            f"matrix, or such a matrix for each component, of which there are {components}."
        )
    return np.array(matrices)


def expectation_maximisation(
    samples: Array, start: Mixture, scale: Array, covariance: str, tolerance: float
) -> MixtureFit:
    features = np.ascontiguousarray(samples.T)
    mixture = start
    trace: list[float] = []
    while True:
        checkpoint()
        shares = mixture.log_components(features)
        top = shares.max(axis=0)
        shares = np.exp(np.maximum(shares - top, -600))
        total = shares.sum(axis=0)
        trace.append(float(np.mean(np.log(total) + top)))
        if len(trace) > _MOST_ITERATIONS or (len(trace) > 1 and trace[-1] - trace[-2] <= tolerance):
            return MixtureFit(mixture, start, tuple(trace))
        before, mixture = mixture, _maximise(features, shares / total, scale, _KINDS[covariance])
        if len(mixture.weights) < len(before.weights):
            trace.clear()  # with a component dropped it is another model, whose climb starts here


def _maximise(features: Array, shares: Array, scale: Array, kind: _CovarianceKind) -> Mixture:
    """The M step, from (D, n) features and (M, n) responsibilities. Collapsed components are dropped."""
    counts = shares.sum(axis=1)
    alive = counts > kind.samples_needed(len(features)) - 0.5
    if not alive.all():
        shares = shares[alive] if alive.any() else np.ones_like(shares[:1])
        counts = shares.sum(axis=1)
    means = shares @ features.T / counts[:, None]
    centred = features - means[:, :, None]
    scatters = (centred * shares[:, None]) @ centred.mT / counts[:, None, None]
    return Mixture(counts / counts.sum(), means, kind.constrain(scatters, scale))
