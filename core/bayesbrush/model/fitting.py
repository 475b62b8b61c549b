"""From samples and settings to a model. Fits are seeded and never warm-started, so equal input gives equal pixels."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import parallel_map, single_threaded_blas
from bayesbrush.data.channels import Channels
from bayesbrush.data.image import LARGEST_VALUE, Image
from bayesbrush.data.samples import Samples
from bayesbrush.model.decision.priors import class_priors
from bayesbrush.model.densities import Densities, auto
from bayesbrush.model.densities.bayesian import make_prior
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.densities.experts import Expert, flat_log_density
from bayesbrush.model.densities.gaussian import fit_gaussian
from bayesbrush.model.densities.histogram import fit_histograms
from bayesbrush.model.densities.mixture import MixtureFit, fit_mixture
from bayesbrush.model.densities.naive import fit_naive
from bayesbrush.model.densities.spread import coarse_scale, feature_scale
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.patches import FeatureSpace
from bayesbrush.model.features.pixel import PixelFeatures
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitted import Model
from bayesbrush.model.folds import make_folds
from bayesbrush.model.settings import Settings

_MOST_SAMPLES = 1_000_000  # a class, for the named models
_MOST_IMAGES_PROBED = 8


@dataclass(frozen=True, eq=False)
class TrainingSet:
    samples: Samples
    features: Array  # (n, D); the context of a sample with no position is NaN
    unlabelled: Array  # (m, D)
    space: FeatureSpace
    counts: Array  # samples by class id, before any subsampling
    note: str = ""

    def subset(self, chosen: Array) -> "TrainingSet":
        return replace(self, samples=self.samples[chosen], features=self.features[chosen])


def prepare(
    samples: Samples, channels: Channels | None, settings: Settings, images: Mapping[int, Image], store: FeatureStore
) -> TrainingSet:
    """The samples' features. Those of an image that is not in `images` count as having no position."""
    if channels is None or not len(samples):
        raise BayesBrushError("There are no samples to learn from: label at least one pixel of each class.")
    is_auto = settings.model == "auto"
    counts = np.bincount(samples.class_ids, minlength=256)
    samples = samples[samples.fair_subsample(auto.MOST_SAMPLES if is_auto else _MOST_SAMPLES, settings.seed)]
    if samples.values.dtype.kind == "f" and not np.abs(samples.values, dtype=np.float64).max() <= LARGEST_VALUE:
        raise BayesBrushError(f"Samples must be finite numbers, no larger than {LARGEST_VALUE:g}.")
    sampled = {image_id: images[image_id] for image_id in np.unique(samples.image_ids).tolist() if image_id in images}
    placed = np.isin(samples.image_ids, list(sampled))
    context = is_auto and samples[placed].classes == samples.classes
    pixel = PixelFeatures(channels, settings.colour_space, settings.channels)
    typical = next((image.probe for image in sampled.values() if image.probe.size), samples.values.T)
    with single_threaded_blas:
        space = FeatureSpace(pixel, Basis.of(pixel(typical)), is_auto, context)
        features = space.of_values(samples.values.T).T.astype(np.float64)
        if not context:
            note = (
                "Some classes have only samples with no position, so only colour is used."
                if is_auto and sampled
                else ""
            )
            if is_auto and not sampled:
                note = "The samples have no position, so only their own values are used, not texture."
            return TrainingSet(samples, features, features[:0], space, counts, note)
        probed = list(sampled.values())[:_MOST_IMAGES_PROBED]
        unlabelled = np.concatenate([store.probe(image, space) for image in probed], axis=1).T
        features = np.pad(features, ((0, 0), (0, unlabelled.shape[1] - features.shape[1])), constant_values=np.nan)
        for image_id, image in sampled.items():
            here = samples.image_ids == image_id
            features[here] = store.at(image, space, samples.y[here] * image.shape[1] + samples.x[here]).T
    note = "" if placed.all() else "Samples with no position teach colour only, not texture."
    return TrainingSet(samples, features, unlabelled, space, counts, note)


def fit_model(
    training: TrainingSet, settings: Settings, calibrate: bool = True, earlier: ByteCache | None = None
) -> Model:
    """`earlier` keeps each class's mixture, so that a stroke reruns EM for its own class only."""
    training = _with_context_for_all_or_none(training)
    samples, space = training.samples, training.space
    class_ids = samples.classes
    rows = np.searchsorted(class_ids, samples.class_ids)
    fits: tuple[MixtureFit, ...] = ()
    smoothing = auto.DEFAULT_SMOOTHING * space.context if settings.smoothing is None else settings.smoothing
    with single_threaded_blas:
        if settings.model == "auto":
            folds = make_folds(samples, settings.seed) if calibrate else None
            held_out = auto.HeldOut(folds.numbers, len(np.unique(samples.strokes)), smoothing > 0) if folds else None
            experts = auto.fit_auto(training.features, rows, training.unlabelled, space.basis.size, held_out, settings)
        else:
            classes = {class_id: training.features[rows == row] for row, class_id in enumerate(class_ids)}
            scale = feature_scale(list(classes.values()))
            densities, fits = _named_densities(classes, scale, settings, earlier or ByteCache(0))
            experts = (Expert(densities, len(scale), flat_log_density(training.features, scale)),)
    priors = class_priors(class_ids, training.counts[list(class_ids)], settings)
    from_image = settings.priors == "image"
    return Model(class_ids, space, experts, priors, from_image, settings.something_else, smoothing, fits, training.note)


def _with_context_for_all_or_none(training: TrainingSet) -> TrainingSet:
    """Holding strokes out can leave a class only samples with no position. Colour alone is used then."""
    samples, space = training.samples, training.space
    if not space.context or samples[~np.isnan(training.features[:, -1])].classes == samples.classes:
        return training
    features = training.features[:, : space.basis.size]
    return replace(training, features=features, unlabelled=features[:0], space=replace(space, context=False))


def _named_densities(
    classes: dict[int, Array], scale: Array, settings: Settings, earlier: ByteCache
) -> tuple[Densities, tuple[MixtureFit, ...]]:
    members = list(classes.values())
    if settings.model == "histogram":
        return fit_histograms(members, scale, settings.bins), ()
    if settings.model == "mixture":
        scale = coarse_scale(members, scale)

        def fit_class(class_id: int) -> MixtureFit:
            samples = classes[class_id]
            key = hashlib.sha256(samples.tobytes()).digest(), scale.tobytes(), class_id, repr(settings)
            return earlier.get(key, lambda: fit_mixture(samples, scale, class_id, settings))

        fits = tuple(parallel_map(fit_class, list(classes)))
        return Mixtures(tuple(fit.mixture for fit in fits)), fits
    if settings.model == "bayesian":
        prior = make_prior(members, scale, settings)
        return Mixtures(tuple(prior.after(samples).predictive(scale) for samples in members)), ()
    fit = {"naive": fit_naive, "gaussian": fit_gaussian}[settings.model]
    return Mixtures(tuple(fit(samples, scale) for samples in members)), ()
