import numpy as np
import pytest
from rasterio.features import sieve
from scipy import ndimage
from skimage.measure import label

from bayesbrush.data.calibration import PixelSize
from bayesbrush.measure.sieve import sieved
from bayesbrush.predict.class_map import ClassMap


def speckled(seed, shape):
    fields = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(4, *shape)), (0, 1.2, 1.2))
    return fields.argmax(axis=0).astype(np.uint8)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize(("seed", "shape", "fewest"), [(0, (40, 600), 6), (1, (560, 50), 25), (2, (60, 60), 80)])
def test_large_patches_and_all_that_gdal_joins_to_them_have_gdals_values(seed, shape, fewest):
    actions = speckled(seed, shape)
    expected, result = sieve(actions, fewest, mask=actions > 0), sieved(ClassMap.of(actions), fewest)
    patches = label(actions, connectivity=1)
    settled = (expected != actions) | (np.bincount(patches.ravel()) >= fewest)[patches]
    assert (expected != actions).mean() > 0.02
    assert np.array_equal(result.read(result.bounds)[settled], expected[settled])


def test_no_patch_is_left_below_the_unit():
    actions = speckled(3, (90, 530)) + 1
    result = sieved(ClassMap.of(actions), 0.36, PixelSize(0.1, 0.1, "m"))
    found = result.read(result.bounds)
    assert np.bincount(label(found, connectivity=1).ravel())[1:].min() == 36
    assert np.array_equal(result.counts, np.bincount(found.ravel(), minlength=256))


def test_a_mosaic_of_small_patches_keeps_its_classes_beside_a_large_one():
    actions = speckled(4, (200, 200)) + 1
    actions[:30] = 9
    result = sieved(ClassMap.of(actions), 300)
    found = result.read(result.bounds)
    assert np.bincount(label(found, connectivity=1).ravel())[1:].min() >= 300
    assert 9 not in found[120:]
