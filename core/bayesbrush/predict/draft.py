"""A guess at what new strokes will do to a map, to look at while the real fit runs. No result is ever made from it."""

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.channels import Channels
from bayesbrush.data.image import Block
from bayesbrush.data.samples import Samples
from bayesbrush.model.decision.priors import class_priors
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.model.densities.kmeans import memberships
from bayesbrush.model.densities.spread import uniform_log_density
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitting import prepare
from bayesbrush.model.model import Model
from bayesbrush.model.settings import Settings
from bayesbrush.model.textbook import TextbookModel
from bayesbrush.predict.predictor import Posteriors, Predictor

SLOW_MODELS = ("auto", "mixture")  # the others are fitted as quickly as a draft
_MOST_SAMPLES = 300  # a class
_MOST_COMPONENTS = 6
_RIDGE, _RIDGE_OVER_N = 0.005, 0.1  # in units of the samples' variance
_DOF = 5.0
_STRIDE = 3
_LEAST_POSTERIOR = 0.02  # so that a draft that is sure can overturn a map that was sure


def draft_model(samples: Samples, channels: Channels | None, settings: Settings) -> Model:
    """A Student-t for the colours of each stroke. Unlike clusters, they stay put when a stroke is added."""
    by_colour = Settings(channels=settings.channels, colour_space=settings.colour_space, adapt=False)
    counts = np.bincount(samples.class_ids)
    training = prepare(samples[samples.fair_subsample(_MOST_SAMPLES, 0)], channels, by_colour, {}, FeatureStore())
    samples, features, space = training.samples, training.features, training.space

    # Strokes share components by a lottery on their first pixels, since their own numbers change.
    _, firsts, strokes = np.unique(samples.strokes, return_index=True, return_inverse=True)
    components = (samples.priority(0)[firsts] % _MOST_COMPONENTS).astype(int)[strokes]
    members = (samples.class_ids == class_id for class_id in samples.classes)
    densities = Mixtures(tuple(_mixture(features[chosen], components[chosen]) for chosen in members))
    return TextbookModel(
        class_ids=samples.classes,
        space=space,
        densities=densities,
        log_uniform=uniform_log_density(features, np.ones(len(space.names))),
        priors=class_priors(samples.classes, np.take(counts, samples.classes), settings),
        something_else=settings.something_else,
    )


def amended(shown: Posteriors, block: Block, before: Predictor, after: Predictor) -> Posteriors:
    """A block's posteriors, moved by the odds gained between two drafts. So they change only where the drafts differ.

    `shown` has the outcomes of `before`, and the result has those of `after`, which include them.
    """
    (height, width), sparse = block.pixels.shape[:2], np.s_[::_STRIDE, ::_STRIDE]
    block = Block(block.pixels[sparse], None if block.valid is None else block.valid[sparse])
    rows = np.searchsorted(after.model.outcome_ids, before.model.outcome_ids)
    gains = after.pixel_posteriors(block).planes + _LEAST_POSTERIOR
    gains[rows] /= before.pixel_posteriors(block).planes + _LEAST_POSTERIOR
    planes = np.ascontiguousarray(gains.repeat(_STRIDE, axis=2)[:, :, :width].repeat(_STRIDE, axis=1)[:, :height])
    for row, plane in zip(rows, shown.planes, strict=True):
        planes[row] *= plane + _LEAST_POSTERIOR
    planes *= (1 + len(planes) * _LEAST_POSTERIOR) / planes.sum(axis=0)
    planes -= _LEAST_POSTERIOR
    return Posteriors(planes.clip(np.float32(0), np.float32(1), out=planes), shown.valid)


def _mixture(points: Array, components: Array) -> Mixture:
    members = memberships(components)
    counts = members.sum(axis=1)
    means = members @ points / counts[:, None]
    offsets = points.T - means[:, :, None]
    covariances = (offsets * members[:, None]) @ offsets.mT / counts[:, None, None]
    covariances += (_RIDGE + _RIDGE_OVER_N / counts[:, None, None]) * np.eye(points.shape[1])
    return Mixture(np.full(len(means), 1 / len(means)), means, covariances, _DOF)
