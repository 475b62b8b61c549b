"""A Gaussian whose mean and covariance are themselves uncertain: Normal-Wishart, with a Student-t predictive."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.model.densities.components import Mixture
from bayesbrush.model.densities.spread import ASSUMED_VARIANCE, floored, typed_covariance
from bayesbrush.model.settings import Settings


@dataclass(frozen=True, eq=False)
class NormalWishart:
    mean: Array  # m
    beta: float
    nu: float
    scatter: Array  # W⁻¹

    def after(self, samples: Array) -> "NormalWishart":
        if not len(samples):
            return self
        count, average = len(samples), samples.mean(axis=0)
        centred, offset, beta = samples - average, average - self.mean, self.beta + count
        scatter = self.scatter + centred.T @ centred + self.beta * count / beta * np.outer(offset, offset)
        return NormalWishart(self.mean + count / beta * offset, beta, self.nu + count, scatter)

    def predictive(self, scale: Array) -> Mixture:
        dof = self.nu + 1 - len(self.mean)
        return Mixture.single(self.mean, floored(self.scatter * (1 + self.beta) / (dof * self.beta), scale), dof)


def beliefs_after(prior: NormalWishart, classes: Sequence[Array], pooled: bool) -> list[NormalWishart]:
    """Each class's posterior, from its (n, D) samples. A pooled covariance learns from the samples of all."""
    beliefs = [prior.after(samples) for samples in classes]
    if not pooled:
        return beliefs
    nu = prior.nu + sum(map(len, classes))
    scatter = prior.scatter + sum(belief.scatter - prior.scatter for belief in beliefs)
    return [replace(belief, nu=nu, scatter=scatter) for belief in beliefs]


def make_prior(classes: Sequence[Array], scale: Array, settings: Settings) -> NormalWishart:
    """The prior shared by all classes. What the user left open is scaled to the data."""
    size = len(scale)
    mean = np.concatenate(classes).mean(axis=0) if settings.prior_mean is None else np.array(settings.prior_mean)
    if len(mean) not in (1, size):
        raise BayesBrushError(f"prior_mean needs {size} numbers, one for each feature in use.")
    nu = size + 2.0 if settings.prior_nu is None else settings.prior_nu
    if nu <= size - 1:
        raise BayesBrushError(f"prior_nu must be above {size - 1} for {size} features, not {nu:g}.")
    scatter = typed_covariance(np.array(settings.prior_scatter or [ASSUMED_VARIANCE * scale**2]), scale)
    if scatter is None:
        raise BayesBrushError(
            f"prior_scatter must be one positive number, {size} of them, or a positive-definite {size} × {size} matrix."
        )
    return NormalWishart(mean * np.ones(size), settings.prior_beta, nu, scatter)
