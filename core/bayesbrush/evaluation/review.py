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
from bayesbrush.data.image import Image
from bayesbrush.model.adaptation.colours import Colours, colours_of
from bayesbrush.model.adaptation.drift import steady_match
from bayesbrush.model.adaptation.matching import Match
from bayesbrush.model.auto.adaptation import MOST_PIXELS, share_unlike, widened
from bayesbrush.model.auto.features.measuring import Measurer
from bayesbrush.model.auto.features.space import MOST_MAGNIFICATION
from bayesbrush.model.auto.model import AutoModel, texture_of
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.model import Model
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
_SURE = 0.9  # a pixel whose best posterior is lower is in doubt
NOT_CHECKED = "no warning, but not checked"


@dataclass(frozen=True)
class Review:
    trust: float = 0.0  # from 0 to 1. It ranks one model's images, and is not an accuracy
    reason: str = "not reviewed"  # in one line
    warnings: tuple[str, ...] = ()
    lighting_shift: bool = False  # whether it seems to be lit otherwise, and that was not corrected
    painted: bool = False  # whether the model learnt from this image


def review(predictor: Predictor, names: Mapping[int, str] | None = None) -> Review:
    """`names` are the classes', by id."""
    image, model, reference = predictor.image, predictor.model, predictor.model.reference
    assert reference, "every fitted model has one"
    if (colours := colours_of(image)) is None:
        return Review(0.0, "holds no data", ("holds no data",))
    if reference.find(colours) or predictor.hand_work.strokes:
        return Review(1.0, "painted", painted=True)
    if image.is_blank:
        return Review(0.0, "blank: all one colour", ("blank: all one colour",))

    model = model.for_planes_of(image) if isinstance(model, AutoModel) else model
    lacks_depth, painted = model is not predictor.model, reference.features.T
    with single_threaded_blas:
        features = _typical_features(model, predictor.corrected_image, predictor.store)
        own = _posteriors(predictor.adapted, features)
        if shift := _lighting_shift(predictor, colours):
            features = _typical_features(model, shift.lighting.on_image(image), predictor.store)
        lenient = replace(model, priors=predictor.adapted.priors)
        if isinstance(lenient, AutoModel) and lenient.texture:
            experts, _ = widened(lenient.experts, painted, features, lenient.constants)
            lenient = replace(lenient, experts=experts, network=None)  # the network knows only the painted images
        second, usual = _posteriors(lenient, features), _posteriors(model, painted)
        scores = lenient.experts.scores if isinstance(lenient, AutoModel) else lenient.log_likelihoods
        unlike, own_rows = share_unlike(scores, painted, features, _UNLIKE_QUANTILE), len(model.space.names)
        unlike_in_colour = share_unlike(
            model.log_likelihoods, painted[:own_rows], features[:own_rows], _UNLIKE_QUANTILE
        )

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
    if sureness < _expected_miou(usual.argmax(axis=0), usual) - _LESS_SURE:
        warnings.append("classes less distinct than in the painted images")
    reason = (
        "; ".join(warnings[:_MOST_IN_REASON])
        or f"{NOT_CHECKED}, and {(own.max(axis=0) < _SURE).mean():.0%} is in doubt"
    )
    return Review(trust, reason, tuple(warnings), bool(lighting))


def _lighting_shift(predictor: Predictor, colours: Colours) -> Match | None:
    reference = predictor.model.reference
    if not reference or not reference.images or predictor.model.lighting_of(predictor.image):
        return None
    match = steady_match(reference.matcher, predictor.image, colours)
    return match if match.improvement >= _CLEAR_IMPROVEMENT else None


def _typical_features(model: Model, image: Image, store: FeatureStore) -> Array:
    """(D, n), of enough pixels to judge an image by."""
    if texture := texture_of(model):
        return Measurer(image, texture, store).probe()[:, :MOST_PIXELS]
    chosen = np.random.default_rng(0).permutation(np.flatnonzero(model.space.ordinary(image.probe)))[:MOST_PIXELS]
    return model.space.of_values(image.probe[:, chosen])


def _posteriors(model: Model, features: Array) -> Array:
    return model.context_posteriors(features) if isinstance(model, AutoModel) else model.posteriors(features)


def _expected_miou(mapped: Array, posteriors: Array) -> float:
    """Of (n,) mapped rows, if the truth were drawn from these (K, n) posteriors."""
    count = len(posteriors)
    overlaps = np.bincount(mapped, posteriors[mapped, np.arange(len(mapped))], count)
    unions = np.bincount(mapped, minlength=count) + posteriors.sum(axis=1) - overlaps
    return float((overlaps / (unions + _FEW_PIXELS)).sum() / (unions / (unions + _FEW_PIXELS)).sum())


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
    allowed = MOST_MAGNIFICATION if (texture := texture_of(model)) and texture.pixel_size else _OTHER_SIZE
    stated = (image.pixel_size for image in model.reference.images)
    sizes = [other.to(size.unit) for other in stated if other and length_unit(other.unit)]
    if not sizes or any(1 / allowed <= (other.area / size.area) ** 0.5 <= allowed for other in sizes):
        return []
    return [f"pixels of {size.width:.3g} {size.unit}, where the painted images have {sizes[0].width:.3g} {size.unit}"]
