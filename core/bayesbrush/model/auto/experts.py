"""Class densities over different features, whose log-likelihoods are added:

score(k) = w₁ log p(colour | k) + w₂ log p(context | k) + w₃ log p(blurs in depth | k)
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array, in_chunks
from bayesbrush.model.densities.components import Mixtures


@dataclass(frozen=True, eq=False)
class Expert:
    densities: Mixtures
    rows: slice  # of the features that it reads
    log_uniform: float  # the log of the flat density that stands for "Something else"
    weight: float = 1.0

    @property
    def say(self) -> float:
        """Its weight, allowing for how many features it reads."""
        return float(self.weight * (self.rows.stop - self.rows.start) ** 0.5)


@dataclass(frozen=True, eq=False)
class Experts:
    colour: Expert
    context: Expert | None = None
    depth: Expert | None = None

    @property
    def present(self) -> list[Expert]:
        return [expert for expert in (self.colour, self.context, self.depth) if expert]

    @property
    def rows_used(self) -> int:
        return max(expert.densities.rows_used for expert in self.present)

    @property
    def log_uniform(self) -> float:
        return sum(expert.weight * expert.log_uniform for expert in self.present)

    @property
    def share_in_plane(self) -> float:
        """Of the say that context has, how much the plane's own has. The rest is the depth expert's."""
        return self.context.say / (self.context.say + self.depth.say) if self.context and self.depth else 1.0

    def chunk_scores(self, features: Array) -> Array:
        """A few thousand (D, n) features to (K, n) float32 scores."""
        total, *others = (
            expert.densities.log_density(features[expert.rows]) * np.float32(expert.weight) for expert in self.present
        )
        for other in others:
            total += other
        return total

    def scores(self, features: Array) -> Array:
        return in_chunks(self.chunk_scores, features, self.rows_used)

    def knows_colour(self, features: Array) -> Array:
        """(n,) whether a class explains a pixel's colour better than "Something else" does.

        Only such pixels may be learnt from. Any other, once adopted, could no longer be rejected.
        """
        densities = self.colour.densities
        scores = in_chunks(densities.log_density, features[self.colour.rows], densities.rows_used)
        return np.asarray(scores.max(axis=0) > self.colour.log_uniform)

    def each(self, change: Callable[[Expert], Expert]) -> "Experts":
        return Experts(*map(change, self.present))

    def with_share_in_depth(self, share: float) -> "Experts":
        """Context's say, divided anew. With none in depth, as for a plane that has no neighbours, that expert goes."""
        assert self.context
        assert self.depth
        whole = self.context.say + self.depth.say
        context = replace(self.context, weight=self.context.weight * whole * (1 - share) / self.context.say)
        depth = replace(self.depth, weight=self.depth.weight * whole * share / self.depth.say)
        return Experts(self.colour, context, depth if share else None)
