"""What `auto` learns from: samples with their context, and unlabelled pixels of the same images."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush.model.auto.features.space import TextureSpace
from bayesbrush.model.auto.kept import KeptFeatures, KeptImage
from bayesbrush.model.training_set import TrainingSet


@dataclass(frozen=True, eq=False)
class Context:
    texture: TextureSpace
    features: Array  # (n, D) float32 of each sample; NaN for one whose image cannot be had
    sizes: Array  # (n,) how many pixels of its stroke each sample stands for
    window_numbers: Array  # (n,) each sample's place in `windows`, or -1
    windows: Array  # (w, WINDOW², D + R)
    unlabelled: Array  # (m, D) float32, in random order within each image
    unlabelled_image_ids: Array  # (m,)

    @cached_property
    def known(self) -> Array:
        """(n,) whether each sample has its context."""
        return np.asarray(~np.isnan(self.features[:, -1]))


@dataclass(frozen=True, eq=False)
class AutoTrainingSet(TrainingSet):
    context: Context | None = None
    note: str = ""

    @property
    def usable_context(self) -> Context | None:
        """Where some class has no sample with context, every class is left with its own values alone."""
        if self.context and self.samples[self.context.known].classes == self.samples.classes:
            return self.context
        return None

    @cached_property
    def kept(self) -> KeptFeatures | None:
        """What it takes, in place of the images, to make this set again."""
        if (context := self.context) is None:
            return None
        images = {}
        for image_id in self.samples[context.known].images:
            here = context.known & (self.samples.image_ids == image_id)
            numbers = context.window_numbers[here]
            images[image_id] = KeptImage(
                self.samples.x[here],
                self.samples.y[here],
                context.features[here],
                context.unlabelled[context.unlabelled_image_ids == image_id],
                np.flatnonzero(numbers >= 0),
                context.windows[numbers[numbers >= 0]],
                self.painted.get(image_id),
            )
        return KeptFeatures(context.texture, images)

    def subset(self, chosen: Array) -> Self:
        """These samples, and all the unlabelled pixels."""
        if (context := self.context) is not None:
            numbers = context.window_numbers[chosen]
            context = replace(
                context, features=context.features[chosen], sizes=context.sizes[chosen], window_numbers=numbers
            )
        return replace(super().subset(chosen), context=context)

    def without_images(self, image_ids: Collection[int], keeping: Array) -> Self:
        rest = super().without_images(image_ids, keeping)
        if (context := rest.context) is None:
            return rest
        others = ~np.isin(context.unlabelled_image_ids, list(image_ids))
        unlabelled, sources = context.unlabelled[others], context.unlabelled_image_ids[others]
        return replace(rest, context=replace(context, unlabelled=unlabelled, unlabelled_image_ids=sources))
