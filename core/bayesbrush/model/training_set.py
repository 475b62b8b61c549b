"""Samples with their features: all that a fit reads."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import LARGEST_VALUE
from bayesbrush.data.samples import Samples
from bayesbrush.model.adaptation.reference import PaintedImage
from bayesbrush.model.features.space import FeatureSpace


@dataclass(frozen=True, eq=False)
class TrainingSet:
    samples: Samples
    features: Array  # (n, R), which each sample has by itself
    space: FeatureSpace
    counts: Array  # samples by class id, before any subsampling
    painted: Mapping[int, PaintedImage] = field(default_factory=dict)  # by image id
    without_texture: tuple[int, ...] = ()  # the ids of sampled images that were wanted and could not be had

    @property
    def typical(self) -> Array:
        """(m, R) features of the sampled images' ordinary pixels or, failing those, of the samples."""
        if not self.painted:
            return self.features
        values = [image.colours.under(image.lighting).values for image in self.painted.values()]
        return self.space.of_values(np.concatenate(values).T).T

    def subset(self, chosen: Array) -> Self:
        return replace(self, samples=self.samples[chosen], features=self.features[chosen])

    def without_images(self, image_ids: Collection[int], keeping: Array) -> Self:
        """Without anything of these images, except the samples that are marked in the (n,) mask `keeping`."""
        painted = {key: image for key, image in self.painted.items() if key not in image_ids}
        return replace(self.subset(~np.isin(self.samples.image_ids, list(image_ids)) | keeping), painted=painted)


def subsampled(samples: Samples, per_class: int, seed: int) -> Samples:
    samples = samples[samples.fair_subsample(per_class, seed)]
    if samples.values.dtype.kind == "f" and not np.abs(samples.values, dtype=np.float64).max() <= LARGEST_VALUE:
        raise BayesBrushError(f"Samples must be finite numbers, no larger than {LARGEST_VALUE:g}.")
    return samples
