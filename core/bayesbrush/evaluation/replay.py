"""The model as it stood while the samples arrived."""

from dataclasses import replace

import numpy as np

from bayesbrush._util.arrays import rank_within
from bayesbrush.model.densities.bayesian import make_prior
from bayesbrush.model.densities.components import Mixtures
from bayesbrush.model.densities.spread import feature_scale
from bayesbrush.model.fitted import Model
from bayesbrush.model.fitting import TrainingSet, fit_model
from bayesbrush.model.settings import Settings

_ONE_AT_A_TIME = 30
_LATER_FRAMES = 20


class Replay:
    """Classes take turns. The first samples each get a frame, and later ones come in growing batches."""

    def __init__(self, training: TrainingSet, settings: Settings) -> None:
        samples = training.samples
        # Samples that have context come first, so that every class has some from its first frame.
        priority = samples.priority(settings.seed) / 2.0**64 + ~training.complete
        order = np.lexsort((samples.class_ids, rank_within(samples.class_ids, priority)))
        self.training, self._settings = training.subset(order), settings
        first = len(samples.classes)
        singly = min(first + _ONE_AT_A_TIME, len(samples))
        later = np.geomspace(singly, len(samples), _LATER_FRAMES).round().astype(int).tolist()
        self.counts: list[int] = sorted({*range(first, singly + 1), *later})

    def arrived(self, frame: int) -> TrainingSet:
        arrived = self.training.subset(np.arange(self.counts[frame]))
        return replace(arrived, counts=np.bincount(arrived.samples.class_ids, minlength=256))

    def model(self, frame: int) -> Model:
        arrived = self.arrived(frame)
        model = fit_model(arrived, self._settings, calibrate=False)
        if self._settings.model != "bayesian":
            return model
        # The prior must stay the same from frame to frame, or the frames would not be updates of each other.
        features, class_ids = self.training.features, arrived.samples.class_ids
        scale = feature_scale([features])
        beliefs = dict.fromkeys(model.class_ids, make_prior([features], scale, self._settings))
        singly = len(model.class_ids) + _ONE_AT_A_TIME
        for class_id, sample in zip(class_ids[:singly].tolist(), features, strict=False):
            beliefs[class_id] = beliefs[class_id].after_one(sample)
        for class_id in np.unique(class_ids[singly:]).tolist():
            beliefs[class_id] = beliefs[class_id].after(arrived.features[singly:][class_ids[singly:] == class_id])
        densities = Mixtures(tuple(belief.predictive(scale) for belief in beliefs.values()))
        return replace(model, experts=(replace(model.experts[0], densities=densities),))
