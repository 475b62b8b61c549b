import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.colours import BLUE, GREEN, GREY, MAGENTA, RED, WHITE, YELLOW
from bayesbrush.data.image import ArrayImage, Metadata
from bayesbrush.data.stacks import array_stack
from bayesbrush.io.export.render import Stretch, histogram
from bayesbrush.io.project.migration import _display_of_format_1
from bayesbrush.project.display import ChannelLook, Display, with_visible

RANDOM = np.random.default_rng(0)
SCENES = gaussian_filter(RANDOM.normal(size=(60, 80, 3)), (4, 4, 0)) * 15


def image_of(count, **facts):
    return ArrayImage((SCENES[..., np.arange(count) % 3] * 500 + 3000).astype(np.uint16), metadata=Metadata(**facts))


def shown(image, display=None):
    return {band: look.colour for band, look in enumerate((display or Display()).looks(image)) if look.visible}


def picture(image, display):
    return Stretch.of(image, display)(image.read(image.bounds))


@pytest.mark.parametrize(
    ("count", "facts", "expected"),
    [
        (3, {"channel_names": ("DAPI", "EGFP", "mCherry")}, [BLUE, GREEN, RED]),
        (3, {"channel_names": ("Alexa Fluor 647", "w2_488", "Brightfield")}, [MAGENTA, GREEN, GREY]),
        (2, {"channel_names": ("actin", "Hoechst 33342")}, [GREEN, BLUE]),
        (2, {"channel_names": ("Cy3", "mCherry")}, [RED, GREEN]),
        (2, {"channel_names": ("DAPI", "GFP"), "channel_colours": (YELLOW, MAGENTA)}, [YELLOW, MAGENTA]),
        (2, {"channel_names": ("DAPI", "GFP"), "channel_colours": (WHITE, WHITE)}, [BLUE, GREEN]),
        (4, {"wavelengths": (461, 519, 610, 670)}, [BLUE, GREEN, RED, MAGENTA]),
        (6, {"channel_names": ("Blue", "Green", "Red", "NIR", "SWIR 1", "SWIR 2")}, [BLUE, GREEN, RED]),
        (5, {"wavelengths": (482, 561, 655, 865, 1609)}, [BLUE, GREEN, RED]),
        (4, {}, [RED, GREEN, BLUE]),
        (2, {}, [MAGENTA, GREEN]),
        (1, {"channel_names": ("DAPI",)}, [WHITE]),
    ],
)
def test_first_colours_come_from_the_files_colours_names_or_wavelengths(count, facts, expected):
    assert shown(image_of(count, **facts)) == dict(enumerate(expected))


def test_a_cube_opens_on_three_bands_that_differ_and_are_neither_dead_nor_noise():
    cube = RANDOM.normal(size=(60, 80, 200)) * 0.1
    cube[..., :10], cube[..., 190:] = 0, cube[..., 190:] * 1000
    for scene, bands in enumerate([slice(20, 150), slice(150, 160), slice(175, 178)]):
        cube[..., bands] += SCENES[..., scene, None]
    first, second, third = sorted(shown(ArrayImage(cube)))
    assert (20 <= first < 150, 150 <= second < 160, 175 <= third < 178) == (True, True, True)
    assert Display().settled(ArrayImage(cube)).bands == (third, second, first)


def test_a_cube_that_spans_the_visible_opens_in_true_colour():
    assert shown(image_of(121, wavelengths=tuple(range(400, 1001, 5)))) == {14: BLUE, 31: GREEN, 50: RED}


@pytest.mark.parametrize(("count", "bands"), [(1, None), (2, None), (6, None), (6, (4,)), (6, (5, 1, 5))])
def test_format_1_looks_as_it_did(count, bands):
    image = image_of(count, channel_names=("DAPI", "GFP", "Cy5", "a", "b", "c")[:count])
    values = np.asarray(image, float)[..., list(bands or {1: (0,), 2: (0, 1, 0)}.get(count, (0, 1, 2)))]
    low, high = np.percentile(values, [2, 98], axis=(0, 1))
    expected = ((values - low) / (high - low)).clip(0, 1) ** (1 / 1.5) * 255
    found = picture(image, _display_of_format_1(Display(bands, 2, 1.5), count))
    np.testing.assert_allclose(found, np.broadcast_to(expected, found.shape), atol=0.51)


def test_shown_channels_add_up_in_their_colours_within_their_ranges():
    image = ArrayImage(np.array([[[10, 0, 9], [20, 4, 9], [99, 8, 9]]], np.uint16))
    looks = ChannelLook("#ff8000", True, (10, 30)), ChannelLook("#ff00ff", True, (0, 8)), ChannelLook(GREEN, False)
    assert picture(image, Display(channels=looks)).tolist() == [[[0, 0, 0], [255, 64, 128], [255, 128, 255]]]


def test_a_photo_is_shown_as_it_is():
    photo = RANDOM.integers(50, 99, (9, 9, 3), np.uint8)
    np.testing.assert_array_equal(picture(ArrayImage(photo), Display()), photo)


def test_an_empty_plane_of_a_stack_stays_dark():
    stack = array_stack(np.stack([RANDOM.random((60, 80)), np.abs(SCENES[..., 0]) * 100]))
    assert picture(stack, Display()).max() < 3 < picture(stack.at_plane({"Z": 1}), Display()).mean()


def test_a_band_that_is_ticked_takes_the_free_primary_colour():
    looks = Display((0, 1, 2)).looks(image_of(9))
    looks = with_visible(with_visible(looks, 1, False), 7, True)
    assert shown(image_of(9), Display(channels=looks)) == {0: RED, 2: BLUE, 7: GREEN}


@pytest.mark.parametrize("pixels", [np.arange(300, dtype=np.int16) - 7, np.full(300, 1e20), np.zeros(300)])
def test_a_histogram_counts_every_value_in_even_bins(pixels):
    counts = histogram(ArrayImage(pixels.reshape(15, 20)), 0).counts
    assert counts.sum() == 300
    assert len(set(counts[counts > 0])) == 1


def test_a_senseless_look_is_refused():
    for make in lambda: ChannelLook("red"), lambda: ChannelLook(RED, limits=(5, 5)), lambda: Display(gamma=0):
        with pytest.raises(BayesBrushError):
            make()
