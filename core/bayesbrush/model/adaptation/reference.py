"""What a model remembers of the images that were painted, to compare other images with."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.threads import checkpoint
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import Image
from bayesbrush.data.samples import NO_IMAGE, Samples
from bayesbrush.model.adaptation.colours import Colours, colours_of
from bayesbrush.model.adaptation.drift import steady_match
from bayesbrush.model.adaptation.lighting import Lighting, in_own_light
from bayesbrush.model.adaptation.matching import Matcher

_MOST_IMAGES_COMPARED = 8
_MOST_PIXELS = 1500
_lightings = ByteCache(2**15)  # every plane in reach asks for a plane's lighting. This holds a few thousand.


@dataclass(frozen=True, eq=False)
class PaintedImage:
    colours: Colours  # as they are in the file
    pixel_size: PixelSize | None = None
    lighting: Lighting = field(default_factory=Lighting)  # what brought it into the first painted image's light
    samples_only: bool = False  # whether these are the colours of samples whose images are not known


@dataclass(frozen=True, eq=False)
class Reference:
    images: tuple[PaintedImage, ...]  # none for samples from tables, unless `adapt` is on
    features: Array  # (n, D) of typical pixels, as the model reads them; n is at least 1
    adapt: bool = False

    @classmethod
    def of(cls, images: Mapping[int, PaintedImage], typical: Array, adapt: bool) -> Self:
        """`typical` is (n, D) features."""
        return cls(tuple(images.values()), typical[:: -(-len(typical) // _MOST_PIXELS)].copy(), adapt)

    @cached_property
    def matcher(self) -> Matcher:
        painted = [image.colours.under(image.lighting) for image in self.images[:_MOST_IMAGES_COMPARED]]
        return Matcher(painted, by_quantiles=not self.images[0].samples_only)

    def find(self, colours: Colours) -> PaintedImage | None:
        return next((image for image in self.images if image.colours.fingerprint == colours.fingerprint), None)

    def is_painted(self, image: Image) -> bool:
        return (colours := colours_of(image)) is not None and self.find(colours) is not None

    def lighting_of(self, image: Image) -> Lighting:
        """What brings an image into the painted images' light."""

        def compute() -> Lighting:
            if not self.images or (colours := colours_of(image)) is None:
                return Lighting()
            return painted.lighting if (painted := self.find(colours)) else self._estimated(image, colours)

        return _lightings.get((self._key, image.token), compute)

    def volume(self, plane: Image) -> Image:
        """The plane in that light, and the planes around it too, though each may be lit otherwise."""
        return in_own_light(plane, self.lighting_of, self._key)

    def volumes(self, planes: Mapping[int, Image]) -> Mapping[int, Image]:
        return _CorrectedImages(planes, lambda _, plane: self.volume(plane))

    def _estimated(self, image: Image, colours: Colours) -> Lighting:
        return steady_match(self.matcher, image, colours).lighting

    @cached_property
    def _key(self) -> int:
        return hash((type(self), *((image.colours.fingerprint, image.lighting) for image in self.images)))


def describe_painted(
    samples: Samples, images: Mapping[int, Image], kept: Mapping[int, PaintedImage], adapt: bool
) -> dict[int, PaintedImage]:
    """The sampled images, by id. `kept` stands in for those that are missing.

    With `adapt`, each is matched to the first as an unpainted image would be. Its strokes only check the match, so
    its lighting and its features stay as they are while it is painted.
    """
    painted: dict[int, PaintedImage] = {}
    for image_id in samples.images if adapt else samples.images[:_MOST_IMAGES_COMPARED]:
        checkpoint()
        if image_id not in images:
            if image_id in kept:
                painted[image_id] = kept[image_id] if adapt else replace(kept[image_id], lighting=Lighting())
        elif colours := colours_of(image := images[image_id]):
            found = PaintedImage(colours, image.metadata.pixel_size)
            if adapt and painted:
                first = next(iter(painted.values()))
                lighting = steady_match(Matcher([first.colours.under(first.lighting)]), image, found.colours).lighting
                earlier = _corrected_samples(samples[np.isin(samples.image_ids, list(painted))], painted)
                if _brings_together(lighting, samples[samples.image_ids == image_id], earlier):
                    found = replace(found, lighting=lighting)
            painted[image_id] = found
    if adapt and not painted:
        return {NO_IMAGE: PaintedImage(Colours.of(samples.values.T), samples_only=True)}
    return painted


def in_one_light(
    samples: Samples, images: Mapping[int, Image], painted: Mapping[int, PaintedImage]
) -> tuple[Samples, Mapping[int, Image]]:
    def corrected(image_id: int, image: Image) -> Image:
        return painted[image_id].lighting.on_image(image) if image_id in painted else image

    return _corrected_samples(samples, painted), _CorrectedImages(images, corrected)


def _corrected_samples(samples: Samples, painted: Mapping[int, PaintedImage]) -> Samples:
    if not any(image.lighting for image in painted.values()):
        return samples
    values = samples.values.copy()
    for image_id, image in painted.items():
        here = samples.image_ids == image_id
        values[here] = image.lighting.corrected(values[here])
    return replace(samples, values=values)


def _brings_together(lighting: Lighting, own: Samples, earlier: Samples) -> bool:
    """Whether the classes that both have come no farther apart. With none in common, there is no telling."""
    shared = sorted(set(own.classes) & set(earlier.classes))
    if not shared:
        return False
    here, there = (
        np.array([np.median(samples.values[samples.class_ids == class_id], axis=0) for class_id in shared], float)
        for samples in (own, earlier)
    )
    return bool(np.abs(lighting.corrected(here) - there).sum() < np.abs(here - there).sum())


class _CorrectedImages(Mapping[int, Image]):
    """Asks for each image only when it is wanted, since a project's images are not all held at once."""

    def __init__(self, images: Mapping[int, Image], corrected: Callable[[int, Image], Image]) -> None:
        self._images, self._corrected = images, corrected

    def __getitem__(self, image_id: int) -> Image:
        return self._corrected(image_id, self._images[image_id])

    def __contains__(self, image_id: object) -> bool:
        return image_id in self._images

    def __iter__(self) -> Iterator[int]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)
