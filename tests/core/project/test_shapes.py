import numpy as np
import pytest

from bayesbrush._util.boxes import Box
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage
from bayesbrush.project.shapes import brush_segment, flood, polygon

BOUNDS = Box(0, 0, 200, 300)


def mask_of(indices):
    assert (np.diff(indices) > 0).all()
    mask = np.zeros(BOUNDS.shape, bool)
    mask.flat[indices] = True
    return mask


def test_the_finest_brush_takes_the_one_pixel_under_the_pointer():
    assert brush_segment((3.9, 2.1), (3.9, 2.1), 1, BOUNDS).tolist() == [2 * 300 + 3]


@pytest.mark.parametrize(("start", "end"), [((10, 20), (290, 170)), ((-30, 50), (40, -20)), ((299, 0), (299, 400))])
def test_a_stroke_covers_what_lies_within_its_radius_and_inside_the_image(start, end):
    points = np.dstack(np.mgrid[:200, :300][::-1]) - start
    direction = np.subtract(end, start)
    along = np.clip(points @ direction / (direction @ direction), 0, 1)
    expected = np.linalg.norm(points - along[..., None] * direction, axis=2) <= 4.5
    np.testing.assert_array_equal(mask_of(brush_segment(start, end, 9, BOUNDS)), expected)


def test_a_fast_thin_stroke_has_no_gaps():
    assert mask_of(brush_segment((0, 0), (299, 199), 1, BOUNDS)).any(axis=0).all()


def test_shapes_beside_the_image_cover_nothing():
    assert not len(brush_segment((-50, -50), (-20, 500), 9, BOUNDS))
    assert not len(polygon([(400, 0), (500, 0), (450, 90)], BOUNDS))
    assert not len(polygon([], BOUNDS))
    for point in ((-0.5, 1), (1, 4)):
        assert not len(flood(ArrayImage(np.zeros((4, 4))), point, 0.1))


def test_a_polygon_takes_the_pixels_whose_centres_are_inside():
    y, x = np.mgrid[:200, :300] + 0.5
    triangle = polygon([(-20, 10), (100.25, 10), (-20, 130.25)], BOUNDS)
    np.testing.assert_array_equal(mask_of(triangle), (y > 10) & (x + y < 110.25))


def test_a_concave_polygon_leaves_its_notch_out():
    corners = [(0, 0), (9, 0), (9, 9), (6, 9), (6, 3), (3, 3), (3, 9), (0, 9)]
    mask = mask_of(polygon(corners, BOUNDS))
    assert (mask.sum(), mask[3:9, 3:6].any()) == (81 - 18, False)


def test_a_huge_polygon_is_refused():
    with pytest.raises(BayesBrushError, match="smaller"):
        polygon([(0, 0), (30000, 0), (0, 30000)], Box(0, 0, 32768, 32768))


@pytest.mark.parametrize(("dtype", "scale"), [("u1", 1), ("u2", 257), ("f4", 1 / 255)])
def test_a_fill_takes_the_connected_pixels_within_tolerance_at_any_depth(dtype, scale):
    image = ArrayImage((np.array([[0, 10, 255, 0], [5, 40, 255, 0]]) * scale).astype(dtype))
    assert flood(image, (0.5, 0.5), 0).tolist() == [0]
    assert flood(image, (0.5, 0.5), 0.1).tolist() == [0, 1, 4]
    assert flood(image, (0.5, 0.5), 0.2).tolist() == [0, 1, 4, 5]


def test_no_data_stops_a_fill():
    image = ArrayImage(np.array([[1, 1, np.nan, 1]]))
    assert flood(image, (0, 0), 1).tolist() == [0, 1]
    assert not len(flood(image, (2, 0), 1))
