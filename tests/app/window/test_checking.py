import csv
from dataclasses import replace

import numpy as np
import pytest
import tifffile

from bayesbrush.analysis import Analysis
from pictures import save, stripes

Z, _, X = np.indices((5, 30, 40))
WALL = 1 + (10 + 4 * Z <= X)


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def cells(table, column):
    return [table.item(row, column).text() for row in range(table.rowCount())]


def answer_all(user, truth_at):
    """Returns the images and planes that were shown."""
    seen = set()
    while user.window.check.questions.asking:
        ((x, y),), entry = user.canvas.marks, user.workspace.entry
        seen.add(entry.name)
        user.press(str(truth_at(entry, x, y)))
    return seen


@pytest.fixture
def stacker(user, tmp_path):
    pixels = (80 * WALL + np.random.default_rng(0).normal(0, 3, WALL.shape)).astype(np.uint8)
    facts = {"axes": "ZYX", "unit": "um", "spacing": 2}
    tifffile.imwrite(tmp_path / "stack.tif", pixels, imagej=True, resolution=(2, 2), metadata=facts)
    user.open(tmp_path / "stack.tif")
    user.workspace.change_settings(model="gaussian")
    user.drag((3, 5), (4, 25))
    user.press("Ctrl+Up")
    user.press("2")
    user.drag((34, 5), (35, 25))
    return user


@pytest.fixture
def runner(painter, tmp_path):
    for seed, name in enumerate("ab", 5):
        save(tmp_path / f"in/{name}.png", stripes(seed, noise=40)[0])
    painter.drop(tmp_path / "in", answers=[lambda form: None])
    painter.window.check.points.setValue(5)
    painter.window.sheet.check_wanted.emit("")
    painter.settle()
    return painter


def test_a_study_is_checked_on_its_own_images(runner, tmp_path):
    truth, panel = stripes()[1], runner.window.check
    assert answer_all(runner, lambda _, x, y: truth[y, x]) == {"a.png", "b.png"}
    assert (runner.workspace.entry.name, len(runner.project.images)) == ("photo.png", 1)
    assert "2 images of in from 15 random points" in panel.note.text()
    written = rows_of(runner.window.study.output / "checked.csv")
    assert [f"{float(row['corrected_share']):.1%}" for row in written[:-1]] == [
        text.split()[0] for text in cells(panel.figures.areas, 1)
    ]
    runner.command("Areas…", "The corrected areas", tmp_path / "areas.csv")
    assert rows_of(tmp_path / "areas.csv") == written
    runner.choose(panel.figures.view, "classes")
    assert (panel.figures.classes.isVisible(), cells(panel.figures.classes, 3)) == (True, ["5", "5", "5"])
    runner.command("Report…", tmp_path / "r.html")
    assert "b.png" in (tmp_path / "r.html").read_text("utf-8")


def test_points_can_be_answered_in_a_table(runner, tmp_path):
    runner.press("Esc")
    panel, path, truth = runner.window.check, tmp_path / "points.csv", stripes()[1]
    export, take = panel.point_files.menu().actions()
    runner.answers.append(path)
    export.trigger()
    runner.settle()
    lines = [f"{r['point']},{r['x']},{r['y']},{truth[int(r['y']), int(r['x'])]}" for r in rows_of(path)]
    path.write_text("\n".join(["point,x,y,class", *lines]))
    runner.answers.append(path)
    take.trigger()
    runner.settle()
    assert (panel.go_on.isVisible(), "15 random points" in panel.note.text()) == (False, True)
    assert (runner.window.study.output / "checked.csv").exists()


def test_a_point_in_a_lost_image_can_only_be_skipped(runner, tmp_path):
    other = "b.png" if runner.workspace.entry.name == "a.png" else "a.png"
    (tmp_path / "in" / other).unlink()
    questions = runner.window.check.questions
    while runner.canvas.marks:
        runner.press("1")
    assert other in questions.problem.text()
    before = runner.window.checking.next_point
    runner.press("1")
    assert runner.window.checking.next_point == before
    runner.press("0")
    assert runner.window.checking.next_point == before + 1


def test_a_stack_is_checked_through_its_planes(stacker, tmp_path):
    panel = stacker.window.check
    stacker.choose(panel.scope, "stack")
    panel.points.setValue(8)
    stacker.push(panel.draw)
    assert len(answer_all(stacker, lambda entry, x, y: WALL[entry.plane["Z"], y, x])) > 2
    assert (stacker.workspace.entry.plane, len(stacker.project.images)) == ({"Z": 1}, 2)
    assert panel.figures.areas.horizontalHeaderItem(2).text() == "µm³ (95%)"
    stacker.push(panel.export, tmp_path / "checked.csv")
    volumes = [float(row["corrected_volume"]) for row in rows_of(tmp_path / "checked.csv")[:-1]]
    assert volumes == pytest.approx(np.bincount(WALL.ravel())[1:] * 0.5)
    stacker.command("Save", tmp_path / "p.bbrush")
    assert Analysis.open(tmp_path / "p.bbrush").project.study_check.of_stack


def test_a_stack_exports_as_the_command_line_does(stacker, cli, tmp_path):
    stacker.workspace.edit("objects", lambda p: replace(p, objects=replace(p.objects, class_ids=(2,))))
    stacker.settle()
    stacker.command("Save", tmp_path / "p.bbrush")
    flags = "--stack", "--probabilities", "--intensities"
    assert cli("classify", tmp_path / "p.bbrush", tmp_path / "stack.tif", "-o", tmp_path / "out", *flags)[0] == 0
    for command, kind in ("Class map", "classes"), ("Probabilities", "probabilities"), ("Numbered objects", "objects"):
        stacker.command(f"{command}…", "Whole stack", path := tmp_path / f"stack_{kind}.tif")
        assert path.read_bytes() == (tmp_path / "out" / path.name).read_bytes()
    stacker.command("Volumes…", tmp_path / "volumes.csv")
    stacker.command("Mean intensities…", "Whole stack", tmp_path / "intensities.csv")
    for name in ("volumes.csv", "intensities.csv"):
        assert rows_of(tmp_path / name) == rows_of(tmp_path / "out" / name)
    stacker.command("Class map…", "This plane", tmp_path / "plane.tif")
    np.testing.assert_array_equal(tifffile.imread(tmp_path / "plane.tif"), WALL[1])


def test_a_label_stack_holds_the_strokes_of_every_plane(stacker, tmp_path):
    stacker.command("Strokes as a label image…", "Whole stack", tmp_path / "labels.tif")
    planes = tifffile.imread(tmp_path / "labels.tif")
    assert [np.unique(plane).tolist() for plane in planes] == [[0, 1], [0, 2], [0], [0], [0]]
    assert np.count_nonzero(planes) == stacker.project.sample_counts.sum()


def test_the_areas_panel_gives_a_stacks_volumes(stacker):
    panel = stacker.window.areas
    stacker.push(panel.whole_stack)
    assert panel.table.horizontalHeaderItem(1).text() == "µm³"
    assert cells(panel.table, 1) == [f"{count / 2:,.0f}" for count in np.bincount(WALL.ravel())[1:]]
    stacker.drag((5, 5), (5, 9))
    assert (panel.whole_stack.isChecked(), panel.table.horizontalHeaderItem(1).text()) == (True, "µm²")
    stacker.push(panel.count)
    assert panel.table.horizontalHeaderItem(1).text() == "µm³"


def test_whole_stack_holds_for_the_check_and_the_exports(stacker, tmp_path):
    stacker.push(stacker.window.areas.whole_stack)
    stacker.command("Class map…", tmp_path / "map.tif")
    assert (stacker.window.checking.scope, tifffile.imread(tmp_path / "map.tif").shape) == ("stack", WALL.shape)


def test_the_report_gives_the_volumes_that_were_counted(stacker, tmp_path):
    stacker.push(stacker.window.areas.whole_stack)
    stacker.command("Report…", tmp_path / "report.html")
    table = (tmp_path / "report.html").read_text("utf-8").split("The whole of stack.tif")[1].split("</table>")[0]
    assert all(f"<td>{cell}</td>" in table for cell in cells(stacker.window.areas.table, 1))


def test_unequal_costs_are_shown_beside_equal_ones(painter):
    panel = painter.window.areas
    painter.workspace.change_settings(model="gaussian")
    painter.settle()
    painter.show(panel)
    equal = cells(panel.table, 2)
    assert not panel.bias.isVisible()
    painter.type_in_cell(painter.window.loss.table, 0, 1, "1000")
    assert (cells(panel.table, 2), cells(panel.table, 1) != equal) == (equal, True)
    painter.push(panel.check)
    assert painter.window.check.isVisible()
