"""Projects saved by earlier releases. Their files are never written again."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import bayesbrush as bb
import cells
from bayesbrush.analysis import Analysis
from bayesbrush.data.calibration import PixelSize
from bayesbrush.project import edits
from bayesbrush.project.display import ChannelLook
from bayesbrush.project.objects import ObjectEdit, ObjectSettings
from bayesbrush.project.regions import MapRegions
from pictures import load, save
from runs import column

FIXTURES = Path(__file__).parents[1] / "fixtures"
# Six tiles, twelve classes, and holes that lie on the tiles' borders.
TILED = FIXTURES / "format_1" / "tiled"
FORMAT_2 = FIXTURES / "format_2"


def assert_as_released(project, image):
    classifier = bb.load_project(project).classifier
    stored = np.load(project.with_name(f"{project.stem}_posteriors.npz"))
    posteriors = classifier.posteriors(image)
    found = posteriors.reshape(-1, posteriors.shape[2])[stored["indices"]]
    # They are stored as float16. A pixel on a threshold may round the other way on another processor.
    assert (np.abs(found - stored["posteriors"]).max(axis=1) > 0.002).mean() < 0.002
    classes = load(project.with_name(f"{project.stem}_classes.png"))
    assert (classifier.classify(image) != classes).sum() <= max(1, 1e-4 * classes.size)


def assert_about_as_released(project, image):
    """`auto`'s exact pixels are not promised."""
    classes = load(project.with_name(f"{project.stem}_classes.png"))
    assert (bb.load_project(project).classifier.classify(image) == classes).mean() > 0.95


@pytest.mark.parametrize("project", [TILED / "gaussian.bbrush", FORMAT_2 / "pooled.bbrush"], ids=["1", "2"])
def test_a_textbook_model_gives_its_posteriors_across_tiles_and_holes(project):
    assert_as_released(project, bb.read_image(TILED / "image.png"))


@pytest.mark.parametrize("name", ["adapting", "reduced"])
def test_a_textbook_model_adapts_and_smooths_as_it_did(name):
    assert_as_released(FORMAT_2 / f"{name}.bbrush", bb.read_image(FORMAT_2 / "unpainted.png"))


@pytest.mark.parametrize(
    "project",
    [TILED / "auto.bbrush", TILED / "auto_rough.bbrush", FORMAT_2 / "tiled.bbrush", FORMAT_2 / "coarse.bbrush"],
    ids=lambda path: path.stem,
)
def test_an_old_auto_classifies_without_its_images_and_saves_in_todays_format(project, tmp_path):
    image, alone = bb.read_image(TILED / "image.png"), shutil.copyfile(project, tmp_path / "old.bbrush")
    found = bb.load_project(alone).classifier.classify(image)
    assert (found == load(project.with_name(f"{project.stem}_classes.png"))).mean() > 0.9
    bb.load_project(alone).save(tmp_path / "new.bbrush")
    np.testing.assert_array_equal(bb.load_project(tmp_path / "new.bbrush").classifier.classify(image), found)


@pytest.mark.parametrize("project", [TILED / "auto.bbrush", FORMAT_2 / "tiled.bbrush"], ids=["1", "2"])
def test_an_old_auto_obeys_its_strokes_and_keeps_its_own_adapt(project):
    opened, (entry,) = bb.load_project(project), Analysis.open(project).project.images
    found = opened.classifier.classify(bb.read_image(TILED / "image.png"))
    np.testing.assert_array_equal(found.ravel()[entry.labels.indices], entry.labels.class_ids)
    assert opened.settings["adapt"] is False


@pytest.mark.parametrize("name", ["lookup", "pages"])
def test_a_tiff_that_release_1_read_another_way_still_shows_what_was_painted(name, tmp_path):
    bb.load_project(FIXTURES / "format_1" / "readings" / f"{name}.bbrush").save(tmp_path / "p.bbrush")
    analysis = Analysis.open(tmp_path / "p.bbrush")
    (entry,) = analysis.project.images
    np.testing.assert_array_equal(analysis.image(entry).values_at(entry.labels.indices)[0], entry.labels.values)
    assert [row["pixels"] for row in bb.load_project(tmp_path / "p.bbrush").areas(entry.path)] == [240, 240, 0]


def test_format_2_adapts_to_a_darker_image():
    assert_about_as_released(FORMAT_2 / "study.bbrush", bb.read_image(FORMAT_2 / "unpainted.png"))


def test_format_2_keeps_a_volume_and_its_check():
    assert_about_as_released(FORMAT_2 / "volume.bbrush", bb.read_image(FORMAT_2 / "volume.tif").at_plane({"Z": 4}))
    project = Analysis.open(FORMAT_2 / "volume.bbrush").project
    assert [entry.plane["Z"] for entry in project.images] == [2, 6, 10]
    assert project.study_check.of_stack
    assert project.study_check.mapped_counts.sum() == 12 * 64 * 64


def test_format_2_keeps_an_array():
    assert_about_as_released(FORMAT_2 / "array.bbrush", first := bb.read_image(FORMAT_2 / "first.png"))
    analysis = Analysis.open(FORMAT_2 / "array.bbrush")
    image = analysis.image(analysis.project.images[0])
    np.testing.assert_array_equal(image, first)
    assert image.metadata.pixel_size == PixelSize(2, 2, "µm")


def test_format_2_keeps_what_the_user_chose_and_drew():
    project = Analysis.open(FORMAT_2 / "study.bbrush").project
    first = project.images[0]
    assert project.names(project.loss.action_ids) == ["grass", "soil", "wäter", "Visit", "Reject"]
    assert (project.loss.costs[0, 1], project.classes[0].background, len(project.test)) == (5, True, 72)
    assert (project.reading.pixel_size, project.reading.no_data, project.area_unit) == (PixelSize(10, 10, "m"), 0, "ha")
    assert project.objects == ObjectSettings((3,), True, 0.3, 0.05, 1e6, fill_holes=True, sieve=0.02)
    assert project.map_regions == MapRegions(20)
    assert project.display.channels[:2] == (ChannelLook("#00ffff", True, (10, 200)), ChannelLook("#ff00ff", False))
    assert [(region.name, region.shape, region.excluded, len(region.rings)) for region in first.regions] == [
        ("plot", "ellipse", False, 1),
        ("fold", "rectangle", True, 1),
        ("ring", "polygon", False, 2),
    ]
    assert first.object_edits == (ObjectEdit("cut", ((20, 30, 0), (52, 30, 0))),)
    assert len(first.check.answers) >= 15
    np.testing.assert_array_equal(first.check.answers, first.check.strata)


def test_format_2_refits_with_texture_without_its_images(tmp_path):
    analysis = Analysis.open(shutil.copyfile(FORMAT_2 / "study.bbrush", tmp_path / "study.bbrush"))
    model = analysis.of(edits.change_settings(analysis.project, seed=1)).model()
    assert analysis.missing
    assert model.texture
    found = bb.Classifier(model).classify(load(FORMAT_2 / "unpainted.png"))
    assert (found == load(FORMAT_2 / "study_classes.png")).mean() > 0.97


def test_format_3_keeps_its_fit_its_hand_work_and_its_check():
    path = FIXTURES / "format_3" / "touched.bbrush"
    assert_about_as_released(path, bb.read_image(path.with_name("first.png")))
    analysis = Analysis.open(path)
    project, (entry,) = analysis.project, analysis.project.images
    assert analysis.fit_so_far.model.network is not None
    assert (len(entry.touch_ups), entry.object_edits[0].pixels, project.settings.prior_alpha) == (
        12,
        (40,),
        {1: 2, 2: 3, 3: 4},
    )
    assert (project.test.positioned.all(), project.study_check.run_choices.backgrounds) == (True, (1,))


def test_format_3_keeps_kinds_pieces_and_checks_within_groups_and_of_change(tmp_path):
    path = FIXTURES / "format_3" / "findings.bbrush"
    project = Analysis.open(path).project
    assert [kind.name for kind in project.kinds] == ["large", "small", "huge"]
    assert (project.kind_loss.costs[-1, 0], str(project.thresholds[0])) == (0.9, "area > 900 µm²")
    assert (str(project.objects.min_size), str(project.objects.ring), project.map_regions.holding) == (
        "9 px",
        "2 µm",
        (3,),
    )
    assert project.value_names[3:] == ("haematoxylin", "eosin", "DAB", "redness")
    assert [project.ratio_name(ratio) for ratio in project.ratios] == [
        "nucleus/cytoplasm",
        "DAB in nucleus/R in nucleus",
    ]
    assert [edit.name for edit in project.images[0].piece_edits] == ["first", None]
    assert (len(project.study_check.by_group()), project.change_check.of_change) == (2, True)
    truth, kinds = cells.field(1)  # its own image is gone
    bb.load_project(path).run(save(tmp_path / "b.png", cells.picture(truth)), tmp_path / "out")
    assert column(tmp_path / "out/pieces.csv", "kind") == kinds
