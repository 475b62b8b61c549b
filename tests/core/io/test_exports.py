"""Exported files, read back by Pillow and rasterio."""

import csv
import errno
import threading
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile

import bayesbrush as bb
from bayesbrush._util.boxes import CELL
from bayesbrush._util.errors import Cancelled
from bayesbrush._util.threads import Monitor, monitored
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.image import ArrayImage, Metadata
from bayesbrush.evaluation.confusion import Confusion
from bayesbrush.io.export.maps import Product
from bayesbrush.io.export.results import name_in_file, write_confusion, write_labels
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.mapper import Mapper
from bayesbrush.measure.survey import survey
from bayesbrush.model.decision.loss import with_reject_cost
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.predict.predictor import Predictor
from bayesbrush.project import edits
from bayesbrush.project.marks import Marks
from bayesbrush.tables.checked import image_areas
from scenes import painted, scene
from shared_data import SHARED, needs_shared

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
PIXELS, _, LABELS = scene(20, CELL + 40, noise=30)
VALID = np.indices(LABELS.shape).sum(axis=0) > 9
TRANSFORM = rasterio.Affine(30, 2, 500_000, 2, -30, 4_000_000)


def export(work, *products):
    model = work.model()
    return Mapper(work.project, model).survey(Predictor(model, work.images[1]), Marks(), products).class_map.counts


def bands(path):
    with rasterio.open(path) as file:
        return file.read()


def colour_table(project):
    colours = np.zeros((256, 3), np.uint8)
    for entry in project.classes:
        colours[entry.id] = PIL.Image.new("RGB", (1, 1), entry.colour).getpixel((0, 0))
    return colours


def rows_of(path):
    return list(csv.reader(path.read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("name", ["auto", "gaussian"])
def test_every_product_equals_the_apis_pixels(tmp_path, name, suffix):
    work = painted(image := ArrayImage(PIXELS, VALID), LABELS, model=name)
    project = edits.change_category(edits.add_class(work.project, class_id=2), 7, visible=False)
    work = work._replace(project=replace(project, loss=with_reject_cost(project.loss, 0.02)))
    paths = {kind: tmp_path / "新 folder" / f"{kind}{suffix}" for kind in ("classes", "colours", "overlay", "mask")}
    paths |= {kind: tmp_path / f"{kind}.tif" for kind in ("probabilities", "risk")}
    counts = export(work, *(Product(kind, path, action_id=3, opacity=0.25) for kind, path in paths.items()))

    classifier, colours = bb.Classifier(work.model(), work.project.loss), colour_table(project)
    actions, posteriors = classifier.classify(image), classifier.posteriors(image)
    assert np.unique(actions).tolist() == [0, 1, 3, 7, 255]
    np.testing.assert_array_equal(counts, np.bincount(actions.ravel()))
    with PIL.Image.open(paths["classes"]) as file:
        np.testing.assert_array_equal(file, actions)
        np.testing.assert_array_equal(file.convert("RGB"), colours[actions])
    np.testing.assert_array_equal(bands(paths["colours"]).transpose(1, 2, 0), colours[actions])
    np.testing.assert_array_equal(bands(paths["mask"])[0], 255 * (actions == 3))
    blend = np.where(actions[..., None] == 7, PIXELS, 0.75 * PIXELS + 0.25 * colours[actions]) * VALID[..., None]
    np.testing.assert_allclose(bands(paths["overlay"]).transpose(1, 2, 0), blend, atol=0.51)
    missing = ~posteriors.any(axis=2)
    posteriors[missing] = np.nan
    np.testing.assert_allclose(tifffile.imread(paths["probabilities"]).transpose(1, 2, 0), posteriors, atol=1e-5)
    np.testing.assert_allclose(bands(paths["risk"])[0], np.minimum(1 - posteriors.max(axis=2), 0.02) * VALID, atol=1e-5)


def test_cells_land_in_place_both_down_and_across(tmp_path):
    pixels, _, labels = scene(CELL + 9, 2 * CELL + 5, noise=30)
    work = painted(pixels, labels, model="naive")
    export(work, Product("classes", tmp_path / "map.tif"), Product("classes", tmp_path / "map.png"))
    expected = bb.Classifier(work.model()).classify(pixels)
    for name in ("map.tif", "map.png"):
        np.testing.assert_array_equal(bands(tmp_path / name)[0], expected)


def test_every_tiff_keeps_the_georeference(tmp_path):
    profile = {"height": 20, "width": CELL + 40, "count": 3, "dtype": "uint8", "crs": "EPSG:32633"}
    with rasterio.open(tmp_path / "scene.tif", "w", transform=TRANSFORM, **profile) as file:
        file.write(PIXELS.transpose(2, 0, 1))
    work = painted(tmp_path / "scene.tif", LABELS, model="naive")
    kinds = "classes", "colours", "overlay", "mask", "probabilities", "risk"
    export(work, *(Product(kind, tmp_path / f"{kind}.tif") for kind in kinds))
    write_labels(tmp_path / "labels.tif", work.project, work.images[1], work.project.images[0].labels)
    for kind in (*kinds, "labels"):
        with rasterio.open(tmp_path / f"{kind}.tif") as file:
            assert (file.crs.to_epsg(), file.transform) == (32633, TRANSFORM)
    np.testing.assert_array_equal(bands(tmp_path / "labels.tif")[0], LABELS)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
def test_a_georeference_beside_the_image_is_carried_over(tmp_path, suffix):
    PIL.Image.fromarray(PIXELS).save(tmp_path / "scene.png")
    (tmp_path / "scene.pgw").write_text("30\n2\n2\n-30\n500016\n3999986\n")
    wkt = rasterio.CRS.from_epsg(32633).to_wkt()
    (tmp_path / "scene.png.aux.xml").write_text(f"<PAMDataset><SRS>{wkt}</SRS></PAMDataset>")
    export(painted(tmp_path / "scene.png", LABELS, model="naive"), Product("classes", tmp_path / f"map{suffix}"))
    with rasterio.open(tmp_path / f"map{suffix}") as file:
        assert (file.crs.to_epsg(), file.transform) == (32633, TRANSFORM)


def test_a_microscopes_pixel_size_goes_into_the_tiff(tmp_path):
    image = ArrayImage(PIXELS, metadata=Metadata(pixel_size=PixelSize(0.5, 0.25, "µm")))
    export(painted(image, LABELS, model="naive"), Product("classes", tmp_path / "map.tif"))
    with PIL.Image.open(tmp_path / "map.tif") as file:
        assert file.info["dpi"] == pytest.approx((25400 / 0.5, 25400 / 0.25))


@pytest.mark.parametrize(("kind", "name"), [("classes", "map.jpg"), ("probabilities", "p.png")])
def test_a_format_that_cannot_hold_the_product_is_refused(tmp_path, kind, name):
    with pytest.raises(bb.BayesBrushError, match=r"must end in \.tif"):
        export(painted(PIXELS, LABELS, model="naive"), Product(kind, tmp_path / name))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "step", ["cancel", "bayesbrush.io.export.rasters.TiffCollector.add", "tifffile.TiffWriter.write", "os.fsync"]
)
def test_a_cancel_or_a_full_disk_keeps_the_old_file_and_leaves_nothing_else(tmp_path, monkeypatch, step):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    (old := tmp_path / "map.png").write_bytes(b"old")
    work, threads = painted(PIXELS, LABELS, model="naive"), set(threading.enumerate())
    monitor = Monitor(lambda share: monitor.cancelled.set()) if step == "cancel" else monkeypatch.setattr(step, full)
    with monitored(monitor), pytest.raises(Cancelled if monitor else bb.BayesBrushError) as kept:
        export(work, Product("classes", old), Product("probabilities", tmp_path / "p.tif"))
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_bytes() == b"old"
    assert set(threading.enumerate()) <= threads, kept


def test_no_file_is_replaced_until_all_are_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", Mock(side_effect=[None, OSError(errno.ENOSPC, "No space left on device")]))
    with pytest.raises(bb.BayesBrushError, match="could not be written"):
        export(painted(PIXELS, LABELS, model="naive"), *(Product("classes", tmp_path / n) for n in ("a.png", "b.png")))
    assert not list(tmp_path.iterdir())


def test_tables_name_their_rows_and_columns(tmp_path):
    project = edits.change_category(painted(PIXELS, LABELS).project, 1, name="Gräser", background=True)
    confusion = Confusion.of(np.array([1, 3, 255]), np.array([3, 3, 7]), project.loss, "")
    write_confusion(tmp_path / "confusion.csv", project, confusion)
    header, *rows = rows_of(tmp_path / "confusion.csv")
    assert header[1:] == ["Gräser", "Class 3", "Class 7"]
    assert (rows[0], rows[-1]) == (["Gräser", "0", "1", "0"], ["Reject", "0", "0", "1"])
    actions = np.array([[1, 1, 3, 7, 7, 255]], np.uint8)
    image = ArrayImage(actions[..., None], metadata=Metadata(pixel_size=PixelSize(2, 2, "m")))
    write_csv(tmp_path / "areas.csv", image_areas("叶.png", survey(project, image, Marks(), ClassMap.of(actions))))
    header, first, second, *_ = rows_of(tmp_path / "areas.csv")
    assert (first[:5], first[6]) == (["叶.png", "1", "Gräser", "2", ""], "m²")
    assert [float(second[header.index(name)]) for name in ("share", "area")] == [0.25, 4]


def test_class_names_are_safe_in_file_names():
    assert name_in_file("../Gräser: 水?") == "Gräser_水"


@needs_shared
def test_landsat_goes_from_labels_to_a_georeferenced_map(tmp_path):
    source, labels = SHARED / "landsat7" / "image.tif", np.asarray(PIL.Image.open(SHARED / "landsat7" / "labels.png"))
    work = painted(source, labels, channels=(1, 2, 3, 4, 5, 6, 7))
    export(work, Product("classes", tmp_path / "map.tif"))
    with rasterio.open(source) as original, rasterio.open(tmp_path / "map.tif") as file:
        assert (file.crs, file.transform, file.nodata) == (original.crs, original.transform, 0)
        assert [list(file.colormap(1)[i][:3]) for i in range(256)] == colour_table(work.project).tolist()
        assert np.mean((file.read(1) == labels)[labels > 0]) > 0.97
