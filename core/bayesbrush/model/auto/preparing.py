"""From samples and their images to what `auto` learns from."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.channels import Channels
from bayesbrush.data.image import Image
from bayesbrush.data.samples import Samples
from bayesbrush.model.adaptation.reference import describe_painted, in_one_light
from bayesbrush.model.auto.features.measuring import Measurer
from bayesbrush.model.auto.features.scale import new_texture_space
from bayesbrush.model.auto.features.space import TextureSpace
from bayesbrush.model.auto.kept import WINDOW, KeptFeatures, KeptImage
from bayesbrush.model.auto.lighting import CautiousReference
from bayesbrush.model.auto.model import AutoModel
from bayesbrush.model.auto.training_set import AutoTrainingSet, Context
from bayesbrush.model.features.space import new_space
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.settings import Settings
from bayesbrush.model.training_set import subsampled

MOST_SAMPLES = 2000  # a class
MOST_UNLABELLED = 4000
_MOST_WINDOWS, _MOST_WINDOWS_A_CLASS = 160, 32
_MOST_IMAGES_PROBED = 8
_MOST_PIXELS_CACHED = 30_000_000  # of several painted images together


def prepare_auto(
    samples: Samples,
    channels: Channels,
    settings: Settings,
    images: Mapping[int, Image],
    store: FeatureStore,
    kept: KeptFeatures | None,
    like: AutoModel | None,
) -> AutoTrainingSet:
    """An image that is not in `images` is stood in for by `kept`, and all are then measured as it was.

    Failing that, its samples teach only their own values.
    """
    counts, stroke_sizes = np.bincount(samples.class_ids, minlength=256), np.bincount(samples.strokes)
    space, texture = (like.space, like.texture) if like else (None, None)
    stand_ins: dict[int, KeptImage] = {}
    if kept and (texture and texture.key == kept.texture.key if like else _suits(kept.texture, channels, settings)):
        stand_ins = {key: kept.images[key] for key in samples.images if key in kept.images and key not in images}
        if stand_ins:
            space, texture, samples = kept.texture.pixels, kept.texture, _thinned_to_kept(samples, stand_ins)
    samples = subsampled(samples, MOST_SAMPLES, settings.seed)

    remembered = {key: image.painted for key, image in stand_ins.items() if image.painted}
    # Rows of a table tell little of an image's lighting, so they are matched to it only when that is asked for.
    adapt = bool(settings.adapt) or (
        settings.adapts and any(key in images or key in remembered for key in samples.images)
    )
    painted = describe_painted(samples, images, remembered, adapt)
    samples, relit = in_one_light(samples, images, painted)
    if space is None:
        space = replace(new_space(samples, channels, settings, relit), standardised=True)
        if len(at_hand := samples[_placed(samples, images, {})]):
            texture = new_texture_space(space, at_hand, relit, settings.scale)
    if texture and texture.in_depth and settings.adapts:
        relit = CautiousReference(tuple(painted.values()), np.empty(0), adapt=True).volumes(images)

    samples = space.without_outliers(samples)
    features, placed = space.of_values(samples.values.T).T, _placed(samples, images, stand_ins)
    context = None
    if texture and samples[placed].classes == samples.classes:
        sizes = stroke_sizes[samples.strokes] / np.bincount(samples.strokes)[samples.strokes]
        context = _context(samples, features, sizes, placed, texture, relit, stand_ins, store)
    lost, note = samples[~placed].images, _note(placed, context is not None)
    return AutoTrainingSet(samples, features.astype(np.float64), space, counts, painted, lost, context, note)


def _suits(texture: TextureSpace, channels: Channels, settings: Settings) -> bool:
    """Whether these settings ask for the features that were measured earlier."""
    pixel = texture.pixels.pixel
    return (
        len(pixel.channels.names) == len(channels.names)
        and (pixel.colour_space, pixel.chosen) == (settings.colour_space, settings.channels)
        and settings.scale in ("auto", texture.scale)
    )


def _thinned_to_kept(samples: Samples, stand_ins: dict[int, KeptImage]) -> Samples:
    """A stroke that has kept samples is cut down to those, so that subsampling chooses no others from it."""
    is_kept = _placed(samples, {}, stand_ins)
    return samples[is_kept | ~np.isin(samples.strokes, samples.strokes[is_kept])]


def _placed(samples: Samples, images: Mapping[int, Image], stand_ins: dict[int, KeptImage]) -> Array:
    """(n,) whether each sample's context can be had."""
    found = np.zeros(len(samples), bool)
    for image_id in samples.images:
        here = samples.image_ids == image_id
        if image_id in stand_ins:
            found[here] = stand_ins[image_id].find(samples.x[here], samples.y[here]) >= 0
        elif image_id in images:
            found[here] = True
    return found


def _context(
    samples: Samples,
    own: Array,
    sizes: Array,
    placed: Array,
    texture: TextureSpace,
    images: Mapping[int, Image],
    stand_ins: dict[int, KeptImage],
    store: FeatureStore,
) -> Context:
    features = np.full((len(samples), len(texture.names)), np.nan, np.float32)
    image_ids = samples[placed].images
    probed = image_ids[:_MOST_IMAGES_PROBED]
    # Twice what a fit uses in all, so that enough is left when images are held out.
    quota = min(MOST_UNLABELLED, 2 * MOST_UNLABELLED // len(probed))
    per_class = min(max(_MOST_WINDOWS // len(samples.classes), 1), _MOST_WINDOWS_A_CLASS)
    wants_window = np.zeros(len(samples), bool)
    wants_window[np.flatnonzero(placed)[samples[placed].fair_subsample(per_class, seed=0)]] = True

    unlabelled, windowed, windows = [], [], []
    for image_id in image_ids:
        checkpoint()
        here = np.flatnonzero(placed & (samples.image_ids == image_id))
        x, y = samples.x[here], samples.y[here]
        if (found := stand_ins.get(image_id)) is None:
            image = images[image_id]
            if len(image_ids) > 1 and len(image_ids) * image.bounds.area > _MOST_PIXELS_CACHED:
                store = store.keeping_no_tiles()
            found = _measured(Measurer(image, texture, store), x, y, wants_window[here], image_id in probed)
            del image  # or two images would be held at once
        rows = found.find(x, y)
        features[here] = found.features[rows]
        has_window = np.isin(rows, found.windowed)
        windowed.append(here[has_window])
        windows.append(found.windows[np.searchsorted(found.windowed, rows[has_window])])
        unlabelled.append(found.unlabelled[: quota if image_id in probed else 0])
    features[:, texture.colour_rows] = own

    window_numbers = np.full(len(samples), -1)
    window_numbers[np.concatenate(windowed)] = np.arange(sum(map(len, windowed)))
    sources = np.repeat(image_ids, [len(rows) for rows in unlabelled])
    return Context(
        texture, features, sizes, window_numbers, np.concatenate(windows), np.concatenate(unlabelled), sources
    )


def _measured(measurer: Measurer, x: Array, y: Array, wants_window: Array, with_unlabelled: bool) -> KeptImage:
    working = measurer.working
    (height, width, _), cell, size = working.image.shape, working.cell_size, len(working.space.names)
    unlabelled = measurer.probe().T if with_unlabelled else np.empty((0, size), np.float32)

    def around(places: Array, pitch: float, end: int) -> Array:
        """A window stays in its sample's cell, so that no other has to be measured."""
        middles, offsets = places[wants_window, None], np.rint(2 * pitch * (np.arange(WINDOW) - WINDOW // 2))
        first = middles // cell * cell
        return np.asarray((middles + offsets.astype(int)).clip(first, np.minimum(first + cell, end) - 1))

    squares = around(y, working.pitch[0], height)[:, :, None] * width + around(x, working.pitch[1], width)[:, None]
    found = measurer.at(np.concatenate([y * width + x, squares.ravel()])).T
    windows = found[len(x) :].reshape(-1, WINDOW**2, found.shape[1])
    return KeptImage(x, y, found[: len(x), :size], unlabelled, np.flatnonzero(wants_window), windows)


def _note(placed: Array, has_context: bool) -> str:
    if placed.all():
        return ""
    if has_context:
        return "Samples with no position teach colour only, not texture."
    if placed.any():
        return "Some classes have only samples with no position, so only colour is used."
    return "The samples have no position, so only their own values are used, not texture."
