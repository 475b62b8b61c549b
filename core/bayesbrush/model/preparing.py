"""From samples and their images to a training set."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint, single_threaded_blas
from bayesbrush.data.channels import Channels
from bayesbrush.data.image import LARGEST_VALUE, Image
from bayesbrush.data.samples import Samples
from bayesbrush.model.adaptation.reference import describe_painted, in_one_light
from bayesbrush.model.densities import auto
from bayesbrush.model.features.patches import FeatureSpace
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.kept import KeptFeatures, KeptImage
from bayesbrush.model.settings import Settings
from bayesbrush.model.spaces import new_space, without_strays
from bayesbrush.model.training_set import TrainingSet

_MOST_SAMPLES = 1_000_000  # a class, for the named models
_MOST_IMAGES_PROBED = 8
_MOST_PIXELS_CACHED = 30_000_000  # of several painted images together


def prepare(
    samples: Samples,
    channels: Channels | None,
    settings: Settings,
    images: Mapping[int, Image],
    store: FeatureStore,
    *,
    kept: KeptFeatures | None = None,
    space: FeatureSpace | None = None,
) -> TrainingSet:
    """The samples' features, in `space` if that is given.

    An image that is not in `images` is stood in for by `kept`, whose space is then used for all. Failing that, its
    samples teach only their own values. Only sampled images are asked for, one at a time. The result depends on the
    order of the samples, and never on the values of image ids.
    """
    if channels is None or not len(samples):
        raise BayesBrushError("There are no samples to learn from: label at least one pixel of each class.")
    counts = np.bincount(samples.class_ids, minlength=256)
    stand_ins: dict[int, KeptImage] = {}
    if kept and (kept.space.key == space.key if space else _suits(kept.space, channels, settings)):
        stand_ins = {key: kept.images[key] for key in samples.images if key in kept.images and key not in images}
        if stand_ins:
            space, samples = kept.space, _thinned_to_kept(samples, stand_ins)
    is_auto = settings.model == "auto"
    samples = samples[samples.fair_subsample(auto.MOST_SAMPLES if is_auto else _MOST_SAMPLES, settings.seed)]
    if samples.values.dtype.kind == "f" and not np.abs(samples.values, dtype=np.float64).max() <= LARGEST_VALUE:
        raise BayesBrushError(f"Samples must be finite numbers, no larger than {LARGEST_VALUE:g}.")

    with single_threaded_blas:
        remembered = {key: image.painted for key, image in stand_ins.items() if image.painted}
        painted = describe_painted(samples, images, remembered, settings.adapt)
        corrected = in_one_light(samples, images, painted)
        space = space or new_space(corrected[0], channels, settings, corrected[1])
        samples, images = in_one_light(samples, images, painted, in_depth=settings.adapt and space.in_depth)
        samples = without_strays(samples, space.limits)
        placed = _with_context(samples, images, stand_ins) if is_auto else np.zeros(len(samples), bool)
        if space.context and samples[placed].classes == samples.classes:
            training = _in_context(samples, placed, space, counts, images, stand_ins, store)
        else:
            training = _by_own_values(samples, replace(space, context=False), counts)
    training = replace(training, painted=painted)
    if not is_auto:
        return training
    return replace(training, note=_note(placed, training.space), without_texture=samples[~placed].images)


def _suits(space: FeatureSpace, channels: Channels, settings: Settings) -> bool:
    """Whether these settings ask for the features that `auto` measured in an earlier space."""
    pixel = space.pixel
    return (
        settings.model == "auto"
        and len(pixel.channels.names) == len(channels.names)
        and (pixel.colour_space, pixel.chosen) == (settings.colour_space, settings.channels)
        and settings.scale in ("auto", space.recipe.scale)
    )


def _thinned_to_kept(samples: Samples, stand_ins: dict[int, KeptImage]) -> Samples:
    """A stroke that has kept samples is cut down to those, so that subsampling chooses no others from it."""
    is_kept = _with_context(samples, {}, stand_ins)
    return samples[is_kept | ~np.isin(samples.strokes, samples.strokes[is_kept])]


def _with_context(samples: Samples, images: Mapping[int, Image], stand_ins: dict[int, KeptImage]) -> Array:
    """(n,) whether each sample's context can be had."""
    found = np.zeros(len(samples), bool)
    for image_id in samples.images:
        if image_id in stand_ins:
            here = samples.image_ids == image_id
            found[here] = stand_ins[image_id].find(samples.x[here], samples.y[here]) >= 0
        elif image_id in images:
            found[samples.image_ids == image_id] = True
    return found


def _by_own_values(samples: Samples, space: FeatureSpace, counts: Array) -> TrainingSet:
    features = space.of_values(samples.values.T).T.astype(np.float64)
    unlabelled = np.empty((0, space.size), np.float32)
    return TrainingSet(samples, features, np.ones(len(samples), bool), unlabelled, np.empty(0, int), space, counts)


def _in_context(
    samples: Samples,
    placed: Array,
    space: FeatureSpace,
    counts: Array,
    images: Mapping[int, Image],
    stand_ins: dict[int, KeptImage],
    store: FeatureStore,
) -> TrainingSet:
    features = np.full((len(samples), space.size), np.nan)
    own = space.own.stop
    features[:, :own] = space.of_values(samples.values.T).T
    image_ids = samples[placed].images
    probed = image_ids[:_MOST_IMAGES_PROBED]
    # Twice what a fit uses in all, so that enough is left when images are held out.
    quota = min(auto.MOST_UNLABELLED, 2 * auto.MOST_UNLABELLED // len(probed))
    unlabelled = []
    for image_id in image_ids:
        checkpoint()
        here = placed & (samples.image_ids == image_id)
        x, y = samples.x[here], samples.y[here]
        if stand_in := stand_ins.get(image_id):
            if image_id in probed:
                unlabelled.append(stand_in.unlabelled[:quota])
            features[here] = stand_in.features[stand_in.find(x, y)]
        else:
            image = images[image_id]
            if len(image_ids) > 1 and len(image_ids) * image.bounds.area > _MOST_PIXELS_CACHED:
                store = store.keeping_no_patches()
            if image_id in probed:
                probe = store.probe(image, space).T
                unlabelled.append(probe[np.random.default_rng(0).permutation(len(probe))[:quota]])
            features[here, own:] = store.at(image, space, y * image.shape[1] + x)[own:].T
            del image  # or two images would be held at once
    sources = np.repeat(probed, [len(rows) for rows in unlabelled])
    return TrainingSet(samples, features, placed, np.concatenate(unlabelled), sources, space, counts)


def _note(placed: Array, space: FeatureSpace) -> str:
    if placed.all():
        return ""
    if space.context:
        return "Samples with no position teach colour only, not texture."
    if placed.any():
        return "Some classes have only samples with no position, so only colour is used."
    return "The samples have no position, so only their own values are used, not texture."
