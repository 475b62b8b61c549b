"""How far an image's map can be trusted where nobody has looked, and why. It is judged from the fixed subsample."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import single_threaded_blas
from bayesbrush.data.calibration import PixelSize, length_unit
from bayesbrush.model.adaptation.colours import Colours
from bayesbrush.model.adaptation.reference import Reference
from bayesbrush.predict.predictor import Predictor

_MOST_PIXELS = 4000
_UNLIKE_QUANTILE = 0.02  # a pixel is unlike every class if it fits worse than all but this share of painted images'
_MANY_UNLIKE = 0.1
_CLEAR_IMPROVEMENT = 0.3  # nats a pixel, gained by correcting the lighting
_OTHER_EXPOSURE, _OTHER_BALANCE, _OTHER_SIZE = 1.1, 1.08, 1.25  # ratios


@dataclass(frozen=True)
class Review:
    trust: float = 0.0  # from 0 to 1. It ranks one model's images, and is not an accuracy
    reason: str = "not reviewed"  # in one line
    warnings: tuple[str, ...] = ()
    lighting_shift: bool = False  # whether `adapt` is off, and would allow for something that was seen
    painted: bool = False  # whether the model learnt from this image


def review(predictor: Predictor, names: Mapping[int, str] | None = None) -> Review:
    """`names` are the classes', by id."""
    image, reference = predictor.image, predictor.model.reference
    if not image.probe.size:
        return Review(0.0, "holds no data", ("holds no data",))
    with single_threaded_blas:
        colours = Colours.of(image.probe)
        features = predictor.store.probe(predictor.corrected_image, predictor.model.space)
        features = features[:, np.random.default_rng(0).permutation(features.shape[1])[:_MOST_PIXELS]]
        unlike = _share_unlike(predictor, features)
        sureness = float(predictor.adapted_model.posteriors(features, predictor.priors).max(axis=0).mean())
        trust = sureness * (1 - unlike)
        if reference and reference.find(colours):
            return Review(trust, "painted", painted=True)
        lighting = _lighting_warnings(reference, colours) if reference and not reference.adapt else []
    warnings = [*lighting]
    if reference:
        warnings += _size_warnings(reference, image.metadata.pixel_size)
    if unlike >= _MANY_UNLIKE:
        warnings.append(f"{unlike:.0%} unlike any class")
    return Review(trust, "; ".join(warnings) or "like the painted images", tuple(warnings), bool(lighting))


def _share_unlike(predictor: Predictor, features: Array) -> float:
    model = predictor.model
    if model.reference is None:
        own = model.log_likelihoods(features[: model.space.own.stop])
        return float((own.max(axis=0) < model.experts[0].log_uniform).mean())
    usual = model.log_likelihoods(model.reference.features.T).max(axis=0)
    return float((model.log_likelihoods(features).max(axis=0) < np.quantile(usual, _UNLIKE_QUANTILE)).mean())


def _lighting_warnings(reference: Reference, colours: Colours) -> list[str]:
    if not reference.images:
        return []
    match = reference.matcher.match(colours)
    if match.improvement < _CLEAR_IMPROVEMENT:
        return []
    warnings, exposure = [], float(np.exp(np.log(match.brightness).mean()))
    if max(exposure, 1 / exposure) > _OTHER_EXPOSURE:
        warnings.append(f"{'darker' if exposure < 1 else 'brighter'} than the painted images")
    if max(match.brightness) / min(match.brightness) > _OTHER_BALANCE:
        warnings.append("another colour balance than the painted images")
    return warnings


def _size_warnings(reference: Reference, size: PixelSize | None) -> list[str]:
    if size is None or not length_unit(size.unit):
        return []
    stated = (image.pixel_size for image in reference.images)
    sizes = [other.to(size.unit) for other in stated if other and length_unit(other.unit)]
    if not sizes or any(1 / _OTHER_SIZE < (other.area / size.area) ** 0.5 < _OTHER_SIZE for other in sizes):
        return []
    return [f"pixels of {size.width:.3g} {size.unit}, where the painted images have {sizes[0].width:.3g} {size.unit}"]
