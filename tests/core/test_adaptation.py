"""`adapt`: carrying a model to images that are lit or stained differently."""

import pickle

import numpy as np
import pytest
from scipy import ndimage

import bayesbrush as bb
from bayesbrush._util.boxes import Box
from bayesbrush.analysis import Analysis
from bayesbrush.data.image import ArrayImage, Metadata, Stack
from bayesbrush.model.adaptation.colours import Colours
from bayesbrush.model.adaptation.lighting import Lighting
from bayesbrush.model.adaptation.matching import Matcher
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.fitting import fit_model
from bayesbrush.model.settings import MODELS
from bayesbrush.predict.predictor import Predictor
from bayesbrush.predict.view import overview
from pictures import save
from scenes import CLASS_IDS, COLOURS, painted, scene

FIRST, SECOND, THIRD = (scene(60, 90, noise=8, seed=seed) for seed in range(3))
LOSS = LossMatrix.zero_one(CLASS_IDS)
WARM = (0.9, 0.62, 0.45)


def lit(pixels, gains):
    return np.rint(pixels * np.array(gains)).clip(0, 255).astype(np.uint8)


def lighting_between(first, second):
    return Matcher([Colours.of(ArrayImage(first).probe)]).match(Colours.of(ArrayImage(second).probe)).lighting


@pytest.mark.parametrize("seed", range(8))
def test_known_gains_are_recovered_though_the_shares_differ(seed):
    rng = np.random.default_rng(seed)
    gains = rng.uniform(0.4, 1.1) * rng.uniform(0.8, 1.2, 3)
    true = COLOURS[rng.choice(3, (60, 60), p=rng.dirichlet([3, 3, 3]))] + rng.normal(0, 8, (60, 60, 3))
    restored = lighting_between(FIRST.pixels, true * gains).corrected(true * gains)
    assert np.abs(restored - true).mean() < 3


@pytest.mark.parametrize("row", range(3))
def test_an_image_of_one_class_is_not_relit_into_another(row):
    pixels = lit(COLOURS[row] + np.random.default_rng(0).normal(0, 8, (50, 50, 3)), 1)
    assert (bb.fit(FIRST.pixels, FIRST.labels, adapt=True).classify(pixels) == CLASS_IDS[row]).mean() > 0.98


@pytest.mark.parametrize(
    "settings", [*({"model": name} for name in MODELS), {"model": "naive", "colour_space": "lab"}], ids=str
)
def test_every_model_follows_a_cast_and_keeps_its_painted_map(settings):
    plain, adapting = (bb.fit(FIRST.pixels, FIRST.truth, bins=6, adapt=adapt, **settings) for adapt in (False, True))
    other = lit(SECOND.pixels, WARM)
    assert (plain.classify(other) == SECOND.truth).mean() < (0.97 if "colour_space" in settings else 0.8)
    assert (adapting.classify(other) == SECOND.truth).mean() > 0.98
    np.testing.assert_array_equal(adapting.posteriors(FIRST.pixels), plain.posteriors(FIRST.pixels))


@pytest.mark.parametrize(
    ("channels", "dtype", "unit"),
    [(1, np.uint16, 200), (2, np.int16, -50), (3, np.float32, 1e-9), (7, np.int64, 1e9), (60, np.float16, 1)],
)
@pytest.mark.parametrize("model", ["auto", "naive"])
def test_any_channels_and_dtype(channels, dtype, unit, model):
    rng = np.random.default_rng(channels)
    spectra = np.array([[60], [100], [160]]) * rng.uniform(0.9, 1.1, (3, channels))

    def picture(truth, gain):
        values = spectra[np.searchsorted(CLASS_IDS, truth)] + rng.normal(0, 5, (*truth.shape, channels))
        return (values * gain * unit).astype(dtype)

    classifier = bb.fit(picture(FIRST.truth, 1), FIRST.labels, model=model, adapt=True)
    assert (classifier.classify(picture(SECOND.truth, 0.6)) == SECOND.truth).mean() > 0.95


def test_a_black_level_is_followed_and_a_mask_band_is_left_alone():
    first, second = (np.dstack([one.pixels - 100.0, one.truth == 1]) for one in (FIRST, SECOND))
    lighting = lighting_between(first, second + np.array([30, 30, 30, 0]))
    assert np.abs(lighting.corrected(second + np.array([30, 30, 30, 0])) - second).mean() < 2
    assert lighting.gains[3] == 1


@pytest.mark.parametrize("model", ["auto", "gaussian"])
def test_blank_tiny_and_empty_images(model):
    classifier = bb.fit(FIRST.pixels / 255, FIRST.labels, model=model, adapt=True)
    hot = np.zeros((20, 20, 3))
    hot[3, 4] = 1e29
    for pixels in (np.zeros((20, 20, 3)), np.ones((20, 20, 3)), FIRST.pixels[:1, :2] / 255, hot[:10]):
        np.testing.assert_allclose(classifier.posteriors(pixels).sum(axis=2), 1, atol=1e-4)
    assert not classifier.classify(np.full((20, 20, 3), np.nan)).any()
    from_blank = bb.fit(np.full_like(FIRST.pixels, 90), FIRST.labels, model=model, adapt=True)
    assert np.isfinite(from_blank.posteriors(SECOND.pixels)).all()


def test_integers_saturate_and_do_not_wrap():
    for dtype in (np.uint8, np.int16, np.uint32, np.int64, np.uint64):
        limits = np.iinfo(dtype)
        low, high = Lighting((3.0,), (-1.0,)).corrected(np.array([[limits.min], [limits.max]], dtype))[:, 0]
        assert low == limits.min
        assert high >= 0.999 * limits.max


@pytest.mark.parametrize("model", ["auto", "gaussian"])
def test_tiles_views_and_a_lent_estimate_agree(model):
    fitted = painted(FIRST.pixels, FIRST.labels, model=model, adapt=True, priors="image").model()
    large = scene(180, 600, noise=8)
    image = ArrayImage(lit(large.pixels, WARM))
    predictor = Predictor(fitted, image)
    whole = predictor.whole_map(LOSS)
    assert (whole == large.truth).mean() > 0.97
    np.testing.assert_array_equal(overview(predictor, 1000).posteriors.actions(LOSS), whole)

    tile = image.bounds.tiles(512)[1]
    worker = Predictor(fitted, image, adapted=pickle.loads(pickle.dumps(predictor.adapted)))
    np.testing.assert_array_equal(worker.actions(tile, LOSS), whole[tile.slices()])
    corner = Box(0, 0, 40, 40)
    assert (worker.pixel_posteriors(image.read(corner)).actions(LOSS) == CLASS_IDS[0]).mean() > 0.9


@pytest.mark.parametrize("model", ["auto", "gaussian"])
def test_painted_images_that_are_lit_differently_teach_one_model(model):
    dim = lit(SECOND.pixels, WARM)
    fitted = painted(FIRST.pixels, FIRST.labels, model=model, adapt=True).with_image(dim, SECOND.labels).model()
    np.testing.assert_allclose(fitted.reference.images[1].lighting.corrected(COLOURS * WARM), COLOURS, atol=3)
    for pixels, truth in ((FIRST.pixels, FIRST.truth), (dim, SECOND.truth), (lit(THIRD.pixels, 0.7), THIRD.truth)):
        assert (Predictor(fitted, ArrayImage(pixels)).whole_map(LOSS) == truth).mean() > 0.97


def test_two_classes_painted_in_separate_images_are_not_made_alike():
    dark, light = (lit(np.random.default_rng(0).normal(100, 10, (40, 40)), gain) for gain in (1, 2))
    fitted = painted(dark, np.full((40, 40), 1), adapt=True).with_image(light, np.full((40, 40), 2)).model()
    assert (Predictor(fitted, ArrayImage(light)).whole_map(LossMatrix.zero_one((1, 2))) == 2).all()


def stack_of(planes):
    metadata = Metadata(plane_axes={"Z": len(planes)})
    return Stack(metadata.plane_axes, lambda plane: ArrayImage(planes[plane["Z"]], metadata=metadata))


def test_brightness_that_fades_with_depth_is_followed_steadily():
    """The spots wax and wane, some planes have none, and the lamp flickers once."""
    rng, (y, x) = np.random.default_rng(0), np.mgrid[:64, :64]
    radii = [6, 5, 3, 0, 2, 5, 7, 5, 2, 0, 0, 4, 6, 5]
    gains = 0.92 ** np.arange(len(radii))
    gains[6] *= 1.5
    truths = [(np.hypot(y % 21 - 10, x % 21 - 10) < radius) + 1 for radius in radii]
    stack = stack_of([gain * rng.normal(100 * truth, 12) for gain, truth in zip(gains, truths, strict=True)])
    fitted = painted(stack.at({"Z": 0}), truths[0], model="gaussian", adapt=True).model()
    for z, truth in enumerate(truths):
        predictor = Predictor(fitted, stack.at({"Z": z}))
        assert (predictor.whole_map(LossMatrix.zero_one((1, 2))) == truth).mean() > 0.99, z
        assert fitted.lighting_of(predictor.image).corrected(np.array([100 * gains[z]])) == pytest.approx(
            100, rel=0.05
        ), z


@pytest.mark.parametrize("paling", [0.3, 0.4, 0.45])
def test_a_class_whose_stain_has_paled_is_not_lost_to_another(paling):
    paler = lit(SECOND.pixels + (SECOND.truth == 3)[..., None] * paling * (COLOURS[2] - COLOURS[1]) * [1, 1, 0.83], 1)
    fitted = painted(FIRST.pixels, FIRST.labels, adapt=True).model()
    predictor = Predictor(fitted, ArrayImage(paler))
    lighting_only = Predictor(fitted, predictor.image, adapted=fitted)
    errors = [(one.whole_map(LOSS) != SECOND.truth).mean() for one in (predictor, lighting_only)]
    assert errors[0] < errors[1] + 0.005


def test_samples_from_a_table_are_carried_to_other_lighting():
    chosen = FIRST.labels > 0
    classifier = bb.fit_samples(FIRST.pixels[chosen], FIRST.labels[chosen], model="gaussian", adapt=True)
    for gains in (1, 0.7, WARM):
        assert (classifier.classify(lit(SECOND.pixels, gains)) == SECOND.truth).mean() > 0.98


@pytest.mark.parametrize("where", ["painted", "other"])
def test_an_undeclared_border_and_hot_pixels_have_no_say(where):
    first, second = FIRST.pixels.astype(np.float32), SECOND.pixels * np.float32(0.7)
    spoilt = first if where == "painted" else second
    spoilt[:9], spoilt[20, ::4] = -9999, 60_000
    restored = lighting_between(first, second).corrected(second)
    assert np.abs(restored - SECOND.pixels)[21:].mean() < 3


def test_a_saved_model_adapts_alike_without_its_images(tmp_path):
    paths = [save(tmp_path / "first.png", FIRST.pixels), save(tmp_path / "second.png", lit(SECOND.pixels, WARM))]
    project = painted(paths[0], FIRST.labels, adapt=True).with_image(paths[1], SECOND.labels).project
    analysis, other = Analysis(project), lit(THIRD.pixels, 0.7)
    analysis.save(tmp_path / "p.bbrush", "")
    expected = Predictor(analysis.model(), ArrayImage(other)).whole_posteriors()
    for path in paths:
        path.unlink()
    opened = Analysis.open(tmp_path / "p.bbrush")
    for model in (opened.model(), fit_model(opened.training_set(), project.settings)):
        np.testing.assert_allclose(Predictor(model, ArrayImage(other)).whole_posteriors(), expected, atol=1e-4)


def cells(levels, seed=0, background=20):
    """Discs that take these (class id, brightness) pairs in turn, on a dark field, with lines painted through them."""
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:192, :192]
    inside, turn = np.hypot(y % 32 - 16, x % 32 - 16) < 8, (y // 32 * 7 + x // 32) % len(levels)
    ids, brightness = np.array(levels).T
    truth = np.where(inside, ids[turn], 1).astype(np.uint8)
    pixels = background + ndimage.gaussian_filter(inside * brightness[turn] * 1.0, 1) + rng.normal(0, 4, y.shape)
    away_from_edges = ndimage.minimum_filter(truth, 3) == ndimage.maximum_filter(truth, 3)
    return pixels.clip(0, 255).astype(np.uint8), truth, truth * (away_from_edges & (y % 32 == 16))


def test_auto_adapts_by_default_and_the_textbook_models_do_not():
    dim = lit(SECOND.pixels, WARM)
    for settings, follows in ({}, True), ({"adapt": False}, False), ({"model": "gaussian"}, False):
        found = bb.fit(FIRST.pixels, FIRST.labels, **settings).classify(dim)
        assert ((found == SECOND.truth).mean() > 0.95) == follows


@pytest.mark.parametrize("background", [0, 20])
@pytest.mark.parametrize("brightness", [60, 80])
def test_a_dim_signal_stays_dim(background, brightness):
    pixels, _, labels = cells([(2, 180), (3, 60)], background=background)
    treated, truth, _ = cells([(3, brightness)], seed=1, background=background)
    found = bb.fit(pixels, labels).classify(treated)
    assert not (found == 2).any()
    assert (found == truth).mean() > 0.95


@pytest.mark.parametrize("brightness", [0, 20, 40])
def test_a_class_that_is_absent_stays_absent(brightness):
    pixels, _, labels = cells([(2, 180)])
    assert (bb.fit(pixels, labels).classify(cells([(1, brightness)], seed=1)[0]) == 2).mean() < 0.01


def test_rows_of_a_table_are_not_taken_for_an_image_to_adapt_to():
    chosen = FIRST.labels > 0
    X, y = FIRST.pixels[chosen], FIRST.labels[chosen]
    rows = lit(SECOND.pixels, 0.7).reshape(1, -1, 3)
    np.testing.assert_array_equal(
        bb.fit_samples(X, y).posteriors(rows), bb.fit_samples(X, y, adapt=False).posteriors(rows)
    )
