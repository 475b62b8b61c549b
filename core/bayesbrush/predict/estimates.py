"""What is estimated once for an image, from its fixed subsample, so that all its tiles agree."""

from dataclasses import dataclass, field, replace

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import single_threaded_blas
from bayesbrush.data.image import Image
from bayesbrush.model.adaptation.colours import colours_of
from bayesbrush.model.adaptation.drift import steady_match
from bayesbrush.model.adaptation.lighting import Lighting
from bayesbrush.model.adaptation.refitting import refitted, subsample
from bayesbrush.model.decision.priors import estimate_priors
from bayesbrush.model.densities.experts import Expert
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitted import Model


@dataclass(frozen=True, eq=False)
class Estimates:
    """Small, and can be pickled."""

    priors: Array  # (K,)
    lighting: Lighting = field(default_factory=Lighting)
    experts: tuple[Expert, ...] = ()  # `auto`'s, where they were refitted to the image

    def adapted(self, model: Model) -> Model:
        return replace(model, experts=self.experts) if self.experts else model


def estimate(model: Model, image: Image, store: FeatureStore) -> Estimates:
    with single_threaded_blas:
        found = _adaptation(model, image, store)
        if not model.priors_from_image:
            return found
        features = store.probe(found.lighting.on_image(image), model.space)
        return replace(found, priors=estimate_priors(found.adapted(model).log_likelihoods(features)))


def _adaptation(model: Model, image: Image, store: FeatureStore) -> Estimates:
    reference = model.reference
    if not (reference and reference.adapt and reference.images and (colours := colours_of(image))):
        return Estimates(model.priors)
    if painted := reference.find(colours):
        return Estimates(model.priors, painted.lighting)
    lighting = steady_match(reference.matcher, image, colours).lighting
    if not model.space.context:
        return Estimates(model.priors, lighting)
    features = subsample(store.probe(lighting.on_image(image), model.space))
    return Estimates(model.priors, lighting, refitted(model, reference.features.T, features))
