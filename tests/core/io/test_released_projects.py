"""Projects saved by earlier releases. Their files are never written again."""

from pathlib import Path

import numpy as np
import pytest

import bayesbrush as bb
from pictures import load

# Six tiles, twelve classes, and holes that lie on the tiles' borders.
TILED = Path(__file__).parents[1] / "fixtures" / "format_1" / "tiled"


@pytest.mark.parametrize("name", ["auto", "auto_rough", "gaussian"])
def test_format_1_gives_the_posteriors_of_release_1_across_tiles_and_holes(name):
    classifier, image = bb.load_project(TILED / f"{name}.bbrush").classifier, bb.read_image(TILED / "image.png")
    stored = np.load(TILED / f"{name}_posteriors.npz")
    posteriors = classifier.posteriors(image)
    found = posteriors.reshape(-1, posteriors.shape[2])[stored["indices"]]
    # They are stored as float16. A pixel on a threshold may round the other way on another processor.
    assert (np.abs(found - stored["posteriors"]).max(axis=1) > 0.002).mean() < 0.002
    assert (classifier.classify(image) != load(TILED / f"{name}_classes.png")).mean() < 1e-4
