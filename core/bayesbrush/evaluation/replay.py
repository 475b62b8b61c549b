"""The model as it stood while the samples arrived."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array, rank_within
from bayesbrush.data.image import Image
from bayesbrush.model.decision.priors import class_priors
from bayesbrush.model.densities.bayesian import NormalWishart, beliefs_after, make_prior
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.model.densities.gaussian import fit_gaussians
from bayesbrush.model.densities.spread import feature_scale, uniform_log_density
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitting import fit_model
from bayesbrush.model.model import Model
from bayesbrush.model.settings import Settings
from bayesbrush.model.textbook import TextbookModel
from bayesbrush.model.training_set import TrainingSet
from bayesbrush.predict.predictor import Predictor
from bayesbrush.predict.view import Overview, overview

_ONE_AT_A_TIME = 30
_LATER_FRAMES = 20


class Replay:
    """Frame 0 is the prior, and then the classes take turns.

    The first samples each get a frame, and later ones come in growing batches, unless `every_sample` is set.
    Only `bayesian` has a density for a class with no samples, so the others go from none to one of each.
    """

    def __init__(self, training: TrainingSet, settings: Settings, every_sample: bool = False) -> None:
        samples = training.samples
        # Samples that have context come first, so that every class has some from its first frame.
        priority = samples.priority(settings.seed) / 2.0**64 + (
            ~samples.positioned | np.isin(samples.image_ids, training.without_texture)
        )
        order = np.lexsort((samples.class_ids, rank_within(samples.class_ids, priority)))
        self.training, self.settings, self.class_ids = training.subset(order), settings, samples.classes
        first = 1 if settings.model == "bayesian" else len(self.class_ids)
        singly = len(samples) if every_sample else min(len(self.class_ids) + _ONE_AT_A_TIME, len(samples))
        later = np.geomspace(singly, len(samples), _LATER_FRAMES).round().astype(int).tolist()
        self.counts: list[int] = sorted({0, *range(first, singly + 1), *later})  # how many have arrived, by frame

    def arrived(self, frame: int) -> TrainingSet:
        arrived = self.training.subset(np.arange(self.counts[frame]))
        return replace(arrived, counts=np.bincount(arrived.samples.class_ids, minlength=256))

    def alphas(self, frame: int) -> Array:
        """(K,) the Dirichlet posterior over how common the classes are."""
        return np.asarray(np.take(self.arrived(frame).counts, self.class_ids) + self.settings.alphas(self.class_ids))

    def beliefs(self, frame: int) -> list[NormalWishart]:
        """Each class's Normal-Wishart posterior, for the `bayesian` model."""
        arrived = self.arrived(frame)
        classes = [arrived.features[arrived.samples.class_ids == class_id] for class_id in self.class_ids]
        # The prior must stay the same from frame to frame, or the frames would not be updates of each other.
        prior = make_prior([self.training.features], self._scale, self.settings)
        return beliefs_after(prior, classes, self.settings.pooled)

    def model(self, frame: int) -> Model:
        if self.settings.model == "bayesian":
            return self._model_of([belief.predictive(self._scale) for belief in self.beliefs(frame)], frame)
        if frame == 0:  # any density that all classes share leaves the posteriors at the priors
            return self._model_of(fit_gaussians([self.training.features], self._scale) * len(self.class_ids), 0)
        return fit_model(self.arrived(frame), self.settings)

    @staticmethod
    def overview(model: Model, image: Image, store: FeatureStore, side: int) -> Overview:
        """The map of one frame's model. It shows what was learnt so far, so no strokes are laid on it."""
        return overview(Predictor(model, image, store), side)

    @cached_property
    def _scale(self) -> Array:
        return feature_scale([self.training.features])

    def _model_of(self, densities: list[Mixture], frame: int) -> Model:
        settings = self.settings
        counts = np.take(self.arrived(frame).counts, self.class_ids) if frame else np.ones(len(self.class_ids))
        return TextbookModel(
            class_ids=self.class_ids,
            space=self.training.space,
            densities=Mixtures(tuple(densities)),
            log_uniform=uniform_log_density(self.training.features, self._scale),
            priors=class_priors(self.class_ids, counts, settings),
            priors_from_image=settings.priors == "image",
            something_else=settings.something_else,
            smoothing=settings.smoothing or 0.0,
        )
