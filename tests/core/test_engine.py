"""Tiles, the colour table, the view and cancellation."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile
from scipy import stats
from scipy.special import softmax

import bayesbrush as bb
from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.errors import Cancelled
from bayesbrush._util.threads import Monitor, monitored, parallel_map
from bayesbrush.data.image import ArrayImage
from bayesbrush.io.images import planes
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.model.settings import MODELS
from bayesbrush.predict.predictor import Predictor
from bayesbrush.predict.view import overview, tile_posteriors, view_tiles
from bayesbrush.project import edits
from bayesbrush.project.training import Trainer
from scenes import CLASS_IDS, painted, scene

ZERO_ONE = LossMatrix.zero_one(CLASS_IDS)
EDITED = LossMatrix(CLASS_IDS, [[0, 5, 1], [1, 0, 1], [1, 5, 0], [0.1, 0.9, 0.1], [0.3, 0.3, 0.3]])


def fitted(**settings):
    pixels, _, labels = scene(noise=30)
    return painted(pixels, labels, **settings).model()


def holed(height, width):
    valid = np.ones((height, width), bool)
    valid[20:30, CELL - 9 : CELL + 4] = valid[5:9, 40:70] = False
    return ArrayImage(scene(height, width, noise=30, seed=1).pixels, valid)


@pytest.mark.parametrize("settings", [{}, {"model": "gaussian", "smoothing": 16}, {"model": "histogram"}], ids=str)
@pytest.mark.parametrize("size", [37, 64, CELL])
def test_tiles_of_any_size_leave_no_seams(settings, size):
    image = holed(40, CELL + 50) if size == CELL else holed(80, 110)
    predictor = Predictor(fitted(**settings), image)
    whole = predictor.posteriors(image.bounds).planes
    for tile in image.bounds.tiles(size):
        np.testing.assert_allclose(predictor.posteriors(tile).planes, whole[:, *tile.slices()], atol=1e-3)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "auto"])
def test_the_colour_table_equals_the_direct_path_also_after_a_loss_edit(name):
    predictor = Predictor(fitted(model=name), holed(200, 600))
    assert predictor.table
    direct = predictor.posteriors(predictor.image.bounds)
    for loss in (ZERO_ONE, EDITED, ZERO_ONE):
        np.testing.assert_array_equal(predictor.whole_map(loss), direct.actions(loss))


@pytest.mark.parametrize("channels", [1, 2, 3])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_the_fast_paths_equal_float64_except_at_ties(channels, dtype):
    pixels, _, labels = scene(noise=30)
    pixels, rng = pixels[..., :channels].astype(dtype), np.random.default_rng(0)
    classifier = bb.fit(pixels, labels, model="gaussian")
    classes = [pixels[labels == class_id].astype(float) for class_id in CLASS_IDS]
    densities = [stats.multivariate_normal(own.mean(axis=0), np.cov(own.T)) for own in classes]
    for loss in (ZERO_ONE, EDITED):  # the second image meets old colours and new ones
        image = rng.integers(0, 256, (331, 317, channels)).astype(dtype)
        risks = np.tensordot(loss.costs, softmax([density.logpdf(image) for density in densities], axis=0), 1)
        rows = np.searchsorted(loss.action_ids, classifier.classify(image, loss))
        assert (np.take_along_axis(risks, rows[None], 0)[0] - risks.min(axis=0)).max() < 1e-4


def test_a_colour_table_is_not_reused_under_other_image_priors():
    model, mixed = fitted(model="gaussian", priors="image"), scene(330, 990, noise=30).pixels
    used = bb.Classifier(model)
    used.classify(mixed[:, :330])
    np.testing.assert_array_equal(used.classify(mixed), bb.Classifier(model).classify(mixed))


def test_threads_share_a_classifier_under_different_losses():
    model, pixels = fitted(model="gaussian"), scene(330, 330, noise=30).pixels
    shared, losses = bb.Classifier(model), [ZERO_ONE, EDITED] * 3
    with ThreadPoolExecutor(3) as pool:
        maps = list(pool.map(lambda loss: shared.classify(pixels, loss), losses))
    for loss, found in zip(losses, maps, strict=True):
        np.testing.assert_array_equal(found, bb.Classifier(model).classify(pixels, loss))


@pytest.mark.parametrize("zoom", [3, 1, 0.5, 0.3, 0.21, 0.14, 0.01])
def test_view_tiles_cover_what_is_visible_once(zoom):
    bounds, visible = Box(0, 0, 1700, 2100), Box(-50, 600, 1300, 2500)
    covered = np.zeros(bounds.shape, np.uint8)
    for box, step in view_tiles(visible, bounds, zoom):
        assert box.top % step == box.left % step == 0
        covered[box.slices()] += 1
    assert covered.max() == covered[visible.clipped(bounds).slices()].min() == 1


@pytest.mark.parametrize("settings", [{"model": "gaussian"}, {"smoothing": 0}], ids=str)
def test_zoomed_out_views_are_a_stride_of_the_full_result(settings):
    predictor = Predictor(fitted(**settings), holed(45, 3 * CELL + 70), FeatureStore(2**28))
    full, bounds = predictor.whole_posteriors().transpose(2, 0, 1), predictor.image.bounds
    for zoom in (1, 0.4, 0.3, 0.14, 0.02):
        for tile in view_tiles(bounds, bounds, zoom):
            found = tile_posteriors(predictor, tile, preview=False).planes
            np.testing.assert_allclose(found, full[:, *tile.box.slices(tile.step)], atol=1e-3)
    (planes, valid, _), step = overview(predictor, 300)
    np.testing.assert_allclose(planes, full[:, ::step, ::step], atol=1e-3)
    np.testing.assert_array_equal(valid, predictor.image.read(bounds, step).valid)


def test_smoothed_views_equal_the_map_up_close_and_resemble_it_from_afar():
    predictor = Predictor(fitted(), holed(60, CELL + 200), FeatureStore(2**28))
    full, bounds = predictor.whole_map(EDITED), predictor.image.bounds
    for tile in view_tiles(bounds, bounds, 1):
        np.testing.assert_array_equal(tile_posteriors(predictor, tile, False).actions(EDITED), full[tile.box.slices()])
    found, step = overview(predictor, 200)
    assert np.mean(found.actions(EDITED) == full[::step, ::step]) > 0.85


def test_smoothing_mends_speckle():
    pixels, truth, labels = scene(noise=35)
    rough, smooth = (bb.fit(pixels, labels, model="gaussian", smoothing=s).classify(pixels) for s in (0, 3))
    assert np.mean(smooth != truth) < np.mean(rough != truth) / 3


def test_only_samples_and_settings_cause_a_refit():
    project, images = painted(*scene()[::2], model="gaussian")
    trainer = Trainer()
    model = trainer.model(project, images)
    assert trainer.model(edits.add_action(edits.change_category(project, 3, name="Rust")), images) is model
    without = edits.erase(project, 1, np.flatnonzero(scene().labels == 3))
    assert trainer.model(without, images).class_ids == (1, 7)


@pytest.mark.parametrize("name", ["auto", "mixture"])
def test_a_cancelled_fit_stops_and_the_next_one_works(name):
    project, images = painted(*scene()[::2], model=name)
    trainer, monitor = Trainer(), Monitor()
    monitor.cancelled.set()
    with monitored(monitor), pytest.raises(Cancelled):
        trainer.model(project, images)
    assert trainer.model(project, images).class_ids == CLASS_IDS


def test_cancelling_part_way_leaves_no_thread_running():
    predictor, heard = Predictor(fitted(model="gaussian", smoothing=1), holed(10, 12 * CELL)), []
    before = set(threading.enumerate())
    monitor = Monitor(lambda share: (heard.append(share), monitor.cancelled.set()))
    # The exception is kept, as a worker's log would keep it, and with it every frame that it passed.
    with monitored(monitor), pytest.raises(Cancelled) as kept:
        predictor.whole_map(ZERO_ONE)
    assert heard == [1 / 12]
    assert set(threading.enumerate()) <= before, kept


def test_progress_climbs_to_one():
    predictor, heard = Predictor(fitted(model="gaussian", smoothing=1), holed(10, 4 * CELL)), []
    with monitored(Monitor(heard.append)):
        predictor.whole_map(ZERO_ONE)
    assert heard == [0.25, 0.5, 0.75, 1]


def test_parallel_work_keeps_its_order_nests_and_passes_errors_on():
    assert list(parallel_map(lambda n: sum(parallel_map(abs, range(n))), range(30))) == [
        n * (n - 1) // 2 for n in range(30)
    ]
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda n: 1 / n, range(-9, 9)))


def test_a_tiff_read_by_window_classifies_like_its_array(tmp_path, monkeypatch):
    monkeypatch.setattr(planes, "_LOAD_WHOLE_UP_TO", 0)
    pixels, _, labels = scene(40, CELL + 90, noise=30)
    tifffile.imwrite(tmp_path / "tiled.tif", pixels, tile=(16, 48), compression="zlib")
    image = bb.read_image(tmp_path / "tiled.tif")
    assert not image.in_memory
    np.testing.assert_array_equal(bb.fit(image, labels).classify(image), bb.fit(pixels, labels).classify(pixels))


def test_a_huge_stroke_drowns_no_small_one_in_the_subsample():
    labels = np.zeros((100, 100), np.uint8)
    labels[:80], labels[90, :20], labels[95, :30] = 1, 1, 2
    samples = painted(np.zeros_like(labels), labels).project.samples()
    kept = samples[samples.fair_subsample(100, seed=0)]
    assert [np.count_nonzero(rows) for rows in (kept.y < 80, kept.y == 90, kept.y == 95)] == [80, 20, 30]
