from dataclasses import replace

import pytest

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.io.tables.losses import load_loss, paste_loss, write_loss
from bayesbrush.model.decision.loss import with_costs
from bayesbrush.project import edits
from bayesbrush.project.document import Project

CLEAN = ",Gräser,deep water\nGräser,0,2.5\ndeep water,10,0\nReject,0.25,0.5\n"
COSTS = [[0, 2.5], [10, 0], [0.25, 0.5]]


def with_classes(*names):
    project = Project()
    for name in names:
        project = edits.add_class(project, name)
    return project


PROJECT = with_classes("Gräser", "deep water")


@pytest.fixture
def load(tmp_path):
    def load(text, project=PROJECT, encoding="utf-8"):
        (path := tmp_path / "loss.csv").write_bytes(text.encode(encoding))
        return load_loss(project, path)

    return load


SAME = {
    "clean": CLEAN,
    "names last": "deep water,Gräser,\n2.5,0,Gräser\n0,10,deep water\n0.5,0.25,Reject\n",
    "names between": "deep water,action,Gräser\n2.5,Gräser,0\n0,deep water,10\n0.5,Reject,0.25\n",
    "row numbers first": ",action,Gräser,deep water\n0,Gräser,0,2.5\n1,deep water,10,0\n2,Reject,0.25,0.5\n",
    "full stops": CLEAN.replace("Gräser,0", "Gräser.,0").replace("Reject", "Reject."),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " ").replace("deep water", '"deep water"'),
    "letter case and spacing": CLEAN.upper().replace(",", " , "),
    "decomposed accents": CLEAN.replace("ä", "a\u0308"),
    "title and empty rows": "Costs 2024\nby,me\n,,\n" + CLEAN.replace("\n", "\r\n\r\n"),
    "another order": "action,deep water,Gräser\nReject,0.5,0.25\ndeep water,0,10\nGräser,2.5,0\n",
    "ids": "action,1,2\n1,0,2.5\n2,10,0\nreject,0.25,0.5\n",
    "remarks": CLEAN.replace("water\n", "water,Remarks\n").replace("10,0", "10,0,dear"),
    "totals": CLEAN + "Total,10.25,3\n",
}


@pytest.mark.parametrize("form", SAME)
def test_a_table_as_people_save_it_reads_as_the_clean_one(load, form):
    assert load(SAME[form]).loss.costs.tolist() == COSTS
    assert paste_loss(PROJECT, SAME[form], 1, 1).loss.costs.tolist() == COSTS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_excel_encodings_keep_accents(load, encoding):
    assert load(CLEAN, encoding=encoding).loss.costs.tolist() == COSTS


def test_other_rows_are_the_added_actions(load):
    project = load(CLEAN + "Inspect,0.1,0.2\n", edits.add_action(PROJECT, "Old"))
    assert project.names(project.loss.action_ids) == ["Gräser", "deep water", "Inspect", "Reject"]
    assert project.loss.costs[2].tolist() == [0.1, 0.2]


def test_with_no_reject_row_rejecting_is_never_cheaper(load):
    assert load(CLEAN.partition("Reject")[0]).loss.costs[-1].tolist() == [10, 10]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("2.5", "lots"), "row 2, column 3: “lots” is not a number"),
        (CLEAN.replace("2.5", "1e13"), "row 2, column 3: a cost may be at most"),
        (CLEAN.replace(",2.5", ""), "row 2, column 3: the cell is empty"),
        (CLEAN.replace("2.5", "2,5"), "row 2, column 4: this cell has no class name"),
        (CLEAN.replace("deep water", "sea", 1), "row 1, column 3: “sea” is not one of the classes"),
        (",x,y\nGräser,1,2\ndeep water,2,1\n", "row 1, column 2: “x” is not one of the classes"),
        (CLEAN.replace("deep water,10,0\n", ""), "no row for the class “deep water”"),
        (",Gräser\nGräser,0\ndeep water,1\n", "no column for the class “deep water”"),
        (CLEAN + "GRÄSER,1,1\n", "row 5, column 1: .*already has a row"),
        (",Gräser,deep water,Reject\nGräser,0,1,1\ndeep water,1,0,1\n", "row 1, column 4: Reject must be a row"),
        ("0,1\n1,0\n0.5,0.5\n", "loss.csv"),
    ],
)
def test_a_fault_is_named_with_its_place(load, text, message):
    with pytest.raises(BayesBrushError, match=message):
        load(text)


@pytest.mark.parametrize("names", [("=1+1", "叶子"), ("a;b", "c;d"), ("2", "1"), ("#ff0000", "Total"), ("only",)])
@pytest.mark.parametrize("something_else", [0, 0.1])
def test_the_export_reads_back(tmp_path, names, something_else):
    plain = edits.change_settings(with_classes(*names), something_else=something_else)
    project = edits.add_action(plain, "@ask")
    project = replace(project, loss=with_costs(project.loss, {(1, 1): -1.125, (240, 1): 1 / 3}))
    write_loss(path := tmp_path / "loss.csv", project)
    assert load_loss(plain, path) == project
    assert "\n'@ask," in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "top", "left", "costs"),
    [
        ("0\t2,5\r\n10\t0\r\n0,25\t0,5\r\n", 0, 0, COSTS),
        ("0,5\n", 0, 1, [[0, 0.5], [1, 0], [1, 1]]),
        ("0,5\n1,5\n", 1, 0, [[0, 1], [0.5, 0], [1.5, 1]]),
        ("3 4", 2, 0, [[0, 1], [1, 0], [3, 4]]),
    ],
)
def test_pasted_numbers_fill_from_the_chosen_cell(text, top, left, costs):
    assert paste_loss(PROJECT, text, top, left).loss.costs.tolist() == costs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t2\t3", "1 × 3, but only 3 × 2"),
        ("0\tx\n1\t0", "row 1, column 2: “x” is not a number"),
        ("0\t1\n\t0", "row 2, column 1: the cell is empty"),
        ("0,1\n1,0", "one number or two"),
        (" \n", "empty"),
    ],
)
def test_a_bad_paste_names_the_cause(text, message):
    with pytest.raises(BayesBrushError, match=message):
        paste_loss(PROJECT, text, 0, 0)
