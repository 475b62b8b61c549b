import csv
import json

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from bayesbrush.project.regions import Region
from blobs import BLOB, balls
from pictures import save
from user import LEFT

# A pair that touch, two that stand alone, and one at the border.
CENTRES = [(30, 30), (30, 52), (70, 40), (70, 100), (95, 140)]


def noisy(actions):
    return (actions * 80 + np.random.default_rng(0).normal(0, 4, actions.shape)).astype(np.uint8)


def train_on(user, image, inside):
    user.open(image)
    user.workspace.change_settings(model="gaussian")
    user.drag((5, 5), (55, 5))
    user.press("2")
    user.click(*inside)
    user.command("Count objects")
    tick(user, 1)


def tick(user, place):
    classes = user.window.objects.controls.classes
    QTest.mouseClick(classes.viewport(), LEFT, pos=classes.visualItemRect(classes.item(place)).center())  # its name
    user.settle()


def export(user, text, path):
    user.pick(user.window.objects.export, text, path)
    return path


def column(user, title):
    rows = user.window.objects.table.model()
    titles = [rows.headerData(place, Qt.Orientation.Horizontal) for place in range(rows.columnCount())]
    return [rows.data(rows.index(place, titles.index(title))) for place in range(rows.rowCount())]


def control_click(user, x, y):
    QTest.mouseClick(user.canvas, LEFT, Qt.KeyboardModifier.ControlModifier, user.at(x, y))
    user.settle()


@pytest.fixture
def counter(user, tmp_path):
    actions = balls((100, 160), CENTRES, 13)
    actions[68:73, 98:103] = 1
    train_on(user, save(tmp_path / "nuclei.png", noisy(actions)), (40, 70))
    return user


def test_the_controls_change_what_is_counted(counter):
    panel, controls = counter.window.objects, counter.window.objects.controls
    assert (panel.summary.text(), controls.classes.item(1).text()[-3:]) == ("5 objects", ": 5")
    assert panel.histogram.bars.counts[BLOB].sum() == 5
    counter.push(controls.switches["split"])
    assert column(counter, "Area (px²)")[1:3] == ["529", "504"]
    counter.push(controls.switches["fill_holes"])
    counter.push(controls.switches["drop_border"])
    counter.type(controls.sizes["max_size"], "600,5")
    assert column(counter, "Area (px²)") == ["529", "529"]
    counter.type(controls.sizes["min_size"], "700")
    assert "below the smallest" in controls.problem.text()
    counter.type(controls.sizes["min_size"], "1,000")
    assert "could mean" in controls.problem.text()
    counter.type(controls.sizes["min_size"], "550")
    assert (panel.summary.text(), column(counter, "#")) == ("0 objects", [])
    tick(counter, 1)
    assert panel.editor.objects is None
    assert panel.layer.picture is None


def test_a_row_and_its_outline_select_each_other_however_the_table_is_sorted(counter):
    panel, header = counter.window.objects, counter.window.objects.table.horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionViewportPosition(1) + 12, 8))
    counter.settle()
    assert column(counter, "#")[0] == "5"
    counter.push(panel.select)
    counter.click(40, 70)
    (chosen,) = panel.table.selectionModel().selectedRows()
    assert column(counter, "x (px)")[chosen.row()] == "40.5"

    counter.click_cell(panel.table, 0, 0)
    counter.canvas.repaint()
    counter.settle()
    picture = panel.layer.picture.image
    assert picture.pixelColor(counter.at(140, 93)).alpha() > 0 == picture.pixelColor(counter.at(40, 70)).alpha()


def test_objects_are_deleted_merged_and_cut_with_undo(counter):
    panel, fitted = counter.window.objects, counter.results.fitted
    counter.push(panel.select)
    counter.click(30, 30)
    control_click(counter, 52, 30)
    counter.push(panel.merge)
    assert len(column(counter, "#")) == 4
    counter.click(140, 93)
    counter.press("Del")
    counter.push(panel.cut)
    counter.drag((40, 50), (40, 70))
    assert len(counter.workspace.entry.object_edits) == 2  # half way across cuts nothing
    counter.drag((40, 50), (40, 70), (40, 90))
    assert column(counter, "Edited") == ["yes", "yes", "", "yes"]
    assert panel.note.text() == "4 objects changed by hand: 1 deleted, 2 merged, 1 cut."
    for count in (3, 4, 5):
        counter.press("Ctrl+Z")
        assert len(column(counter, "#")) == count
    assert counter.results.fitted is fitted


def test_the_exports_agree_with_each_other(counter, tmp_path):
    numbered = tifffile.imread(export(counter, "Numbered map…", tmp_path / "objects.tif"))
    with export(counter, "Table…", tmp_path / "objects.csv").open(encoding="utf-8-sig") as file:
        pixels = [int(row["pixels"]) for row in csv.DictReader(file)]
    features = json.loads(export(counter, "Outlines as GeoJSON…", tmp_path / "o.geojson").read_bytes())["features"]
    assert pixels == np.bincount(numbered.ravel())[1:].tolist() == [each["properties"]["pixels"] for each in features]


def test_classify_gives_the_windows_table_from_the_saved_project(counter, cli, tmp_path):
    panel = counter.window.objects
    counter.workspace.change_image("region", regions=(Region.between("Left", "ellipse", (0, 0), (90, 100)),))
    counter.settle()
    counter.push(panel.cut)
    counter.drag((40, 50), (40, 90))
    assert column(counter, "Region") == ["Left"] * 4
    shown = export(counter, "Table…", tmp_path / "objects.csv")
    numbered = tifffile.imread(export(counter, "Numbered map…", tmp_path / "objects.tif"))
    counter.command("Save", tmp_path / "p.bbrush")
    assert cli("classify", tmp_path / "p.bbrush", tmp_path / "nuclei.png", "-o", tmp_path / "out")[0] == 0
    assert (tmp_path / "out" / "objects.csv").read_bytes() == shown.read_bytes()
    assert np.array_equal(tifffile.imread(tmp_path / "out" / "nuclei_objects.tif"), numbered)
    counter.pick(counter.window.regions.export, "Table…", tmp_path / "regions.csv")
    assert (tmp_path / "out" / "regions.csv").read_bytes() == (tmp_path / "regions.csv").read_bytes()
    assert (panel.summary.text(), "outside the regions" in counter.window.areas.note.text()) == ("4 in regions", True)
    with (tmp_path / "out" / "regions.csv").open(encoding="utf-8-sig") as file:
        assert [row["objects"] for row in csv.DictReader(file) if row["id"] == str(BLOB)] == ["4"]


def test_objects_join_through_a_stack_and_are_corrected_there(user, tmp_path):
    actions = balls((9, 40, 60), [(0, 20, 15), (12, 20, 45)], 6, np.array([2, 1, 1]))
    about = {"axes": "ZYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(tmp_path / "stack.tif", noisy(actions), imagej=True, resolution=(1, 1), metadata=about)
    train_on(user, tmp_path / "stack.tif", (15, 20))
    panel = user.window.objects
    assert column(user, "Area (µm²)") == ["113"]
    user.push(panel.deep)
    assert sum(int(text.replace(",", "")) for text in column(user, "Volume (µm³)")) == 2 * (actions == BLOB).sum()
    user.click_cell(panel.table, 1, 0)
    assert user.workspace.entry.plane == {"Z": 6}
    user.press("Del")
    assert (len(column(user, "Volume (µm³)")), panel.deep.isChecked()) == (1, True)
    user.push(panel.deep)
    assert column(user, "Area (µm²)") == ["113"]
