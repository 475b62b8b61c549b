import itertools

import numpy as np
import pytest
from scipy import ndimage

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage
from bayesbrush.project.labels import SAMPLES_PER_FILL, Labels

PIXELS = np.random.default_rng(0).integers(0, 256, (100, 120, 3), np.uint8)
IMAGE = ArrayImage(PIXELS)


def stroke(start, stop, class_id, filled=False):
    return Labels.read(IMAGE, np.arange(start, stop), class_id, filled)


def test_the_order_of_strokes_leaves_no_trace():
    results = []
    for order in itertools.permutations([stroke(0, 30, 1), stroke(20, 50, 1), stroke(500, 510, 2)]):
        labels = Labels.none(IMAGE)
        for each in order:
            labels = labels.overlaid(each)
        results.append(
            {name: column.tolist() for name, column in vars(labels.samples(1, 120)).items() if name != "slabs"}
        )
    assert len(results[0]["x"]) == 60
    assert all(result == results[0] for result in results)


def test_painting_and_erasing_agree_with_a_dense_map():
    random, labels, dense = np.random.default_rng(0), Labels.none(IMAGE), np.zeros((100, 120), np.uint8)
    for class_id in [1, 2, 0, 3, 1, 0]:
        indices = np.unique(random.integers(0, dense.size, 3000))
        labels = labels.overlaid(Labels.read(IMAGE, indices, class_id)) if class_id else labels.without(indices)
        dense.flat[indices] = class_id
    np.testing.assert_array_equal(labels.raster(IMAGE.bounds, 120), dense)
    np.testing.assert_array_equal(labels.raster(Box(5, 7, 60, 90), 120), dense[5:60, 7:90])
    np.testing.assert_array_equal(labels.values, PIXELS[dense > 0], strict=True)


def test_one_labelled_pixel_stays_visible_when_zoomed_out():
    assert np.argwhere(stroke(121 * 13, 121 * 13 + 1, 4).raster(IMAGE.bounds, 120, step=8)).tolist() == [[1, 1]]


def test_a_stroke_across_no_data_leaves_it_out():
    image = ArrayImage(np.array([[1, np.nan, 3, 4]]), valid=np.array([[True, True, True, False]]))
    assert Labels.read(image, np.arange(4), 1).values.tolist() == [[1], [3]]


def test_a_stroke_is_a_connected_region_of_one_class():
    dense = np.random.default_rng(0).choice(3, (100, 120), p=[0.4, 0.3, 0.3])
    regions = sum(ndimage.label(dense == n, np.ones((3, 3)))[0] * sign for n, sign in ((1, 1), (2, -1)))[dense > 0]
    strokes = Labels.from_map(IMAGE, dense).samples(1, 120).strokes
    assert len(set(zip(regions, strokes, strict=True))) == len(set(regions)) == len(set(strokes))


def test_a_large_fill_does_not_drown_strokes():
    samples = stroke(0, 10_000, 1, filled=True).overlaid(stroke(11_000, 11_300, 1)).samples(1, 120)
    assert np.bincount(samples.strokes).tolist() == [SAMPLES_PER_FILL, 300]
    assert np.histogram(samples.y, 4, (0, 80))[0].min() > SAMPLES_PER_FILL / 5


@pytest.mark.parametrize("value", [240, -1, 1.5, np.nan])
def test_a_map_of_other_than_class_ids_is_refused(value):
    with pytest.raises(BayesBrushError, match="from 1 to 239"):
        Labels.from_map(IMAGE, np.full((100, 120), value))
