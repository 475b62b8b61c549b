"""From samples and settings to a model. Fits are seeded and never warm-started, so equal input gives equal pixels."""

import numpy as np

from bayesbrush._util.cache import ByteCache
from bayesbrush._util.threads import single_threaded_blas
from bayesbrush.model.adaptation.reference import Reference
from bayesbrush.model.decision.priors import class_priors
from bayesbrush.model.densities import auto
from bayesbrush.model.densities.experts import Expert, uniform_log_density
from bayesbrush.model.densities.mixture import MixtureFit
from bayesbrush.model.densities.named import fit_named
from bayesbrush.model.densities.spread import feature_scale
from bayesbrush.model.fitted import Model
from bayesbrush.model.folds import make_folds
from bayesbrush.model.kept import KeptFeatures, KeptImage
from bayesbrush.model.preparing import prepare
from bayesbrush.model.settings import Settings
from bayesbrush.model.training_set import TrainingSet

__all__ = ["KeptFeatures", "KeptImage", "TrainingSet", "fit_model", "prepare"]


def fit_model(
    training: TrainingSet, settings: Settings, calibrate: bool = True, earlier: ByteCache | None = None
) -> Model:
    """`earlier` keeps each class's mixture, so that a stroke reruns EM for its own class only."""
    training = training.with_context_for_all_or_none()  # holding strokes out can take all of a class's context
    samples, space = training.samples, training.space
    class_ids = samples.classes
    smoothing = settings.smoothing
    if smoothing is None:
        smoothing = space.recipe.smoother.usual_amount if space.context else 0.0
    fits: tuple[MixtureFit, ...] = ()
    with single_threaded_blas:
        if settings.model == "auto":
            folds = make_folds(samples, settings.seed) if calibrate else None
            experts = auto.fit_auto(training, settings, folds, smoothed=smoothing > 0)
        else:
            classes = {class_id: training.features[samples.class_ids == class_id] for class_id in class_ids}
            scale = feature_scale(list(classes.values()))
            densities, fits = fit_named(classes, scale, settings, earlier or ByteCache(0))
            experts = (Expert(densities, space.blocks, uniform_log_density(training.features, scale)),)
    priors = class_priors(class_ids, np.take(training.counts, class_ids), settings)
    from_image = settings.priors == "image"
    reference = Reference.of(training.painted, training.typical, settings.adapt)
    return Model(
        class_ids,
        space,
        experts,
        priors,
        from_image,
        settings.something_else,
        smoothing,
        fits,
        training.note,
        reference,
    )
