import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from roifile import ROI_TYPE, ImagejRoi, roiwrite

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage, Metadata
from bayesbrush.data.stacks import array_stack
from bayesbrush.io.labels.reading import read_labels
from bayesbrush.io.labels.region_files import write_regions
from bayesbrush.project.regions import Region
from labelling import PLAIN, STACK, imported, names, ring
from shared_data import SHARED, needs_shared

IMAGEJ = Path("/usr/share/java/ij.jar")
needs_imagej = pytest.mark.skipif(not (IMAGEJ.is_file() and shutil.which("javac")), reason="ImageJ or a JDK is absent")


def imagej_pixels(task, folder):
    command = [
        "java",
        "-Djava.awt.headless=true",
        "-cp",
        IMAGEJ,
        Path(__file__).with_name("DrawRois.java"),
        task,
        folder,
    ]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return {line.split()[0]: set(map(int, line.split()[1:])) for line in lines}


@needs_imagej
def test_every_kind_of_roi_has_imagejs_own_pixels(tmp_path):
    expected = imagej_pixels("write", tmp_path)
    assert len(expected) == 12
    ours = {name: set(read_labels(tmp_path / name, PLAIN).on({}).indices.tolist()) for name in expected}
    errors = {name: len(ours[name] ^ pixels) / len(pixels) for name, pixels in expected.items()}
    # ImageJ draws curves as polygons of its own.
    assert {name: error for name, error in errors.items() if error > (0.02 if "about" in name else 0)} == {}


@needs_imagej
def test_imagej_reads_our_regions(tmp_path):
    regions = [
        Region.between("box", "rectangle", (3, 4), (20, 30)),
        Region.between("oval", "ellipse", (3, 4), (50, 31)),
        Region.of_polygons("plain", [[[(3.2, 4.1), (50.7, 9.3), (20.4, 35.8)]]]),
        Region.of_polygons("holed", [[ring(2, 2, 30, 30), ring(5, 5, 9, 9)], [ring(40, 2, 50, 9)]]),
    ]
    for region in regions:
        write_regions(tmp_path / f"{region.name}.roi", [region], PLAIN)
    expected = {f"{region.name}.roi": set(region.runs(PLAIN.bounds).indices(60).tolist()) for region in regions}
    assert imagej_pixels("read", tmp_path) == expected


def roi_set(tmp_path, *changes):
    rois = [
        replace(ImagejRoi(roitype=ROI_TYPE.RECT, left=5 * n, right=5 * n + 4, top=0, bottom=4), **change)
        for n, change in enumerate(changes)
    ]
    roiwrite(path := tmp_path / "cells.zip", rois, name=[f"0002-{n:04}" for n in range(len(rois))], mode="w")
    return path


@pytest.mark.parametrize(
    ("given", "classes"),
    [
        (["leaf", "rust", "leaf-1"], ["leaf", "rust"]),
        (["leaf-1", "leaf-2", "rust_1"], ["leaf", "rust"]),
        (["type-1", "type-2"], ["type-1", "type-2"]),
        (["type 1", "type 2", "glass"], ["type 1", "type 2", "glass"]),
        (["0012-0034", ""], ["cells"]),
    ],
)
def test_classes_come_from_names(tmp_path, given, classes):
    assert names(imported(roi_set(tmp_path, *({"name": name} for name in given)))[1]) == classes


def test_unnamed_rois_are_classed_by_group(tmp_path):
    assert names(imported(roi_set(tmp_path, {"group": 2}, {"group": 1}, {"group": 2}))[1]) == ["Group 2", "Group 1"]


def test_positions(tmp_path):
    path = roi_set(tmp_path, {"z_position": 3, "t_position": 2}, {"position": 4}, {})
    planes = [each.plane for each in read_labels(path, STACK.at_plane({"Z": 1})).planes]
    assert planes == [{"T": 0, "Z": 1}, {"T": 1, "Z": 0}, {"T": 1, "Z": 2}]
    two_channels = array_stack(np.zeros((3, 40, 60, 2)))
    assert read_labels(roi_set(tmp_path, {"position": 4}), two_channels).planes[0].plane == {"Z": 1}
    with pytest.raises(BayesBrushError, match="slice 7"):
        read_labels(roi_set(tmp_path, {"position": 7}), STACK)


def test_rois_turn_with_their_photo(tmp_path):
    photo = ArrayImage(np.zeros((40, 60), np.uint8), None, Metadata(orientation=6))
    assert imported(roi_set(tmp_path, {}), photo)[0][:4, -4:].all()


@needs_shared
@pytest.mark.parametrize(("name", "filled"), [("polygon", True), ("freeline", False)])
def test_real_rois(name, filled):
    ids, project = imported(SHARED / f"peers/{name}.roi", ArrayImage(np.zeros((200, 200), np.uint8)))
    x, y = ImagejRoi.fromfile(SHARED / f"peers/{name}.roi").coordinates().T
    assert (names(project), set(project.images[0].labels.filled)) == ([name], {filled})
    if filled:
        assert ids.sum() == pytest.approx(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2, rel=0.01)
    else:
        assert ids[y, x].all()
