"""Class-conditional densities: one module a model, each giving something that follows `Densities`."""

from typing import Protocol

from bayesbrush._util.arrays import Array


class Densities(Protocol):
    """The densities of all K classes over the same D features."""

    @property
    def rows_used(self) -> int:
        """The height of the largest temporary in `log_density`, by which callers size their chunks."""

    def log_density(self, features: Array) -> Array:
        """(D, n) features to a new (K, n) float32 array."""
