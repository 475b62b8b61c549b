import json
import pickle

import h5py
import numpy as np
import PIL.Image
import pytest
import tifffile

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage
from bayesbrush.io.images.opening import open_image
from bayesbrush.io.labels.reading import read_labels
from labelling import PLAIN, STACK, imported, names
from shared_data import SHARED, needs_shared

IMAGE = ArrayImage(np.zeros((2, 3), np.uint8))


def labkit(tmp_path, largest, labels, encoding="utf-8"):
    content = {"interval": {"min": [0] * len(largest), "max": largest}, "labels": labels, "colors": {"a": "#FF0000"}}
    (path := tmp_path / "a.labeling").write_text(json.dumps(content, ensure_ascii=False), encoding)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Gräser", "é", "µ–Ø", "plain"])
@pytest.mark.parametrize("more", [[], [0]], ids=["flat", "one slice"])
def test_labkit_keeps_names_colours_and_places(tmp_path, more, name, encoding):
    labels = {"a": [[1, 0, *more], [2, 0, *more]], name: [[0, 1, *more], [1, 0, *more]], "unused": []}
    ids, project = imported(labkit(tmp_path, [2, 1, *more], labels, encoding), IMAGE)
    assert ids.tolist() == [[0, 1, 1], [2, 0, 0]]
    assert (names(project), project.classes[0].colour) == (["a", name, "unused"], "#ff0000")


@pytest.mark.parametrize(
    ("largest", "points", "message"),
    [
        ([2, 1], [[3, 0]], "outside its interval"),
        ([2, 1], [[0, 0, 0], [1, 1, 0]], "2 coordinates"),
        ([2, 1, 4], [], "5 planes .* but the image has one plane"),
        ([3, 2], [], "4 × 3 pixels"),
        ([1, 2], [], "2 × 3 pixels"),
    ],
)
def test_a_labkit_file_that_does_not_fit_is_refused(tmp_path, largest, points, message):
    with pytest.raises(BayesBrushError, match=message):
        imported(labkit(tmp_path, largest, {"a": points}), IMAGE)


@pytest.mark.parametrize("width", [5, 4], ids=["oblong", "square"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_labkit_labels_turn_with_their_photo(tmp_path, orientation, width):
    stored, exif = np.zeros((4, width), np.uint8), PIL.Image.Exif()
    stored[1, 0], stored[0, 2], exif[274] = 1, 2, orientation
    PIL.Image.fromarray(stored).save(tmp_path / "photo.png", exif=exif)
    photo = open_image(tmp_path / "photo.png")
    ids = imported(labkit(tmp_path, [width - 1, 3], {"a": [[0, 1]], "b": [[2, 0]]}), photo)[0]
    np.testing.assert_array_equal(ids, np.asarray(photo)[..., 0])


def test_labkit_labels_a_stack(tmp_path):
    found = read_labels(labkit(tmp_path, [59, 39, 2, 1], {"a": [[7, 5, 2, 1]]}), STACK)
    assert [(each.plane, each.indices.tolist()) for each in found.planes] == [({"T": 1, "Z": 2}, [307])]


def test_a_labkit_tiff_holds_the_numbers_of_label_sets(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.array([[0, 1, 2], [3, 0, 0]], np.int32))
    label_sets = [[], ["Label 10"], ["Label 10", "Label 2"], ["Label 2"]]
    (tmp_path / "a.tif.labels").write_text(json.dumps({"labelSets": label_sets}))
    ids, project = imported(path, IMAGE)
    assert (ids.tolist(), names(project)) == ([[0, 2, 1], [1, 0, 0]], ["Label 2", "Label 10"])


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the classifier was unpickled",)


def ilastik(tmp_path, *lanes):
    """Each lane is a name, its axes and shape, and where a 2 is painted."""
    with h5py.File(path := tmp_path / "a.ilp", "w") as file:
        file["PixelClassification/LabelNames"] = [b"cell", "Zellkörper".encode()]
        file["PixelClassification/ClassifierFactory"] = np.void(pickle.dumps(Trap()))
        for number, (name, axes, shape, place) in enumerate(lanes):
            info = file.create_group(f"Input Data/infos/lane{number:04}/Raw Data")
            tags = json.dumps({"axes": [{"key": axis} for axis in axes]})
            info.update(nickname="raw", filePath=f"C:\\data\\{name}.h5/volume", axistags=tags, shape=shape)
            strokes = file.create_group(f"PixelClassification/LabelSets/labels{number:03}")
            strokes["block0000"] = np.full([1] * len(axes), 2, np.uint8)
            strokes["block0000"].attrs["blockSlice"] = f"[{','.join(f'{n}:{n + 1}' for n in place)}]"
    return path


@pytest.mark.parametrize(
    ("image", "lane", "plane"),
    [
        (PLAIN, ("yxc", (40, 60, 1), (5, 7, 0)), {}),
        (PLAIN, ("xyc", (60, 40, 3), (7, 5, 0)), {}),
        (STACK, ("tzyxc", (2, 3, 40, 60, 1), (1, 2, 5, 7, 0)), {"T": 1, "Z": 2}),
    ],
)
def test_ilastik_strokes_follow_their_axes(tmp_path, image, lane, plane):
    found = read_labels(ilastik(tmp_path, ("a", *lane)), image)
    assert [(each.plane, each.indices.tolist(), each.members.tolist()) for each in found.planes] == [
        (plane, [307], [1])
    ]
    assert [(entry.id, entry.name) for entry in found.classes] == [(1, "cell"), (2, "Zellkörper")]


def test_one_of_several_ilastik_images_is_found_by_name(tmp_path):
    path = ilastik(tmp_path, ("a", "yx", (40, 60), (0, 1)), ("b", "yx", (40, 60), (0, 2)))
    assert read_labels(path, PLAIN, image_name="b.tif").on({}).indices.tolist() == [2]
    with pytest.raises(BayesBrushError, match="several images"):
        read_labels(path, PLAIN, image_name="c.tif")


@needs_shared
def test_a_real_ilastik_project():
    image = open_image(SHARED / "peers/2d_cells_apoptotic_1channel.png")
    project = imported(SHARED / "peers/pc.ilp", image)[1]
    assert (names(project), project.sample_counts[1:3].tolist()) == (["Label 1", "Label 2"], [294, 838])
    with pytest.raises(BayesBrushError, match="1344 × 1024"):
        read_labels(SHARED / "peers/pc.ilp", PLAIN)
