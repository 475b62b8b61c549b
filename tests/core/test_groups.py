"""Conditions join every table, and groups are compared by their replicates."""

import numpy as np
import pytest
from scipy import stats

import bayesbrush as bb
from bayesbrush.batch.measures import find_measure, measures_of, totals_of
from bayesbrush.batch.study import Study
from bayesbrush.evaluation.groups import Bias, Group, contrasts, true_share, welch
from bayesbrush.io.tables.design import Design, assign, read_design
from bayesbrush.io.tables.grid import write_csv
from cells import NAMES, SHARES, leaf, leaves, picture, project_on
from pictures import save
from runs import column, table

PATTERN = "{group}_{plant}_*"


@pytest.fixture
def truths(tmp_path):
    return leaves(tmp_path / "in")


@pytest.fixture
def project(truths, tmp_path):
    project = project_on(*next(iter(truths.items())))
    project.set_measurements(objects="nucleus")
    project.run(tmp_path / "in", tmp_path / "out", names=PATTERN)
    return project


def answer(points, truths):
    rows = table(points)
    answers = (NAMES[truths[points.parent / row["image"]][int(row["y"]), int(row["x"])]] for row in rows)
    write_csv(points, [list(rows[0]), *([*list(row.values())[:-1], a] for row, a in zip(rows, answers, strict=True))])


def test_welchs_test_and_holms_adjustment_are_right():
    rng = np.random.default_rng(0)
    control, *others = (
        Group("", rng.normal(mean, 1 + mean, size)) for mean, size in [(0, 5), (3, 9), (1, 4), (0.2, 7)]
    )
    found, theirs = (
        contrasts(others, control),
        [stats.ttest_ind(g.values, control.values, equal_var=False) for g in others],
    )
    assert [each[1:3] for each in found] == [pytest.approx(tuple(test.confidence_interval())) for test in theirs]
    assert [each.p_alone for each in found] == pytest.approx(alone := [test.pvalue for test in theirs])
    assert sorted(each.p for each in found) == pytest.approx(
        np.maximum.accumulate(np.sort(alone) * [3, 2, 1]).clip(0, 1)
    )


@pytest.mark.parametrize("spread", [1, 10])
@pytest.mark.parametrize(("share", "false_alarms", "misses"), [(0.1, 0.05, 0), (0.3, 0, 0.3), (0.03, 0.02, 0)])
def test_a_bias_in_one_group_fakes_a_difference_that_the_check_takes_away(share, false_alarms, misses, spread):
    """The largest of a group's six images has `spread` times the pixels of the smallest, and errs the most."""
    rng, covered, sizes = np.random.default_rng(0), [], 1e5 * np.geomspace(1, spread, 6)
    errors = np.linspace(0.5, 1.5, 6)
    for _ in range(60):
        groups = []
        for alarm, miss in (0, 0), (false_alarms * errors, misses * errors):
            true = rng.normal(share, share / 10, 6)
            shares = np.stack([[(1 - true) * (1 - alarm), true * miss], [(1 - true) * alarm, true * (1 - miss)]])
            pixels, answers = np.moveaxis(shares * sizes, -1, 0), np.zeros((6, 2, 3))
            for action in 0, 1:
                chances = pixels[:, action].ravel()
                answers[:, action, :2] = rng.multinomial(50, chances / chances.sum()).reshape(6, 2)
            found, variance = true_share(1 / sizes, pixels.sum(axis=2), answers, np.array([True, True]), 1)
            mapped = shares[1].sum(axis=0)
            groups.append(Group("", mapped, Bias(found - mapped.mean(), variance, 100)))
        both = welch(*groups), welch(*(group._replace(bias=None) for group in groups))
        covered.append([each.low <= 0 <= each.high for each in both])
    checked, unchecked = np.mean(covered, axis=0)
    assert checked >= 0.9
    assert unchecked < 0.5


def test_conditions_join_every_table_and_changing_them_classifies_nothing(project, truths, tmp_path):
    out = tmp_path / "out"
    for path in out.glob("*.csv"):
        assert all(row["image"].startswith(f"{row['group']}_{row['plant']}_") for row in table(path)), path.name
    project.compare(out, "nucleus_share", "group")
    write_csv(
        tmp_path / "d.csv",
        [["image", "name", "°C"], *([path.stem, "x", -4] for path in list(truths)[1:]), ["gone", "x", 1]],
    )
    with pytest.warns(UserWarning, match="no row for 1 image: control_1_0.png|the study lacks: gone") as warned:
        assert project.run(tmp_path / "in", out, design=tmp_path / "d.csv")["resumed"] == 8
    assert len(warned) == 2
    assert not (out / "comparison.csv").exists()
    with pytest.warns(UserWarning, match="design"):
        project.run(tmp_path / "in", out)  # the folder keeps its design
    last = table(out / "objects.csv")[-1]
    assert (last["name"], last["name (design)"], last["°C"], "group" in last) == ("nucleus", "x", "-4", False)


def test_groups_are_compared_by_image_or_by_replicate(project, tmp_path):
    control, treated = project.compare(tmp_path / "out", "Nucleus share", "GROUP")
    test = stats.ttest_ind(SHARES["treated"], SHARES["control"], equal_var=False)
    assert (control["group"], control["n"], control["p"], treated["checked"]) == ("control", 4, None, "unchecked")
    assert [treated[name] for name in ("difference", "low", "high", "p")] == pytest.approx(
        [0.19, *test.confidence_interval(), test.pvalue]
    )
    assert list(table(tmp_path / "out/comparison.csv")[0])[:8] == [
        "measure",
        "group",
        "n",
        "mean",
        "difference",
        "low",
        "high",
        "p",
    ]
    with pytest.warns(UserWarning, match="Every group has a plant called 1, 2"):
        _, control = project.compare(tmp_path / "out", "nucleus_share", "group", replicate="plant", reference="Treated")
    assert (control["n"], control["p"]) == (
        2,
        pytest.approx(stats.ttest_1samp([0.12, 0.16], 0.33).pvalue),
    )


@pytest.mark.parametrize("measure", ["area", "area of nucleus", "nucleus_area"])
def test_a_column_of_any_table_is_compared_in_one_unit(project, tmp_path, measure):
    for group, size in ("control", "1 µm"), ("treated", "1000 nm"):
        project.run(tmp_path / f"in/{group}*", tmp_path / "out", pixel_size=size, no_split=True)
    control, treated = project.compare(tmp_path / "out", measure, "group")
    assert (control["mean"], treated["mean"], treated["unit"]) == (pytest.approx(560), pytest.approx(1320), "µm²")
    project.run(tmp_path / "in/treated*", tmp_path / "out", no_split=True)
    with pytest.raises(bb.BayesBrushError, match="Give every image a pixel size"):
        project.compare(tmp_path / "out", measure, "group")


def test_every_measure_that_is_offered_can_be_compared(project, tmp_path):
    choices = {"objects": [2, 3], "pieces": True, "ratio": "3/2", "intensities": True, "no_split": True, "ring": 2}
    project.run(tmp_path / "in", tmp_path / "out", threshold="{wide}: area > 1100", pixel_size="1 mm", **choices)
    study = Study.read(tmp_path / "out")
    names = [name for name in measures_of(study.named, study) if "glass" not in name]
    means = {name: totals_of(study.named, study, find_measure(study.named, study, name)[1]) for name in names}
    assert {name for name, totals in means.items() if not any(totals.counts)} == {
        *(f"nearest of {name}" for name in ("nucleus", "cytoplasm", "{wide}"))
    }
    assert means["nucleus/cytoplasm"].sums[0] == pytest.approx(1 / 9)
    assert means["area of a piece"].sums == [4000] * 8
    assert means["Other_count"].sums == [1, 1, 1, 1, 0, 0, 1, 0]
    assert (means["R in nucleus"].sums[0], means["feret_max of nucleus"].unit) == (pytest.approx(70, abs=1), "mm")
    with pytest.raises(bb.BayesBrushError, match="area of cytoplasm, area of nucleus"):
        project.compare(tmp_path / "out", "area", "group")


def test_a_group_of_one_and_an_image_with_no_group_are_named(project, truths, tmp_path):
    write_csv(
        tmp_path / "d.csv", [["image", "dose"], *zip([p.name for p in truths], [0, 0, 0, 10, 2, 2, 2, ""], strict=True)]
    )
    project.run(tmp_path / "in", tmp_path / "out", design=tmp_path / "d.csv")
    with pytest.warns(UserWarning, match="treated_2_3.png|only one replicate of 10") as warned:
        rows = project.compare(tmp_path / "out", "nucleus_share", "dose")
    assert len(warned) == 2
    assert [(row["group"], row["n"], row["p"] is None) for row in rows] == [
        ("0", 3, True),
        ("2", 3, False),
        ("10", 1, True),
    ]


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ({"measure": "height", "by": "group"}, "No table has the column “height”. The nearest are"),
        ({"measure": "area", "by": "dose"}, "no column “dose”. It has group, plant"),
        ({"measure": "area", "by": "group", "reference": "mock"}, "“mock” is not one of the groups"),
        ({"measure": "nearest", "by": "group"}, "needs two groups"),
    ],
)
def test_a_comparison_that_cannot_be_made_says_why(project, tmp_path, question, cause):
    project.run(tmp_path / "in", tmp_path / "out", no_split=True)
    with pytest.raises(bb.BayesBrushError, match=cause):
        project.compare(tmp_path / "out", **question)


def test_replicates_count_alike_in_a_check_however_large_their_images_are(tmp_path):
    """The map is right everywhere, so the points must leave the means where they are."""
    shapes = {"a_1": (0.05, 1), "a_2": (0.1, 1), "a_3": (0.8, 4), "b_1": (0.3, 1), "b_2": (0.4, 1)}
    truths = {tmp_path / f"in/{name}.png": np.tile(leaf(share), (n, n)) for name, (share, n) in shapes.items()}
    for path, truth in truths.items():
        save(path, picture(truth))
    project, out, points = project_on(*next(iter(truths.items()))), tmp_path / "out", tmp_path / "points.csv"
    project.run(tmp_path / "in", out, names="{group}_*")
    project.draw_points(out, points, 40, by="group")
    answer(points, truths)
    project.check(points)
    first, second = project.compare(out, "nucleus_share", "group")
    assert (first["checked"], first["mean"], second["mean"]) == (
        "checked",
        pytest.approx(0.95 / 3),
        pytest.approx(0.35),
    )


def test_points_within_groups_correct_each_for_its_own_errors(project, truths, tmp_path):
    """In the treated leaves, a fifth of the leaf only looks like the class."""
    out, points = tmp_path / "out", tmp_path / "points.csv"
    for path, share in zip(list(truths)[4:], SHARES["treated"], strict=True):
        truths[path] = leaf(share - 0.2)
    project.add_image(list(truths)[1], touch_ups=truths[list(truths)[1]])  # only one group has points on hand work
    project.run(tmp_path / "in", out)
    project.draw_points(out, points, 150, by="group")
    rows = table(points)
    assert sum("control" in row["image"] for row in rows) == len(rows) / 2 == 450
    answer(points, truths)
    whole = {row["name"]: row["corrected_share"] for row in project.check(points)}
    assert whole["nucleus"] == pytest.approx(0.135, abs=0.02)
    project.save(tmp_path / "p.bbrush")
    control, treated = bb.load_project(tmp_path / "p.bbrush").compare(out, "nucleus_share", "group")
    assert (treated["checked"], treated["mapped_mean"], control["mean"]) == (
        "checked",
        pytest.approx(0.33),
        pytest.approx(0.14),
    )
    assert treated["low"] < -0.01 < treated["high"] < 0.19
    assert project.compare(out, "nucleus_share", "plant")[0]["checked"] == "unchecked"
    assert project.compare(out, "area", "group")[0]["checked"] == "unchecked"
    save(list(truths)[-1], picture(leaf(0.5)))
    project.run(tmp_path / "in", out)
    assert project.compare(out, "nucleus_share", "group")[0]["checked"] == "unchecked"
    assert column(out / "comparison.csv", "checked") == ["unchecked"] * 2


def groups_by(design, tmp_path, names):
    found = assign(design, [(tmp_path / name, []) for name in names], names)
    return [each["group"] for each in found.conditions], found


@pytest.mark.parametrize(
    "text",
    [
        "image,group\nwet/a.png,Wet\ndry/a.png,dry\ndry/b.png,dry",
        "Our trial\n\ngroup;File name;\nWet;WET\\A.PNG\ndry;./dry/a\nDry ;b.png;\n;;\n",
        "\timage\tgroup\n1\t/elsewhere/wet/a.png\tWet\n2\tD:\\x\\dry\\a.png\tdry\n3\tdry/b.png\tdry",
        "image;group\nwet;Wet\ndry;dry",
    ],
)
def test_a_design_names_its_images_in_any_usual_way(tmp_path, text):
    (tmp_path / "d.csv").write_text(text)
    groups, found = groups_by(
        Design(rows=read_design(tmp_path / "d.csv")), tmp_path, ["wet/a.png", "dry/a.png", "dry/b.png"]
    )
    assert (groups, found.problems, found.notes) == (["Wet", "dry", "dry"], [], [])


def test_a_row_for_another_folder_is_not_taken_for_an_image_of_the_same_name(tmp_path):
    groups, found = groups_by(Design(rows=(("cold/a.png", {"group": "cold"}),)), tmp_path, ["wet/a.png", "dry/b.png"])
    assert groups == ["", ""]
    assert len(found.notes) == 2


@pytest.mark.parametrize(
    ("rows", "cause"), [("a.png,1", "could be .*add its folder"), ("x/a.png,1\nx/a,2", "two rows for .*x/a.png")]
)
def test_an_ambiguous_design_is_refused_before_any_work(project, tmp_path, rows, cause):
    for name in "xy":
        save(tmp_path / f"two/{name}/a.png", picture(leaf(0.2)))
    (tmp_path / "d.csv").write_text(f"image,group\n{rows}")
    with pytest.raises(bb.BayesBrushError, match=cause):
        project.run(tmp_path / "two", tmp_path / "new", design=tmp_path / "d.csv")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("pattern", "groups"),
    [("{group}/*", ["0.5 mM", "dry"]), ("*/{group}_*.PNG", ["a", ""]), ("*\\*_{group}", ["1.5", ""])],
)
def test_a_pattern_reads_folders_and_names(tmp_path, pattern, groups):
    found = groups_by(Design(pattern), tmp_path, ["0.5 mM/a_1.5.png", "dry/b.png"])
    assert (found[0], len(found[1].notes)) == (groups, groups.count(""))


def test_a_pattern_reads_the_name_of_a_series(tmp_path):
    images = [(tmp_path / "day_1.lif", [name]) for name in ("mock_1", "drug_1")]
    assert assign(Design("day_{day}.lif {group}_*"), images, ["a", "b"]).conditions == [
        {"day": "1", "group": "mock"},
        {"day": "1", "group": "drug"},
    ]


@pytest.mark.parametrize("pattern", ["*", "{a}{b}", "{a}_{a}", "{a_*"])
def test_a_pattern_that_cannot_be_read_is_refused(pattern):
    with pytest.raises(bb.BayesBrushError, match="not a pattern"):
        Design(pattern)
