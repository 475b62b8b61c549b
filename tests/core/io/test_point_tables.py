"""Answers typed into the exported points come back on the right points, or the cause is named."""

import numpy as np
import pytest

from bayesbrush import BayesBrushError
from bayesbrush.data.reading import Reading
from bayesbrush.io.tables.points import read_answers
from bayesbrush.io.tables.samples import read_sample_table
from bayesbrush.project import edits
from bayesbrush.project.document import SKIPPED, UNANSWERED, MapCheck, Place, Project

CLEAN = "point,x,y,class\n1,5,0,leaf\n2,7,7,rust\n3,4,2,skip\n"


@pytest.fixture
def answers(tmp_path):
    project = edits.add_class(edits.add_class(Project(), "leaf"), "rust")
    check = MapCheck(np.array([5, 77, 24]), np.ones(3, int), np.full(3, UNANSWERED), np.ones(256), "")
    places = [Place(tmp_path / "a.png", (10, 10), {}, Reading())]

    def read(text):
        (path := tmp_path / "points.csv").write_text(text)
        return read_answers(path, project, check, places).answers.tolist()

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").upper(),
        "Field survey\n\n" + CLEAN + "# checked twice, in May\n",
        "class,y,x,point\nskip,2,4,3\nleaf,0,5,1\nrust,7,7,2\n",
        "image,point,x,y,class\n#1.png,1,5,0,leaf\n#1.png,2,7,7,rust\n#1.png,3,4,2,skip\n",
    ],
)
def test_tables_as_people_save_them_give_the_same_answers(answers, text):
    assert answers(text) == [1, 2, SKIPPED]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("#REF!,7,7,rust", "“#REF!” is not a number"),
        ("#N/A,#N/A,#N/A,rust", "“#N/A” is not a number"),
        ("#2,7,7,rust", "“#2” is not a number"),
        ("1,5,0,rust", "point 1 has a row already"),
        ("2,8,7,rust", "another draw of points"),
        ("2,7,7,soil", "“soil” is not one of the classes"),
    ],
)
def test_a_spoilt_row_is_named_and_not_passed_over(answers, row, cause):
    with pytest.raises(BayesBrushError, match=f"row 3, .*{cause}"):
        answers(CLEAN.replace("2,7,7,rust", row))


def test_a_sample_of_spreadsheet_errors_is_no_comment_either(tmp_path):
    (path := tmp_path / "samples.csv").write_text("a,b,class\n1,2,leaf\n#DIV/0!,#DIV/0!,leaf\n5,6,rust\n")
    with pytest.raises(BayesBrushError, match="row 3, column 1: “#DIV/0!” is not a number"):
        read_sample_table(path)
