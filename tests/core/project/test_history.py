import contextlib
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage
from bayesbrush.data.samples import Samples
from bayesbrush.model.decision.loss import with_reject_cost
from bayesbrush.project import edits, history
from bayesbrush.project.document import Project
from bayesbrush.project.history import History
from bayesbrush.project.labels import Labels

IMAGE = ArrayImage(np.arange(192, dtype=np.uint8).reshape(8, 8, 3))
START = edits.add_class(edits.add_class(edits.add_image(Project(), IMAGE, Path("a.png"), "")))


def pick(ids, n):
    return ids[n % len(ids)] if ids else 1


EDITS = {
    "add class": lambda p, n: edits.add_class(p),
    "add action": lambda p, n: edits.add_action(p),
    "delete": lambda p, n: edits.delete_category(p, pick(p.loss.action_ids[:-1], n)),
    "rename": lambda p, n: edits.change_category(p, pick(p.class_ids, n), name=f"name {n % 3}"),
    "paint": lambda p, n: edits.paint(p, 1, Labels.read(IMAGE, np.arange(n, n + 9), pick(p.class_ids, n), n > 40)),
    "erase": lambda p, n: edits.erase(p, 1, np.arange(n, n + 14)),
    "type": lambda p, n: (
        p.classes and edits.add_loose(p, Samples.without_position(np.full((1, 3), n), np.array([pick(p.class_ids, n)])))
    ),
    "delete rows": lambda p, n: edits.delete_samples(p, p.samples(), np.arange(n % 2, len(p.samples()), 2)),
    "reject cost": lambda p, n: replace(p, loss=with_reject_cost(p.loss, n / 50)),
    "priors": lambda p, n: edits.change_settings(p, priors={key: (key + n) % 3 for key in p.class_ids}),
    "something else": lambda p, n: edits.change_settings(p, something_else=n % 2 / 10),
    "add image": lambda p, n: edits.add_image(p, IMAGE, Path(f"{n}.png"), ""),
    "remove image": lambda p, n: edits.remove_image(p, n % 3),
}


def contents(part):
    """A deep copy in plain values, so that an edit made in place would show."""
    if is_dataclass(part):
        return [contents(getattr(part, field.name)) for field in fields(part)]
    if isinstance(part, tuple):
        return [contents(item) for item in part]
    return repr(part.tolist() if isinstance(part, np.ndarray) else part)


@settings(derandomize=True, database=None, deadline=None, max_examples=80)
@given(st.lists(st.tuples(st.sampled_from(sorted(EDITS)), st.integers(0, 50)), min_size=5, max_size=25))
def test_any_edits_undone_restore_the_project_and_redone_repeat_it(steps):
    past, seen = History(START), [contents(START)]
    for name, n in steps:
        before = past.project
        with contextlib.suppress(BayesBrushError):
            past.record(name, EDITS[name](before, n) or before)
        if (project := past.project) is not before:
            seen.append(contents(project))
            assert set(project.samples().classes) <= set(project.class_ids)
            assert project.loss.action_ids[:-1] == tuple(entry.id for entry in project.classes + project.added_actions)
    for expected in seen[-2::-1]:
        past.undo()
        assert contents(past.project) == expected
    assert past.undo_name is None
    for expected in seen[1:]:
        past.redo()
        assert contents(past.project) == expected


def test_an_edit_that_changes_nothing_is_no_step():
    past = History(START)
    past.record("erase", edits.erase(START, 1, np.arange(5)))
    assert past.undo_name is None


def test_one_drag_is_one_step():
    past, drag = History(START), object()
    for n in (10, 20, 30):
        past.record("reject cost", EDITS["reject cost"](past.project, n), drag)
    past.undo()
    assert (past.project, past.redo_name) == (START, "reject cost")


def test_a_new_edit_drops_what_was_undone():
    past = History(START)
    past.record("add class", edits.add_class(START))
    past.undo()
    past.record("add action", edits.add_action(START))
    assert (past.undo_name, past.redo_name) == ("add action", None)


def test_the_oldest_steps_go_when_labels_outgrow_the_budget(monkeypatch):
    monkeypatch.setattr(history, "_MOST_BYTES", 0)
    past = History(START)
    for n in range(30):
        past.record("paint", EDITS["paint"](past.project, n))
    assert len(past.project.images[0].labels) == 38
    for _ in range(9):
        past.undo()
    assert (past.undo_name, len(past.project.images[0].labels)) == (None, 29)


def test_two_hundred_strokes_can_be_undone_on_a_million_labelled_pixels():
    image = ArrayImage(np.zeros((1100, 1000, 3), np.uint8))
    start = edits.ensure_classes(edits.add_image(Project(), image, Path("a.png")), [1, 2])
    past = History(edits.paint(start, 1, Labels.read(image, np.arange(10**6), 1)))
    for stroke in range(200):
        pixels = 5000 * stroke + np.arange(50)
        past.record("paint", edits.paint(past.project, 1, Labels.read(image, pixels, 2)))
    assert past.project.sample_counts[2] == 200 * 50
    for _ in range(200):
        past.undo()
    assert past.project.sample_counts[1] == 10**6


def test_undo_brings_back_the_very_labels_that_were_saved():
    saved = EDITS["paint"](START, 3)
    past = History(saved)
    past.record("paint", EDITS["paint"](saved, 20))
    past.undo()
    assert past.project == saved
