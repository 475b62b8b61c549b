"""Posteriors of a tile whose context is on a lattice: vote there, smooth there, and sharpen at full resolution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush.model.decision.priors import posteriors_from
from bayesbrush.model.decision.sharpening import sharpened, tempered
from bayesbrush.model.decision.smoothing import Votes, smooth_across_planes
from bayesbrush.model.densities.experts import Expert, share_in_plane, vote
from bayesbrush.model.features.lattice import Lattice, LatticePatch
from bayesbrush.model.features.recipe import Smoother

# In nats: how much likelier a pixel's colour must be in another class before it is asked by itself, and before
# that answer stands alone.
_SPECK_MARGINS = (3.0, 5.0)
_FEWEST_POINTS = 3  # across a lattice; a thinner image has nothing to smooth
_WIDEST_STEP_WITH_SPECKS = 2
_CHUNK = 2**15
_SETTLED = 0.98  # a smoothed posterior above which a pixel is not asked again


@dataclass(frozen=True, eq=False)
class LatticeVoter:
    experts: Sequence[Expert]
    priors: Array  # of every outcome
    something_else: bool
    emphasis: Array  # (R, R), which turns channels into the guide for edges
    smoother: Smoother
    smoothing: float

    def posteriors(
        self, patch: LatticePatch, votes: Votes | None = None, around: Sequence[tuple[Votes, float]] = ()
    ) -> Array:
        """(K, h, w). `votes` are the patch's own, if known. `around` has nearby planes' votes and distances."""
        shape = patch.guide.shape[1:]
        if not self.smoothing or min(patch.lattice.guide.shape[1:]) < _FEWEST_POINTS:
            return self._each_alone(patch, np.arange(shape[0] * shape[1])).reshape(-1, *shape)
        lattice, votes = _voting_lattice(patch), votes or self.votes(patch)
        mixed = smooth_across_planes(votes, around, self.smoothing)
        # 3D blurs have averaged the noise already. Long jumps would cross the faint edges that they find, and
        # sharpening by one pixel's colour would bring the noise back. So for their share, each pixel answers alone.
        in_plane = share_in_plane(self.experts)
        smoothed = self.smoother.apply(mixed, votes.guide, lattice.valid, self.smoothing * in_plane, lattice.spacing)
        pixels = patch.own._replace(planes=np.tensordot(self.emphasis, patch.guide, 1))
        planes = sharpened(
            lattice.features._replace(planes=smoothed), votes.guide, lattice.valid, lattice.spacing, pixels
        )
        if in_plane < 1:
            flat = planes.reshape(len(planes), -1)
            if len(unsettled := np.flatnonzero(flat.max(axis=0) < _SETTLED)):
                flat[:, unsettled] += (1 - in_plane) * (self._each_alone(patch, unsettled) - flat[:, unsettled])
        if patch.own.down.pitch <= _WIDEST_STEP_WITH_SPECKS:
            self._restore_specks(planes.reshape(len(planes), -1), patch)
        return tempered(planes)

    def votes(self, patch: LatticePatch) -> Votes:
        """At the lattice's own points, before smoothing."""
        lattice = _voting_lattice(patch)
        features = lattice.features.planes
        posteriors = self._of_features(features.reshape(len(features), -1)).reshape(-1, *features.shape[1:])
        return Votes(posteriors, np.tensordot(self.emphasis, lattice.guide, 1), lattice.valid)

    def _restore_specks(self, posteriors: Array, patch: LatticePatch) -> None:
        """A speck or a thin line is lost between the lattice's points, or in smoothing. Its colour gives it away."""
        colour, own = replace(self.experts[0], weight=1.0), patch.own.planes.reshape(len(patch.guide), -1)
        votes = in_chunks(lambda chunk: vote([colour], chunk, self.something_else), own, colour.densities.rows_used)
        margins = votes.max(axis=0) - np.einsum("kn,kn->n", votes, posteriors)
        least, full = _SPECK_MARGINS
        if len(specks := np.flatnonzero(margins > least)):
            shares = np.minimum((margins[specks] - least) / (full - least), 1)
            posteriors[:, specks] += shares * (self._each_alone(patch, specks) - posteriors[:, specks])

    def _each_alone(self, patch: LatticePatch, indices: Array) -> Array:
        chunks = (indices[start : start + _CHUNK] for start in range(0, len(indices), _CHUNK))
        return np.concatenate([self._of_features(patch.at(chunk)) for chunk in chunks], axis=1)

    def _of_features(self, features: Array) -> Array:
        return in_chunks(
            lambda chunk: posteriors_from(vote(self.experts, chunk, self.something_else), self.priors),
            features,
            self.experts[1].densities.rows_used,
        )


def _voting_lattice(patch: LatticePatch) -> Lattice:
    """A zoomed-out view is an approximation, and should cost no more a sample."""
    step = patch.own.down.pitch
    return patch.lattice.thinned() if step > 1 and patch.lattice.features.down.pitch < 2 * step else patch.lattice
