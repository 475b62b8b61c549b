"""What a model remembers of its painted images, as a project file holds it."""

import msgspec
import numpy as np

from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import LARGEST_VALUE
from bayesbrush.io.project.archive import ArchiveReader, ArchiveWriter
from bayesbrush.model.adaptation.colours import LEVELS, Colours
from bayesbrush.model.adaptation.lighting import Lighting
from bayesbrush.model.adaptation.reference import PaintedImage, Reference
from bayesbrush.model.features.space import FeatureSpace

_DAMAGED = "its record of the painted images is damaged"


class StoredPainted(msgspec.Struct):
    values: str
    quantiles: str
    pixel_size: PixelSize | None
    lighting: Lighting
    samples_only: bool


class StoredReference(msgspec.Struct):
    images: list[StoredPainted]
    features: str
    adapt: bool


def store_painted(image: PaintedImage, archive: ArchiveWriter) -> StoredPainted:
    colours = image.colours
    return StoredPainted(
        archive.add(colours.values),
        archive.add(colours.quantiles),
        image.pixel_size,
        image.lighting,
        image.samples_only,
    )


def restore_painted(stored: StoredPainted, space: FeatureSpace, archive: ArchiveReader) -> PaintedImage:
    channels, lighting, size = len(space.pixel.channels.names), stored.lighting, stored.pixel_size
    values = archive.array(stored.values, (None, channels))
    quantiles = archive.array(stored.quantiles, (len(LEVELS), channels))
    if not (
        len(values)
        and len(lighting.gains) == len(lighting.offsets) in (0, channels)
        and all(np.abs(part).max(initial=0) <= LARGEST_VALUE for part in (values, quantiles, lighting.offsets))
        and all(0 < gain < 1e3 for gain in lighting.gains)
        and (size is None or min(size.width, size.height) > 0)
    ):
        raise ValueError(_DAMAGED)
    return PaintedImage(Colours(values, quantiles), size, lighting, stored.samples_only)


def store_reference(reference: Reference, archive: ArchiveWriter) -> StoredReference:
    images = [store_painted(image, archive) for image in reference.images]
    return StoredReference(images, archive.add(reference.features), reference.adapt)


def restore_reference(
    stored: StoredReference, kind: type[Reference], space: FeatureSpace, size: int, archive: ArchiveReader
) -> Reference:
    """`size` is how many features the model reads."""
    features = archive.array(stored.features, (None, size))
    if not len(features) or np.abs(features).max() > LARGEST_VALUE:
        raise ValueError(_DAMAGED)
    images = tuple(restore_painted(image, space, archive) for image in stored.images)
    return kind(images, features, stored.adapt)
