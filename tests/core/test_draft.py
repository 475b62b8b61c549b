"""The guess that stands in for a map while its fit runs."""

import numpy as np

from bayesbrush.data.image import ArrayImage
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.settings import Settings
from bayesbrush.predict.draft import amended, draft_model
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project.labels import Labels
from scenes import CLASS_IDS, painted, scene

SCENE = scene(50, 71, noise=8)
IMAGE = ArrayImage(SCENE.pixels, valid=np.arange(50)[:, None].repeat(71, axis=1) > 0)
BLOCK = IMAGE.read(IMAGE.bounds)


def draft(labels):
    return Predictor(draft_model(Labels.from_map(IMAGE, labels).samples(1, 71), IMAGE.channels, Settings()), IMAGE)


def fitted(labels):
    return Predictor(painted(IMAGE, labels).model(), IMAGE).posteriors(IMAGE.bounds)


def test_the_same_strokes_leave_the_posteriors_as_they_are():
    shown = fitted(SCENE.labels)
    found = amended(shown, BLOCK, draft(SCENE.labels), draft(SCENE.labels))
    np.testing.assert_allclose(found.planes[:, 1:], shown.planes[:, 1:], atol=1e-5)


def test_a_new_class_takes_its_colour_from_a_map_that_was_sure():
    two = np.where(SCENE.labels == 3, 0, SCENE.labels)
    actions = amended(fitted(two), BLOCK, draft(two), draft(SCENE.labels)).actions(LossMatrix.zero_one(CLASS_IDS))
    assert (actions == SCENE.truth)[1:].mean() > 0.9
    assert not actions[0].any()
