"""How far an image's map can be trusted where nobody has looked, and why. It is judged from the fixed subsample.

Posteriors say what mIoU a map should expect. They are too sure where an image is unlike the painted ones, so the map is
also held against a second opinion: the posteriors of a model that allows for the difference.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import single_threaded_blas
from bayesbrush.data.calibration import PixelSize, length_unit
from bayesbrush.model.adaptation.colours import Colours, colours_of
from bayesbrush.model.adaptation.drift import steady_match
from bayesbrush.model.adaptation.matching import Match
from bayesbrush.model.adaptation.refitting import subsample, widened
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.densities.experts import without_depth
from bayesbrush.model.features.patches import MOST_MAGNIFICATION
from bayesbrush.model.fitted import Model
from bayesbrush.predict.predictor import Predictor

_UNLIKE_QUANTILE = 0.005  # a pixel is unlike every class if it fits worse than all but this share of the painted ones
_MANY_UNLIKE, _OTHER_TEXTURE = 0.1, 0.4  # shares of pixels: unlike in their own values, and in their context
_UNLIKE_PENALTY = 0.2  # the share of trust that goes when every pixel is unlike
_CLEAR_IMPROVEMENT = 0.4  # nats a pixel, gained by correcting the lighting
_OTHER_EXPOSURE, _OTHER_BALANCE, _OTHER_SIZE = 1.1, 1.08, 1.25  # ratios
_OTHER_AREA = 1.7  # the ratio of a class's area in two opinions that is worth a warning
_SMALL_SHARE = 0.01  # of the image, added to both areas so that specks give none
_LESS_SURE = 0.15  # in expected mIoU, below that of the painted images
_FEW_PIXELS = 3  # a class that is expected to have no more than this is absent, and is not scored
_MOST_IN_REASON = 3
_DRAWN = 1500


@dataclass(frozen=True)
class Review:
    trust: float = 0.0  # from 0 to 1. It ranks one model's images, and is not an accuracy
    reason: str = "not reviewed"  # in one line
    warnings: tuple[str, ...] = ()
    lighting_shift: bool = False  # whether `adapt` is off, and would allow for something that was seen
    painted: bool = False  # whether the model learnt from this image


def review(predictor: Predictor, names: Mapping[int, str] | None = None) -> Review:
    """`names` are the classes', by id."""
    image, model, reference = predictor.image, predictor.model, predictor.model.reference
    if (colours := colours_of(image)) is None:
        return Review(0.0, "holds no data", ("holds no data",))
    if reference and reference.find(colours):
        return Review(1.0, "painted", painted=True)
    if image.is_blank:
        return Review(0.0, "blank: all one colour", ("blank: all one colour",))

    if lacks_depth := model.lacks_depth(image):
        model = replace(model, experts=without_depth(model.experts))
    with single_threaded_blas:
        features = subsample(predictor.store.probe(predictor.corrected_image, model.space))
        painted = reference.features.T if reference else _drawn_features(model)
        own = predictor.adapted_model.posteriors(features, predictor.priors)
        shift = _lighting_shift(predictor, colours)
        if shift:
            features = subsample(predictor.store.probe(shift.lighting.on_image(image), model.space))
        lenient = widened(model, painted, features) if model.space.context and painted is not None else model
        second = lenient.posteriors(features, predictor.priors)
        unlike = _share_unlike(lenient, painted, features)
        unlike_in_colour = _share_unlike(model, painted, features[: model.space.own.stop])
        usual = None if painted is None else model.posteriors(painted)

    mapped = own.argmax(axis=0)
    sureness = _expected_miou(mapped, own)
    trust = (sureness + _expected_miou(mapped, second)) / 2 * (1 - _UNLIKE_PENALTY * unlike)
    lighting = _lighting_warnings(shift) if shift else []
    warnings = lighting + (_size_warnings(model, image.metadata.pixel_size))
    if lacks_depth:
        warnings.append("no planes near it, where the painted images are volumes")
    if unlike_in_colour >= _MANY_UNLIKE:
        warnings.append(f"{unlike_in_colour:.0%} unlike any class")
    elif unlike >= _OTHER_TEXTURE:
        warnings.append("another texture than the painted images")
    warnings += _area_warnings(mapped, second, model.class_ids, names or {})
    if usual is not None and sureness < _expected_miou(usual.argmax(axis=0), usual) - _LESS_SURE:
        warnings.append("classes less distinct than in the painted images")
    reason = "; ".join(warnings[:_MOST_IN_REASON]) or "like the painted images"
    return Review(trust, reason, tuple(warnings), bool(lighting))


def _lighting_shift(predictor: Predictor, colours: Colours) -> Match | None:
    reference = predictor.model.reference
    if not reference or reference.adapt or not reference.images:
        return None
    match = steady_match(reference.matcher, predictor.image, colours)
    return match if match.improvement >= _CLEAR_IMPROVEMENT else None


def _drawn_features(model: Model) -> Array | None:
    """For a model that does not remember its painted images: (D, n) features drawn from its components."""
    expert, rng = model.experts[-1], np.random.default_rng(0)
    if not isinstance(expert.densities, Mixtures) or expert.size < model.space.size:
        return None
    drawn = []
    for mixture in expert.densities.classes:
        counts = np.ceil(mixture.weights * _DRAWN / len(model.class_ids)).astype(int)
        for count, mean, covariance in zip(counts, mixture.means, mixture.covariances, strict=True):
            drawn.append(rng.multivariate_normal(mean, covariance, count, method="cholesky"))
    return np.concatenate(drawn).T


def _expected_miou(mapped: Array, posteriors: Array) -> float:
    """Of (n,) mapped rows, if the truth were drawn from these (K, n) posteriors."""
    count = len(posteriors)
    overlaps = np.bincount(mapped, posteriors[mapped, np.arange(len(mapped))], count)
    unions = np.bincount(mapped, minlength=count) + posteriors.sum(axis=1) - overlaps
    return float((overlaps / (unions + _FEW_PIXELS)).sum() / (unions / (unions + _FEW_PIXELS)).sum())


def _share_unlike(model: Model, painted: Array | None, features: Array) -> float:
    """`features` may be a pixel's own block alone."""
    least = model.experts[0].log_uniform
    if painted is not None:
        least = float(np.quantile(model.log_likelihoods(painted[: len(features)]).max(axis=0), _UNLIKE_QUANTILE))
    return float((model.log_likelihoods(features).max(axis=0) < least).mean())


def _lighting_warnings(match: Match) -> list[str]:
    warnings, exposure = [], float(np.median(match.brightness))
    if max(exposure, 1 / exposure) > _OTHER_EXPOSURE:
        warnings.append(f"{'darker' if exposure < 1 else 'brighter'} than the painted images")
    if max(match.brightness) / min(match.brightness) > _OTHER_BALANCE:
        warnings.append("another colour balance than the painted images")
    return warnings


def _area_warnings(mapped: Array, second: Array, class_ids: tuple[int, ...], names: Mapping[int, str]) -> list[str]:
    """About the class on whose area the two opinions differ most."""
    here, there = (np.bincount(rows, minlength=len(second)) / len(rows) for rows in (mapped, second.argmax(axis=0)))
    differences = np.abs(np.log((here + _SMALL_SHARE) / (there + _SMALL_SHARE)))[: len(class_ids)]
    row = int(differences.argmax())
    if differences[row] < np.log(_OTHER_AREA):
        return []
    name = names.get(class_ids[row], f"class {class_ids[row]}")
    return [f"may show too {'little' if here[row] < there[row] else 'much'} {name}"]


def _size_warnings(model: Model, size: PixelSize | None) -> list[str]:
    if model.reference is None or size is None or not length_unit(size.unit):
        return []
    # A model that measures texture at its trained size makes up for much.
    allowed = MOST_MAGNIFICATION if model.space.pixel_size else _OTHER_SIZE
    stated = (image.pixel_size for image in model.reference.images)
    sizes = [other.to(size.unit) for other in stated if other and length_unit(other.unit)]
    if not sizes or any(1 / allowed <= (other.area / size.area) ** 0.5 <= allowed for other in sizes):
        return []
    return [f"pixels of {size.width:.3g} {size.unit}, where the painted images have {sizes[0].width:.3g} {size.unit}"]
