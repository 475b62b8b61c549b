import numpy as np
import pytest
import shapely
from scipy import ndimage

from bayesbrush._util.boxes import Box
from bayesbrush.measure.objects.outlines import outlines


@pytest.mark.parametrize("seed", range(20))
def test_each_outline_is_valid_and_holds_exactly_its_pixels(seed):
    rng = np.random.default_rng(seed)
    shape = [(14, 17), (512, 3), (4, 520), (1, 1)][seed % 4]
    numbers = rng.choice(4, shape, p=rng.dirichlet(np.ones(4)))
    if seed % 8 < 4:
        numbers = ndimage.label(numbers > 1, np.ones((3, 3)))[0]
    bottoms = np.array([0, *(box[0].stop if box else 0 for box in ndimage.find_objects(numbers))])
    found = list(outlines(lambda box: numbers[box.slices()], Box(0, 0, *shape), bottoms if seed % 3 else None))
    assert sorted(number for number, _ in found) == np.unique(numbers[numbers > 0]).tolist()
    y, x = np.indices(shape) + 0.5
    for number, outline in found:
        assert outline.is_valid
        assert outline.geom_type in ("Polygon", "MultiPolygon")
        assert outline.area == (numbers == number).sum()
        assert np.array_equal(shapely.contains_xy(outline, x, y), numbers == number)
