import numpy as np
import pytest
from rasterio.features import sieve
from scipy import ndimage
from skimage.measure import label

from bayesbrush.data.calibration import PixelSize
from bayesbrush.measure.sieve import sieve_once, sieved
from bayesbrush.predict.class_map import ClassMap


def speckled(seed, shape):
    fields = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(4, *shape)), (0, 1.2, 1.2))
    return fields.argmax(axis=0).astype(np.uint8)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize(("seed", "shape", "fewest"), [(0, (40, 600), 6), (1, (560, 50), 25), (2, (60, 60), 80)])
def test_a_pass_gives_gdals_pixels(seed, shape, fewest):
    actions = speckled(seed, shape)
    result = sieve_once(ClassMap.of(actions), fewest)[0]
    assert np.array_equal(result.read(result.bounds), sieve(actions, fewest, mask=actions > 0))


def test_no_patch_is_left_below_the_unit():
    actions = speckled(3, (90, 530)) + 1
    result = sieved(ClassMap.of(actions), 0.36, PixelSize(0.1, 0.1, "m"))
    found = result.read(result.bounds)
    assert np.bincount(label(found, connectivity=1).ravel())[1:].min() == 36
    assert np.array_equal(result.counts, np.bincount(found.ravel(), minlength=256))


def test_a_map_with_no_large_patch_stays_as_it_is():
    class_map = ClassMap.of(speckled(4, (20, 20)))
    assert sieved(class_map, 1e9) is class_map
