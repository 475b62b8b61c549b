"""A small network that learns what a few clusters a class cannot, so that more labels keep helping.

    refined score(k) = score(k) + γ log share(k) + [V max(W x + b, 0)]ₖ

It starts at zero, and is trained on the cross-entropy of the painted pixels. It is also trained to keep the densities'
own answers at unlabelled pixels, so a hard example moves the border near itself, and drags no class across the image.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.samples import Samples
from bayesbrush.model.auto.constants import Constants
from bayesbrush.model.auto.densities import Units
from bayesbrush.model.decision.priors import posteriors_from

_FARTHEST = 5  # in standard deviations. A feature is held within this, so that the network does not extrapolate
_RAREST = 1e-3
_PLACE = 8  # in pixels: painted pixels within one square of this side tell little more than one


@dataclass(frozen=True, eq=False)
class Network:
    """All are float32."""

    low: Array  # (D,) the range that features are held to
    high: Array
    hidden: Array  # (H, D)
    biases: Array  # (H,)
    output: Array  # (K, H)
    offsets: Array  # (K,)

    def __call__(self, features: Array) -> Array:
        """(D, n) features to the (K, n) that is added to their scores."""
        activations = self.hidden @ features.clip(self.low[:, None], self.high[:, None])
        activations += self.biases[:, None]
        activations.clip(np.float32(0), np.float32(np.inf), out=activations)
        return np.asarray(self.output @ activations + self.offsets[:, None])

    def weakened(self, share: float) -> "Network":
        return replace(self, output=self.output * np.float32(share), offsets=self.offsets * np.float32(share))


def trust_in(samples: Samples, constants: Constants) -> float:
    """From 0 for a few clicks to 1 for whole masks: how fully the samples show their classes, by the places painted."""
    rows, count = np.searchsorted(samples.classes, samples.class_ids), len(samples.classes)
    squares = samples.y // _PLACE << 24 | samples.x // _PLACE
    places = len(np.unique((samples.image_numbers * count + rows) << 48 | squares)) / count
    return places / (places + constants.halfway_places)


def fit_refinement(
    samples: Samples,
    sizes: Array,
    features: Array,
    scores: Array,
    shares: Array,
    units: Units,
    constants: Constants,
    seed: int,
) -> Network:
    """`features` (n + m, D) and `scores` (K, n + m) are those of n samples, and then of m unlabelled pixels.

    `sizes` is how many pixels each sample stands for, and `shares` the (K,) classes' shares of the painted images.
    """
    rows, count = np.searchsorted(samples.classes, samples.class_ids), len(scores)
    offsets = (constants.share_power * np.log(shares + _RAREST)).astype(np.float32)
    class_weights, scores = np.exp(offsets), scores + offsets[:, None]
    guesses = posteriors_from(scores[:, len(rows) :] * np.float32(constants.guess_power), np.ones(count))

    trust, painted = trust_in(samples, constants), sizes**constants.size_power
    painted *= (trust * class_weights / np.bincount(rows, painted))[rows]
    guessed = (1 - trust) * class_weights / (guesses.sum(axis=1) + 1) @ guesses
    targets = np.hstack([np.eye(count, dtype=np.float32)[:, rows], guesses])
    network = train_network(features, scores, targets, np.concatenate([painted, guessed]), units, constants, seed)
    return replace(network, offsets=offsets)


def train_network(
    features: Array, scores: Array, targets: Array, weights: Array, units: Units, constants: Constants, seed: int
) -> Network:
    """From (n, D) features, their (K, n) scores, the (K, n) posteriors that are wanted, and (n,) weights."""
    rng = np.random.default_rng(seed)
    standard = units.standard(features).clip(-_FARTHEST, _FARTHEST).astype(np.float32)
    # The features repeat each other, and gradient steps go much further once they are decorrelated.
    variances, axes = np.linalg.eigh(standard.T * (weights / weights.sum()).astype(np.float32) @ standard)
    whitening = axes / np.sqrt(np.abs(variances) + constants.whitening_ridge) @ axes.T
    inputs = np.hstack([standard @ whitening, np.ones((len(standard), 1))], dtype=np.float32)

    # Each batch takes evenly spaced draws from the weights, with the classes in order, so all batches are alike.
    order = np.argsort(targets.argmax(axis=0), kind="stable")
    draws = (np.arange(constants.batch) + rng.random((constants.steps, 1))) / constants.batch
    batches = order[np.searchsorted(np.cumsum(weights[order]) / weights.sum(), draws).clip(max=len(order) - 1)]

    start = rng.standard_normal((constants.hidden_units, inputs.shape[1])) / np.sqrt(standard.shape[1])
    first, output = _descend(inputs, scores, targets, batches, start, constants)
    hidden = first[:, :-1] @ whitening / units.scale
    low, high = units.centre - _FARTHEST * units.scale, units.centre + _FARTHEST * units.scale
    parts = low, high, hidden, first[:, -1] - hidden @ units.centre, output, np.zeros(len(output))
    return Network(*(part.astype(np.float32) for part in parts))


def _descend(
    inputs: Array, scores: Array, targets: Array, batches: Array, start: Array, constants: Constants
) -> tuple[Array, Array]:
    """Adam (Kingma and Ba 2015) on the two layers, whose weights lie in one vector so that a step is a few calls."""
    parameters = np.concatenate([start.ravel(), np.zeros(len(scores) * len(start))], dtype=np.float32)
    gradient, mean, square = np.zeros((3, len(parameters)), np.float32)
    (first, output), (first_gradient, output_gradient) = (
        (vector[: start.size].reshape(start.shape), vector[start.size :].reshape(len(scores), -1))
        for vector in (parameters, gradient)
    )
    for step, batch in enumerate(batches, 1):
        checkpoint()
        chosen = inputs.take(batch, axis=0)
        activations = np.maximum(first @ chosen.T, 0)
        refined = output @ activations + scores.take(batch, axis=1)
        posteriors = np.exp(np.maximum(refined - refined.max(axis=0), -30))
        errors = (posteriors / posteriors.sum(axis=0) - targets.take(batch, axis=1)) / len(batch)
        np.matmul(errors, activations.T, out=output_gradient)
        np.matmul(output.T @ errors * (activations > 0), chosen, out=first_gradient)
        gradient += constants.weight_decay * parameters
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        # The rate falls to nothing over the second half, so that the last batches leave little noise.
        rate = constants.learning_rate * min(1, 2 * (1 - (step - 1) / len(batches)))
        parameters -= rate / (1 - 0.9**step) * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-6)
    return first, output
