"""The working scale, and texture measured at the trained pixel size."""

import numpy as np
import pytest
from scipy import ndimage

import bayesbrush as bb
from bayesbrush._util.boxes import Box
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import ArrayImage, Metadata
from bayesbrush.model.auto.features.grid import Axis, Grid, resampled
from bayesbrush.model.auto.features.space import magnification
from bayesbrush.model.auto.features.texture import HALO, texture_features
from bayesbrush.model.features.padding import Padded
from bayesbrush.predict.predictor import Predictor
from scenes import painted, scene


def grains(size, seed=0):
    """Fine grain on the left and coarse on the right, of equal brightness and contrast."""
    noise = np.random.default_rng(seed).normal(size=(size, size))
    fine, coarse = (plane / plane.std() for plane in (ndimage.gaussian_filter(noise, sigma) for sigma in (0.7, 2.5)))
    truth = np.where(np.indices(noise.shape)[1] < size // 2, 1, 2).astype(np.uint8)
    labels = truth * (np.indices(noise.shape)[0] % 40 == 20)
    return np.where(truth == 1, fine, coarse).astype(np.float32), truth, labels.astype(np.uint8)


def enlarged(plane, times):
    return plane.repeat(times, axis=0).repeat(times, axis=1)


def sized(pixels, *size):
    return ArrayImage(pixels, metadata=Metadata(pixel_size=PixelSize(*size)))


@pytest.mark.parametrize("smooth", [False, True], ids=["repeated", "interpolated"])
def test_an_enlarged_image_is_given_a_larger_scale(smooth):
    pixels, _, labels = grains(260)
    large = ndimage.zoom(pixels, 4, order=2) if smooth else enlarged(pixels, 4)
    assert painted(large, enlarged(labels, 4)).model().texture.scale == 4


def test_a_large_image_of_fine_detail_keeps_its_scale():
    pixels, _, labels = grains(600)
    assert painted(pixels, labels).model().texture.scale == 1


def test_small_soft_objects_keep_the_scale_however_large_the_image():
    y, x = np.mgrid[:1040, :1040] % 40 - 20
    truth = np.where(y**2 + x**2 < 25, 2, 1).astype(np.uint8)
    pixels = ndimage.gaussian_filter(truth * 100.0, 2) + np.random.default_rng(0).normal(0, 5, truth.shape)
    labels = truth * (np.arange(1040)[:, None] % 200 == 20)
    assert painted(pixels, labels).model().texture.scale == 1


@pytest.mark.parametrize("scale", [2, 4, 8])
def test_edges_keep_their_full_resolution(scale):
    y, x = np.mgrid[:300, :300]
    truth = np.where(np.hypot(y - 151, x - 143) < 90, 2, 1).astype(np.uint8)
    pixels = np.random.default_rng(0).normal(60.0 * truth, 8)
    wrong = bb.fit(pixels, truth * (y % 50 == 10), scale=scale).classify(pixels) != truth
    assert wrong.sum() < 2 * np.pi * 90 / 3  # a third of a pixel along the outline


@pytest.mark.parametrize(("scale", "width"), [(2, 1), (8, 1), (1, 0.37), (1, 1.6), (1, 3)])
def test_tiles_agree_at_any_pitch(scale, width):
    pixels, _, labels = scene(noise=30)
    model = painted(sized(pixels, 1, 1, "µm"), labels, scale=scale).model()
    length = round(330 * scale / width)
    pixels, valid = scene(40, length, noise=30, seed=1).pixels, np.ones((40, length), bool)
    valid[10:20, length // 2 - 9 : length // 2 + 9] = False
    image = ArrayImage(pixels, valid, Metadata(pixel_size=PixelSize(width, width, "µm")))
    predictor = Predictor(model, image)
    whole = predictor.posteriors(image.bounds).planes
    for tile in image.bounds.tiles(max(length // 4 + 1, 40)):
        np.testing.assert_allclose(predictor.posteriors(tile).planes, whole[:, *tile.slices()], atol=5e-3)
    for step in (2, 3, 24):
        found = predictor.posteriors(Box(0, 0, 40, length), step).planes
        assert np.mean(found.argmax(axis=0) == whole[:, ::step, ::step].argmax(axis=0)) > 0.85


def test_texture_is_measured_at_the_trained_size(tmp_path):
    (pixels, _, labels), (other, truth, _) = grains(160), grains(160, seed=1)
    painted(sized(pixels, 2, 2, "µm"), labels).analysis().save(tmp_path / "grain.bbrush", "test")
    classifier, large = bb.load_project(tmp_path / "grain.bbrush").classifier, enlarged(other, 4)
    assert np.mean(classifier.classify(sized(large, 500, 500, "nm")) == enlarged(truth, 4)) > 0.96
    assert np.mean(classifier.classify(ndimage.zoom(other, 4, order=1)) == enlarged(truth, 4)) < 0.7


def test_painted_images_of_different_sizes_meet_at_the_coarser():
    pixels, _, labels = grains(120)
    project = painted(sized(enlarged(pixels, 2), 500, 500, "nm"), enlarged(labels, 2))
    assert project.with_image(sized(pixels, 1, 1, "µm"), labels).model().texture.pixel_size == PixelSize(1, 1, "µm")


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        (PixelSize(250, 500, "nm"), (2, 4)),
        (PixelSize(1.04, 1.04, "µm"), (1, 1)),
        (PixelSize(1, 1, "m"), (1 / 8, 1 / 8)),
        (PixelSize(0.1, 0.1, "degree"), (1, 1)),
        (None, (1, 1)),
    ],
)
def test_magnification(size, expected):
    assert magnification(size, PixelSize(1, 1, "µm")) == expected


def test_resampling_agrees_with_block_means_and_scipy():
    rng = np.random.default_rng(0)
    planes = rng.random((2, 30, 20), np.float32)
    thirds = enlarged(planes.transpose(1, 2, 0), 2).reshape(12, 5, 40, 2).mean(axis=1)[:, ::2].transpose(2, 0, 1)
    np.testing.assert_allclose(resampled(planes, 1, 0, 0, 12, 2.5), thirds, atol=1e-6)
    rows, columns = rng.uniform(0, 70, 50), rng.uniform(-5, 70, 50)
    grid = Grid(planes, Axis(3, 2, 30), Axis(-1, 3, 20))
    expected = [
        ndimage.map_coordinates(p, [(rows - 3) / 2, (columns + 1) / 3], order=1, mode="nearest") for p in planes
    ]
    np.testing.assert_allclose(grid.at(rows, columns), expected, atol=1e-6)
    np.testing.assert_allclose(np.diagonal(grid.on(rows, columns), axis1=1, axis2=2), expected, atol=1e-6)


def test_lattice_features_are_centred_on_their_points():
    space = painted(*grains(80)[::2]).model().space
    plane = np.random.default_rng(0).normal(size=(1, 2 * HALO + 21, 2 * HALO + 31)).astype(np.float32)
    features = dict(texture_features(Padded(plane, None, None), space.basis, ("Grey",)))
    wanted = ndimage.gaussian_filter(plane[0], 4)[HALO:-HALO:2, HALO:-HALO:2]
    np.testing.assert_allclose(features["Grey σ4"], wanted, atol=0.01)
    turned = Padded(plane[:, ::-1, ::-1].transpose(0, 2, 1).copy(), None, None)
    for name, found in texture_features(turned, space.basis, ("Grey",)):
        np.testing.assert_allclose(found.T[::-1, ::-1], features[name], atol=2e-3)
