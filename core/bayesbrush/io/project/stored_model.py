"""The fitted model as a project file holds it. Text fields name arrays in the archive."""

import re

import msgspec
import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush.data.channels import TABLE_DEPTH, Channels
from bayesbrush.data.image import ArrayImage
from bayesbrush.io.project.archive import ArchiveReader, ArchiveWriter
from bayesbrush.model.densities import Densities
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.model.densities.experts import Expert
from bayesbrush.model.densities.histogram import Histograms
from bayesbrush.model.densities.mixture import MixtureFit
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.patches import FeatureSpace
from bayesbrush.model.features.pixel import PixelFeatures
from bayesbrush.model.fitted import Model
from bayesbrush.model.settings import Settings

_DAMAGED = "its fitted model is damaged"
# Far above any that a fit gives, and low enough to keep votes finite in float32.
_LARGEST_WEIGHT = 1e4
_LARGEST_FLAT = 1e9


class _Mixture(msgspec.Struct):
    weights: str
    means: str
    covariances: str
    dof: float | None


class _Histograms(msgspec.Struct):
    low: str
    high: str
    counts: str


class _Expert(msgspec.Struct):
    densities: list[_Mixture] | _Histograms
    size: int
    flat: float
    weight: float


class _Fit(msgspec.Struct):
    start: _Mixture
    trace: tuple[float, ...]
    bic: dict[int, float]


class _Pixel(msgspec.Struct):
    layout: Channels
    colour_space: str
    channels: tuple[int, ...] | None


class StoredModel(msgspec.Struct):
    class_ids: tuple[int, ...]
    pixel: _Pixel
    offset: str
    scale: str
    axes: str | None
    standardised: bool
    context: bool
    experts: list[_Expert]
    priors: str
    priors_from_image: bool
    something_else: float
    smoothing: float
    fits: list[_Fit]
    note: str


def store_model(model: Model, archive: ArchiveWriter) -> StoredModel:
    def mixture(found: Mixture) -> _Mixture:
        return _Mixture(archive.add(found.weights), archive.add(found.means), archive.add(found.covariances), found.dof)

    def densities(found: Densities) -> list[_Mixture] | _Histograms:
        if isinstance(found, Histograms):
            return _Histograms(archive.add(found.low), archive.add(found.high), archive.add(found.counts))
        assert isinstance(found, Mixtures)
        return list(map(mixture, found.classes))

    space, basis = model.space, model.space.basis
    return StoredModel(
        model.class_ids,
        _Pixel(space.pixel.channels, space.pixel.colour_space, space.pixel.chosen),
        archive.add(basis.offset),
        archive.add(basis.scale),
        None if basis.axes is None else archive.add(basis.axes),
        space.standardised,
        space.context,
        [_Expert(densities(e.densities), e.size, e.flat, e.weight) for e in model.experts],
        archive.add(model.priors),
        model.priors_from_image,
        model.something_else,
        model.smoothing,
        [_Fit(mixture(fit.start), fit.trace, fit.bic) for fit in model.fits],
        model.note,
    )


def restore_model(stored: StoredModel, archive: ArchiveReader) -> Model:
    def mixture(found: _Mixture, size: int) -> Mixture:
        weights = archive.array(found.weights, (None,))
        if not (_are_shares(weights) and (found.dof is None or found.dof > 0)):
            raise ValueError(_DAMAGED)
        means = archive.array(found.means, (len(weights), size))
        return Mixture(weights, means, archive.array(found.covariances, (len(weights), size, size)), found.dof)

    def densities(found: list[_Mixture] | _Histograms, size: int) -> Densities:
        if isinstance(found, list):
            return Mixtures(tuple(mixture(entry, size) for entry in found))
        low, high = archive.array(found.low, (size,)), archive.array(found.high, (size,))
        counts = archive.array(found.counts, (len(stored.class_ids), *[None] * size), "u")
        if len(set(counts.shape[1:])) != 1 or not (high > low).all():
            raise ValueError(_DAMAGED)
        return Histograms(low, high, counts)

    # The settings that these came from know their limits.
    Settings(
        channels=stored.pixel.channels,
        colour_space=stored.pixel.colour_space,
        smoothing=stored.smoothing,
        something_else=stored.something_else,
    )
    pixel = PixelFeatures(stored.pixel.layout, stored.pixel.colour_space, stored.pixel.channels)
    size = len(pixel.names)
    axes = None if stored.axes is None else archive.array(stored.axes, (None, size))
    basis = Basis(archive.array(stored.offset, (size,)), archive.array(stored.scale, (size,)), axes)
    experts = tuple(Expert(densities(e.densities, e.size), e.size, e.flat, e.weight) for e in stored.experts)
    fitted = experts[0].densities.classes if stored.fits and isinstance(experts[0].densities, Mixtures) else ()
    model = Model(
        stored.class_ids,
        FeatureSpace(pixel, basis, stored.standardised, stored.context),
        experts,
        archive.array(stored.priors, (len(stored.class_ids),)),
        stored.priors_from_image,
        stored.something_else,
        stored.smoothing,
        tuple(MixtureFit(m, mixture(f.start, size), f.trace, f.bic) for m, f in zip(fitted, stored.fits, strict=True)),
        stored.note,
    )
    _try_out(model)
    return model


def _try_out(model: Model) -> None:
    """A model whose parts do not agree must fail here, and not in the middle of someone's batch."""
    channels, sizes = model.space.pixel.channels, [expert.size for expert in model.experts]
    if not (
        are_sound_channels(channels)
        and _are_shares(model.priors)
        and (model.space.basis.scale > 0).all()
        and all(0 < expert.weight < _LARGEST_WEIGHT and abs(expert.flat) < _LARGEST_FLAT for expert in model.experts)
    ):
        raise ValueError(_DAMAGED)
    pixel = ArrayImage(np.zeros((1, 1, len(channels.names))))
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        features = model.space.patch(pixel, Box(0, 0, 1, 1)).columns()
        posteriors = model.posteriors(features)
    if (
        posteriors.shape != (len(model.outcome_ids), 1)
        or not np.isfinite(posteriors).all()
        or (sizes[0], sizes[-1]) != (len(model.space.names), len(features))
    ):
        raise ValueError(_DAMAGED)


def are_sound_channels(channels: Channels) -> bool:
    depth = rf"(signed )?[1-9]\d?-bit|floating-point|integer|{TABLE_DEPTH}"
    return bool(channels.names and channels.peak >= 0 and re.fullmatch(depth, channels.depth))


def _are_shares(values: Array) -> bool:
    return bool(((values >= 0) & (values <= 1)).all() and abs(values.sum() - 1) < 1e-4)
