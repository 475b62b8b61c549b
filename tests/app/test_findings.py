"""Kinds, comparisons and change from the command line, and in the report."""

import pytest

import bayesbrush as bb
from bayesbrush.io.tables.grid import write_csv
from cells import LAND, NAMES, dates, field, kind_table, leaves, picture, project_on, sparse
from pictures import save
from runs import column, table


def answer(points, truths, names):
    rows = table(points)
    answers = [names[truths[points.parent / row["image"]][int(row["y"]), int(row["x"])]] for row in rows]
    write_csv(points, [list(rows[0]), *([*list(row.values())[:-1], a] for row, a in zip(rows, answers, strict=True))])


def test_train_learns_kinds_and_names_a_point_on_no_object(cli, tmp_path):
    (truth, kinds), project = field(0), tmp_path / "p.bbrush"
    image, labels = save(tmp_path / "a.png", picture(truth)), save(tmp_path / "labels.png", sparse(truth))
    with kind_table(tmp_path / "k.csv", {"a.png": kinds}).open("a") as file:
        file.write("\na.png,1,2,small")
    start = "train", image, "--labels", labels, "--model", "gaussian", "--kinds", tmp_path / "k.csv", "-o", project
    assert "--objects" in cli(*start)[2]
    status, said, warned = cli(*start, "--objects", 3, "--kind-reject-cost", 0.5, "--stains", "--min-size", "9 px")
    assert (status, "12 labelled objects, their kinds were right for 100.0%" in said, "x 1, y 2" in warned) == (
        0,
        True,
        True,
    )
    assert "large" in cli("evaluate", project, "--estimate", "kinds")[1]
    other = save(tmp_path / "b.png", picture(field(1)[0]))
    assert cli("classify", project, other, "-o", tmp_path / "out", "--threshold", "huge: area > 900")[0] == 0
    assert sorted(column(tmp_path / "out/objects.csv", "kind")) == sorted(field(1)[1])
    assert "mean_DAB" in table(tmp_path / "out/objects.csv")[0]
    assert cli("report", project, "-o", tmp_path / "r.html")[0] == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(words in page for words in ("Kinds of objects", "D10, D50, D90", "Ruifrok", "under 9 px were dropped"))


def test_classify_says_how_many_specks_it_dropped(cli, tmp_path):
    truth = field(0)[0]
    project_on(save(tmp_path / "a.png", picture(truth)), truth).save(tmp_path / "p.bbrush")
    truth[2, 2:30:3] = 3
    start = "classify", tmp_path / "p.bbrush", save(tmp_path / "b.png", picture(truth)), "--objects", "nucleus", "-o"
    assert "Left out of the objects: 10 specks" in cli(*start, tmp_path / "out")[2]
    assert "speck" not in cli(*start, tmp_path / "out", "--min-size", 0)[2].replace(tmp_path.name, "")
    assert column(tmp_path / "out/sizes.csv", "objects") == ["22"]


def test_a_checked_comparison_reaches_its_table_its_figure_and_the_report(cli, tmp_path):
    truths, project, out = leaves(tmp_path / "in"), tmp_path / "p.bbrush", tmp_path / "out"
    project_on(*next(iter(truths.items()))).save(project)
    compare = "compare", out, "--measure", "nucleus_share", "--by", "<b>group"
    assert cli("classify", project, tmp_path / "in", "-o", out)[0] == 0
    assert "--design" in cli(*compare)[2]
    assert "8 already done" in cli("classify", project, tmp_path / "in", "-o", out, "--names", "{<b>group}_*")[1]
    status, said, warned = cli(*compare)
    assert (status, "19.0%" in said, "Welch" in said, warned.startswith("Unchecked")) == (0, True, True, True)
    assert cli("check", project, out, "-o", tmp_path / "points.csv", "--by", "<b>group")[0] == 0
    answer(tmp_path / "points.csv", truths, NAMES)
    assert cli("check", project, out, "--answers", tmp_path / "points.csv")[0] == 0
    assert not (out / "comparison.png").exists()  # it said "Unchecked"
    (out / "summary.csv").unlink()
    status, said, warned = cli(*compare)
    assert (status, "from 300 random points" in said, warned) == (0, True, "")
    assert (out / "comparison.png").read_bytes().startswith(b"\x89PNG")
    from_the_command = table(out / "comparison.csv")
    bb.load_project(project).compare(out, "nucleus_share", "<b>group")
    assert table(out / "comparison.csv") == from_the_command
    assert cli("report", project, "--results", out, "-o", tmp_path / "r.html")[0] == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    assert all(words in page for words in ("by &lt;b&gt;group", "The groups compared", "from 300 random points drawn"))


def test_change_is_found_checked_and_reported(cli, tmp_path):
    (paths, truths), project, out = dates(tmp_path), tmp_path / "p.bbrush", tmp_path / "out"
    project_on(paths[0], truths[0], LAND).save(project)
    status, said, _ = cli("change", project, *paths, "-o", out, "--area-unit", "ha")
    assert (status, "The maps differ on 2 ha" in said, "unchecked" in said) == (0, True, True)
    assert sum(map(float, column(out / "change.csv", "area"))) == pytest.approx(24)
    assert cli("check", project, out, "-o", tmp_path / "points.csv")[0] == 0
    answer(tmp_path / "points.csv", dict(zip(paths, truths, strict=True)), LAND)
    assert "By 80 random points, 2 (" in cli("check", project, out, "--answers", tmp_path / "points.csv")[1]
    assert cli("report", project, "--results", out, "-o", tmp_path / "r.html")[0] == 0
    assert "ha truly changed" in (tmp_path / "r.html").read_text("utf-8")
