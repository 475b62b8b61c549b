import numpy as np
import pytest
from scipy import ndimage

from bayesbrush.measure.objects.filters import blurred, distances, local_maximum


@pytest.mark.parametrize("shape", [(1, 150, 170), (9, 60, 50)])
@pytest.mark.parametrize("spacing", [(1, 1, 1), (3.5, 1, 1.25), (100, 1, 1)])
@pytest.mark.parametrize("outside", [0.2, 0.002, 0.0002])
def test_distances_near_and_far_are_scipys(shape, spacing, outside):
    mask = np.random.default_rng(0).random(shape) > outside
    expected = ndimage.distance_transform_edt(mask, spacing)
    np.testing.assert_allclose(distances(mask, np.array(spacing)), expected, rtol=1e-6)


def test_the_blur_and_the_maximum_are_scipys():
    values, sigmas = np.random.default_rng(0).random((4, 20, 3)), np.array([0.7, 0, 2])
    expected = ndimage.gaussian_filter(values, sigmas, mode="nearest", truncate=3)
    np.testing.assert_allclose(blurred(values, sigmas), expected)
    assert np.array_equal(local_maximum(values, (0, 3, 1)), ndimage.maximum_filter(values, (1, 7, 3)))
