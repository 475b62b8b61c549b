"""A fitted model: everything needed to turn features into posteriors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush.data.axes import depth_axis
from bayesbrush.data.ids import SOMETHING_ELSE
from bayesbrush.data.image import Image
from bayesbrush.model.adaptation.reference import Reference
from bayesbrush.model.decision.edges import edge_emphasis
from bayesbrush.model.decision.priors import posteriors_from
from bayesbrush.model.decision.smoothing import LONGEST_JUMP
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.densities.experts import Expert, vote
from bayesbrush.model.densities.lattice import vote_sparsely
from bayesbrush.model.densities.mixture import MixtureFit
from bayesbrush.model.features.lattice import LatticePatch
from bayesbrush.model.features.neighbours import plane_spacing
from bayesbrush.model.features.patches import FeatureSpace, Patch
from bayesbrush.model.training_set import TrainingSet
from bayesbrush.model.voting import LatticeVoter


@dataclass(frozen=True, eq=False)
class Model:
    class_ids: tuple[int, ...]
    space: FeatureSpace
    experts: tuple[Expert, ...]  # the first reads only what a pixel has by itself
    priors: Array  # (K,)
    priors_from_image: bool = False
    something_else: float = 0.0
    smoothing: float = 0.0
    fits: tuple[MixtureFit, ...] = ()  # how EM went for each class, where it ran
    note: str = ""  # what the user should know about the fit
    reference: Reference | None = None  # models saved by release 1.0 have none

    @property
    def outcome_ids(self) -> tuple[int, ...]:
        """The id of each posterior plane."""
        return (*self.class_ids, SOMETHING_ELSE) if self.something_else else self.class_ids

    @property
    def per_pixel(self) -> bool:
        """Whether a pixel's own values settle its posteriors."""
        return not (self.space.context or self.smoothing)

    def lacks_depth(self, image: Image) -> bool:
        """Whether the model reads the planes around, and this image has none near enough."""
        return self.space.in_depth and not self.space.neighbours(image, reach=1)

    def depth_notes(self, image: Image) -> tuple[str, ...]:
        """What was assumed about the planes around this image."""
        size, is_stack = image.metadata.pixel_size, depth_axis(image.metadata.plane_axes)
        if not is_stack:
            return ("It is one plane, so the model's 3D context goes unused.",) if self.space.in_depth else ()
        if not self.space.on_lattice or (size and size.depth):
            return ()
        assumed = "each plane was classified by itself"
        if self.space.in_depth:
            spacing = plane_spacing(self.space.pixel_size)
            assumed = "voxels were taken for cubes" if spacing == 1 else f"it was assumed to be {spacing:.3g} pixels"
        return (f'No Z spacing is stated, so {assumed}. Give one as in --pixel-size "0.5 x 0.5 x 2 µm".',)

    def patch_posteriors(self, patch: Patch | LatticePatch, priors: Array, step: int) -> Array:
        """(K, h, w), smoothed."""
        if isinstance(patch, LatticePatch):
            return self.voter(priors).posteriors(patch)
        if self.space.context and self.smoothing and step <= LONGEST_JUMP:
            votes = vote_sparsely(self.experts, patch.features, bool(self.something_else))
            columns = posteriors_from(votes, self.outcome_priors(priors))
        else:
            columns = self.posteriors(patch.features.reshape(len(patch.features), -1), priors)
        planes = columns.reshape(-1, *patch.features.shape[1:])
        if not self.smoothing or patch.guide is None:
            return planes
        guide = patch.guide if self._emphasis is None else np.tensordot(self._emphasis, patch.guide, 1)
        return self.space.recipe.smoother.apply(planes, guide, patch.valid, self.smoothing, step)

    def voter(self, priors: Array) -> LatticeVoter:
        """For a model whose context is on a lattice."""
        assert self._emphasis is not None
        outcomes = self.outcome_priors(priors), bool(self.something_else)
        return LatticeVoter(self.experts, *outcomes, self._emphasis, self.space.recipe.smoother, self.smoothing)

    @cached_property
    def _emphasis(self) -> Array | None:
        """Only `auto` has densities over the guide's own channels."""
        densities = self.experts[0].densities
        if self.space.standardised and isinstance(densities, Mixtures):
            return edge_emphasis([mixture.moments() for mixture in densities.classes])
        return None

    def log_likelihoods(self, features: Array) -> Array:
        """(D, n) features to (K, n), for the sampled classes only."""
        return in_chunks(lambda chunk: vote(self.experts, chunk), features, self._rows_used(features))

    def posteriors(self, features: Array, priors: Array | None = None) -> Array:
        """(D, n) features to a float32 row for each outcome."""
        return in_chunks(lambda chunk: self.chunk_posteriors(chunk, priors), features, self._rows_used(features))

    def sample_posteriors(self, training: TrainingSet, priors: Array | None = None) -> Array:
        """A row for each outcome, and a column for each sample. One with no context is judged by its own values."""
        complete = training.complete
        posteriors = np.empty((len(self.outcome_ids), len(complete)), np.float32)
        posteriors[:, complete] = self.posteriors(training.features[complete].T, priors)
        posteriors[:, ~complete] = self.posteriors(training.own_features[~complete].T, priors)
        return posteriors

    def pixel_posteriors(self, values: Array, priors: Array | None = None) -> Array:
        """From (C, n) channel values alone."""
        return in_chunks(
            lambda chunk: self.chunk_posteriors(self.space.of_values(chunk), priors), values, self.pixel_rows_used
        )

    def chunk_posteriors(self, features: Array, priors: Array | None) -> Array:
        priors = self.priors if priors is None else priors
        votes = vote(self.experts, features, bool(self.something_else))
        return posteriors_from(votes, self.outcome_priors(priors))

    def outcome_priors(self, priors: Array) -> Array:
        return np.append(priors * (1 - self.something_else), self.something_else) if self.something_else else priors

    @property
    def pixel_rows_used(self) -> int:
        return self.experts[0].densities.rows_used

    def _rows_used(self, features: Array) -> int:
        return max(expert.densities.rows_used for expert in self.experts if expert.can_read(features))
