import json

import numpy as np
import PIL.Image
import pytest
import tifffile

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage
from bayesbrush.io.labels.label_files import read_labels
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.imports import import_labels

IMAGE = ArrayImage(np.zeros((2, 3), np.uint8))
IDS = np.array([[0, 1, 1], [5, 0, 0]], np.uint8)


def imported(path, zero_is_class=False):
    project = edits.add_image(Project(), IMAGE, path, "")
    project = import_labels(project, 1, IMAGE, read_labels(path, (2, 3), zero_is_class))
    return project.images[0].labels.raster(IMAGE.bounds, 3).tolist(), project


def png(tmp_path, array, **options):
    PIL.Image.fromarray(array).save(path := tmp_path / "labels.png", **options)
    return path


def labkit(tmp_path, largest, labels):
    content = {"interval": {"min": [0] * len(largest), "max": largest}, "labels": labels, "colors": {"a": "#FF0000"}}
    (path := tmp_path / "a.labeling").write_text(json.dumps(content))
    return path


@pytest.mark.parametrize("array", [IDS, IDS.astype("u2"), np.dstack([IDS] * 3)], ids=["8-bit", "16-bit", "grey RGB"])
def test_values_are_ids_and_zero_is_unlabelled(tmp_path, array):
    assert imported(png(tmp_path, array))[0] == IDS.tolist()


def test_a_float_tiff_of_whole_numbers_is_labels(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.where(IDS, IDS, np.nan))
    assert imported(path)[0] == IDS.tolist()


def test_zero_can_be_the_first_class(tmp_path):
    assert imported(png(tmp_path, IDS), zero_is_class=True)[0] == (IDS + 1).tolist()


@pytest.mark.parametrize("mask", [IDS > 0, np.uint8(255) * (IDS > 0)], ids=["1-bit", "0 and 255"])
def test_a_binary_mask_is_one_class_or_two(tmp_path, mask):
    assert imported(png(tmp_path, mask))[0] == [[0, 1, 1], [1, 0, 0]]
    assert imported(png(tmp_path, mask), zero_is_class=True)[0] == [[1, 2, 2], [2, 1, 1]]


def test_a_colour_mask_gives_a_class_of_each_colour(tmp_path):
    colours = np.zeros((2, 3, 4), np.uint8)
    colours[IDS == 1], colours[IDS == 5], colours[0, 0] = (0, 0, 255, 255), (255, 0, 0, 255), (9, 99, 9, 0)
    ids, project = imported(png(tmp_path, colours))
    assert ids == [[0, 1, 1], [2, 0, 0]]
    assert [entry.colour for entry in project.classes] == ["#0000ff", "#ff0000"]


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (IDS.T, "labels are 2 × 3 pixels, but the image's size is 3 × 2"),
        (IDS / 2, "0.5 is not a class number"),
        (IDS.astype("i2") - 1, "-1 is not a class number"),
        (np.arange(600).reshape(20, 30), "599 different values"),
        (np.zeros((2, 3, 5)), "more than one plane"),
    ],
)
def test_what_is_not_labels_for_this_image_is_refused(tmp_path, array, message):
    np.save(path := tmp_path / "a.npy", array)
    with pytest.raises(BayesBrushError, match=message):
        imported(path)


def test_jpeg_labels_are_refused(tmp_path):
    with pytest.raises(BayesBrushError, match="JPEG"):
        imported(png(tmp_path, IDS, format="JPEG"))


@pytest.mark.parametrize(
    ("largest", "labels"),
    [
        ([2, 1], {"a": [[1, 0], [2, 0]], "Gräser": [[0, 1], [1, 0]], "unused": []}),
        ([1, 2], {"a": [[0, 1], [0, 2]], "Gräser": [[1, 0]], "unused": []}),
        ([2, 1, 0], {"a": [[1, 0, 0], [2, 0, 0]], "Gräser": [[0, 1, 0]], "unused": []}),
    ],
    ids=["x first, overlapping", "y first", "one slice"],
)
def test_labkit_keeps_names_colours_and_places(tmp_path, largest, labels):
    ids, project = imported(labkit(tmp_path, largest, labels))
    assert ids == [[0, 1, 1], [2, 0, 0]]
    assert (project.names(project.class_ids), project.classes[0].colour) == (["a", "Gräser", "unused"], "#ff0000")


@pytest.mark.parametrize(
    ("largest", "points", "message"),
    [
        ([2, 1], [[3, 0]], "outside its interval"),
        ([2, 1], [[0, 0, 0], [1, 1, 0]], "2 coordinates"),
        ([2, 1, 4], [], "two-dimensional"),
        ([3, 2], [], "4 × 3 pixels"),
    ],
)
def test_a_labkit_file_that_does_not_fit_is_refused(tmp_path, largest, points, message):
    with pytest.raises(BayesBrushError, match=message):
        imported(labkit(tmp_path, largest, {"a": points}))
