"""A map or a figure always comes from the model that it claims to."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

import bayesbrush as bb
from bayesbrush.analysis import Analysis
from bayesbrush.evaluation import sample_maps
from bayesbrush.project import edits
from bayesbrush.project.labels import Labels
from pictures import load, save, stripes, strokes

FORMAT_1 = Path(__file__).parents[1] / "core" / "fixtures" / "format_1"


def textures(seed=0):
    """Two halves of one mean colour and one spread, of which only the grain differs."""
    rng, truth = np.random.default_rng(seed), np.ones((96, 128), np.uint8)
    truth[:, 64:] = 2
    fine, coarse = rng.normal(0, 30, (96, 128, 3)), np.kron(rng.normal(0, 30, (24, 32, 3)), np.ones((4, 4, 1)))
    return (128 + np.where(truth[..., None] == 1, fine, coarse)).clip(0, 255).astype(np.uint8), truth


def accuracy(classifier):
    pixels, truth = textures(seed=9)
    return np.mean(classifier.classify(pixels) == truth)


def one_more_stroke(analysis, class_id):
    """On another image, as someone who was handed the project would paint."""
    entry, stroke = analysis.project.images[-1], np.zeros(analysis.project.images[-1].size, np.uint8)
    stroke[40, 10:30] = class_id
    return analysis.of(edits.paint(analysis.project, entry.id, Labels.from_map(analysis.image(entry), stroke)))


@pytest.fixture(scope="module")
def painted_folder(tmp_path_factory):
    folder, (pixels, truth) = tmp_path_factory.mktemp("painted"), textures()
    project = bb.Project()
    project.add_image(save(folder / "grain.png", pixels), strokes(truth))
    project.save(folder / "p.bbrush")
    return folder


@pytest.fixture
def grain(painted_folder, tmp_path):
    return shutil.copytree(painted_folder, tmp_path / "work") / "p.bbrush"


@pytest.mark.parametrize("fate", ["deleted", "saved again", "edited"])
def test_figures_are_nearly_the_same_without_the_image_and_say_what_is_missing(cli, grain, fate):
    image, before = grain.with_name("grain.png"), json.loads(cli("evaluate", grain, "--json")[1])
    assert before["accuracy"] > 0.85
    if fate == "deleted":
        image.unlink()
    else:
        PIL.Image.fromarray(load(image) if fate == "saved again" else load(image) // 2).save(image, compress_level=0)
    status, output, errors = cli("evaluate", grain, "--json")
    after = json.loads(output)
    assert (status, after["accuracy"]) == (0, pytest.approx(before["accuracy"], abs=0.02))
    assert after == before if fate == "saved again" else "unsmoothed in grain.png" in after["method"]
    assert ("grain.png" in errors) == (fate != "saved again")


def test_the_report_gives_the_accuracy_without_the_image(cli, grain):
    grain.with_name("grain.png").unlink()
    figure = f"{json.loads(cli('evaluate', grain, '--json')[1])['accuracy']:.1%}"
    status, _, errors = cli("report", grain, "-o", grain.with_name("r.html"))
    page = grain.with_name("r.html").read_text("utf-8")
    assert (status, "grain.png" in errors, figure in page, "Missing or changed: grain.png" in page) == (0, *[True] * 3)


def test_a_file_of_release_1_says_what_it_lacks_and_names_the_image(cli, tmp_path):
    project = shutil.copy(FORMAT_1 / "auto.bbrush", tmp_path)
    status, output, errors = cli("evaluate", project)
    assert (status, "by colour alone in first.png" in output, "first.png" in errors) == (0, True, True)
    assert cli("report", project, "-o", tmp_path / "r.html")[0] == 0
    assert "use only their colour" in (tmp_path / "r.html").read_text("utf-8")


def test_a_fit_made_without_its_image_is_made_again_when_the_image_returns(grain):
    with zipfile.ZipFile(grain) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["project.json"] = json.dumps(json.loads(members["project.json"]) | {"kept": None})  # as in format 1
    with zipfile.ZipFile(grain, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    hidden = grain.with_name("grain.png").rename(grain.with_name("away.bin"))
    project = bb.load_project(grain)
    project.set_settings(seed=1)
    with pytest.warns(UserWarning, match=r"grain\.png.*only their colour"):
        assert accuracy(project.classifier) < 0.7
    project.save(grain)
    hidden.rename(grain.with_name("grain.png"))
    assert accuracy(bb.load_project(grain).classifier) > 0.85


def test_a_stroke_on_a_handed_over_project_keeps_its_quality_through_saves(grain, tmp_path):
    before = accuracy(bb.load_project(grain).classifier)
    grain.with_name("grain.png").unlink()
    for seed in (1, 2):
        analysis = Analysis.open(grain).with_image(save(tmp_path / f"new{seed}.png", textures(seed)[0]))
        one_more_stroke(analysis, 1).save(grain, "window")
        assert accuracy(bb.load_project(grain).classifier) > before - 0.03


def test_a_project_saved_with_its_images_can_be_handed_over(grain, tmp_path):
    project = bb.load_project(grain)
    project.add_image(save(tmp_path / "other/grain.png", textures(1)[0]), strokes(textures()[1]))
    project.save(tmp_path / "parcel/p.bbrush", with_images=True)
    shutil.rmtree(grain.parent)
    shutil.rmtree(tmp_path / "other")
    received = Analysis.open((tmp_path / "parcel").rename(tmp_path / "received") / "p.bbrush")
    assert not received.missing
    for seed, entry in enumerate(received.project.images):
        np.testing.assert_array_equal(received.image(entry), textures(seed)[0])


def test_a_scene_whose_files_lie_in_several_folders_can_be_handed_over(tmp_path):
    (pixels, truth), project = stripes(), bb.Project()
    for band, name in enumerate(["red", "green", "blue"]):
        first = save(tmp_path / f"data/{name}/plot.png", pixels[..., band])
    clouds = save(tmp_path / "data/masks/clouds.png", (truth == 3).astype(np.uint8))
    bands = [f"../{name}/*.png" for name in ("red", "green", "blue")]
    project.add_image(first, strokes(truth), bands=bands, mask=clouds, hide="1")
    project.save(tmp_path / "parcel/p.bbrush", with_images=True)
    shutil.rmtree(tmp_path / "data")
    received = Analysis.open((tmp_path / "parcel").rename(tmp_path / "received") / "p.bbrush")
    image = received.image(received.project.images[0])
    np.testing.assert_array_equal(image, pixels)
    np.testing.assert_array_equal(image.read(image.bounds).valid, truth != 3)


def test_resuming_with_another_model_keeps_none_of_the_first_ones_maps(cli, tmp_path, trained, photo):
    swapped = save(tmp_path / "swapped.png", strokes(4 - stripes()[1]))
    assert cli("classify", trained, photo, "-o", tmp_path / "out")[0] == 0
    first = load(tmp_path / "out/photo_classes.png")
    assert cli("train", photo, "--labels", swapped, "-o", trained)[0] == 0
    assert cli("classify", trained, photo, "-o", tmp_path / "out")[1] == "Classified 1 image.\n"
    assert np.mean(load(tmp_path / "out/photo_classes.png") == 4 - first) > 0.95


def test_a_held_out_image_plays_no_part_in_the_model_that_is_tested_on_it(monkeypatch):
    project, taught, fit_model = bb.Project(), [], sample_maps.fit_model

    def note_and_fit(training, settings):
        taught.append(
            [set(ids.tolist()) for ids in (training.samples.image_ids, training.context.unlabelled_image_ids)]
        )
        return fit_model(training, settings)

    for seed in range(2):
        project.add_image(stripes(seed, noise=40)[0], strokes(stripes()[1]))
    monkeypatch.setattr(sample_maps, "fit_model", note_and_fit)
    assert "2 folds of images" in project.evaluate(estimate="images")["method"]
    assert taught in ([[{1}, {1}], [{2}, {2}]], [[{2}, {2}], [{1}, {1}]])


def test_the_order_of_the_images_does_not_change_the_model():
    images, posteriors = [stripes(seed, noise=50)[0] for seed in range(3)], []
    for order in (images, images[::-1]):
        project = bb.Project()
        for pixels in order:
            project.add_image(pixels, strokes(stripes()[1]))
        posteriors.append(project.classifier.posteriors(stripes(7, noise=50)[0]))
    np.testing.assert_array_equal(*posteriors)


def test_a_rare_class_is_named_and_the_others_are_still_validated():
    (pixels, truth), project = stripes(), bb.Project()
    labels = strokes(truth)
    labels[1, 1] = 4
    project.add_image(pixels, labels)
    project.set_class(4, "speck")
    figures = project.evaluate()
    assert figures["method"].startswith("Cross-validated")
    assert "speck" in figures["method"]
    assert [recall is None for recall in figures["recall"]] == [False, False, False, True]


def test_a_second_test_table_joins_the_first(tmp_path):
    project = bb.Project()
    for name, rows, test in ("a", 4, False), ("b", 2, True), ("c", 3, True):
        lines = [f"{10 + n},{20 - n},low\n{200 + n},{90 + n},high\n" for n in range(rows)]
        (tmp_path / f"{name}.csv").write_text("u,v,class\n" + "".join(lines))
        project.add_samples(tmp_path / f"{name}.csv", test=test)
    assert np.sum(project.evaluate(estimate="test")["confusion"]) == 10
