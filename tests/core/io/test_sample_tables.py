import csv
from pathlib import Path

import numpy as np
import pytest

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.image import ArrayImage
from bayesbrush.data.samples import Samples
from bayesbrush.io.tables.samples import read_sample_table, write_samples
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.imports import import_table
from bayesbrush.project.labels import Labels
from shared_data import SHARED, needs_shared

BODY = "10,0.5,30,Gräser\n11,21,1.125,soil\n12,22,32,Gräser\n"
CLEAN = "a,b2,c,class\n" + BODY
EXPECTED = [([10, 0.5, 30], "Gräser"), ([11, 21, 1.125], "soil"), ([12, 22, 32], "Gräser")]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (path := tmp_path / "t.csv").write_bytes(text.encode(encoding))
        return read_sample_table(path)

    return read


def listed(table):
    classes = [entry.name or entry.id for entry in table.classes]
    return [(values, classes[member]) for values, member in zip(table.values.tolist(), table.members, strict=True)]


def each_line(header, pattern):
    rows = [pattern.format(*line.split(","), n=n) for n, line in enumerate(BODY.splitlines(), 1)]
    return "\n".join([header, *rows])


SAME = {
    "clean": CLEAN,
    "no header": BODY,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": CLEAN.replace(",", "   "),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "stray spaces": CLEAN.replace(",", " , "),
    "windows lines": CLEAN.replace("\n", "\r\n"),
    "old mac lines": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n", "\n,,,\n \n"),
    "margins": each_line(",a,b,c,class,", ",{},{},{},{},"),
    "title": "Survey 2024; plot 7\n\n" + CLEAN,
    "title and no header": "Survey 2024\n" + BODY,
    "comments": "# made 2024\n" + CLEAN + "# end\n",
    "numpy header": "# a b c class\n" + BODY.replace(",", " "),
    "sep line": "sep=|\n" + CLEAN.replace(",", "|"),
    "quotes": each_line('"a","b","c","CLASS"', '"{}","{}","{}","{}"'),
    "letter case and accents": CLEAN.replace("32,Gräser", "32,GRA\u0308SER"),
    "units": "a,b,c,class\nnm,nm,nm,\n" + BODY,
    "class first": each_line("Label,a,b,c", "{3},{0},{1},{2}"),
    "pandas index": each_line(",a,b,c,class", "{n},{},{},{},{}"),
    "R row names": each_line('"a" "b" "c" "class"', '"{n}" {} {} {} "{}"'),
    "id column": each_line("ID,a,b,c,class", "{n},{},{},{},{}"),
    "positions": each_line("x,y,a,b,c,class", "{n},7,{},{},{},{}"),
    "remarks": each_line("file,a,b,c,class,remarks", "p{n}.png,{},{},{},{},ok"),
    "wavelengths": "450,550,650,species\n" + BODY,
    "pandas header": "0,1,2,3\n" + BODY,
    "totals": CLEAN + "33,43.5,63.125,Total\n",
    "header repeated": CLEAN.replace("12,", "a,b2,c,class\n12,"),
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_as_people_save_it_reads_as_the_clean_one(read, form):
    assert listed(read(SAME[form])) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_excel_encodings_keep_accents(read, encoding):
    assert listed(read(BODY, encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,class,id\n1,leaf,7\n2,soil,8\n", [([1], "leaf"), ([2], "soil")]),
        ("a,index,class\n1,0.5,leaf\n2,0.25,soil\n", [([1, 0.5], "leaf"), ([2, 0.25], "soil")]),
        ("a,class\n1,leaf\n2,Leaf.\n3,ｌｅａｆ\n4,leaf\u200b\n", [([n], "leaf") for n in (1, 2, 3, 4)]),
        ("a,class\n１．５,２\n3,2\n", [([1.5], 2), ([3], 2)]),
        ('a,class\n"1,210.5",leaf\n1\xa0200,leaf\n', [([1210.5], "leaf"), ([1200], "leaf")]),
        ("a;class\n1.210,5;leaf\n2,125;leaf\n", [([1210.5], "leaf"), ([2.125], "leaf")]),
        ("1 2 3\n4 5 7.0\n", [([1, 2], 3), ([4, 5], 7)]),
        ("x,y,class\n1,2,1\n# later\n3,4,2\n", [([1, 2], 1), ([3, 4], 2)]),
        ("1,2,target\n3,4,target\n5,6,sky\n", [([1, 2], "target"), ([3, 4], "target"), ([5, 6], "sky")]),
        ("1,label\n2,label\n3,jar\n", [([1], "label"), ([2], "label"), ([3], "jar")]),
        ("v,class\n1,a;b\n2,c;d\n", [([1], "a;b"), ([2], "c;d")]),
        ("Survey 2024\n1,Class 1\n2,Class 2\n", [([1], "Class 1"), ([2], "Class 2")]),
        ("123.456\ta\n7.500\tb\n", [([123.456], "a"), ([7.5], "b")]),
        ("R,G,B,class\n300,4000,900,a\n", [([300, 4000, 900], "a")]),
    ],
)
def test_look_alikes_are_told_apart(read, text, expected):
    assert listed(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("R,G,B,class\n1,288,3,a\n", "row 2, column 2: 288 is outside the 8-bit range"),
        ("R,G,B,class\n1,2,3,a\n1,2,2555,a\n", "row 3, column 3: 2555 is outside"),
        ("R,G,B,class\n\n1,2,3,4,a\n", "row 3, column 5: there are 5 cells"),
        ("R G B class\n1 2 3 4 a\n", "row 2, column 5: there are 5 cells"),
        ("R,G,B,class\n1,2,3,a\n1,2,3\n", "row 3, column 4: the class is missing"),
        ("R,G,B,class\n1,,3,a\n", "row 2, column 2: the cell is empty"),
        ("R,G,B,class\nNaN,NaN,NaN,a\n1,2,3,a\n", "row 2, column 1: “NaN” is not a number"),
        ("a,b,class\n12%,2,a\n13%,2,a\n", "row 2, column 1: “12%” is not a number"),
        ("a,class\n1,leaf\n2,NA\n", "row 3, column 2: the class is missing"),
        ("a,class\n1,leaf\n2,#N/A\n", "row 3, column 2: the class is missing"),
        ("1O,2,3,a\n1,2,3,a\n", "row 1, column 1: “1O” is not a number"),
        ("1,a\n1,2,3,a\n1,2,3,a\n", "row 1, column 2"),
        ("R,G,B\n1,2,3\n4,5,6\n", "row 1, column 3: “B” is a channel"),
        ("leaf,1,2,3\nsoil,4,5,6\n", "row 1, column 1: .*put the classes last"),
        ("1,2,0.5\n", "row 1, column 3: the class must be a name or a whole number"),
        ("840\ta\n1.020\tb\n", "row 2, column 1: .*thousands separator"),
        ('0.5,a\n"1,020",b\n', "row 2, column 1: .*thousands separator"),
        ('1,2,"a\n3,4,b\n5,6,b\n', "row 1, column 3: a quotation mark is not closed"),
        ("leaf\n1,2,3\n4,5,6\n", "row 1, column 1: this could be a title or a class"),
        ("1e999,a\n", "too large"),
        ("R,G,B,class\n", "no samples"),
        ("", "empty"),
        ("PK\3\4\0\0", "not text"),
    ],
)
def test_a_fault_is_named_with_its_place(read, text, message):
    with pytest.raises(BayesBrushError, match=message):
        read(text)


@needs_shared
@pytest.mark.parametrize("name", ["sat.trn", "sat.tst"])
def test_statlog_agrees_with_numpy(name):
    expected = np.loadtxt(SHARED / "tables" / name)
    assert listed(read_sample_table(SHARED / "tables" / name)) == [(row[:-1], row[-1]) for row in expected.tolist()]


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize("name", ["=1+1", "Gräser", "叶子", 'a;b, "c"', "7", "'-x", "#ff0000", "Total", "class"])
def test_our_export_reads_back_to_the_same_pixels_and_classes(tmp_path, dtype, name):
    image = ArrayImage(np.random.default_rng(0).uniform(0, 255, (4, 5, 3)).astype(dtype))
    blank = edits.add_image(Project(), image, Path("my leaf.png"), "")
    project = edits.add_class(edits.add_class(blank, name, 4), "soil", 9)
    project = edits.paint(project, 1, Labels.read(image, np.array([1, 7, 19]), np.array([4, 9, 4])))
    project = edits.add_loose(project, Samples.without_position(np.array([[1, 2.125, 3]]), np.array([4])))
    write_samples(path := tmp_path / "samples.csv", project)
    again = import_table(blank, read_sample_table(path), {1: image})
    assert again.classes == project.classes
    for field in ("values", "class_ids", "x", "y"):
        np.testing.assert_array_equal(getattr(again.samples(), field), getattr(project.samples(), field))


def test_the_export_opens_in_excel_with_formulas_as_text(tmp_path, read):
    write_samples(path := tmp_path / "samples.csv", import_table(Project(), read("-1.5,2,=1+1\n"), {}))
    assert path.read_bytes().startswith(b"\xef\xbb\xbfimage,x,y,Band 1,Band 2,class id,class\r\n")
    assert list(csv.reader(path.read_text("utf-8").splitlines()))[1] == ["", "", "", "-1.5", "2", "1", "'=1+1"]


@pytest.mark.parametrize("name", ["NF-κB", "α-SMA", "CD45−"])
def test_a_lone_symbol_in_plain_utf_8_is_not_garbled(read, name):
    assert listed(read(f"a,b,class\n1,2,{name}\n3,4,soil\n"))[0] == ([1, 2], name)
