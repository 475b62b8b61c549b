"""What every fitted model has, and what the rest of the program may ask of one."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush._util.boxes import Box
from bayesbrush.data.ids import SOMETHING_ELSE
from bayesbrush.data.image import Image
from bayesbrush.data.painting import Painting
from bayesbrush.model.adaptation.lighting import Lighting
from bayesbrush.model.adaptation.reference import Reference
from bayesbrush.model.decision.priors import estimate_priors
from bayesbrush.model.densities import Densities
from bayesbrush.model.features.space import FeatureSpace
from bayesbrush.model.features.store import FeatureStore


class TilePosteriors(NamedTuple):
    planes: Array  # (K, h, w) float32
    valid: Array | None  # (h, w); None where every pixel holds data


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(ABC):
    obeys_strokes: ClassVar[bool] = False  # whether a painted pixel is its class, whatever the densities say

    class_ids: tuple[int, ...]
    space: FeatureSpace
    densities: Densities  # over what a pixel has by itself
    log_uniform: float  # the log of the flat density over the same features, which stands for "Something else"
    priors: Array  # (K,)
    priors_from_image: bool = False
    something_else: float = 0.0
    smoothing: float = 0.0
    note: str = ""  # what the user should know about the fit
    reference: Reference | None = None

    @property
    def outcome_ids(self) -> tuple[int, ...]:
        """The id of each posterior plane."""
        return (*self.class_ids, SOMETHING_ELSE) if self.something_else else self.class_ids

    @property
    def per_pixel(self) -> bool:
        """Whether a pixel's own values settle its posteriors."""
        return not self.smoothing

    @abstractmethod
    def tile_posteriors(
        self, image: Image, store: FeatureStore, tile: Box, step: int = 1, strokes: Painting | None = None
    ) -> TilePosteriors:
        """At every `step`-th pixel of a tile. They are the same however the image is cut into tiles."""

    @abstractmethod
    def chunk_posteriors(self, features: Array) -> Array:
        """A few thousand pixels' own (R, n) features to a float32 row for each outcome."""

    def has_features(self, image: Image, store: FeatureStore, tile: Box, step: int) -> bool:
        """Whether `tile_posteriors` has nothing slow to measure first."""
        return True

    def pixel_posteriors(self, values: Array) -> Array:
        """From (C, n) channel values alone."""
        return in_chunks(
            lambda chunk: self.chunk_posteriors(self.space.of_values(chunk)), values, self.densities.rows_used
        )

    def posteriors(self, features: Array) -> Array:
        """From the (R, n) features that pixels have by themselves."""
        return in_chunks(self.chunk_posteriors, features, self.densities.rows_used)

    def log_likelihoods(self, features: Array) -> Array:
        """(R, n) features to (K, n), for the sampled classes only."""
        return in_chunks(self.densities.log_density, features, self.densities.rows_used)

    def outcome_priors(self, priors: Array) -> Array:
        return np.append(priors * (1 - self.something_else), self.something_else) if self.something_else else priors

    def for_image(self, image: Image, store: FeatureStore) -> Self:
        """With whatever is estimated once for an image, from its fixed subsample, so that all its tiles agree."""
        if not self.priors_from_image:
            return self
        features = self.space.of_values(image.probe[:, self.space.ordinary(image.probe)])
        return replace(self, priors=estimate_priors(self.log_likelihoods(features)))

    def in_painted_light(self, image: Image) -> Image:
        """The image that features are measured on: with `adapt`, as if it were lit like the painted ones."""
        return self.lighting_of(image).on_image(image)

    def lighting_of(self, image: Image) -> Lighting:
        return self.reference.lighting_of(image) if self.reference and self.reference.adapt else Lighting()

    def depth_notes(self, image: Image) -> tuple[str, ...]:
        """What was assumed about the planes around this image."""
        return ()
