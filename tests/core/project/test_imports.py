from pathlib import Path

import numpy as np
import pytest

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.imports import ForeignClass, SampleTable, import_table, match_classes

IMAGE = ArrayImage(np.arange(12, dtype=np.uint8).reshape(2, 2, 3))
PROJECT = edits.add_class(edits.add_image(Project(), IMAGE, Path("a.png"), ""), "Leaf", 3, "#00ff00")


def table(values, names=(), places=None):
    rows, columns = np.shape(values)
    numbers = np.arange(rows) + 2, np.arange(columns) + 1
    classes = [ForeignClass("leaf")]
    return SampleTable("t.csv", np.array(values, float), np.zeros(rows, int), classes, names, *numbers, places)


@pytest.mark.parametrize("foreign", [ForeignClass(" LEAF", 8), ForeignClass(id=3), ForeignClass(colour="#00ff00")])
def test_a_class_is_matched_by_name_id_or_colour(foreign):
    project, ids = match_classes(PROJECT, [foreign])
    assert (project, ids.tolist()) == (PROJECT, [3])


def test_new_classes_keep_their_ids_where_those_are_free():
    foreign = [ForeignClass(id=0), ForeignClass(id=4), ForeignClass("soil", 3), ForeignClass(id=311)]
    project, ids = match_classes(PROJECT, foreign)
    assert project.names(tuple(ids.tolist())) == ["0", "4", "soil", "311"]
    assert (ids[1], project.categories[3].name) == (4, "Leaf")
    assert match_classes(project, foreign)[1].tolist() == ids.tolist()


def test_a_new_class_never_swallows_one_that_comes_later_by_id():
    ids = match_classes(Project(), [ForeignClass("soil"), ForeignClass(id=1)])[1]
    assert ids.tolist() == [2, 1]


def test_an_unknown_class_can_be_refused():
    with pytest.raises(BayesBrushError, match=r"“soil” is not one of the project's classes \(Leaf\)"):
        match_classes(PROJECT, [ForeignClass("soil")], create=False)


@pytest.mark.parametrize("project", [PROJECT, Project()], ids=["with an image", "empty"])
@pytest.mark.parametrize("names", [("b", "G", "R"), ("Blue", "Green", "Red")])
def test_colour_columns_are_put_in_order_by_name(project, names):
    assert import_table(project, table([[3, 2, 1]], names), {}).samples().values.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("values", "message"), [([[1, 2, 3], [1, 288, 3]], "row 3, column 2: 288"), ([[1, 2]], "channels differ")]
)
def test_a_table_that_does_not_fit_the_image_is_refused(values, message):
    with pytest.raises(BayesBrushError, match=message):
        import_table(PROJECT, table(values), {})


def test_a_removed_image_no_longer_limits_tables():
    assert import_table(edits.remove_image(PROJECT, 1), table([[1, 4000, 3]]), {}).channels.peak == 4000


def test_a_row_returns_to_its_pixel_only_if_the_pixel_still_has_its_values():
    places = np.array(["a.png", "a.png", "b.png", "a.png"]), np.array([1, 0, 0, 5]), np.array([0, 1, 0, 0])
    found = table([[3, 4, 5], [9, 9, 9], [0, 1, 2], [0, 1, 2]], places=places)
    assert import_table(PROJECT, found, {1: IMAGE}).samples().x.tolist() == [1, -1, -1, -1]


def test_a_test_table_never_trains():
    project = import_table(PROJECT, table([[1, 2, 3]]), {}, as_test=True)
    assert (len(project.samples()), len(project.test)) == (0, 1)
