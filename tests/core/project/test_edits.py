from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.ids import SOMETHING_ELSE
from bayesbrush.data.image import ArrayImage
from bayesbrush.data.samples import Samples
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.labels import Labels

IMAGE = ArrayImage(np.arange(60, dtype=np.uint8).reshape(4, 5, 3))


@pytest.fixture
def project():
    project = edits.add_image(Project(), IMAGE, Path("a.png"), "")
    for name in ("leaf", "rust", "soil"):
        project = edits.add_class(project, name)
    project = edits.paint(project, 1, Labels.read(IMAGE, np.array([0, 6, 7]), np.array([2, 2, 3])))
    project = edits.add_loose(project, Samples.without_position(np.ones((2, 3)), np.array([2, 3])))
    return replace(project, loss=LossMatrix([1, 2, 3], np.arange(12).reshape(4, 3)))


def test_ids_colours_losses_and_priors_stay_with_their_class(project):
    after = edits.delete_category(edits.change_settings(project, priors={1: 0.5, 2: 0.3, 3: 0.2}), 2)
    assert after.classes == (project.classes[0], project.classes[2])
    assert after.loss.costs.tolist() == [[0, 2], [6, 8], [9, 11]]
    assert after.settings.priors == {1: 0.5, 3: 0.2}
    assert after.samples().class_ids.tolist() == [3, 3]


def test_a_new_class_takes_a_new_id_and_an_unused_colour(project):
    after = edits.add_class(edits.delete_category(project, 2))
    assert (after.class_ids, after.classes[-1].name) == ((1, 3, 4), "Class 4")
    assert len({entry.colour for entry in after.classes}) == 3
    assert after.loss.costs[2].tolist() == [1, 1, 0]


def test_renaming_changes_nothing_else(project):
    after = edits.change_category(project, 2, name="  Gräser ")
    assert after.classes[1] == replace(project.classes[1], name="Gräser")
    assert (after.loss, after.sample_sources) == (project.loss, project.sample_sources)


@pytest.mark.parametrize("change", [{"name": "LEAF"}, {"name": "reject"}, {"name": " "}, {"colour": "red"}])
def test_a_name_in_use_or_a_bad_value_is_refused(project, change):
    with pytest.raises(BayesBrushError):
        edits.change_category(project, 2, **change)


def test_added_actions_and_something_else_come_and_go_without_moving_costs(project):
    wider = edits.change_settings(edits.add_action(project, "Inspect"), something_else=0.1)
    assert (wider.loss.action_ids, wider.loss.class_ids) == ((1, 2, 3, 240, 255), (1, 2, 3, SOMETHING_ELSE))
    assert edits.change_settings(edits.delete_category(wider, 240), something_else=0.0) == project


def test_the_sixteenth_added_action_is_refused(project):
    for _ in range(15):
        project = edits.add_action(project)
    with pytest.raises(BayesBrushError, match="at most 15 added actions"):
        edits.add_action(project)


def test_a_late_stroke_for_a_deleted_class_or_image_is_dropped(project):
    assert edits.paint(project, 1, Labels.read(IMAGE, np.array([3]), 9)) is project
    assert edits.paint(project, 2, Labels.read(IMAGE, np.array([3]), 1)) is project


def test_deleting_rows_removes_just_those_pixels_and_typed_samples(project):
    samples = edits.delete_samples(project, project.samples(), [1, 3]).samples()
    assert (samples.x.tolist(), samples.y.tolist()) == ([0, 2, -1], [0, 1, -1])
    assert samples.class_ids.tolist() == [2, 3, 3]


def test_strokes_on_every_image_train_together_and_leave_with_their_image(project):
    project = edits.add_image(project, IMAGE, Path("b.png"), "")
    project = edits.paint(project, 2, Labels.read(IMAGE, np.array([0]), 1))
    assert project.sample_counts[1:4].tolist() == [1, 3, 2]
    assert edits.remove_image(project, 1).samples().image_ids.tolist() == [2, -1, -1]


@pytest.mark.parametrize(
    ("other", "message"), [(np.ones((4, 5), "u1"), "1 8-bit channel"), (np.ones((4, 5, 3), "u2"), "3 16-bit channels")]
)
def test_an_image_of_other_channels_or_depth_is_refused_with_both_descriptions(project, other, message):
    with pytest.raises(BayesBrushError, match=f"b.png has {message}.*3 8-bit channels"):
        edits.add_image(project, ArrayImage(other), Path("b.png"), "")
