import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile

import labelling
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage
from bayesbrush.data.stacks import array_stack
from bayesbrush.io.labels.reading import read_labels
from bayesbrush.project import edits
from bayesbrush.project.imports import LabelOptions, match_classes
from shared_data import SHARED, needs_shared

IMAGE = ArrayImage(np.zeros((2, 3), np.uint8))
IDS = np.array([[0, 1, 1], [5, 0, 0]], np.uint8)


def imported(path, project=None, **options):
    ids, project = labelling.imported(path, IMAGE, project, **options)
    return ids.tolist(), project


def png(tmp_path, array, **options):
    PIL.Image.fromarray(array).save(path := tmp_path / "labels.png", **options)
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


def mask(tmp_path, *values):
    return png(tmp_path, np.resize(np.array(values, np.uint8), (2, 3, *np.shape(values)[1:])))


@pytest.mark.parametrize("zero_is_class", [False, True])
@pytest.mark.parametrize("seed", range(12))
def test_a_value_means_the_same_in_every_file(tmp_path, seed, zero_is_class):
    random, project, meaning = np.random.default_rng(seed), None, {}
    for _ in range(4):
        values = random.choice([0, 1, 2, 3, 254, 255], random.integers(1, 4), replace=False)
        ids, project = imported(mask(tmp_path, *values), project, zero_is_class=zero_is_class)
        for value, class_id in zip(values, ids[0], strict=False):
            assert meaning.setdefault(value, class_id) == class_id
        if seed % 2:
            for class_id in project.class_ids:
                project = edits.change_category(project, class_id, name=f"renamed {class_id}")
    assert len(set(meaning.values())) == len(meaning)


def test_white_is_one_class_with_or_without_other_colours(tmp_path):
    first, project = imported(mask(tmp_path, (255, 255, 255), (255, 0, 0)))
    second, project = imported(mask(tmp_path, (255, 255, 255)), project)
    assert (second[0][0], len(project.classes)) == (first[0][0], 2)


def test_known_answers_cannot_give_another_value_for_a_class(tmp_path):
    project = imported(mask(tmp_path, 1, 255))[1]
    with pytest.raises(BayesBrushError, match="“2” is not one of the project's classes"):
        match_classes(project, read_labels(mask(tmp_path, 1, 2), IMAGE).classes, create=False)


@pytest.mark.parametrize(("trained", "truth"), [((0, 1), (0, 255)), ((0, 255), (0, 1))])
def test_binary_answers_may_be_saved_either_way(tmp_path, trained, truth):
    project = imported(mask(tmp_path, *trained), zero_is_class=True)[1]
    classes = read_labels(mask(tmp_path, *truth), IMAGE, LabelOptions(zero_is_class=True)).classes
    assert match_classes(project, classes, create=False)[1].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("values", "void"),
    [((0, 1, 255), 255), ((0, 1, 255), "255"), (((0, 0, 0), (9, 0, 0), (224, 224, 192)), "#E0E0C0")],
)
def test_void_is_unlabelled(tmp_path, values, void):
    assert imported(mask(tmp_path, *values), zero_is_class=True, void=void)[0][0] == [1, 2, 0]


@needs_shared
def test_a_voc_mask_has_three_classes_and_a_void():
    path, image = SHARED / "peers/2011_000003_voc.png", ArrayImage(np.zeros((338, 500), np.uint8))
    ids, project = labelling.imported(path, image, zero_is_class=True, void=255)
    assert (project.class_ids, (ids == 0).sum()) == ((1, 6, 16), 9460)
    assert "void" in read_labels(path, image).notes[0]


@pytest.mark.parametrize(("shape", "axes"), [((2, 3), "TZ"), ((3, 2), "ZT"), ((6,), "Z"), ((6,), None)])
def test_a_label_stack_gives_each_plane_its_own(tmp_path, shape, axes):
    ids = np.zeros((2, 3, 40, 60), np.uint8)
    ids[0, 1, 5, 7], ids[1, 2, 6, 8] = 1, 2
    stored = ids.swapaxes(0, 1) if axes == "ZT" else ids.reshape(*shape, 40, 60)
    metadata = {"axes": axes + "YX"} if axes else {}
    tifffile.imwrite(path := tmp_path / "a.tif", stored, photometric="minisblack", metadata=metadata)
    found = read_labels(path, labelling.STACK)
    assert [(each.plane, each.indices.tolist(), each.members.tolist()) for each in found.planes] == [
        ({"T": 0, "Z": 1}, [307], [0]),
        ({"T": 1, "Z": 2}, [368], [1]),
    ]
    with pytest.raises(BayesBrushError, match="plane"):
        read_labels(path, array_stack(np.zeros((5, 40, 60))))


def test_flat_labels_go_to_the_plane_in_view(tmp_path):
    found = read_labels(png(tmp_path, labelling.painted((1, 0, 0, 2, 2))), labelling.STACK.at_plane({"Z": 2}))
    assert (len(found.on({"Z": 2}).indices), len(found.on({}).indices)) == (4, 0)


@pytest.mark.parametrize(
    ("east", "crs"), [(0, "EPSG:32633"), (5, "EPSG:32633"), (3000, "EPSG:32633"), (0, "EPSG:32634")]
)
def test_labels_on_another_grid_are_refused(tmp_path, east, crs):
    transform = rasterio.Affine(10, 0, 500_000 + east, 0, -10, 6_650_000)
    with rasterio.open(path := tmp_path / "east.tif", "w", "GTiff", 60, 40, 1, crs, transform, "uint8") as file:
        file.write(labelling.painted((1, 0, 0, 2, 2)), 1)
    if (east, crs) == (0, labelling.UTM.crs):
        assert labelling.imported(path, labelling.MAPPED)[0].sum() == 4
    else:
        with pytest.raises(BayesBrushError, match=r"east\.tif is on another grid"):
            read_labels(path, labelling.MAPPED)
