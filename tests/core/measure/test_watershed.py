import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label
from skimage.morphology import h_maxima
from skimage.segmentation import watershed

from bayesbrush.measure.objects.watershed import Basins, borders_of, climb, merge_basins


@pytest.mark.parametrize("seed", range(5))
def test_basins_and_their_merging_match_scikit_images_watershed_and_h_maxima(seed):
    relief = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(60, 70)), 2)
    heights = np.pad(relief, 1, constant_values=-np.inf).ravel()
    pixels, steps = np.flatnonzero(np.isfinite(heights)), [1, 71, 72, 73]
    basins, summits = climb(heights, pixels, steps)
    assert np.array_equal(label(basins.reshape(relief.shape) + 1), label(watershed(-relief, connectivity=2)))

    borders = borders_of(basins, heights, pixels, steps, lambda here, there: np.ones((1, len(here))))
    owners = merge_basins(
        Basins(heights[summits], np.bincount(basins)),
        borders,
        lambda basins, borders: (basins.peaks[borders.pairs].min(axis=0) - borders.saddles) / 0.1,
    )
    assert np.unique(owners).tolist() == basins[h_maxima(relief, 0.1).ravel() > 0].tolist()
