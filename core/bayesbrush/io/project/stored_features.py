"""What a model reads, and the features kept for a refit, as a project file holds them."""

import re

import msgspec
import numpy as np

from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.channels import TABLE_DEPTH, Channels
from bayesbrush.io.project.archive import ArchiveReader, ArchiveWriter
from bayesbrush.io.project.stored_reference import StoredPainted, restore_painted, store_painted
from bayesbrush.model.auto.features.space import TextureSpace
from bayesbrush.model.auto.kept import WINDOW, KeptFeatures, KeptImage
from bayesbrush.model.features.basis import Basis
from bayesbrush.model.features.limits import Limits
from bayesbrush.model.features.pixel import PixelFeatures
from bayesbrush.model.features.space import FeatureSpace
from bayesbrush.model.settings import Settings

_DAMAGED = "its features are damaged"
_LARGEST_FEATURE = 1e6
_LARGEST_POSITION = 2**31


class _Pixel(msgspec.Struct):
    layout: Channels
    colour_space: str
    channels: tuple[int, ...] | None


class _Limits(msgspec.Struct):
    low: str
    high: str


class StoredSpace(msgspec.Struct):
    pixel: _Pixel
    offset: str
    scale: str
    axes: str | None
    standardised: bool
    limits: _Limits | None = None


class StoredTexture(msgspec.Struct):
    features: tuple[str, ...]
    scale: int
    pixel_size: PixelSize | None


class _KeptImage(msgspec.Struct):
    x: str
    y: str
    features: str
    unlabelled: str
    windowed: str
    windows: str
    painted: StoredPainted | None = None


class StoredKept(msgspec.Struct):
    space: StoredSpace
    texture: StoredTexture
    images: dict[int, _KeptImage]


def store_space(space: FeatureSpace, archive: ArchiveWriter) -> StoredSpace:
    basis = space.basis
    return StoredSpace(
        pixel=_Pixel(space.pixel.channels, space.pixel.colour_space, space.pixel.chosen),
        offset=archive.add(basis.offset),
        scale=archive.add(basis.scale),
        axes=None if basis.axes is None else archive.add(basis.axes),
        standardised=space.standardised,
        limits=_Limits(archive.add(space.limits.low), archive.add(space.limits.high)) if space.limits else None,
    )


def restore_space(stored: StoredSpace, archive: ArchiveReader) -> FeatureSpace:
    Settings(channels=stored.pixel.channels, colour_space=stored.pixel.colour_space)  # it knows their limits
    pixel = PixelFeatures(stored.pixel.layout, stored.pixel.colour_space, stored.pixel.channels)
    size = len(pixel.names)
    axes = None if stored.axes is None else archive.array(stored.axes, (None, size))
    basis = Basis(archive.array(stored.offset, (size,)), archive.array(stored.scale, (size,)), axes)
    limits = None
    if stored.limits:
        shape = (len(pixel.channels.names),)
        limits = Limits(archive.array(stored.limits.low, shape), archive.array(stored.limits.high, shape))
    if not (
        are_sound_channels(pixel.channels)
        and 0 < basis.size <= size
        and (basis.scale > 0).all()
        and (limits is None or (limits.low < limits.high).all())
    ):
        raise ValueError(_DAMAGED)
    return FeatureSpace(pixel, basis, stored.standardised, limits)


def store_texture(texture: TextureSpace) -> StoredTexture:
    return StoredTexture(texture.names, texture.scale, texture.pixel_size)


def restore_texture(stored: StoredTexture, pixels: FeatureSpace) -> TextureSpace:
    Settings(scale=stored.scale)
    if not pixels.standardised or (stored.pixel_size and min(stored.pixel_size.width, stored.pixel_size.height) <= 0):
        raise ValueError(_DAMAGED)
    for in_depth in (False, True):
        if (texture := TextureSpace(pixels, stored.scale, stored.pixel_size, in_depth)).names == stored.features:
            return texture
    raise ValueError("it names features that this release does not measure, so it needs a newer release")


def store_kept(kept: KeptFeatures, archive: ArchiveWriter) -> StoredKept:
    def image(found: KeptImage) -> _KeptImage:
        arrays = found.x, found.y, found.features, found.unlabelled, found.windowed, found.windows
        x, y, features, unlabelled, windowed, windows = map(archive.add, arrays)
        return _KeptImage(
            x,
            y,
            features,
            unlabelled,
            windowed,
            windows,
            store_painted(found.painted, archive) if found.painted else None,
        )

    images = {image_id: image(found) for image_id, found in kept.images.items()}
    return StoredKept(store_space(kept.texture.pixels, archive), store_texture(kept.texture), images)


def restore_kept(stored: StoredKept, archive: ArchiveReader) -> KeptFeatures:
    space = restore_space(stored.space, archive)
    texture = restore_texture(stored.texture, space)
    size = len(texture.names)

    def image(found: _KeptImage) -> KeptImage:
        x = archive.array(found.x, (None,), "iu")
        y, windowed = archive.array(found.y, (len(x),), "iu"), archive.array(found.windowed, (None,), "i")
        parts = (
            archive.array(found.features, (len(x), size)),
            archive.array(found.unlabelled, (None, size)),
            archive.array(found.windows, (len(windowed), WINDOW**2, size + space.basis.size)),
        )
        if not (
            len(x)
            and all(part.min() >= 0 and int(part.max()) < _LARGEST_POSITION for part in (x, y))
            and (np.diff(windowed, prepend=-1, append=len(x)) > 0).all()
            and all(float(np.abs(part).max(initial=0)) < _LARGEST_FEATURE for part in parts)
        ):
            raise ValueError("the features kept with its strokes are damaged")
        features, unlabelled, windows = (part.astype(np.float32) for part in parts)
        painted = restore_painted(found.painted, space, archive) if found.painted else None
        return KeptImage(x, y, features, unlabelled, windowed, windows, painted)

    return KeptFeatures(texture, {image_id: image(found) for image_id, found in stored.images.items()})


def are_sound_channels(channels: Channels) -> bool:
    depth = rf"(signed )?[1-9]\d?-bit|floating-point|integer|{TABLE_DEPTH}"
    return bool(channels.names and channels.peak >= 0 and re.fullmatch(depth, channels.depth))
