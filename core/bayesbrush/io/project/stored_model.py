"""The fitted model as a project file holds it. Text fields name arrays in the archive."""

from typing import Any

import msgspec
import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.io.project.archive import ArchiveReader, ArchiveWriter
from bayesbrush.io.project.stored_features import (
    StoredSpace,
    StoredTexture,
    restore_space,
    restore_texture,
    store_space,
    store_texture,
)
from bayesbrush.io.project.stored_reference import StoredReference, restore_reference, store_reference
from bayesbrush.model.adaptation.reference import Reference
from bayesbrush.model.auto.experts import Expert, Experts
from bayesbrush.model.auto.features.space import TextureSpace
from bayesbrush.model.auto.lighting import CautiousReference
from bayesbrush.model.auto.model import AutoModel
from bayesbrush.model.auto.refinement import Network
from bayesbrush.model.densities import Densities
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.model.densities.histogram import Histograms
from bayesbrush.model.densities.mixture import MixtureFit
from bayesbrush.model.model import Model
from bayesbrush.model.settings import Settings
from bayesbrush.model.textbook import TextbookModel, em_fits

_DAMAGED = "its fitted model is damaged"
# Far above any that a fit gives, and low enough to keep scores finite in float32.
_LARGEST_WEIGHT = 1e4
_LARGEST_LOG_DENSITY = 1e9
_LARGEST_IN_NETWORK = 1e7


class _Mixture(msgspec.Struct):
    weights: str
    means: str
    covariances: str
    dof: float | None


class _Histograms(msgspec.Struct):
    low: str
    high: str
    counts: str


class _Fit(msgspec.Struct):
    start: _Mixture
    trace: tuple[float, ...]
    bic: dict[int, float]


class _Expert(msgspec.Struct):
    features: tuple[str, ...]
    densities: list[_Mixture]
    flat: float
    weight: float


class _Network(msgspec.Struct):
    low: str
    high: str
    hidden: str
    biases: str
    output: str
    offsets: str


class _Auto(msgspec.Struct):
    """The model's own densities are its colour expert."""

    temperature: float
    colour_weight: float
    edge_weight: float
    texture: StoredTexture | None
    experts: list[_Expert]  # on context, and then on depth
    network: _Network | None


class StoredModel(msgspec.Struct, kw_only=True):
    class_ids: tuple[int, ...]
    space: StoredSpace
    densities: list[_Mixture] | _Histograms
    flat: float
    priors: str
    priors_from_image: bool
    something_else: float
    smoothing: float
    fits: list[_Fit]
    note: str
    reference: StoredReference | None = None
    auto: _Auto | None = None


def store_model(model: Model, archive: ArchiveWriter) -> StoredModel:
    densities: list[_Mixture] | _Histograms
    if isinstance(found := model.densities, Histograms):
        densities = _Histograms(archive.add(found.low), archive.add(found.high), archive.add(found.counts))
    else:
        assert isinstance(found, Mixtures)
        densities = [_store_mixture(mixture, archive) for mixture in found.classes]
    return StoredModel(
        class_ids=model.class_ids,
        space=store_space(model.space, archive),
        densities=densities,
        flat=model.log_uniform,
        priors=archive.add(model.priors),
        priors_from_image=model.priors_from_image,
        something_else=model.something_else,
        smoothing=model.smoothing,
        fits=[_Fit(_store_mixture(fit.start, archive), fit.trace, fit.bic) for fit in em_fits(model)],
        note=model.note,
        reference=store_reference(model.reference, archive) if model.reference else None,
        auto=_store_auto(model, archive) if isinstance(model, AutoModel) else None,
    )


def restore_model(stored: StoredModel, archive: ArchiveReader) -> Model:
    Settings(smoothing=stored.smoothing, something_else=stored.something_else)  # it knows their limits
    space = restore_space(stored.space, archive)
    texture = restore_texture(stored.auto.texture, space) if stored.auto and stored.auto.texture else None
    size, kind = len(space.names), CautiousReference if stored.auto else Reference
    densities = _restore_densities(stored.densities, len(stored.class_ids), size, archive)
    reference = stored.reference and restore_reference(
        stored.reference, kind, space, len((texture or space).names), archive
    )
    shared: dict[str, Any] = {
        "class_ids": stored.class_ids,
        "space": space,
        "densities": densities,
        "log_uniform": stored.flat,
        "priors": archive.array(stored.priors, (len(stored.class_ids),)),
        "priors_from_image": stored.priors_from_image,
        "something_else": stored.something_else,
        "smoothing": stored.smoothing,
        "note": stored.note,
        "reference": reference,
    }
    _require(_are_shares(shared["priors"]) and abs(stored.flat) < _LARGEST_LOG_DENSITY)
    if auto := stored.auto:
        if not (
            isinstance(densities, Mixtures)
            and space.standardised
            and 1 / _LARGEST_WEIGHT < auto.temperature < _LARGEST_WEIGHT
            and 0 <= auto.edge_weight < _LARGEST_WEIGHT
        ):
            raise ValueError(_DAMAGED)
        experts = _restore_experts(
            auto, Expert(densities, slice(0, size), stored.flat, auto.colour_weight), texture, archive
        )
        network = (
            _restore_network(auto.network, len(stored.class_ids), texture, archive)
            if auto.network and texture
            else None
        )
        shared |= {"temperature": auto.temperature, "edge_weight": auto.edge_weight}
        return _tried(AutoModel(**shared, experts=experts, texture=texture, network=network))
    mixtures = densities.classes if stored.fits and isinstance(densities, Mixtures) else ()
    pairs = zip(mixtures, stored.fits, strict=True)
    fits = (MixtureFit(found, _restore_mixture(fit.start, size, archive), fit.trace, fit.bic) for found, fit in pairs)
    return _tried(TextbookModel(**shared, fits=tuple(fits)))


def _store_mixture(found: Mixture, archive: ArchiveWriter) -> _Mixture:
    return _Mixture(archive.add(found.weights), archive.add(found.means), archive.add(found.covariances), found.dof)


def _restore_mixture(found: _Mixture, size: int, archive: ArchiveReader) -> Mixture:
    weights = archive.array(found.weights, (None,))
    _require(_are_shares(weights) and (found.dof is None or found.dof > 0))
    means = archive.array(found.means, (len(weights), size))
    return Mixture(weights, means, archive.array(found.covariances, (len(weights), size, size)), found.dof)


def _restore_mixtures(found: list[_Mixture], classes: int, size: int, archive: ArchiveReader) -> Mixtures:
    _require(len(found) == classes)
    return Mixtures(tuple(_restore_mixture(entry, size, archive) for entry in found))


def _restore_densities(
    found: list[_Mixture] | _Histograms, classes: int, size: int, archive: ArchiveReader
) -> Densities:
    if isinstance(found, list):
        return _restore_mixtures(found, classes, size, archive)
    low, high = archive.array(found.low, (size,)), archive.array(found.high, (size,))
    counts = archive.array(found.counts, (classes, *[None] * size), "u")
    _require(len(set(counts.shape[1:])) == 1 and (high > low).all())
    return Histograms(low, high, counts)


def _store_auto(model: AutoModel, archive: ArchiveWriter) -> _Auto:
    names, (colour, *others) = (model.texture or model.space).names, model.experts.present
    experts = [
        _Expert(
            names[one.rows], [_store_mixture(m, archive) for m in one.densities.classes], one.log_uniform, one.weight
        )
        for one in others
    ]
    network = _Network(*map(archive.add, vars(model.network).values())) if model.network else None
    texture = store_texture(model.texture) if model.texture else None
    return _Auto(model.temperature, colour.weight, model.edge_weight, texture, experts, network)


def _restore_experts(stored: _Auto, colour: Expert, texture: TextureSpace | None, archive: ArchiveReader) -> Experts:
    experts = [colour]
    wanted = [texture.context_rows, texture.depth_rows][: 1 + texture.in_depth] if texture else []
    for found, rows in zip(stored.experts, wanted, strict=True):
        _require(texture and found.features == texture.names[rows] and abs(found.flat) < _LARGEST_LOG_DENSITY)
        densities = _restore_mixtures(found.densities, len(colour.densities.classes), len(found.features), archive)
        experts.append(Expert(densities, rows, found.flat, found.weight))
    _require(all(0 < expert.weight < _LARGEST_WEIGHT for expert in experts))
    return Experts(*experts)


def _restore_network(stored: _Network, classes: int, texture: TextureSpace, archive: ArchiveReader) -> Network:
    size, biases = len(texture.names), archive.array(stored.biases, (None,))
    low, high = archive.array(stored.low, (size,)), archive.array(stored.high, (size,))
    hidden, output = (
        archive.array(stored.hidden, (len(biases), size)),
        archive.array(stored.output, (classes, len(biases))),
    )
    parts = low, high, hidden, biases, output, archive.array(stored.offsets, (classes,))
    _require(all(np.abs(part).max(initial=0) < _LARGEST_IN_NETWORK for part in parts))
    return Network(*(part.astype(np.float32) for part in parts))


def _tried(model: Model) -> Model:
    """A model whose parts do not agree must fail here, and not in the middle of someone's batch."""
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        found = [model.pixel_posteriors(np.zeros((len(model.space.pixel.channels.names), 1)))]
        if isinstance(model, AutoModel) and model.texture:
            found.append(model.context_posteriors(np.zeros((len(model.texture.names), 1), np.float32)))
    _require(all(one.shape == (len(model.outcome_ids), 1) and np.isfinite(one).all() for one in found))
    return model


def _require(holds: object) -> None:
    if not holds:
        raise ValueError(_DAMAGED)


def _are_shares(values: Array) -> bool:
    return bool(((values >= 0) & (values <= 1)).all() and abs(values.sum() - 1) < 1e-4)
