"""Hot pixels and undeclared fill."""

import numpy as np
import pytest

import bayesbrush as bb
from bayesbrush.model.settings import MODELS
from scenes import painted, scene


def spoilt(pixels, labels, fault):
    pixels = pixels.astype(np.float32)
    if fault == "hot":
        places = np.random.default_rng(0).choice(labels.size, 4, replace=False)
        pixels.reshape(labels.size, -1)[[*places, np.flatnonzero(labels)[40]]] = 65535
    else:
        pixels[:, :12] = fault
    return pixels


@pytest.mark.parametrize("fault", ["hot", -9999, 65535])
@pytest.mark.parametrize(
    "settings", [*({"model": name} for name in MODELS), {"model": "naive", "smoothing": 2}], ids=str
)
def test_outliers_do_not_change_the_map_elsewhere(settings, fault):
    pixels, truth, labels = scene(noise=25)
    labels[:, :12] = 0
    right = [
        (bb.fit(image, labels, **settings).classify(image) == truth)[:, 12:].mean()
        for image in (pixels, spoilt(pixels, labels, fault))
    ]
    assert right[1] > right[0] - 0.015


def test_fill_that_covers_most_of_an_image_it_was_not_trained_on_is_kept_out_of_the_context():
    pixels, truth, labels = scene(noise=25)
    framed = np.pad(pixels.astype(np.float32), ((100, 100), (100, 100), (0, 0)), constant_values=-9999)
    found = bb.fit(pixels.astype(np.float32), labels, priors="image").classify(framed)[100:-100, 100:-100]
    assert np.mean(found == truth) > 0.97


@pytest.mark.parametrize("model", ["auto", "gaussian"])
def test_rare_bright_things_that_are_painted_are_not_outliers(model):
    truth = np.ones((200, 200), np.uint8)
    truth[20::61, 21::61], truth[50::61, 50::61] = 2, 3
    pixels = np.random.default_rng(0).normal(np.array([0, 100, 5000, 20000])[truth], 10)
    labels = np.where(np.arange(200)[:, None] < 115, truth * ((truth > 1) | (np.arange(200) == 5)), 0)
    np.testing.assert_array_equal(bb.fit(pixels, labels, model=model).classify(pixels), truth)


def test_the_basis_is_pooled_over_the_images_in_any_order():
    pixels, _, labels = scene()
    dim = pixels // 2
    orders = (pixels, dim), (dim, pixels)
    one, other = (painted(a, labels, adapt=False).with_image(b, labels).model().space for a, b in orders)
    assert (one.basis.key, one.limits.key) == (other.basis.key, other.limits.key)
    np.testing.assert_allclose(one.basis.offset, np.mean([pixels, dim], axis=(0, 1, 2)), rtol=0.02)
