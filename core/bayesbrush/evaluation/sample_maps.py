"""The posteriors that a model's map has at the places of samples."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.boxes import Box
from bayesbrush._util.threads import checkpoint, parallel_map
from bayesbrush.data.image import Image
from bayesbrush.data.painting import HandWork, Painting
from bayesbrush.data.samples import Samples
from bayesbrush.model.auto.model import AutoModel
from bayesbrush.model.auto.training_set import AutoTrainingSet
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.fitting import fit_model
from bayesbrush.model.model import Model
from bayesbrush.model.settings import Settings
from bayesbrush.model.training_set import TrainingSet
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.training import FEATURE_BYTES, Images

MOST_PIXELS_CACHED = 2_500_000  # a larger image's tiles would push those of the view out of the cache


class Trial(NamedTuple):
    model: Model
    asked: Array  # (n,) the samples that it is to judge
    painted: Samples | None = None  # the strokes that its map obeys

    @classmethod
    def without(cls, held_out: Array, rest: TrainingSet, settings: Settings) -> "Trial":
        model = fit_model(rest, settings)
        return cls(model, held_out, rest.samples if model.obeys_strokes else None)

    def predictor(self, image_id: int, image: Image, store: FeatureStore) -> Predictor:
        if self.painted is None:
            return Predictor(self.model, image, store)
        here = self.painted[self.painted.image_ids == image_id]
        indices, firsts = np.unique(here.y * image.shape[1] + here.x, return_index=True)
        return Predictor(self.model, image, store, HandWork(Painting(indices, here.class_ids[firsts], image.shape[1])))


def map_posteriors(trials: Sequence[Trial], training: TrainingSet, images: Images, store: FeatureStore) -> Array:
    """(K, n): a column for each sample, from the trial that judges it. Those that none does are left at zero.

    A sample with no image at hand has no neighbours, and is judged by what is known of itself.
    """
    samples = training.samples
    posteriors = np.zeros((len(trials[0].model.outcome_ids), len(samples)), np.float32)
    at_hand = [image_id for image_id in samples.images if image_id in images]
    if all(trial.model.per_pixel and not trial.model.priors_from_image for trial in trials):
        at_hand = []  # their own values settle it
    for trial in trials:
        alone = trial.asked & ~np.isin(samples.image_ids, at_hand)
        posteriors[:, alone] = _each_alone(trial.model, training.subset(alone))
    for image_id in at_hand:
        here = samples.image_ids == image_id
        judging = [trial for trial in trials if (trial.asked & here).any()]
        predictors = [trial.predictor(image_id, images[image_id], store) for trial in judging]
        asked = np.array([trial.asked[here] for trial in judging])
        if judging:
            posteriors[:, here] = posteriors_at(predictors, asked, samples.x[here], samples.y[here])
    return posteriors


def posteriors_at(predictors: Sequence[Predictor], asked: Array, x: Array, y: Array) -> Array:
    """(K, n) at n pixels of one image. `asked` is (predictors, n): which pixels each is to judge."""
    image = predictors[0].image
    is_small = image.bounds.area <= MOST_PIXELS_CACHED
    posteriors = np.zeros((len(predictors[0].model.outcome_ids), len(x)), np.float32)

    def in_cell(found: tuple[Array, Box, Array, Array]) -> None:
        members, box, _, _ = found
        tile = image.bounds.cell_at(box.top, box.left) if is_small else box
        store = FeatureStore(FEATURE_BYTES)  # so that the tile is measured once for all the predictors
        for predictor, wanted in zip(predictors, asked, strict=True):
            checkpoint()
            if len(chosen := members[wanted[members]]):
                planes = (predictor if is_small else predictor.with_store(store)).posteriors(tile).planes
                posteriors[:, chosen] = planes[:, y[chosen] - tile.top, x[chosen] - tile.left]

    list(parallel_map(in_cell, image.cells(y * image.shape[1] + x)))
    return posteriors


def _each_alone(model: Model, training: TrainingSet) -> Array:
    posteriors = model.posteriors(training.features.T)
    if isinstance(model, AutoModel) and model.texture and isinstance(training, AutoTrainingSet) and training.context:
        known = training.context.known
        posteriors[:, known] = model.context_posteriors(training.context.features[known].T)
    return posteriors
