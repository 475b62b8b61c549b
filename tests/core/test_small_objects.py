import numpy as np
import pytest
from scipy import ndimage

import bayesbrush as bb


def test_auto_keeps_faint_spots_on_a_leaf_that_lies_on_bright_paper():
    y, x = np.mgrid[:120, :160]
    truth = np.where(x < 80, 1, np.where((y % 20 - 10) ** 2 + (x % 20 - 10) ** 2 < 16, 3, 2)).astype(np.uint8)
    colours = np.array([[235, 232, 228], [95, 130, 45], [150, 115, 25]])
    pixels = (colours[truth - 1] + np.random.default_rng(0).normal(0, 6, (120, 160, 3))).clip(0, 255).astype(np.uint8)
    labels = truth * np.isin(y, (9, 10, 50, 51, 90))
    found = bb.fit(pixels, labels).classify(pixels)
    assert ((found == 3) & (truth == 3)).sum() / ((found == 3) | (truth == 3)).sum() > 0.9


def test_soft_discs_keep_their_area_though_no_stroke_comes_near_them():
    y, x = np.mgrid[:160, :160]
    distance = np.hypot(y % 32 - 16, x % 32 - 16)
    truth = np.where(distance < 6, 2, 1).astype(np.uint8)
    pixels = ndimage.gaussian_filter(100.0 * truth, 1.2) + np.random.default_rng(0).normal(0, 3, truth.shape)
    labels = truth * (((distance < 4) & (y < 64)) | (y == 64))
    assert (bb.fit(pixels, labels).classify(pixels) == 2).sum() == pytest.approx((truth == 2).sum(), rel=0.15)


@pytest.mark.parametrize("side", [1, 2])
def test_bright_specks_are_kept_wherever_they_fall(side):
    truth = np.ones((150, 150), np.uint8)
    for down, across in np.ndindex(side, side):
        truth[7 + down :: 15, 7 + across :: 15] = 2
    pixels = np.random.default_rng(0).normal(60.0 * truth, 5)
    labels = truth * (((truth == 2) & (np.arange(150) < 70)) | (np.arange(150) == 15))
    found = bb.fit(pixels, labels).classify(pixels)
    assert ((found == 2) & (truth == 2)).sum() / ((found == 2) | (truth == 2)).sum() > 0.9
