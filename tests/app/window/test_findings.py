"""Kinds, cells, groups and change, by mouse and keyboard."""

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QLineEdit

import bayesbrush as bb
from cells import CENTRES, LAND, dates, field, leaves, picture, project_on
from pictures import save
from runs import column, contents, table
from user import LEFT


def accept(form):
    pass


def cells(view, field):
    return [view.model().index(row, field).data() for row in range(view.model().rowCount())]


def open_project(user, project, folder):
    project.save(folder / "p.bbrush")
    user.open(folder / "p.bbrush")


def add_kind(user, name):
    user.push(user.window.kinds.add)
    user.type(next(line for line in user.window.kinds.table.findChildren(QLineEdit) if line.isVisible()), name)


def label_some(user, kinds, count=2):
    for name in ("small", "large"):
        add_kind(user, name)
        for place in [place for place, kind in enumerate(kinds) if kind == name][:count]:
            user.click(*CENTRES[place])


def answer_all(user, truths):
    while user.window.check.questions.asking:
        ((x, y),) = user.canvas.marks
        user.press(str(truths[user.workspace.entry.path][y, x]))


@pytest.fixture
def cytologist(user, tmp_path):
    project = project_on(save(tmp_path / "in/a.png", picture(field(0)[0])), field(0)[0])
    project.set_measurements(objects="nucleus")
    open_project(user, project, tmp_path)
    user.command("Count objects")
    return user


def test_a_few_clicks_sort_the_objects_and_a_script_gets_the_same(cytologist, tmp_path):
    user, panel, kinds = cytologist, cytologist.window.kinds, field(0)[1]
    assert not user.window.panes.drawer.isTabVisible(user.window.panes.drawer.indexOf(panel))
    user.push(user.window.objects.kinds)
    label_some(user, kinds)
    assert [cells(panel.table, field) for field in (0, 1, 2)] == [["small", "large"], ["2", "2"], ["8", "4"]]
    assert "4 labelled objects" in panel.scores.text()
    drawn = user.window.objects.layer.picture.image
    assert len({(kind, drawn.pixel(user.at(x + 2, y + 2))) for (x, y), kind in zip(CENTRES, kinds, strict=True)}) == 2
    user.command("Save")
    user.pick(user.window.objects.export, "Table…", tmp_path / "objects.csv")
    user.pick(user.window.objects.export, "Counts, D10, D50 and D90…", tmp_path / "sizes.csv")
    user.pick(user.window.objects.export, "Size histogram as a table…", tmp_path / "histogram.csv")
    user.pick(panel.files, "Export the counts…", tmp_path / "kinds.csv")
    bb.load_project(tmp_path / "p.bbrush").run(tmp_path / "in", tmp_path / "out")
    for name in ("objects", "sizes", "histogram", "kinds"):
        assert table(tmp_path / f"{name}.csv") == table(tmp_path / f"out/{name}.csv")
    user.pick(user.window.objects.export, "Size histogram as a figure…", tmp_path / "sizes.svg")
    assert "D50" in (tmp_path / "sizes.svg").read_text()


def test_labels_are_changed_taken_back_undone_and_carried_by_a_table(cytologist, tmp_path):
    user, panel, kinds = cytologist, cytologist.window.kinds, field(0)[1]
    user.push(user.window.objects.kinds)
    label_some(user, kinds)
    small = CENTRES[kinds.index("small")]
    user.click(*small)
    assert cells(panel.table, 1) == ["1", "3"]
    user.click(*small)
    assert cells(panel.table, 1) == ["1", "2"]
    user.press("1")
    user.click(*small)
    user.click(2, 2)
    assert (cells(panel.table, 1), int(user.project.sample_counts[0])) == (["2", "2"], 0)
    user.pick(panel.files, "Export the labels…", tmp_path / "labels.csv")
    user.push(panel.delete)
    assert cells(panel.table, 0) == ["large", "Other"]
    user.pick(panel.files, "Import labels…", tmp_path / "labels.csv")
    assert cells(panel.table, 2) == ["4", "8"]
    user.type_in_cell(panel.costs, 2, 1, "-1")
    assert (cells(panel.table, 0)[-1], int(cells(panel.table, 2)[-1]) >= 6) == ("Reject", True)
    user.press("Ctrl+Z")
    assert cells(panel.table, 2) == ["4", "8"]


def test_labels_on_another_image_follow_a_stroke_on_this_one(cytologist, tmp_path):
    user, (truth, kinds) = cytologist, field(1)
    user.push(user.window.objects.kinds)
    label_some(user, field(0)[1], 4)
    user.command("Add images…", [save(tmp_path / "in/b.png", picture(truth))])
    user.press("B")
    user.drag((2, 2), (9, 2))
    assert user.workspace.entry.name == "b.png"
    user.show(user.window.kinds)
    assert cells(user.window.kinds.table, 2) == [str(kinds.count(name)) for name in ("small", "large")]


def test_objects_in_3d_are_labelled_on_any_plane(user, tmp_path):
    truth, kinds = field(0)
    planes = np.stack([np.minimum(truth, 2), truth, truth, truth])
    tifffile.imwrite(tmp_path / "s.tif", picture(planes), imagej=True, metadata={"axes": "ZYXS"})
    project = project_on(tmp_path / "s.tif", planes, pixel_size="1 x 1 x 2 µm")
    project.set_measurements(objects="nucleus")
    open_project(user, project, tmp_path)
    user.command("Next plane")
    user.push(user.window.objects.deep)
    user.push(user.window.objects.kinds)
    label_some(user, kinds)
    assert (user.window.objects.editor.deep, cells(user.window.kinds.table, 2)) == (True, ["8", "4"])


def test_a_typed_threshold_is_a_kind_and_a_mistyped_one_changes_nothing(cytologist):
    user, panel = cytologist, cytologist.window.kinds
    user.push(user.window.objects.kinds)
    add_kind(user, "big")
    user.type_in_cell(panel.table, 0, 4, "size > 240")
    assert ("names no measure" in panel.problem.text(), user.project.thresholds) == (True, ())
    user.type_in_cell(panel.table, 0, 4, "area > 240")
    assert [cells(panel.table, field) for field in (0, 3)] == [["big", "Other"], ["33.3%", "66.7%"]]


def test_the_smallest_size_is_shown_and_can_be_typed_with_a_unit(cytologist):
    user, controls = cytologist, cytologist.window.objects.controls
    assert controls.sizes["min_size"].placeholderText().startswith("auto: 1")
    user.type(controls.sizes["min_size"], "240 px")
    assert "Left out: 8 objects under 240" in user.window.objects.note.text()
    user.type(controls.sizes["min_size"], "")
    user.type(controls.sizes["ring"], "3")
    objects = user.window.objects.editor.objects
    assert (len(objects), objects.column("ring_mean_R").mean()) == (12, pytest.approx(220, abs=1))


def test_objects_that_cannot_be_found_again_leave_the_view(cytologist):
    user, controls = cytologist, cytologist.window.objects.controls
    user.type(controls.sizes["ring"], "2 µm")
    assert (user.window.objects.editor.objects, "pixel size" in user.window.measurements.problem) == (None, True)


def test_a_stain_is_shown_and_measured_until_it_is_removed(cytologist):
    user, indices = cytologist, cytologist.window.channels.indices
    user.press("S")
    user.choose(indices.choice, "haematoxylin")
    shown = user.canvas.grab().toImage()
    assert shown.pixelColor(user.at(25, 25)).lightness() > 150 > 50 > shown.pixelColor(user.at(50, 50)).lightness()
    user.answers.append(lambda form: form.findChild(QLineEdit).setText("redness"))
    user.choose(indices.choice, "\n")
    assert {"mean_haematoxylin", "mean_redness"} <= set(user.window.objects.editor.objects.columns)
    user.push(indices.remove)
    assert ([index.name for index in user.project.objects.indices], user.project.display.index) == (
        ["haematoxylin"],
        None,
    )


def test_pieces_are_renamed_deleted_and_given_a_ratio(cytologist, tmp_path):
    user, panel = cytologist, cytologist.window.regions
    user.command("Regions")
    user.push(panel.from_map)
    user.choose(panel.holding, "3")
    panel.ratios.menu().aboutToShow.emit()
    user.pick(
        panel.ratios,
        "Add a ratio…",
        lambda form: [box.setCurrentIndex(1 - n) for n, box in enumerate(form.findChildren(QComboBox))],
    )
    user.type_in_cell(panel.table, 0, 0, "mitotic")
    user.click_cell(panel.table, 1, 1)
    user.press("Del")
    assert cells(panel.table, 0)[:2] == ["mitotic", "Piece 3"]
    assert "1 deleted piece" in panel.note.text()
    user.pick(panel.export, "A row for each region…", tmp_path / "pieces.csv")
    ratios = np.float64(column(tmp_path / "pieces.csv", "nucleus/cytoplasm"))
    assert np.float64(cells(panel.table, panel.model.columnCount() - 1)) == pytest.approx(ratios, rel=1e-3)
    user.command("Save")
    bb.load_project(tmp_path / "p.bbrush").run(tmp_path / "in", tmp_path / "out")
    assert table(tmp_path / "pieces.csv") == table(tmp_path / "out/pieces.csv")


@pytest.fixture
def agronomist(user, tmp_path):
    user.truths = leaves(tmp_path / "in")
    open_project(user, project_on(*next(iter(user.truths.items()))), tmp_path)
    user.drop(tmp_path / "in", answers=[accept])
    return user


def test_typed_groups_join_the_tables_and_are_compared(agronomist, tmp_path):
    user, groups, out = agronomist, agronomist.window.sheet.groups, tmp_path / "in/results"
    maps = {name: (out / name).stat().st_mtime_ns for name in contents(out) if name.endswith(".png")}
    for first, name in (0, "wet"), (4, "dry"):
        user.click_cell(groups.table, first, 1)
        last = groups.table.visualRect(groups.model.index(first + 3, 1)).center()
        QTest.mouseClick(groups.table.viewport(), LEFT, Qt.KeyboardModifier.ShiftModifier, last)
        user.press("F2")
        user.type(next(line for line in groups.table.findChildren(QLineEdit) if line.isVisible()), name)
    assert column(out / "summary.csv", "group") == ["wet"] * 4 + ["dry"] * 4
    user.press("Ctrl+Z")
    assert (column(out / "summary.csv", "group")[-1], user.project.sample_counts.any()) == ("", True)
    user.press("Ctrl+Y")
    assert maps == {name: (out / name).stat().st_mtime_ns for name in maps}
    assert user.window.study.is_current
    comparing = user.window.sheet.comparing
    user.show(comparing)
    user.settle()
    user.choose(comparing.reference, "wet")
    assert (cells(comparing.table, 2), comparing.caution.text()[:9]) == (["14.0%", "33.0%"], "Unchecked")


def test_a_comparison_is_checked_kept_and_reported(agronomist, tmp_path):
    user, sheet, out = agronomist, agronomist.window.sheet, tmp_path / "in/results"
    user.push(sheet.groups.from_names, lambda form: form.findChild(QLineEdit).setText("{group}_{plant}_*"))
    user.show(sheet.comparing)
    user.settle()
    user.window.check.points.setValue(5)
    user.push(sheet.comparing.check)
    answer_all(user, user.truths)
    user.push(user.window.study_bar.sheet)
    assert (sheet.comparing.found.is_checked, sheet.comparing.caution.text()) == (True, "")
    user.push(sheet.comparing.keep)
    from_the_window = table(out / "comparison.csv")
    user.command("Report…", tmp_path / "r.html")
    assert "from 30 random points drawn within the groups" in (tmp_path / "r.html").read_text("utf-8")
    user.command("Save")
    bb.load_project(tmp_path / "p.bbrush").compare(out, "nucleus_share", "group")
    assert table(out / "comparison.csv") == from_the_window


def test_change_is_found_and_checked_on_both_dates(user, tmp_path):
    paths, truths = dates(tmp_path)
    open_project(user, project_on(paths[0], truths[0], LAND), tmp_path)
    panel = user.window.change_panel
    user.command("Change between two dates…", lambda form: form.findChildren(QLineEdit)[1].setText(str(paths[1])))
    assert [cells(panel.table, field)[0] for field in range(3)] == ["forest", "field", "2"]
    assert panel.plot.picture is not None
    user.window.check.change_points.setValue(5)
    user.push(panel.check)
    assert not panel.isVisible()
    answer_all(user, dict(zip(paths, truths, strict=True)))
    assert panel.isVisible()
    assert "By 20 random points, 2 (" in panel.note.text()
    assert table(tmp_path / "change/checked_change.csv")[-1]["corrected_area"] == "20000.0"
    user.press("B")
    user.drag((30, 20), (35, 20))
    assert "changed since" in panel.stale.text()
    user.command("Close", "Discard")
    user.open(tmp_path / "p.bbrush")
    user.command("Review a folder of results…", tmp_path / "change")
    assert (panel.isVisible(), "unchecked" in panel.note.text(), panel.stale.text()) == (True, True, "")
