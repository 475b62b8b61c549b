import numpy as np

import bayesbrush as bb


def test_auto_keeps_faint_spots_on_a_leaf_that_lies_on_bright_paper():
    y, x = np.mgrid[:120, :160]
    truth = np.where(x < 80, 1, np.where((y % 20 - 10) ** 2 + (x % 20 - 10) ** 2 < 16, 3, 2)).astype(np.uint8)
    colours = np.array([[235, 232, 228], [95, 130, 45], [150, 115, 25]])
    pixels = (colours[truth - 1] + np.random.default_rng(0).normal(0, 6, (120, 160, 3))).clip(0, 255).astype(np.uint8)
    labels = truth * np.isin(y, (9, 10, 50, 51, 90))
    found = bb.fit(pixels, labels).classify(pixels)
    assert ((found == 3) & (truth == 3)).sum() / ((found == 3) | (truth == 3)).sum() > 0.9
