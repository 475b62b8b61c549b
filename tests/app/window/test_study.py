import csv
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel, QLineEdit

import bayesbrush as bb
from bayesbrush.model.decision.loss import with_reject_cost
from bayesbrush.project import edits
from bayesbrush.project.regions import Region
from bayesbrush_app.gui.state.study import Request
from pictures import load, save, stripes
from user import LEFT


def named(form, kind, name):
    return next(part for part in form.findChildren(kind) if part.accessibleName() == name)


def accept(form):
    pass


@pytest.fixture
def folder(tmp_path):
    save(tmp_path / "in/a.png", stripes(5)[0])
    save(tmp_path / "in/<b>dim.png", (stripes(6)[0] * 0.7).astype(np.uint8))
    save(tmp_path / "in/deeper/c.png", stripes(7)[0])
    return tmp_path / "in"


@pytest.fixture
def reviewer(painter, folder):
    painter.workspace.change_settings(adapt=False)  # so that the dim image is a poor one
    painter.drop(folder, answers=[accept])
    return painter


def click_card(user, place):
    view = user.window.sheet.thumbnails
    QTest.mouseClick(view.viewport(), LEFT, pos=view.visualRect(view.model().index(place)).center())
    user.settle()


def test_the_form_stays_open_on_a_folder_that_does_not_exist(painter, folder, qtbot):
    def fill(form):
        images, count = named(form, QLineEdit, "The images to classify"), named(form, QLabel, "Images found")
        images.setText(str(folder / "mistyped"))
        qtbot.waitUntil(lambda: "does not exist" in count.text())
        QTest.keyClick(images, Qt.Key.Key_Return)
        assert form.isVisible()
        images.setText(str(folder))

    painter.command("Classify many images…", fill)
    assert len(painter.window.sheet.cards.rows) == 3


def test_commands_for_the_image_wait_while_the_sheet_hides_it(reviewer):
    commands = [reviewer.window.menus.actions[name] for name in ("Brush", "Side by side", "Plots", "Zoom in")]
    assert not any(command.isEnabled() for command in commands)
    reviewer.command("Regions")
    assert reviewer.window.regions.isVisible()
    assert all(command.isEnabled() for command in commands)


def test_thumbnails_hatch_what_is_rejected(painter, folder):
    painter.workspace.edit("cost", lambda project: replace(project, loss=with_reject_cost(project.loss, -1)))
    painter.drop(folder, answers=[accept])
    grey = load(painter.window.sheet.cards.rows[0].preview).mean(axis=-1)
    assert 0.3 < (grey[:, -150:] > 128).mean() < 0.6


def test_the_form_counts_its_input_and_remembers_it(painter, folder, tmp_path, qtbot):
    (folder / "broken.png").write_text("nonsense")
    (folder / "notes.txt").write_text("")
    seen = []

    def fill(form):
        named(form, QLineEdit, "The images to classify").setText(f'"{folder}"')
        named(form, QLineEdit, "A folder for the results").setText(str(tmp_path / "out"))
        count = named(form, QLabel, "Images found")
        qtbot.waitUntil(lambda: count.text().startswith("4 images"))
        seen.append(count.text())

    painter.command("Classify many images…", fill)
    sheet = painter.window.sheet
    assert "1 other file passed over" in seen[0]
    assert sheet.isVisible()
    assert "3 images; 1 failed" in sheet.heading.text()
    assert "broken.png" in sheet.failures.text()
    expected = bb.Classifier(painter.results.fitted.model).classify(load(folder / "a.png"))
    np.testing.assert_array_equal(load(tmp_path / "out/a_classes.png"), expected)

    painter.command("Classify many images…", lambda form: seen.append([e.text() for e in form.findChildren(QLineEdit)]))
    assert {str(folder), str(tmp_path / "out")} <= set(seen[1])
    assert "3 already done" in sheet.heading.text()


def test_the_worst_image_comes_first_and_a_click_opens_it_for_painting(reviewer, folder):
    window, bar = reviewer.window, reviewer.window.study_bar
    first = window.sheet.cards.rows[0]
    assert (first.name, "darker than the painted images" in first.result.review.reason) == ("<b>dim.png", True)
    assert not window.sheet.cards.picture(first).isNull()
    click_card(reviewer, 0)
    assert (window.canvas.isVisible(), reviewer.workspace.entry.path.name) == (True, "<b>dim.png")
    assert "darker" in bar.words.text()
    assert len(reviewer.project.images) == 1

    reviewer.drag((3, 5), (3, 30))
    assert len(reviewer.project.images) == 2
    assert "has changed since the run" in bar.words.text()
    reviewer.push(bar.next)
    assert reviewer.workspace.entry.path == window.sheet.cards.rows[1].key[0]
    reviewer.push(bar.previous)
    assert reviewer.workspace.entry.path.name == "<b>dim.png"
    reviewer.push(bar.again)
    assert "has changed" not in bar.words.text()
    assert (window.sheet.cards.rows[-1].name, window.sheet.isVisible()) == ("<b>dim.png", True)


def test_allowing_for_lighting_is_offered_where_it_is_off_and_mends_the_dim_image(reviewer, folder):
    def accuracy():
        return (load(next((folder / "results").glob("*dim_classes.png"))) == stripes(6)[1]).mean()

    before = accuracy()
    reviewer.push(reviewer.window.study_bar.adapt)
    assert reviewer.project.settings.adapt
    assert accuracy() >= max(before, 0.95)
    assert not reviewer.window.study_bar.adapt.isVisible()


def test_the_table_sorts_by_number_and_exports_as_it_is_shown(reviewer, folder, tmp_path):
    def rows(path):
        with path.open(encoding="utf-8-sig") as file:
            return list(csv.reader(file))

    sheet = reviewer.window.sheet
    reviewer.show(sheet.table)
    header = sheet.table.horizontalHeader()
    for _ in range(2):
        QTest.mouseClick(header.viewport(), LEFT, pos=QPoint(header.sectionViewportPosition(1) + 15, 5))
    assert header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
    reviewer.push(sheet.export, tmp_path / "table.csv")
    exported = rows(tmp_path / "table.csv")
    assert [row[1] for row in exported[1:]] == ["3", "2", "1"]
    assert sorted(exported) == sorted(rows(folder / "results/summary.csv"))


def test_earlier_results_open_and_say_whether_they_are_current(reviewer, folder):
    reviewer.command("Review a folder of results…", folder / "results")
    assert (len(reviewer.window.sheet.cards.rows), reviewer.window.study.is_current) == (3, True)
    reviewer.workspace.change_settings(model="gaussian")
    reviewer.command("Review a folder of results…", folder / "results")
    assert not reviewer.window.study.is_current
    reviewer.command("Review a folder of results…", folder / "deeper")
    assert "holds no results" in reviewer.told[-1]


def test_a_folder_dropped_before_painting_opens_its_first_image(user, folder):
    user.drop(folder)
    assert [entry.path.parent for entry in user.project.images] == [folder]


def test_the_run_is_current_until_a_choice_or_a_file_changes_and_comes_back_with_its_project(
    reviewer, folder, tmp_path
):
    study, workspace = reviewer.window.study, reviewer.workspace
    changes = (
        lambda: workspace.edit("background", lambda project: edits.change_category(project, 1, background=True)),
        lambda: (save(folder / "a.png", stripes(9)[0]), study.judge()),
    )
    for change in changes:
        assert study.is_current
        change()
        reviewer.settle()
        assert not study.is_current
        reviewer.push(reviewer.window.study_bar.again)
    reviewer.command("Save", tmp_path / "p.bbrush")
    reviewer.command("Close")
    reviewer.open(tmp_path / "p.bbrush")
    assert (len(study.findings.ranked), study.is_current, study.can_repeat) == (3, True, True)


def test_running_again_measures_in_a_shared_region_where_it_now_is(painter, folder):
    def draw(width):
        painter.workspace.change_image("region", regions=(Region.between("r", "rectangle", (0, 0), (width, 10)),))
        painter.settle()

    study = painter.window.study
    draw(10)
    study.run(Request((str(folder),), str(folder / "out"), regions="these"))
    draw(20)
    assert not study.is_current
    painter.push(painter.window.study_bar.again)
    assert {row.counts.sum() for row in study.findings.ranked} == {200}


def test_handing_over_writes_a_copy_and_stays_in_the_project(painter, tmp_path):
    painter.command("Save", tmp_path / "mine.bbrush")
    painter.command("Save with images…", tmp_path / "theirs.bbrush")
    assert (painter.workspace.path.name, painter.workspace.entry.path.parent) == ("mine.bbrush", tmp_path)
    assert (tmp_path / "theirs_images" / "photo.png").is_file()
