"""What a model remembers of the images that were painted, to compare other images with."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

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
    def of(cls, images: Mapping[int, PaintedImage], typical: Array, adapt: bool) -> "Reference":
        """`typical` is (n, D) features."""
        return cls(tuple(images.values()), typical[:: -(-len(typical) // _MOST_PIXELS)].copy(), adapt)

    @cached_property
    def matcher(self) -> Matcher:
        painted = [image.colours.under(image.lighting) for image in self.images[:_MOST_IMAGES_COMPARED]]
        return Matcher(painted, by_quantiles=not self.images[0].samples_only)

    def find(self, colours: Colours) -> PaintedImage | None:
        return next((image for image in self.images if image.colours.fingerprint == colours.fingerprint), None)

    def lighting_of(self, image: Image) -> Lighting:
        """What brings an image into the painted images' light."""
        if (colours := colours_of(image)) is None:
            return Lighting()
        painted = self.find(colours)
        return painted.lighting if painted else steady_match(self.matcher, image, colours).lighting

    def volume(self, plane: Image) -> Image:
        """The plane in that light, and the planes around it too, though each may be lit otherwise."""
        return in_own_light(plane, self._remembered_lighting, self._key)

    @cached_property
    def _key(self) -> int:
        return hash(tuple((image.colours.fingerprint, image.lighting) for image in self.images))

    def _remembered_lighting(self, plane: Image) -> Lighting:
        return _lightings.get((self._key, plane.token), lambda: self.lighting_of(plane))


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
    samples: Samples, images: Mapping[int, Image], painted: Mapping[int, PaintedImage], in_depth: bool = False
) -> tuple[Samples, Mapping[int, Image]]:
    """With `in_depth`, the planes around each image are given their own lighting too."""
    return _corrected_samples(samples, painted), _CorrectedImages(images, painted, in_depth)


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

    def __init__(self, images: Mapping[int, Image], painted: Mapping[int, PaintedImage], in_depth: bool) -> None:
        self._images, self._painted = images, painted
        self._reference = Reference(tuple(painted.values()), np.empty(0), adapt=True) if in_depth else None

    def __getitem__(self, image_id: int) -> Image:
        image = self._images[image_id]
        if self._reference:
            return self._reference.volume(image)
        return self._painted[image_id].lighting.on_image(image) if image_id in self._painted else image

    def __contains__(self, image_id: object) -> bool:
        return image_id in self._images

    def __iter__(self) -> Iterator[int]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)
