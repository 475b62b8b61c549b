"""The fits of formats 1 and 2 in today's form. They need none of their images for it."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.samples import Samples
from bayesbrush.io.project.archive import ArchiveReader
from bayesbrush.io.project.stored_features import StoredSpace, restore_space
from bayesbrush.model.adaptation.reference import Reference
from bayesbrush.model.auto.constants import CONSTANTS
from bayesbrush.model.auto.features.filters import squashed
from bayesbrush.model.auto.features.texture import CURVATURE_GAINS, texture_names
from bayesbrush.model.auto.kept import WINDOW
from bayesbrush.model.auto.model import AutoModel
from bayesbrush.model.model import Model

Json = dict[str, Any]

_DRAWN = 1500
_TRUST = 0.35  # that of a usual few strokes


def model_of_format_2(old: Json, is_auto: bool, archive: ArchiveReader) -> Json:
    colour, *others = old["experts"]
    model = old | {"space": _space(old), "densities": colour["densities"], "flat": colour["flat"]}
    if not is_auto:
        return model
    if not old["context"]:  # its calibration was in its one expert's weight
        auto: Json = {"temperature": 1 / colour["weight"], "colour_weight": 1, "texture": None, "experts": []}
        return model | {"auto": auto | {"network": None, "edge_weight": 0}}
    texture, start = _texture(old, archive), colour["size"]
    for expert in others:
        expert["features"] = texture["features"][start : start + expert["size"]]
        start += expert["size"]
    if _is_texture_1(old):
        _squash_curvatures(others[0], archive)
        if old.get("reference"):
            old["reference"]["features"] = _converted(old["reference"]["features"], texture["features"], archive)
    auto = {"temperature": CONSTANTS.temperature.at(_TRUST), "edge_weight": CONSTANTS.edge_weight.at(_TRUST)}
    auto |= {"colour_weight": colour["weight"], "texture": texture, "experts": others, "network": None}
    return model | {"auto": auto}


def kept_of_format_2(old: Json, archive: ArchiveReader) -> Json:
    texture = _texture(old, archive)
    width = len(texture["features"]) + len(_channel_names(old, archive))
    for image in old["images"].values():
        image["windowed"], image["windows"] = (
            archive.add(np.empty(0, int)),
            archive.add(np.empty((0, WINDOW**2, width))),
        )
        for name in ("features", "unlabelled") if _is_texture_1(old) else ():
            image[name] = _converted(image[name], texture["features"], archive)
    return {"space": _space(old), "texture": texture, "images": old["images"]}


def with_reference(model: Model, samples: Samples) -> Model:
    """Release 1.0 kept no pixels of the painted images. Its samples stand for them, or draws from its densities."""
    if not (isinstance(model, AutoModel) and model.experts.context):
        typical = model.space.of_values(samples.values.T).T.astype(np.float64)
        return replace(model, reference=Reference.of({}, typical, adapt=False))
    rng, drawn = np.random.default_rng(0), []
    for mixture in model.experts.context.densities.classes:
        counts = np.ceil(mixture.weights * _DRAWN / len(model.class_ids)).astype(int)
        for count, mean, covariance in zip(counts, mixture.means, mixture.covariances, strict=True):
            drawn.append(rng.multivariate_normal(mean, covariance, count, method="cholesky"))
    context = np.concatenate(drawn, dtype=np.float32)
    return replace(model, reference=Reference.of({}, np.hstack([context[:, : len(model.space.names)], context]), False))


def _space(old: Json) -> Json:
    return {name: old.get(name) for name in ("pixel", "offset", "scale", "axes", "standardised", "limits")}


def _is_texture_1(old: Json) -> bool:
    return bool((old.get("recipe") or {"name": "texture-1"})["name"] == "texture-1")


def _channel_names(old: Json, archive: ArchiveReader) -> tuple[str, ...]:
    return restore_space(msgspec.convert(_space(old), StoredSpace), archive).names


def _texture(old: Json, archive: ArchiveReader) -> Json:
    if _is_texture_1(old):
        own = _channel_names(old, archive)
        return {"features": [*own, *texture_names(own)], "scale": 1, "pixel_size": None}
    names = [name for block in old["recipe"]["blocks"].values() for name in block]
    return {"features": names, "scale": old["recipe"]["scale"], "pixel_size": old.get("pixel_size")}


def _curvature_gains(names: list[str]) -> dict[int, float]:
    """By column. `texture-1` left these four features as they were, and they are now multiplied and squashed."""
    sides = ("most", "least")
    return {
        names.index(f"{side} curvature σ{sigma}"): gain for sigma, gain in CURVATURE_GAINS.items() for side in sides
    }


def _converted(name: str, names: list[str], archive: ArchiveReader) -> str:
    """(n, D) features of `texture-1`, which had no working scale, so that a pixel's own channels stood for it too."""
    old = archive.array(name, (None, None))
    features = np.hstack([old[:, : len(names) - old.shape[1]], old])
    for column, gain in _curvature_gains(names).items():
        features[:, column] = squashed(gain * features[:, column])
    return archive.add(features)


def _squash_curvatures(expert: Json, archive: ArchiveReader) -> None:
    """Each component takes the mean and covariance that its points have once squashed, by Gauss-Hermite quadrature."""
    nodes, weights = np.polynomial.hermite_e.hermegauss(41)
    weights /= weights.sum()
    size, log_slopes = expert["size"], []
    for mixture in expert["densities"]:
        means = archive.array(mixture["means"], (None, size))
        covariances = archive.array(mixture["covariances"], (len(means), size, size))
        slopes, variances = np.ones_like(means), np.diagonal(covariances, axis1=1, axis2=2).copy()
        for column, gain in _curvature_gains(expert["features"]).items():
            deviations = np.sqrt(variances[:, column].clip(1e-30))
            values: Array = squashed(gain * (means[:, column, None] + deviations[:, None] * nodes))
            means[:, column], slopes[:, column] = values @ weights, values * nodes @ weights / deviations
            variances[:, column] = (values - means[:, column, None]) ** 2 @ weights
        covariances = covariances * slopes[:, :, None] * slopes[:, None]
        covariances[:, range(size), range(size)] = variances
        mixture["means"], mixture["covariances"] = archive.add(means), archive.add(covariances)
        log_slopes.append(np.log(slopes.clip(1e-30)).sum(axis=1).mean())
    expert["flat"] -= float(np.mean(log_slopes))
