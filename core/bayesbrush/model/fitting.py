"""From samples and settings to a model. Fits are seeded and never warm-started, so equal input gives equal pixels."""

from collections.abc import Mapping

import numpy as np

from bayesbrush._util.cache import ByteCache
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import single_threaded_blas
from bayesbrush.data.channels import Channels
from bayesbrush.data.image import Image
from bayesbrush.data.samples import Samples
from bayesbrush.model.adaptation.reference import describe_painted, in_one_light
from bayesbrush.model.auto.fitting import fit_auto
from bayesbrush.model.auto.kept import KeptFeatures
from bayesbrush.model.auto.model import AutoModel
from bayesbrush.model.auto.preparing import prepare_auto
from bayesbrush.model.auto.training_set import AutoTrainingSet
from bayesbrush.model.features.space import new_space
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.model import Model
from bayesbrush.model.settings import Settings
from bayesbrush.model.textbook import fit_textbook
from bayesbrush.model.training_set import TrainingSet, subsampled

_MOST_SAMPLES = 1_000_000  # a class, for the textbook models


def prepare(
    samples: Samples,
    channels: Channels | None,
    settings: Settings,
    images: Mapping[int, Image],
    store: FeatureStore,
    *,
    kept: KeptFeatures | None = None,
    like: Model | None = None,
) -> TrainingSet:
    """The samples' features, measured as the model `like` does if one is given. `kept` stands in for lost images.

    Only sampled images are asked for, one at a time. The result depends on the order of the samples, and never on
    the values of image ids.
    """
    if channels is None or not len(samples):
        raise BayesBrushError("There are no samples to learn from: label at least one pixel of each class.")
    with single_threaded_blas:
        if settings.model == "auto":
            return prepare_auto(
                samples, channels, settings, images, store, kept, like if isinstance(like, AutoModel) else None
            )
        counts = np.bincount(samples.class_ids, minlength=256)
        samples = subsampled(samples, _MOST_SAMPLES, settings.seed)
        painted = describe_painted(samples, images, {}, settings.adapts)
        samples, images = in_one_light(samples, images, painted)
        space = like.space if like else new_space(samples, channels, settings, images)
        samples = space.without_outliers(samples)
        return TrainingSet(samples, space.of_values(samples.values.T).T.astype(np.float64), space, counts, painted)


def fit_model(training: TrainingSet, settings: Settings, earlier: ByteCache | None = None) -> Model:
    """`earlier` is a cache that spares work which the last fit has done."""
    with single_threaded_blas:
        if isinstance(training, AutoTrainingSet):
            return fit_auto(training, settings)
        return fit_textbook(training, settings, earlier or ByteCache(0))
