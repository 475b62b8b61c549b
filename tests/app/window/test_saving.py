"""Saving never destroys newer work, and what the window saves gives the same pixels everywhere."""

import numpy as np
import pytest

import bayesbrush as bb
from bayesbrush.analysis import Analysis
from pictures import load


def labelled_pixels(path):
    return int(Analysis.open(path).project.sample_counts.sum())


def change_elsewhere(path):
    project = bb.load_project(path)
    project.set_class(1, "newer work")
    project.save(path)
    return path.read_bytes()


@pytest.mark.parametrize("renaming_the_other", [True, False])
def test_saving_over_a_project_that_changed_on_disk_keeps_both(user, trained, renaming_the_other):
    user.open(trained)
    user.drag((3, 1), (20, 1))
    newer = change_elsewhere(trained)
    if renaming_the_other:
        mine, other = trained, trained.with_stem("p (earlier)")
        user.command("Save", "Rename the other, and save")
    else:
        mine, other = trained.with_stem("mine"), trained
        user.command("Save", "Save mine under another name…", mine)
    assert other.read_bytes() == newer
    assert labelled_pixels(mine) == user.project.sample_counts.sum() > labelled_pixels(other)


def test_an_old_autosave_does_not_replace_newer_work(new_user, trained):
    first = new_user()
    first.open(trained)
    first.drag((3, 1), (20, 1))
    first.window.safety.save_now()
    first.settle()
    first.window.safety.timer.stop()
    first.window.safety.autosave.release()
    newer, second = change_elsewhere(trained), new_user()
    second.answers.append("Recover")
    second.window.start([])
    second.settle()
    second.command("Save", "Rename the other, and save")
    assert trained.with_stem("p (earlier)").read_bytes() == newer
    assert labelled_pixels(trained) == first.project.sample_counts.sum()


def test_the_window_the_command_line_and_a_script_fit_and_classify_alike(
    painter, cli, tmp_path, trained, photo, labels
):
    project = bb.Project()
    project.add_image(photo, labels)
    assert cli("classify", trained, photo, "-o", tmp_path / "command")[0] == 0
    project.run(photo, tmp_path / "script")
    shown = painter.shown_map()
    np.testing.assert_array_equal(load(tmp_path / "command/photo_classes.png"), shown)
    np.testing.assert_array_equal(load(tmp_path / "script/photo_classes.png"), shown)
    painter.press("Ctrl+S", tmp_path / "window.bbrush")
    image = bb.read_image(photo)
    for classifier in (project.classifier, bb.load_project(trained).classifier, bb.fit(image, load(labels))):
        expected = bb.load_project(tmp_path / "window.bbrush").classifier.posteriors(image)
        np.testing.assert_array_equal(classifier.posteriors(image), expected)
