"""What is estimated once for an image, from its fixed subsample, so that all its tiles agree."""

from dataclasses import dataclass, field, replace

from bayesbrush._util.arrays import Array
from bayesbrush._util.threads import single_threaded_blas
from bayesbrush.data.image import Image
from bayesbrush.model.adaptation.colours import colours_of
from bayesbrush.model.adaptation.lighting import Lighting
from bayesbrush.model.adaptation.refitting import refitted, subsample
from bayesbrush.model.decision.priors import estimate_priors
from bayesbrush.model.densities.experts import Expert, without_depth
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitted import Model


@dataclass(frozen=True, eq=False)
class Estimates:
    """Small, and can be pickled."""

    priors: Array  # (K,)
    lighting: Lighting = field(default_factory=Lighting)
    experts: tuple[Expert, ...] = ()  # `auto`'s, where they were refitted or cut down for the image

    def adapted(self, model: Model) -> Model:
        return replace(model, experts=self.experts) if self.experts else model

    def corrected(self, model: Model, image: Image) -> Image:
        """The image that the features are measured on."""
        if model.space.in_depth and model.reference and model.reference.adapt:
            return model.reference.volume(image)
        return self.lighting.on_image(image)


def estimate(model: Model, image: Image, store: FeatureStore) -> Estimates:
    found = Estimates(model.priors, experts=without_depth(model.experts) if model.lacks_depth(image) else ())
    with single_threaded_blas:
        found = _adapted(found, model, image, store)
        if not model.priors_from_image:
            return found
        features = store.probe(found.corrected(model, image), model.space)
        return replace(found, priors=estimate_priors(found.adapted(model).log_likelihoods(features)))


def _adapted(found: Estimates, model: Model, image: Image, store: FeatureStore) -> Estimates:
    reference = model.reference
    if not (reference and reference.adapt and reference.images and (colours := colours_of(image))):
        return found
    found = replace(found, lighting=reference.lighting_of(image))
    if reference.find(colours) or not model.space.context:
        return found
    features = subsample(store.probe(found.corrected(model, image), model.space))
    return replace(found, experts=refitted(found.adapted(model), reference.features.T, features))
