import numpy as np
import pytest

from bayesbrush import BayesBrushError
from bayesbrush.data.calibration import PixelSize, parse_pixel_size, pixel_area
from bayesbrush.data.mask import Mask


@pytest.mark.parametrize(
    ("text", "size"),
    [
        *((text, (0.5, 0.5, "µm")) for text in ("0.5 µm", "0,5um", " .5 μm/px", "5e-1 Microns", "0,500\u00a0µm")),
        ("0.5 x 0.6 µm", (0.5, 0.6, "µm")),
        ("0,5×0,5×2 micrometres per voxel", (0.5, 0.5, "µm", 2)),
        ("2 cm x 20 mm X 1 m", (0.02, 0.02, "m", 1)),
        ("30M", (30, 30, "m")),
        ("3 US survey feet", (3, 3, "US ft")),
        ("1.2 \u212b", (1.2, 1.2, "Å")),
    ],
)
def test_a_pixel_size_is_read_as_people_type_it(text, size):
    assert parse_pixel_size(text) == PixelSize(*size)
    assert parse_pixel_size(str(PixelSize(*size))) == PixelSize(*size)


@pytest.mark.parametrize(
    "text",
    ["", "0.5", "µm", "0 m", "-1 m", "1e999 m", "1,250 m", "2 px", "1 ms", "1x2x3x4 m", "1 m²", "3 px/mm", "1 2 m"],
)
def test_what_is_no_pixel_size_is_refused(text):
    with pytest.raises(BayesBrushError):
        parse_pixel_size(text)


@pytest.mark.parametrize(
    ("size", "unit", "area", "symbol"),
    [
        ("30 m", None, 900, "m²"),
        ("30 m", "Hectares", 0.09, "ha"),
        ("30 m", "km2", 9e-4, "km²"),
        ("66 x 660 ft", "acres", 1, "acre"),
        ("500 nm", "sq um", 0.25, "µm²"),
    ],
)
def test_areas_convert(size, unit, area, symbol):
    assert pixel_area(parse_pixel_size(size), unit) == (pytest.approx(area), symbol)


def test_an_unknown_unit_is_kept_but_never_converted():
    assert pixel_area(PixelSize(2, 2, "arcsec"), "ha") == (4, "arcsec²")


@pytest.mark.parametrize(
    ("rule", "hidden"),
    [
        ("0", [0]),
        ("2 - 4, 255", [2, 3, 4, 255]),
        ("nonzero", [1, 2, 3, 4, 8, 255]),
        ("bits 1,3", [2, 3, 8, 255]),
        ("-9999", []),
    ],
)
def test_a_mask_hides_the_values_named(rule, hidden):
    values = np.array([0, 1, 2, 3, 4, 8, 255], np.uint8)
    assert values[Mask(rule).hides(values)].tolist() == hidden


@pytest.mark.parametrize("rule", ["", "cloud", "4-2", "bits 99", "0.5"])
def test_a_mask_rule_that_says_nothing_is_refused(rule):
    with pytest.raises(BayesBrushError):
        Mask(rule)
