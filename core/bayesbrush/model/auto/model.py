"""`auto`, fitted, and the order of its stages:

features ─► class densities ─► refinement ─► spatial step ─► strokes ─► calibration ─► priors
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush._util.boxes import Box
from bayesbrush.data.axes import depth_axis
from bayesbrush.data.image import Image
from bayesbrush.data.painting import Painting
from bayesbrush.model.auto.adaptation import MOST_PIXELS, adapted_experts, strangeness
from bayesbrush.model.auto.calibration import calibrated
from bayesbrush.model.auto.constants import CONSTANTS, Constants
from bayesbrush.model.auto.experts import Experts
from bayesbrush.model.auto.features.measuring import Measurer
from bayesbrush.model.auto.features.space import TextureSpace
from bayesbrush.model.auto.refinement import Network
from bayesbrush.model.auto.spatial import spatial_step
from bayesbrush.model.auto.strokes import mend
from bayesbrush.model.decision.priors import estimate_priors, posteriors_from, with_flat_row
from bayesbrush.model.decision.smoothing import edge_emphasis, smoothed_tile
from bayesbrush.model.features.neighbours import plane_spacing
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.model import Model, TilePosteriors

_FEWEST_TO_ADAPT = 256  # pixels


@dataclass(frozen=True, eq=False, kw_only=True)
class AutoModel(Model):
    """Without `texture`, as when the samples are rows of a table, it has the colour expert alone."""

    obeys_strokes: ClassVar[bool] = True

    experts: Experts
    texture: TextureSpace | None = None
    network: Network | None = None
    edge_weight: float = 0.0
    temperature: float = 1.0
    constants: Constants = CONSTANTS

    @property
    def per_pixel(self) -> bool:
        return not (self.texture or self.smoothing)

    def tile_posteriors(
        self, image: Image, store: FeatureStore, tile: Box, step: int = 1, strokes: Painting | None = None
    ) -> TilePosteriors:
        if self.texture is None:
            planes, valid = smoothed_tile(self.evidence, self.space, self.densities, self.smoothing, image, tile, step)
            return TilePosteriors(calibrated(planes, self.temperature, self.priors), valid)

        features, constants = Measurer(image, self.texture, store).tile(tile, step), self.constants
        painted = strokes.raster(features.region, step) if strokes and constants.stroke_margin else None
        if painted is None:
            features = features.cropped(tile)
        # Blurs in depth have averaged the noise already, and have found edges too faint to show in one plane.
        amounts = self.smoothing * self.experts.share_in_plane, self.edge_weight * self.experts.share_in_plane
        planes = spatial_step(self.evidence, features, self.emphasis, *amounts, constants)
        if painted is not None:
            corner = features.region.top // step, features.region.left // step
            sigma = constants.stroke_sigma * features.pitch / step
            mend(planes, self._rows[painted], features.guide, self.emphasis, corner, sigma, constants.stroke_margin)
        planes = np.ascontiguousarray(planes[:, *features.slices_of(tile)])
        return TilePosteriors(calibrated(planes, self.temperature, self.priors), features.cropped(tile).valid)

    def evidence(self, features: Array) -> Array:
        """(D, n) features to float32 posteriors under equal priors, from the densities and their refinement."""

        def of_chunk(chunk: Array) -> Array:
            scores = self.experts.chunk_scores(chunk)
            if self.something_else:  # The network knows only the classes, so it has no say in this.
                share = self._equal_priors(with_flat_row(scores, self.experts.log_uniform))[-1]
            if self.network:
                scores += self.network(chunk)
            posteriors = posteriors_from(scores, np.ones(len(scores)))
            return np.vstack([posteriors * (1 - share), share]) if self.something_else else posteriors

        return in_chunks(of_chunk, features, self.experts.rows_used)

    def context_posteriors(self, features: Array) -> Array:
        """(D, n) features to posteriors, for pixels whose neighbours are not at hand."""
        return calibrated(self.evidence(features), self.temperature, self.priors)

    def chunk_posteriors(self, features: Array) -> Array:
        scores = self.densities.log_density(features)
        if self.something_else:
            scores = with_flat_row(scores, self.log_uniform)
        return calibrated(self._equal_priors(scores), 1.0 if self.texture else self.temperature, self.priors)

    @cached_property
    def emphasis(self) -> Array:
        """(R, R), which turns channels into the guide in which edges are found."""
        return edge_emphasis([mixture.moments() for mixture in self.experts.colour.densities.classes])

    def has_features(self, image: Image, store: FeatureStore, tile: Box, step: int) -> bool:
        return self.texture is None or Measurer(image, self.texture, store).has_tile(tile, step)

    def in_painted_light(self, image: Image) -> Image:
        if self.texture and self.texture.in_depth and self.reference and self.reference.adapt:
            return self.reference.volume(image)
        return super().in_painted_light(image)

    def for_image(self, image: Image, store: FeatureStore) -> Self:
        if self.texture is None:
            return super().for_image(image, store)
        model, reference, measurer = self.for_planes_of(image), self.reference, Measurer(image, self.texture, store)
        if reference and reference.adapt and reference.images and not reference.is_painted(image):
            model = model._adapted(reference.features.T, measurer.probe()[:, :MOST_PIXELS])
        if self.priors_from_image:
            posteriors = calibrated(model.evidence(measurer.probe()), self.temperature, self.priors)
            model = replace(model, priors=estimate_priors(np.log(posteriors[: len(self.class_ids)] + 1e-30)))
        return model

    def _adapted(self, painted: Array, features: Array) -> Self:
        constants = self.constants
        if self.something_else:
            features = features[:, self.experts.knows_colour(features)]
        if features.shape[1] < _FEWEST_TO_ADAPT:
            return self
        if not (strength := strangeness(self.experts, painted, features, constants)):
            return self
        experts = adapted_experts(self.experts, painted, features, strength, constants)
        network = self.network.weakened(1 - strength * (1 - constants.network_kept)) if self.network else None
        return replace(self, experts=experts, densities=experts.colour.densities, network=network)

    def for_planes_of(self, image: Image) -> Self:
        """Without what was learnt in depth, if the image has no planes near enough."""
        if self.texture and self.experts.depth and not self.texture.neighbours(image, reach=1):
            return replace(self, experts=self.experts.with_share_in_depth(0), network=None)
        return self

    def depth_notes(self, image: Image) -> tuple[str, ...]:
        size, in_depth = image.metadata.pixel_size, self.texture and self.texture.in_depth
        if not depth_axis(image.metadata.plane_axes):
            return ("It is one plane, so the model's 3D context goes unused.",) if in_depth else ()
        if self.texture is None or (size and size.depth):
            return ()
        assumed = "each plane was classified by itself"
        if in_depth:
            spacing = plane_spacing(self.texture.pixel_size)
            assumed = "voxels were taken for cubes" if spacing == 1 else f"it was assumed to be {spacing:.3g} pixels"
        return (f'No Z spacing is stated, so {assumed}. Give one as in --pixel-size "0.5 x 0.5 x 2 µm".',)

    def _equal_priors(self, scores: Array) -> Array:
        return posteriors_from(scores, self.outcome_priors(np.full(len(self.class_ids), 1 / len(self.class_ids))))

    @cached_property
    def _rows(self) -> Array:
        """(256,) the posterior plane of each class id, or -1."""
        rows = np.full(256, -1, np.int16)
        rows[list(self.class_ids)] = np.arange(len(self.class_ids))
        return rows


def texture_of(model: Model) -> TextureSpace | None:
    """None for a model that reads only each pixel's own values."""
    return model.texture if isinstance(model, AutoModel) else None
