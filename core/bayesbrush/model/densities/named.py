"""The textbook models, by the name that the `model` setting gives them."""

import hashlib

from bayesbrush._util.arrays import Array
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.threads import parallel_map
from bayesbrush.model.densities import Densities
from bayesbrush.model.densities.bayesian import beliefs_after, make_prior
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.densities.gaussian import fit_gaussians
from bayesbrush.model.densities.histogram import fit_histograms
from bayesbrush.model.densities.mixture import MixtureFit, fit_mixture
from bayesbrush.model.densities.naive import fit_naive
from bayesbrush.model.densities.spread import coarse_scale
from bayesbrush.model.settings import Settings


def fit_named(
    classes: dict[int, Array], scale: Array, settings: Settings, earlier: ByteCache
) -> tuple[Densities, tuple[MixtureFit, ...]]:
    """The densities of each class id's (n, D) samples, and how EM went for each, where it ran."""
    members = list(classes.values())
    if settings.model == "histogram":
        return fit_histograms(members, scale, settings.bins), ()
    if settings.model == "mixture":
        fits = _mixture_fits(classes, coarse_scale(members, scale), settings, earlier)
        return Mixtures(tuple(fit.mixture for fit in fits)), fits
    if settings.model == "bayesian":
        beliefs = beliefs_after(make_prior(members, scale, settings), members, settings.pooled)
        return Mixtures(tuple(belief.predictive(scale) for belief in beliefs)), ()
    fit = {"naive": fit_naive, "gaussian": fit_gaussians}[settings.model]
    groups = [members] if settings.pooled else [[samples] for samples in members]
    return Mixtures(tuple(mixture for group in groups for mixture in fit(group, scale))), ()


def _mixture_fits(
    classes: dict[int, Array], scale: Array, settings: Settings, earlier: ByteCache
) -> tuple[MixtureFit, ...]:
    def fit_class(class_id: int) -> MixtureFit:
        samples = classes[class_id]
        key = hashlib.sha256(samples.tobytes()).digest(), scale.tobytes(), class_id, repr(settings)
        return earlier.get(key, lambda: fit_mixture(samples, scale, class_id, settings))

    return tuple(parallel_map(fit_class, list(classes)))
