"""The fitted model as a project file holds it. Text fields name arrays in the archive."""

import msgspec
import numpy as np

from bayesbrush.densities import Densities
from bayesbrush.densities.components import Mixture, Mixtures
from bayesbrush.densities.experts import Expert
from bayesbrush.densities.histogram import Histograms
from bayesbrush.densities.mixture import MixtureFit
from bayesbrush.features.basis import Basis
from bayesbrush.features.patches import FeatureSpace
from bayesbrush.features.pixel import PixelFeatures
from bayesbrush.geometry import Window
from bayesbrush.image import ArrayImage
from bayesbrush.io.archive import ArchiveReader, ArchiveWriter
from bayesbrush.model import Model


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


class StoredModel(msgspec.Struct):
    class_ids: tuple[int, ...]
    pixel: PixelFeatures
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
        space.pixel,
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
        means = archive.array(found.means, (len(weights), size))
        return Mixture(weights, means, archive.array(found.covariances, (len(weights), size, size)), found.dof)

    def densities(found: list[_Mixture] | _Histograms, size: int) -> Densities:
        if isinstance(found, list):
            return Mixtures(tuple(mixture(entry, size) for entry in found))
        low, high = archive.array(found.low, (size,)), archive.array(found.high, (size,))
        return Histograms(low, high, archive.array(found.counts, None, "u"))

    size = len(stored.pixel.names)
    axes = None if stored.axes is None else archive.array(stored.axes, (None, size))
    basis = Basis(archive.array(stored.offset, (size,)), archive.array(stored.scale, (size,)), axes)
    experts = tuple(Expert(densities(e.densities, e.size), e.size, e.flat, e.weight) for e in stored.experts)
    fitted = experts[0].densities.classes if stored.fits and isinstance(experts[0].densities, Mixtures) else ()
    model = Model(
        stored.class_ids,
        FeatureSpace(stored.pixel, basis, stored.standardised, stored.context),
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
    pixel = ArrayImage(np.zeros((1, 1, len(model.space.pixel.layout.names))))
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        features = model.space.patch(pixel, Window(0, 0, 1, 1)).columns()
        posteriors = model.posteriors(features)
    sizes = [expert.size for expert in model.experts]
    if (
        posteriors.shape != (len(model.outcome_ids), 1)
        or (sizes[0], sizes[-1]) != (len(model.space.names), len(features))
        or not (model.smoothing >= 0 and 0 <= model.something_else < 1)
    ):
        raise ValueError("its fitted model is damaged")
