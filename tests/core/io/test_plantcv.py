import pytest

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.io.tables.samples import read_sample_table
from shared_data import SHARED, needs_shared

EXPECTED = {"leaf": [[1, 2, 3], [4, 5, 6], [7, 8, 9]], "leaf rust": [[200, 100, 0]]}
SECTIONS = "#leaf\n1,2,3\n4,5,6\n7,8,9\n#leaf rust\n200,100,0\n"
FORMS = {
    "ragged columns": "leaf\tleaf rust\n1,2,3\t\n4,5,6\t200,100,0\n7,8,9\t\n",
    "remarks": "leaf\tleaf rust\tnote\n1,2,3\t200,100,0\tchecked\n4,5,6\n7,8,9\n",
    "trimmed lines": "leaf\tleaf rust\n1,2,3\t200,100,0\n4,5,6\n7,8,9\n",
    "title and spaces": "Trial 3\n\nleaf\tleaf rust\n1, 2, 3\t200, 100, 0\n4, 5, 6\n7, 8, 9\n",
    "saved as CSV": 'Trial 3\nleaf,leaf rust\n"1,2,3","200,100,0"\n"4,5,6",\n"7,8,9",\n',
    "semicolons": "leaf;leaf rust\n1,2,3;200,100,0\n4,5,6;\n7,8,9;\n",
    "sections": SECTIONS,
    "several to a line": "#leaf\n1,2,3\t4,5,6\t7,8,9\t\n\n# leaf rust\n200,100,0\n",
    "spread over cells": SECTIONS.replace(",", ";"),
    "with comments": "Trial 3\n" + SECTIONS.replace("#leaf\n", "#leaf\n# Source: tray 2\n"),
}


def by_class(path):
    table = read_sample_table(path)
    return {entry.name: table.values[table.members == n].tolist() for n, entry in enumerate(table.classes)}


@pytest.mark.parametrize("form", FORMS)
def test_both_forms_give_the_same_samples(tmp_path, form):
    (path := tmp_path / "t.txt").write_text(FORMS[form])
    assert by_class(path) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\tb\n1,2,3\t1,288,3\n", "row 2, column 2: 288 is outside"),
        ("a\tb\n1,2,3\t1,2,3\t1,2,3\n", "row 2, column 3: this cell has no class name"),
        ("a\tb\n1,2,3\t1,2\n", "row 2, column 2: “1,2” is not three numbers"),
        ("#a\n1,2,\n3,4,\n#b\n5,6,\n", "row 2, column 1: “1,2” is not three numbers"),
        ("1,2,3\t4,5,6\n", "row 1, column 1: .*class names"),
        (SECTIONS.replace("1,2,3", "1,2"), "row 2, column 1: “1,2” is not three numbers"),
        (SECTIONS.replace("4,5", "#DIV/0!,5"), "row 3, column 1: “#DIV/0!,5,6” is not three numbers"),
        (SECTIONS.removeprefix("#leaf\n"), "row 1, column 1: there is no #name line"),
    ],
)
def test_a_fault_is_named_with_its_place(tmp_path, text, message):
    (path := tmp_path / "t.txt").write_text(text)
    with pytest.raises(BayesBrushError, match=message):
        read_sample_table(path)


@needs_shared
def test_the_table_that_plantcv_publishes_is_read_whole():
    path = SHARED / "plantcv/rgb_values_table.txt"
    names, *rows = (line.split("\t") for line in path.read_text().splitlines())
    columns = zip(names, zip(*rows, strict=True), strict=True)
    assert by_class(path) == {name: [list(map(int, c.split(","))) for c in cells if c] for name, cells in columns}
