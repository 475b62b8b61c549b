import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.measure.objects import components
from bayesbrush.measure.objects.blocks import Cuboid
from bayesbrush.measure.objects.components import Components
from bayesbrush.predict.class_map import ClassMap


def components_of(values, **options):
    bounds = Cuboid.between((0, 0, 0), values.shape)
    return Components(lambda window: values[window.slices_in(bounds)], bounds, **options)


@pytest.mark.parametrize("seed", range(40))
def test_components_are_those_of_the_whole_array_whatever_the_tiling(seed):
    rng = np.random.default_rng(seed)
    shape = (1 if seed % 2 else rng.integers(2, 9), *rng.integers(1, 30, 2))
    values = (rng.integers(1, 3, shape) * (rng.random(shape) < rng.uniform(0.1, 0.9))).astype(np.uint8)
    diagonal, fewest, side = seed % 3 > 0, rng.integers(1, 4), int(rng.integers(3, 12))
    found = components_of(values, diagonal=diagonal, fewest=fewest, tile=(int(rng.integers(1, 4)), side, side))

    expected = label(values, connectivity=3 if diagonal else 1)
    expected = label(expected * (np.bincount(expected.ravel()) >= fewest)[expected], connectivity=3)
    assert np.array_equal(found.read(found.bounds), expected)
    assert found.pixels[1:].tolist() == np.bincount(expected.ravel())[1:].tolist()
    assert np.array_equal(found.values[expected], values * (expected > 0))
    boxes = [tuple(map(slice, start, stop)) for start, stop in zip(*found.extents, strict=True)]
    assert boxes[1:] == ndimage.find_objects(expected)


def test_the_chosen_actions_of_a_map_join_as_scipy_joins_them():
    actions = np.digitize(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(600, 1100)), 4), [0.02, 0.1])
    found = Components.of_map(ClassMap.of(actions + 1), [2, 3])
    expected, count = ndimage.label(actions > 0, np.ones((3, 3)))
    assert found.count == count
    assert np.array_equal(found.read_plane(Box(300, 400, 600, 1100)), expected[300:, 400:])


def test_too_many_pieces_are_refused(monkeypatch):
    monkeypatch.setattr(components, "MOST_COMPONENTS", 10)
    with pytest.raises(BayesBrushError, match="more than 10 separate pieces"):
        components_of(np.arange(100, dtype=np.uint8).reshape(1, 10, 10))
