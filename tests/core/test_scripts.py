"""Whole jobs from a script, with documented names alone."""

import inspect
import pickle

import numpy as np
import pytest
import rasterio
from rasterio.transform import from_origin

import bayesbrush as bb
from pictures import STRIPES, load, save, stripes, strokes

PLACE = {"crs": "EPSG:32633", "transform": from_origin(500_000, 6_000_000, 10, 10)}


def scene(path, seed):
    path.parent.mkdir(exist_ok=True)
    with rasterio.open(path, "w", "GTiff", 90, 60, 3, dtype="uint8", **PLACE) as file:
        file.write(np.moveaxis(stripes(seed)[0], 2, 0))
    return path


def test_a_script_does_a_whole_job(tmp_path):
    first, _, _ = (scene(tmp_path / f"scenes/{seed}.tif", seed) for seed in range(3))
    project = bb.Project()
    project.add_image(first, labels=save(tmp_path / "strokes.png", strokes(stripes()[1])))
    for class_id, name in enumerate(["forest", "field", "snow"], 1):
        project.set_class(class_id, name)
    project.loss = [[0, 5, 1], [1, 0, 1], [1, 5, 0], [2, 2, 2]]
    project.set_settings(model="gaussian")
    project.set_measurements(area_unit="ha")
    project.save(tmp_path / "land.bbrush")

    project = bb.load_project(tmp_path / "land.bbrush")
    assert (project.names[2], project.loss.costs[0, 1], project.settings["model"]) == ("field", 5, "gaussian")
    assert np.trace(project.evaluate()["confusion"]) == 450
    assert project.evaluate(first, stripes()[1])["accuracy"] > 0.99
    np.testing.assert_allclose(project.classifier.means, STRIPES, atol=4)
    np.testing.assert_allclose(project.classifier.covariances[0], 14**2 * np.eye(3), atol=60)
    forest = project.areas(first)[0]
    assert (forest["name"], forest["area"], forest["unit"]) == ("forest", pytest.approx(18, rel=0.01), "ha")
    project.export(first, tmp_path / "map.tif")
    with rasterio.open(tmp_path / "map.tif") as file:
        assert (file.crs, file.transform) == (PLACE["crs"], PLACE["transform"])
        np.testing.assert_array_equal(file.read(1), project.classifier.classify(bb.read_image(first)))

    heard = []
    result = project.run(tmp_path / "scenes", tmp_path / "results", progress=heard.append)
    assert (result["done"], result["failures"], heard) == (3, [], sorted(set(heard)))
    assert (len(heard) >= 3, heard[-1]) == (True, 1)
    assert result["summary"][0]["forest_area"] == forest["area"]
    np.testing.assert_array_equal(load(tmp_path / "results/0_classes.tif"), load(tmp_path / "map.tif"))


def test_a_project_of_arrays_is_saved_whole(tmp_path):
    (pixels, truth), project = stripes(noise=40), bb.Project()
    project.add_image(pixels, strokes(truth), pixel_size="2 µm")
    project.save(tmp_path / "p.bbrush")
    opened = bb.load_project(tmp_path / "p.bbrush")
    for each in (project, opened):
        each.set_settings(seed=3)
    np.testing.assert_array_equal(opened.classifier.posteriors(pixels), project.classifier.posteriors(pixels))
    assert sum(row["area"] for row in opened.areas(pixels, pixel_size="2 µm")) == 4 * truth.size


def test_a_project_can_be_sent_to_another_process_and_fitted_again_there(tmp_path):
    (pixels, truth), project = stripes(noise=40), bb.Project()
    project.add_image(pixels, strokes(truth))
    project.add_image(save(tmp_path / "second.png", stripes(1)[0]), strokes(truth))
    posteriors = project.classifier.posteriors(pixels)
    sent = pickle.loads(pickle.dumps(project))
    np.testing.assert_array_equal(sent.classifier.posteriors(pixels), posteriors)
    for each in (project, sent):
        each.set_settings(scale=2)
    np.testing.assert_array_equal(sent.classifier.posteriors(pixels), project.classifier.posteriors(pixels))


def test_a_setting_assigned_as_an_attribute_is_not_ignored():
    with pytest.raises(AttributeError, match="adapt"):
        bb.Project().adapt = True


@pytest.mark.parametrize(
    "attempt",
    [
        lambda project, bands_first, labels: bb.fit(bands_first, labels),
        lambda project, bands_first, labels: bb.Project().add_image(bands_first, labels),
        lambda project, bands_first, labels: project.add_image(bands_first),
        lambda project, bands_first, labels: project.classifier.classify(bands_first),
        lambda project, bands_first, labels: project.areas(bands_first),
        lambda project, bands_first, labels: project.evaluate(bands_first, labels),
    ],
)
def test_an_array_with_its_bands_first_is_told_to_transpose(attempt):
    (pixels, truth), project = stripes(), bb.Project()
    project.add_image(pixels, strokes(truth))
    project.set_settings(model="gaussian")
    with pytest.raises(bb.BayesBrushError, match=r"(?i)transpose"):
        attempt(project, np.moveaxis(pixels, 2, 0), strokes(truth))


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda project, folder: project.run(folder / "nowhere", folder / "out"), "nowhere does not exist"),
        (lambda project, folder: project.run(folder / "a.png", folder / "a.png"), "need a folder"),
        (lambda project, folder: project.run([], folder / "out"), "no images"),
        (lambda project, folder: project.run(folder, folder / "out", format="gif"), "png or tiff"),
        (lambda project, folder: project.run(folder, folder / "out", objects="moss"), "moss"),
        (lambda project, folder: project.run(folder, folder / "out", min_size="big"), "min_size"),
        (lambda project, folder: project.export(folder / "a.png", folder / "a.png"), "is an input"),
        (lambda project, folder: project.export(folder / "a.png", folder / "map.jpg"), "png"),
        (lambda project, folder: project.add_image(folder / "a.png", np.ones((3, 3))), "90"),
        (lambda project, folder: project.set_class(0, "soil"), "1 to 239"),
        (lambda project, folder: project.set_class(2, project.names[1]), "already"),
        (lambda project, folder: project.draw_points(folder, folder / "points.csv"), "no current results"),
        (lambda project, folder: project.check(), "draw_points"),
        (lambda project, folder: project.save(folder), "is a folder"),
        (lambda project, folder: bb.Project().run(folder, folder / "out"), "samples"),
        (lambda project, folder: bb.Project().evaluate(), "samples"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(tmp_path, attempt, cause):
    project = bb.Project()
    project.add_image(save(tmp_path / "a.png", stripes()[0]), strokes(stripes()[1]))
    project.set_settings(model="gaussian")
    before = repr(project)
    with pytest.raises(bb.BayesBrushError, match=cause):
        attempt(project, tmp_path)
    assert (repr(project), [path.name for path in tmp_path.iterdir()]) == (before, ["a.png"])


def public_names():
    for name in sorted(set(bb.__all__) - {"__version__"}):
        yield name, (thing := getattr(bb, name))
        if inspect.isclass(thing) and not issubclass(thing, Exception):
            yield from ((f"{name}.{own}", getattr(thing, own)) for own in dir(thing) if not own.startswith("_"))


def test_every_public_name_documents_every_parameter():
    for name, thing in public_names():
        assert (text := inspect.getdoc(thing)), name
        if callable(thing) and thing is not bb.BayesBrushError:
            parameters = [each for each in inspect.signature(thing).parameters if each != "self" and each[0] != "_"]
            assert not parameters or "Parameters\n" in text, name
            assert not [each for each in parameters if each not in text and each != "choices"], name
