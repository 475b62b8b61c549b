"""Images and strokes that trip up classifiers."""

import numpy as np
import pytest

import bayesbrush as bb
from bayesbrush.data.image import ArrayImage
from bayesbrush.model.settings import MODELS
from bayesbrush.project import edits
from bayesbrush.project.labels import Labels
from scenes import CLASS_IDS, Painted, painted, scene

every_model = pytest.mark.parametrize("name", MODELS)


def white_class(pixels, truth, labels):
    pixels[truth == 3] = 255
    return pixels, labels


def one_pixel_class(pixels, truth, labels):
    labels[truth == 3] = 0
    labels[20, 36] = 3
    return pixels, labels


def constant_band(pixels, truth, labels):
    pixels[..., 1] = 9
    return pixels, labels


def grey_as_rgb(pixels, truth, labels):
    return pixels[..., :1].repeat(3, axis=2), labels


def bands_of_very_different_ranges(pixels, truth, labels):
    return pixels * np.array([1e-4, 1, 1e5]) - [0, 1200, 0], labels


@every_model
@pytest.mark.parametrize(
    "spoil", [white_class, one_pixel_class, constant_band, grey_as_rgb, bands_of_very_different_ranges]
)
def test_every_class_survives_degenerate_data(name, spoil):
    pixels, truth, labels = scene(noise=4)
    pixels, labels = spoil(pixels, truth, labels)
    found = bb.fit(pixels, labels, model=name, bins=6).classify(pixels)
    assert np.unique(found).tolist() == list(CLASS_IDS)
    assert np.mean((found == labels)[labels > 0]) > 0.97
    assert np.mean(found == truth) > (0.65 if spoil is one_pixel_class else 0.9)


@every_model
@pytest.mark.parametrize("colour_space", ["rgb", "lab", "hsv"])
def test_floats_bytes_and_words_give_the_same_map(name, colour_space):
    pixels, _, labels = scene(noise=25)
    forms = pixels, pixels.astype(np.uint16) * 257, pixels / 255, (pixels / 255).astype(np.float32)
    first, *others = (bb.fit(form, labels, model=name, colour_space=colour_space).classify(form) for form in forms)
    for other in others:
        np.testing.assert_array_equal(other, first)


@every_model
@pytest.mark.parametrize("smoothing", [0, 3])
def test_values_under_no_data_reach_nothing(name, smoothing):
    pixels, truth, labels = scene()
    hole = np.zeros(truth.shape, bool)
    hole[10:25, 8:40] = hole[0, 0] = True
    assert labels[hole].any()

    def filled(value):
        return np.where(hole[..., None], value, pixels.astype(np.float32))

    one_band_infinite = pixels.astype(np.float32)
    one_band_infinite[hole, 1] = np.inf
    masked = np.ma.masked_equal(filled(-9999), -9999)
    settings = {"model": name, "smoothing": smoothing, "priors": "image"}
    clean = ArrayImage(filled(0), ~hole)
    classifier = bb.fit(clean, labels * ~hole, **settings)
    expected = classifier.posteriors(clean)
    np.testing.assert_allclose(expected.sum(axis=2), ~hole, atol=1e-5)
    np.testing.assert_array_equal(classifier.classify(clean) == 0, hole)
    for image in (filled(np.nan), one_band_infinite, masked, ArrayImage(filled(3e38), ~hole)):
        np.testing.assert_array_equal(bb.fit(image, labels, **settings).posteriors(image), expected)


@every_model
def test_an_image_with_no_data_at_all_maps_to_zero(name):
    pixels, _, labels = scene()
    classifier = bb.fit(pixels / 255, labels, model=name, priors="image")
    assert not classifier.classify(np.full((20, 20, 3), np.nan)).any()


@every_model
def test_the_order_of_strokes_leaves_no_trace(name):
    pixels, _, labels = scene()
    at_once = painted(pixels, labels, model=name)
    project, indices = edits.erase(at_once.project, 1, np.flatnonzero(labels)), np.flatnonzero(labels)
    for stroke in np.array_split(np.random.default_rng(0).permutation(indices), 7):
        stroke.sort()
        project = edits.paint(project, 1, Labels.read(at_once.images[1], stroke, labels.ravel()[stroke]))
    first, second = (bb.Classifier(work.model()) for work in (at_once, Painted(project, at_once.images)))
    np.testing.assert_array_equal(first.posteriors(pixels), second.posteriors(pixels))


@every_model
@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (2, 2), (1, 700), (700, 1)])
def test_tiny_and_thin_images_work(name, shape):
    truth = np.repeat([1, 2], np.prod(shape) // 2).reshape(shape)
    pixels, labels = (truth * 100).astype(np.uint8), np.zeros_like(truth)
    labels[0, 0], labels[-1, -1] = 1, 2
    classifier = bb.fit(pixels, labels, model=name, smoothing=1)
    assert np.mean(classifier.classify(pixels) == truth) > 0.98
    assert classifier.classify(pixels[:1, :1]).tolist() == [[1]]


@every_model
@pytest.mark.parametrize("value", [0, 200])
def test_a_flat_image_favours_no_class(name, value):
    pixels = np.full((48, 72, 3), value, np.uint8)
    posteriors = bb.fit(pixels, scene().labels, model=name, priors="image").posteriors(pixels[1:])  # with no strokes
    np.testing.assert_allclose(posteriors, 1 / 3, atol=0.05)


@pytest.mark.parametrize("name", MODELS)
def test_two_hundred_bands_with_fewer_samples_than_bands(name):
    _, truth, labels = scene()
    rng = np.random.default_rng(0)
    pixels = (rng.normal(1000, 60, (8, 200))[truth] + rng.normal(0, 15, (*truth.shape, 200))).astype(np.int16)
    settings = {"channels": [1, 100, 200], "bins": 4} if name == "histogram" else {}
    assert np.mean(bb.fit(pixels, labels, model=name, **settings).classify(pixels) == truth) > 0.9


def test_auto_tells_apart_textures_of_one_mean_colour():
    truth = np.repeat([[1] * 60 + [2] * 60], 60, axis=0)
    y, x = np.indices(truth.shape)
    pixels = 100 + 40 * np.where(truth == 1, (x + y) % 2, (x // 4 + y // 4) % 2)
    pixels = (pixels + np.random.default_rng(0).normal(0, 3, truth.shape)).astype(np.uint8)
    labels = truth * ((y % 15 == 7) & (np.abs(x % 60 - 30) < 15))
    assert np.mean(bb.fit(pixels, labels).classify(pixels) == truth) > 0.9
    assert np.mean(bb.fit(pixels, labels, model="mixture").classify(pixels) == truth) < 0.6


@every_model
def test_memory_layout_and_byte_order_do_not_matter(name):
    pixels, _, labels = scene()
    pixels = pixels.astype(np.uint16)
    pixels.flags.writeable = False
    classifier = bb.fit(pixels, labels, model=name)
    for form in (np.asfortranarray(pixels), pixels.astype(">u2"), pixels[:, ::-1].copy()[:, ::-1]):
        np.testing.assert_array_equal(classifier.classify(form), classifier.classify(pixels))
