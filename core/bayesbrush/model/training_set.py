"""Samples with their features: all that a fit reads."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.data.samples import Samples
from bayesbrush.model.adaptation.reference import PaintedImage
from bayesbrush.model.features.patches import FeatureSpace
from bayesbrush.model.kept import KeptFeatures, KeptImage


@dataclass(frozen=True, eq=False)
class TrainingSet:
    samples: Samples
    features: Array  # (n, D)
    complete: Array  # (n,) whether a sample has every block; the others have only their own, and the rest is NaN
    unlabelled: Array  # (m, D) float32 pixels of the sampled images; none without context
    unlabelled_image_ids: Array  # (m,)
    space: FeatureSpace
    counts: Array  # samples by class id, before any subsampling
    note: str = ""
    without_texture: tuple[int, ...] = ()  # the ids of sampled images whose context `auto` wanted and could not get
    painted: dict[int, PaintedImage] = field(default_factory=dict)  # by image id

    @property
    def own_features(self) -> Array:
        """(n, R): the block that every sample has."""
        return self.features[:, : self.space.own.stop]

    @cached_property
    def kept(self) -> KeptFeatures | None:
        """What `prepare` needs in place of the images to make this set again. None without context."""
        if not self.space.context:
            return None
        images = {}
        for image_id in self.samples[self.complete].images:
            here = self.complete & (self.samples.image_ids == image_id)
            images[image_id] = KeptImage(
                self.samples.x[here],
                self.samples.y[here],
                self.features[here].astype(np.float32),
                self.unlabelled[self.unlabelled_image_ids == image_id],
                self.painted.get(image_id),
            )
        return KeptFeatures(self.space, images)

    @property
    def typical(self) -> Array:
        """(n, D) features of the sampled images' ordinary pixels or, failing those, of the samples."""
        if len(self.unlabelled):
            return self.unlabelled
        if self.painted and not self.space.context:
            values = [image.colours.under(image.lighting).values for image in self.painted.values()]
            return self.space.of_values(np.concatenate(values).T).T
        return np.asarray(self.features[self.complete])

    def subset(self, chosen: Array) -> "TrainingSet":
        """These samples, and all the unlabelled pixels."""
        return replace(
            self, samples=self.samples[chosen], features=self.features[chosen], complete=self.complete[chosen]
        )

    def without_images(self, image_ids: Collection[int], keeping: Array | None = None) -> "TrainingSet":
        """Without these images' samples and unlabelled pixels. Samples marked in the (n,) mask `keeping` stay."""
        chosen = ~np.isin(self.samples.image_ids, list(image_ids))
        others = ~np.isin(self.unlabelled_image_ids, list(image_ids))
        return replace(
            self.subset(chosen if keeping is None else chosen | keeping),
            unlabelled=self.unlabelled[others],
            unlabelled_image_ids=self.unlabelled_image_ids[others],
        )

    def with_context_for_all_or_none(self) -> "TrainingSet":
        """Where some class has no sample with context, every class is left with its own values alone."""
        if self.samples[self.complete].classes == self.samples.classes:
            return self
        return replace(
            self,
            features=self.own_features,
            complete=np.ones_like(self.complete),
            unlabelled=self.unlabelled[:0, : self.space.own.stop],
            unlabelled_image_ids=self.unlabelled_image_ids[:0],
            space=replace(self.space, context=False),
        )
