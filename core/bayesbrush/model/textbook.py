"""The textbook models: Bayes' rule on each pixel's own values."""

from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.cache import ByteCache
from bayesbrush.data.image import Image
from bayesbrush.data.painting import Painting
from bayesbrush.model.adaptation.reference import Reference
from bayesbrush.model.decision.priors import class_priors, posteriors_from, with_flat_row
from bayesbrush.model.decision.smoothing import smoothed_tile
from bayesbrush.model.densities.mixture import MixtureFit
from bayesbrush.model.densities.named import fit_named
from bayesbrush.model.densities.spread import feature_scale, uniform_log_density
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.model import Model, TilePosteriors
from bayesbrush.model.settings import Settings
from bayesbrush.model.training_set import TrainingSet


@dataclass(frozen=True, eq=False, kw_only=True)
class TextbookModel(Model):
    fits: tuple[MixtureFit, ...] = ()  # how EM went for each class, where it ran

    def chunk_posteriors(self, features: Array) -> Array:
        log_likelihoods = self.densities.log_density(features)
        if self.something_else:
            log_likelihoods = with_flat_row(log_likelihoods, self.log_uniform)
        return posteriors_from(log_likelihoods, self.outcome_priors(self.priors))

    def tile_posteriors(
        self, image: Image, store: FeatureStore, tile: Box, step: int = 1, strokes: Painting | None = None
    ) -> TilePosteriors:
        found = smoothed_tile(self.posteriors, self.space, self.densities, self.smoothing, image, tile, step)
        return TilePosteriors(*found)


def fit_textbook(training: TrainingSet, settings: Settings, earlier: ByteCache) -> TextbookModel:
    """`earlier` keeps each class's mixture, so that a stroke reruns EM for its own class only."""
    samples, class_ids = training.samples, training.samples.classes
    classes = {class_id: training.features[samples.class_ids == class_id] for class_id in class_ids}
    scale = feature_scale(list(classes.values()))
    densities, fits = fit_named(classes, scale, settings, earlier)
    return TextbookModel(
        class_ids=class_ids,
        space=training.space,
        densities=densities,
        log_uniform=uniform_log_density(training.features, scale),
        priors=class_priors(class_ids, np.take(training.counts, class_ids), settings),
        priors_from_image=settings.priors == "image",
        something_else=settings.something_else,
        smoothing=settings.smoothing or 0.0,
        reference=Reference.of(training.painted, training.typical, settings.adapts),
        fits=fits,
        note=_dropped_components(class_ids, fits, settings),
    )


def _dropped_components(class_ids: tuple[int, ...], fits: tuple[MixtureFit, ...], settings: Settings) -> str:
    sentences = []
    for class_id, fit in zip(class_ids, fits, strict=False):
        wanted = len(settings.start_means.get(class_id, ())) or settings.components_for(class_id) or 0
        if (left := len(fit.mixture.weights)) < wanted:
            sentences.append(f"Class {class_id} has {left} of its {wanted} components.")
    return " ".join([*sentences, "EM dropped the rest, which had too few samples."]) if sentences else ""


def em_fits(model: Model) -> tuple[MixtureFit, ...]:
    """None for a model that EM did not fit."""
    return model.fits if isinstance(model, TextbookModel) else ()
