import json
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from bayesbrush.project.objects import ObjectSettings
from bayesbrush_app.gui.widgets.basic import Choice
from labelling import feature, geojson, ring
from pictures import save
from shared_data import SHARED, needs_shared
from user import LEFT


def rows(user):
    model = user.window.regions.model
    return [[model.index(row, n).data() for n in range(model.columnCount())] for row in range(model.rowCount())]


def drawn(user):
    return user.workspace.entry.regions


def is_offered(user):
    below = user.window.panes.drawer
    return below.isTabVisible(below.indexOf(user.window.regions))


def drag(user, tool, *corners):
    """Between the corners of pixels."""
    if not user.window.regions.tools[tool].isChecked():
        user.push(user.window.regions.tools[tool])
    user.drag(*((x - 0.5, y - 0.5) for x, y in corners))


def test_draw_name_move_reshape_and_delete_a_region(painter):
    panel, model = painter.window.regions, painter.results.fitted.model
    assert not is_offered(painter)
    painter.press("R")
    drag(painter, "rectangle", (30, 25), (4, 5))
    assert [(region.name, region.extent) for region in drawn(painter)] == [("Region 1", (4, 5, 30, 25))]
    inside = painter.fresh_map()[5:25, 4:30]
    assert rows(painter)[0][:3] == ["Region 1", "520", f"{(inside == 1).mean():.1%}"]

    painter.type_in_cell(panel.table, 0, 0, "<b>leaf")
    drag(painter, "edit", (15, 15), (20, 17))
    drag(painter, "edit", (35, 27), (40, 30))
    assert [(region.name, region.extent) for region in drawn(painter)] == [("<b>leaf", (9, 7, 40, 30))]
    painter.press("Del")
    assert drawn(painter) == ()
    painter.press("Ctrl+Z")
    painter.press("Ctrl+Z")
    assert drawn(painter)[0].extent == (9, 7, 35, 27)
    assert painter.results.fitted.model is model

    labelled = painter.project.sample_counts.sum()
    painter.press("B")
    painter.drag((2, 2), (9, 2))
    assert (painter.project.sample_counts.sum() > labelled, panel.tools["edit"].isChecked()) == (True, False)


def test_a_polygon_gains_and_loses_corners(painter):
    painter.press("R")
    for corner in (5, 5), (40, 5), (33, 33), (5, 30):
        drag(painter, "polygon", corner)
    painter.press("Del")
    painter.press("Return")
    painter.push(painter.window.regions.tools["edit"])
    for place in (20, 2), (40, 5):
        QTest.mouseDClick(painter.canvas, LEFT, pos=painter.at(place[0] - 0.5, place[1] - 0.5))
    assert drawn(painter)[0].rings == [((5, 5), (20, 2), (33, 33))]


def test_an_excluded_region_is_taken_out_of_the_others(painter):
    panel = painter.window.regions
    painter.press("R")
    drag(painter, "rectangle", (0, 0), (30, 30))
    drag(painter, "ellipse", (5, 5), (25, 25))
    ellipse = int(rows(painter)[1][1])
    painter.push(panel.excluded)
    assert [row[1] for row in rows(painter)] == [str(900 - ellipse), "excluded"]
    assert ellipse == pytest.approx(100 * np.pi, abs=4)
    painter.type_in_cell(panel.table, 0, 0, "Region 2")
    assert ("already in use" in panel.problem.text(), drawn(painter)[0].name) == (True, "Region 1")


def test_a_click_or_a_dropped_drag_draws_nothing(painter):
    painter.press("R")
    drag(painter, "ellipse", (9, 9))
    QTest.mousePress(painter.canvas, LEFT, pos=painter.at(3, 3))
    QTest.mouseMove(painter.canvas, painter.at(30, 30))
    QTest.keyClick(painter.canvas, Qt.Key.Key_Escape)
    QTest.mouseRelease(painter.canvas, LEFT, pos=painter.at(30, 30))
    assert drawn(painter) == ()
    painter.command("Tables")
    assert painter.window.menus.actions["Sample"].isChecked()


def test_an_outline_shows_until_it_is_undone(painter):
    def shown():
        painter.hover(60, 40)
        return painter.canvas.grab().toImage()

    painter.press("R")
    painter.push(painter.window.regions.tools["rectangle"])
    bare = shown()
    drag(painter, "rectangle", (4, 5), (30, 25))
    one = shown()
    drag(painter, "rectangle", (40, 5), (50, 25))
    assert bare != one != shown()
    painter.press("Ctrl+Z")
    painter.press("Ctrl+Z")
    assert shown() == bare


def test_import_and_export(painter, tmp_path):
    path = geojson(tmp_path, feature(ring(2, 2, 22, 22), ring(4, 4, 6, 6), name="a"), feature(ring(900, 0, 950, 9)))
    painter.command("Regions…", path)
    assert is_offered(painter)
    assert "outside the image" in painter.told[-1]
    painter.press("R")
    assert rows(painter)[0][:2] == ["a", "396"]
    painter.command("Regions…", path)
    painter.pick(painter.window.regions.export, "Outlines…", tmp_path / "out.geojson")
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert [each["properties"]["name"] for each in features] == ["a", "a (2)"]


def test_dropped_outlines_become_labels_or_regions(user, photo, tmp_path):
    user.open(photo)
    path = geojson(tmp_path, feature(ring(2, 2, 9, 9), crop="rye"), feature(ring(40, 2, 49, 9), crop="oat"))
    user.drop(path, answers=["Examples of classes"])
    assert (user.project.names(user.project.class_ids), drawn(user)) == (["rye", "oat"], ())
    user.drop(path, answers=["Regions to measure in"])
    assert len(drawn(user)) == 2


def test_painting_a_hidden_class_shows_it(painter):
    painter.window.classes.table.cell(0, 0).setCheckState(Qt.CheckState.Unchecked)
    assert not painter.project.classes[0].visible
    painter.drag((2, 2), (9, 2))
    assert painter.project.classes[0].visible


def test_the_class_field_is_chosen_from_a_list(user, photo, tmp_path):
    user.open(photo)
    path = geojson(
        tmp_path, feature(ring(2, 2, 9, 9), by="A", crop="rye"), feature(ring(40, 2, 49, 9), by="B", crop="oat")
    )
    user.command("Labels…", path, lambda form: form.findChild(Choice).select("crop"))
    assert user.project.names(user.project.class_ids) == ["rye", "oat"]


@needs_shared
def test_each_wheat_leaf_gets_its_own_share_of_rust(user, cli, tmp_path):
    strokes = np.zeros((275, 275), np.uint8)
    strokes[20:250:40, 56:215], strokes[20:250:40, :8], strokes[20:250:40, 268:] = 1, 1, 1
    strokes[60:115, 22:36], strokes[205:250, 232:250] = 2, 2
    strokes[33:39, 31:35], strokes[190:202, 44:48], strokes[148:154, 235:239], strokes[10:20, 248:252] = 3, 3, 3, 3
    user.open(SHARED / "plantcv/wheat_rust.jpg")
    user.command("Labels…", save(tmp_path / "strokes.png", strokes), lambda form: None)
    user.press("R")
    panel = user.window.regions
    user.push(panel.from_map)
    assert "mark a class as background" in panel.problem.text()
    user.push(user.window.classes.background)
    assert [row[0] for row in rows(user)] == ["Piece 1", "Piece 2"]
    assert all(9000 < int(row[1].replace(",", "")) < 13_000 and 2 < float(row[3][:-1]) < 40 for row in rows(user))
    user.workspace.edit("counting", lambda project: replace(project, objects=ObjectSettings(class_ids=(3,))))
    user.settle()
    pustules = [int(row[-1]) for row in rows(user)]
    assert (min(pustules) >= 3, sum(pustules)) == (True, len(user.window.measurements.survey.objects))
    user.command("Areas by region…", tmp_path / "leaves.csv")
    user.command("Save", tmp_path / "p.bbrush")
    assert cli("classify", tmp_path / "p.bbrush", user.workspace.entry.path, "-o", tmp_path / "out")[0] == 0
    assert (tmp_path / "out/regions.csv").read_bytes() == (tmp_path / "leaves.csv").read_bytes()
    user.type(panel.least.findChild(QLineEdit), "20000")
    assert (rows(user), "no region" in panel.problem.text()) == ([], True)
