"""The fitted model as a project file holds it. Text fields name arrays in the archive."""

import re

import msgspec
import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.channels import TABLE_DEPTH, Channels
from bayesbrush.data.image import ArrayImage
from bayesbrush.io.project.archive import ArchiveReader, ArchiveWriter
from bayesbrush.io.project.stored_reference import (
    StoredPainted,
    StoredReference,
    restore_painted,
    restore_reference,
    store_painted,
    store_reference,
)
from bayesbrush.model.densities import Densities
from bayesbrush.model.densities.components import Mixture, Mixtures
from bayesbrush.model.densities.experts import Expert
from bayesbrush.model.densities.histogram import Histograms
from bayesbrush.model.densities.mixture import MixtureFit
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.limits import Limits
from bayesbrush.model.features.patches import FeatureSpace
from bayesbrush.model.features.pixel import PixelFeatures
from bayesbrush.model.features.recipe import FeatureBlock
from bayesbrush.model.features.recipes import RECIPES, TEXTURE_1
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitted import Model
from bayesbrush.model.kept import KeptFeatures, KeptImage
from bayesbrush.model.settings import Settings

_DAMAGED = "its fitted model is damaged"
# Far above any that a fit gives, and low enough to keep votes finite in float32.
_LARGEST_WEIGHT = 1e4
_LARGEST_LOG_DENSITY = 1e9
_LARGEST_FEATURE = 1e6
_LARGEST_POSITION = 2**31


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
    log_uniform: float = msgspec.field(name="flat")
    weight: float
    blocks: tuple[str, ...] | None = None  # format 1 names none: its experts read the first `size` features


class _Fit(msgspec.Struct):
    start: _Mixture
    trace: tuple[float, ...]
    bic: dict[int, float]


class _Pixel(msgspec.Struct):
    layout: Channels
    colour_space: str
    channels: tuple[int, ...] | None


class _Recipe(msgspec.Struct):
    """The name and scale find the recipe. The rest says what it did, and is checked against it."""

    name: str
    scale: int
    blocks: dict[str, tuple[str, ...]]
    halo: int
    smoothing: str


class _Limits(msgspec.Struct):
    low: str
    high: str


class _Space(msgspec.Struct, kw_only=True):
    pixel: _Pixel
    offset: str
    scale: str
    axes: str | None
    standardised: bool
    context: bool
    recipe: _Recipe | None = None  # format 1 names none, and means the first
    limits: _Limits | None = None
    pixel_size: PixelSize | None = None


class _KeptImage(msgspec.Struct):
    x: str
    y: str
    features: str
    unlabelled: str
    painted: StoredPainted | None = None


class StoredKept(_Space, kw_only=True):
    images: dict[int, _KeptImage]


class StoredModel(_Space, kw_only=True):
    class_ids: tuple[int, ...]
    experts: list[_Expert]
    priors: str
    priors_from_image: bool
    something_else: float
    smoothing: float
    fits: list[_Fit]
    note: str
    reference: StoredReference | None = None


def store_model(model: Model, archive: ArchiveWriter) -> StoredModel:
    def mixture(found: Mixture) -> _Mixture:
        return _Mixture(archive.add(found.weights), archive.add(found.means), archive.add(found.covariances), found.dof)

    def densities(found: Densities) -> list[_Mixture] | _Histograms:
        if isinstance(found, Histograms):
            return _Histograms(archive.add(found.low), archive.add(found.high), archive.add(found.counts))
        assert isinstance(found, Mixtures)
        return list(map(mixture, found.classes))

    def expert(found: Expert) -> _Expert:
        blocks = tuple(block.name for block in found.blocks)
        return _Expert(densities(found.densities), found.size, found.log_uniform, found.weight, blocks)

    return StoredModel(
        **msgspec.structs.asdict(_store_space(model.space, archive)),
        class_ids=model.class_ids,
        experts=list(map(expert, model.experts)),
        priors=archive.add(model.priors),
        priors_from_image=model.priors_from_image,
        something_else=model.something_else,
        smoothing=model.smoothing,
        fits=[_Fit(mixture(fit.start), fit.trace, fit.bic) for fit in model.fits],
        note=model.note,
        reference=store_reference(model.reference, archive) if model.reference else None,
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

    def expert(found: _Expert) -> Expert:
        return Expert(densities(found.densities, found.size), _blocks_of(found, space), found.log_uniform, found.weight)

    Settings(smoothing=stored.smoothing, something_else=stored.something_else)  # it knows their limits
    space = _restore_space(stored, archive)
    experts, size = tuple(map(expert, stored.experts)), len(space.names)
    fitted = experts[0].densities.classes if stored.fits and isinstance(experts[0].densities, Mixtures) else ()
    model = Model(
        stored.class_ids,
        space,
        experts,
        archive.array(stored.priors, (len(stored.class_ids),)),
        stored.priors_from_image,
        stored.something_else,
        stored.smoothing,
        tuple(MixtureFit(m, mixture(f.start, size), f.trace, f.bic) for m, f in zip(fitted, stored.fits, strict=True)),
        stored.note,
        restore_reference(stored.reference, space, archive) if stored.reference else None,
    )
    _try_out(model)
    return model


def store_kept(kept: KeptFeatures, archive: ArchiveWriter) -> StoredKept:
    images = {
        image_id: _KeptImage(
            x=archive.add(image.x),
            y=archive.add(image.y),
            features=archive.add(image.features),
            unlabelled=archive.add(image.unlabelled),
            painted=store_painted(image.painted, archive) if image.painted else None,
        )
        for image_id, image in kept.images.items()
    }
    return StoredKept(**msgspec.structs.asdict(_store_space(kept.space, archive)), images=images)


def restore_kept(stored: StoredKept, archive: ArchiveReader) -> KeptFeatures:
    space = _restore_space(stored, archive)

    def image(found: _KeptImage) -> KeptImage:
        x = archive.array(found.x, (None,), "iu")
        y = archive.array(found.y, (len(x),), "iu")
        features = archive.array(found.features, (len(x), space.size))
        unlabelled = archive.array(found.unlabelled, (None, space.size))
        if not (
            space.context
            and len(x)
            and all(part.min() >= 0 and int(part.max()) < _LARGEST_POSITION for part in (x, y))
            and all(float(np.abs(part).max(initial=0)) < _LARGEST_FEATURE for part in (features, unlabelled))
        ):
            raise ValueError("the features kept with its strokes are damaged")
        painted = restore_painted(found.painted, space, archive) if found.painted else None
        return KeptImage(x, y, features.astype(np.float32), unlabelled.astype(np.float32), painted)

    return KeptFeatures(space, {image_id: image(found) for image_id, found in stored.images.items()})


def _store_space(space: FeatureSpace, archive: ArchiveWriter) -> _Space:
    basis = space.basis
    return _Space(
        pixel=_Pixel(space.pixel.channels, space.pixel.colour_space, space.pixel.chosen),
        offset=archive.add(basis.offset),
        scale=archive.add(basis.scale),
        axes=None if basis.axes is None else archive.add(basis.axes),
        standardised=space.standardised,
        context=space.context,
        recipe=_described(space),
        limits=_Limits(archive.add(space.limits.low), archive.add(space.limits.high)) if space.limits else None,
        pixel_size=space.pixel_size,
    )


def _restore_space(stored: _Space, archive: ArchiveReader) -> FeatureSpace:
    Settings(channels=stored.pixel.channels, colour_space=stored.pixel.colour_space)  # it knows their limits
    recipe = TEXTURE_1
    if named := stored.recipe:
        if (named.name, named.scale) not in RECIPES:
            raise ValueError(f"its feature recipe, {named.name[:40]!r} at scale {named.scale}, needs a newer release")
        recipe = RECIPES[named.name, named.scale]
    pixel = PixelFeatures(stored.pixel.layout, stored.pixel.colour_space, stored.pixel.channels)
    size = len(pixel.names)
    axes = None if stored.axes is None else archive.array(stored.axes, (None, size))
    basis = Basis(archive.array(stored.offset, (size,)), archive.array(stored.scale, (size,)), axes)
    limits = None
    if stored.limits:
        shape = (len(pixel.channels.names),)
        limits = Limits(archive.array(stored.limits.low, shape), archive.array(stored.limits.high, shape))
    space = FeatureSpace(pixel, basis, stored.standardised, stored.context, recipe, limits, stored.pixel_size)
    if not (
        are_sound_channels(pixel.channels)
        and 0 < basis.size <= size
        and (basis.scale > 0).all()
        and (limits is None or (limits.low < limits.high).all())
        and (
            stored.pixel_size is None
            or (recipe.on_lattice and stored.pixel_size.width > 0 and stored.pixel_size.height > 0)
        )
        and (space.standardised or not space.context)
        and stored.recipe in (None, _described(space))
    ):
        raise ValueError(_DAMAGED)
    return space


def _described(space: FeatureSpace) -> _Recipe:
    recipe, blocks = space.recipe, {block.name: block.features for block in space.blocks}
    return _Recipe(recipe.name, recipe.scale, blocks, recipe.halo, recipe.smoother.name)


def _blocks_of(expert: _Expert, space: FeatureSpace) -> tuple[FeatureBlock, ...]:
    if expert.blocks is None:
        blocks = tuple(block for block in space.blocks if block.stop <= expert.size)
    else:
        blocks = tuple(block for block in space.blocks if block.name in expert.blocks)
    if not blocks or sum(len(block.features) for block in blocks) != expert.size:
        raise ValueError(_DAMAGED)
    return blocks


def _try_out(model: Model) -> None:
    """A model whose parts do not agree must fail here, and not in the middle of someone's batch."""
    space, experts = model.space, model.experts
    if not (
        _are_shares(model.priors)
        and experts[0].blocks == (space.own,)
        and len(experts) == 1 + space.context + space.in_depth
        and all(0 < one.weight < _LARGEST_WEIGHT and abs(one.log_uniform) < _LARGEST_LOG_DENSITY for one in experts)
    ):
        raise ValueError(_DAMAGED)
    pixel = ArrayImage(np.zeros((1, 1, len(space.pixel.channels.names))))
    with np.errstate(divide="raise", invalid="raise", over="raise"):
        posteriors = model.posteriors(FeatureStore().probe(pixel, space))
    if posteriors.shape != (len(model.outcome_ids), 1) or not np.isfinite(posteriors).all():
        raise ValueError(_DAMAGED)


def are_sound_channels(channels: Channels) -> bool:
    depth = rf"(signed )?[1-9]\d?-bit|floating-point|integer|{TABLE_DEPTH}"
    return bool(channels.names and channels.peak >= 0 and re.fullmatch(depth, channels.depth))


def _are_shares(values: Array) -> bool:
    return bool(((values >= 0) & (values <= 1)).all() and abs(values.sum() - 1) < 1e-4)
