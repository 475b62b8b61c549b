"""Objects are sorted into kinds from a few labels, and cells are measured as units."""

import json
import pickle
import shutil

import numpy as np
import pytest
import tifffile
from sklearn.datasets import load_wine
from sklearn.ensemble import RandomForestClassifier

import bayesbrush as bb
from bayesbrush.data.calibration import PixelSize
from bayesbrush.model.kinds import fit_kinds
from bayesbrush.project import edits
from cells import CENTRES, field, kind_table, picture, project_on
from pictures import load, save
from runs import column, contents, table


@pytest.fixture
def fields(tmp_path):
    """Each image's kinds, by its path."""
    made = {tmp_path / f"in/{name}.png": field(seed) for seed, name in enumerate("abc")}
    return {save(path, picture(truth)): kinds for path, (truth, kinds) in made.items()}


@pytest.fixture
def sorter(tmp_path, fields):
    """It is painted on the first image, and has labels on two."""
    a, b, _ = fields
    project = project_on(a, field(0)[0])
    project.set_measurements(objects="nucleus")
    project.add_kinds(kind_table(tmp_path / "kinds.csv", {"a.png": fields[a][:6], "in/b.png": fields[b][:6]}))
    return project


def kinds_in(folder, image):
    rows = [row for row in table(folder / "objects.csv") if row["image"] == image]
    found = {(round(float(row["x"]) - 0.5), round(float(row["y"]) - 0.5)): row["kind"] for row in rows}
    return [found[centre] for centre in CENTRES]


def test_ten_examples_a_kind_do_as_well_as_a_forest_and_know_how_sure_they_are():
    X, y = load_wine(return_X_y=True)
    ours, forest, sureness = [], [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        seen = np.isin(np.arange(len(y)), [rng.permutation(np.flatnonzero(y == k))[:10] for k in range(3)])
        posteriors = fit_kinds(X[seen], y[seen] + 1)[0].posteriors(X[~seen])
        ours.append(np.mean(posteriors.argmax(axis=0) == y[~seen]))
        sureness.append(posteriors.max(axis=0).mean())
        forest.append(RandomForestClassifier(30, random_state=0).fit(X[seen], y[seen]).score(X[~seen], y[~seen]))
    assert np.mean(ours) >= np.mean(forest)
    assert np.mean(sureness) == pytest.approx(np.mean(ours), abs=0.06)


def test_one_example_a_kind_a_constant_measure_and_a_missing_one_all_work():
    model, held_out = fit_kinds(np.array([[1, 5, np.nan], [3, 5, 2]]), np.array([4, 7]))
    assert model.posteriors(np.array([[0.9, 80, np.nan], [3.5, 5, 1]])).argmax(axis=0).tolist() == [0, 1]
    assert held_out.tolist() == [[0, 1], [1, 0]]  # held out, an only example has no kind to be


def test_a_run_sorts_every_image_and_its_tables_maps_and_outlines_agree(sorter, fields, tmp_path):
    out = tmp_path / "out"
    summary = sorter.run(tmp_path / "in", out, outlines=True)["summary"]
    for path, kinds in fields.items():
        assert kinds_in(out, path.name) == kinds
    assert [(row["small_count"], row["large_fraction"]) for row in summary] == [(8, pytest.approx(1 / 3))] * 3
    assert {(row["kind"], row["objects"]) for row in table(out / "kinds.csv")} == {("small", "8"), ("large", "4")}
    assert all(0.5 < float(value) <= 1 for value in column(out / "objects.csv", "kind_posterior"))
    shown, kinds = load(out / "c_kinds.tif"), fields[tmp_path / "in/c.png"]
    assert len({(kind, shown[y, x]) for (x, y), kind in zip(CENTRES, kinds, strict=True)}) == 2
    features = json.loads((out / "c_objects.geojson").read_text())["features"]
    assert sorted(each["properties"]["classification"]["name"] for each in features) == sorted(kinds)
    figures = sorter.evaluate(estimate="kinds")
    assert (figures["accuracy"], np.sum(figures["confusion"]), set(figures["classes"])) == (1, 12, {"small", "large"})


def test_a_saved_project_sorts_without_its_images_and_a_copy_does_too(sorter, fields, tmp_path):
    sorter.save(tmp_path / "p.bbrush")
    copy = pickle.loads(pickle.dumps(sorter))
    sorter.run(tmp_path / "in/c.png", tmp_path / "with")
    for name in "ab":
        (tmp_path / f"in/{name}.png").unlink()
    for name, project in {"saved": bb.load_project(tmp_path / "p.bbrush"), "copied": copy}.items():
        project.run(tmp_path / "in/c.png", tmp_path / name)
        assert table(tmp_path / name / "objects.csv") == table(tmp_path / "with/objects.csv")


def test_labels_follow_a_refit_and_a_new_label_makes_the_run_stale(sorter, fields, tmp_path):
    sorter.set_settings(model="naive")
    sorter.set_measurements(ring=3, fill_holes=True)
    assert sorter.run(tmp_path / "in", tmp_path / "out")["done"] == 3
    assert kinds_in(tmp_path / "out", "c.png") == fields[tmp_path / "in/c.png"]
    assert sorter.run(tmp_path / "in", tmp_path / "out")["resumed"] == 3
    sorter.add_kinds(kind_table(tmp_path / "more.csv", {"in/c.png": ["odd"]}))
    assert sorter.run(tmp_path / "in", tmp_path / "out")["done"] == 3
    assert kinds_in(tmp_path / "out", "c.png")[0] == "odd"


def test_a_run_without_kinds_leaves_no_map_of_them(sorter, fields, tmp_path):
    sorter.run(tmp_path / "in/c.png", tmp_path / "out")
    project_on(next(iter(fields)), field(0)[0]).run(tmp_path / "in/c.png", tmp_path / "out", objects="nucleus")
    assert not list(tmp_path.glob("out/*kinds*"))


def test_costs_move_objects_and_can_reject_them(sorter, tmp_path):
    (tmp_path / "loss.csv").write_text(",small,large\nsmall,0,1e11\nlarge,0,0\nReject,1,1")
    sorter.run(tmp_path / "in/c.png", tmp_path / "dear", kind_loss=tmp_path / "loss.csv")
    assert set(kinds_in(tmp_path / "dear", "c.png")) == {"large"}
    (row,) = sorter.run(tmp_path / "in/c.png", tmp_path / "unsure", kind_reject_cost=-1)["summary"]
    assert (row["Reject_fraction"], row["small_count"]) == (1, 0)


@pytest.mark.parametrize(
    "threshold", ["big: area > 60", "big: Area >= 60 um2", "big:diameter>0,009 mm", "big: pixels > 240"]
)
def test_a_threshold_defines_a_kind_in_any_unit(fields, tmp_path, threshold):
    project = project_on(next(iter(fields)), field(0)[0], pixel_size="0.5 µm")
    project.run(tmp_path / "in/c.png", tmp_path / "out", objects="nucleus", threshold=threshold, pixel_size="500 nm")
    assert kinds_in(tmp_path / "out", "c.png") == [{"large": "big", "small": "Other"}[k] for k in field(2)[1]]


def test_the_one_kind_without_a_threshold_takes_the_rest(fields, tmp_path):
    project = project_on(next(iter(fields)), field(0)[0])
    found = project.run(
        tmp_path / "in/c.png", tmp_path / "out", objects="nucleus", threshold=["large: area > 240", "small"]
    )
    assert (kinds_in(tmp_path / "out", "c.png"), found["notes"]) == (field(2)[1], [])


def test_a_threshold_that_cannot_be_applied_gives_no_kinds_and_says_what_it_needs(sorter, tmp_path):
    (row,) = sorter.run(tmp_path / "in/c.png", tmp_path / "out", threshold="dark: mean_DAB > 1")["summary"]
    assert ("No kinds were given" in row["warnings"], "--stains" in row["warnings"]) == (True, True)
    assert (set(kinds_in(tmp_path / "out", "c.png")), row["nucleus_objects"]) == ({""}, 12)


def test_a_kind_may_have_several_thresholds_and_a_run_keeps_those_of_other_kinds(fields, tmp_path):
    project = project_on(next(iter(fields)), field(0)[0])
    project.set_measurements(objects="nucleus", threshold="large: area > 240")
    project.run(tmp_path / "in/c.png", tmp_path / "out", threshold="left: area < 240 AND x < 100")
    assert kinds_in(tmp_path / "out", "c.png") == [
        "large" if kind == "large" else "left" if x < 100 else "Other"
        for (x, _), kind in zip(CENTRES, field(2)[1], strict=True)
    ]


def test_only_objects_of_a_labelled_class_get_a_kind(sorter, tmp_path):
    (row,) = sorter.run(tmp_path / "in/c.png", tmp_path / "out", objects=[2, 3], no_split=True)["summary"]
    assert (row["small_fraction"], row["cytoplasm_objects"]) == (pytest.approx(2 / 3), 12)
    assert {row["kind"] for row in table(tmp_path / "out/objects.csv") if row["name"] == "cytoplasm"} == {""}


def test_labels_name_the_well_of_a_plate(tmp_path):
    with tifffile.TiffWriter(tmp_path / "plate.ome.tif") as file:
        for seed, name in enumerate(["B2", "B3"]):
            file.write(picture(field(seed)[0]), photometric="rgb", metadata={"Name": name})
    project = project_on(tmp_path / "plate.ome.tif", field(0)[0])
    project.set_measurements(objects="nucleus")
    rows = (f"plate.ome.tif,b3,{x},{y},{kind}" for (x, y), kind in zip(CENTRES, field(1)[1], strict=True))
    (tmp_path / "k.csv").write_text("\n".join(["image,series,x,y,kind", *rows]))
    project.add_kinds(tmp_path / "k.csv")
    project.run(tmp_path / "plate.ome.tif", tmp_path / "out")
    assert kinds_in(tmp_path / "out", "plate.ome.tif B2") == field(0)[1]
    with pytest.raises(bb.BayesBrushError, match="a column “series”"):
        project.add_kinds(kind_table(tmp_path / "k.csv", {"plate.ome.tif": field(1)[1]}))


def test_a_control_with_only_specks_has_no_objects_even_without_the_painted_image(fields, tmp_path):
    project, control = project_on(next(iter(fields)), field(0)[0]), np.minimum(field(0)[0], 2)
    control[25:27, 25:27] = control[75, 75] = 3
    project.set_measurements(objects="nucleus")
    project.save(tmp_path / "p.bbrush")
    next(iter(fields)).unlink()
    save(tmp_path / "in/control.png", picture(control))
    summary = bb.load_project(tmp_path / "p.bbrush").run(tmp_path / "in", tmp_path / "out")["summary"]
    assert [row["nucleus_objects"] for row in summary] == [12, 12, 0]
    assert len(set(column(tmp_path / "out/sizes.csv", "smallest"))) == 1


def test_a_corrected_pixel_size_leaves_the_specks_as_they_were(fields, tmp_path):
    project, smallest = project_on(next(iter(fields)), field(0)[0]), []
    for side in 1, 2:
        analysis, size = project._analysis, PixelSize(side, side, "µm")
        project._analysis = analysis.of(edits.set_pixel_size(analysis.project, analysis.project.images[0], size))
        project.run(tmp_path / "in/c.png", tmp_path / "out", objects="nucleus")
        smallest += column(tmp_path / "out/sizes.csv", "smallest")
    assert float(smallest[1]) == 4 * float(smallest[0])


def test_a_point_on_no_object_and_two_kinds_on_one_are_named(sorter, tmp_path):
    (tmp_path / "k.csv").write_text(
        "image,x,y,kind\nc,2,3,small\nc,25,25,small\nc,26,25,large".replace("c,", "in/c.png,")
    )
    with pytest.warns(UserWarning, match="On no object|two kinds") as warned:
        sorter.add_kinds(tmp_path / "k.csv")
    assert ["x 2, y 3 of in/c.png" in str(warned[0].message), "x 26, y 25" in str(warned[1].message)] == [True, True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("image,x,y,kind\nz.png,2,3,small", "row 2, column 1: “z.png” is neither a file"),
        ("image,x,y,kind\na.png,200,3,small", "row 2: x 200, y 3 is outside a.png"),
        ("image,x,y,kind\na.png,2,3,", "the kind is missing"),
        ("image,x,y,kind\na.png,2,3,Reject", "already in use"),
        ("image,x,kind\na.png,2,small", "needs a header with the columns image, x, y, kind"),
    ],
)
def test_a_table_that_cannot_be_used_changes_nothing(sorter, tmp_path, text, cause):
    (tmp_path / "k.csv").write_text(text)
    with pytest.raises(bb.BayesBrushError, match=cause):
        sorter.add_kinds(tmp_path / "k.csv")
    assert np.sum(sorter.evaluate(estimate="kinds")["confusion"]) == 12


def test_a_table_as_a_spreadsheet_saves_it_means_the_same(fields, tmp_path):
    project = project_on(next(iter(fields)), field(0)[0])
    project.set_measurements(objects="nucleus")
    rows = [
        f"{kind.upper() if x > 99 else kind} ;{y},5;{x},0;C:\\old\\A.PNG;"
        for (x, y), kind in zip(CENTRES, field(0)[1], strict=True)
    ]
    (tmp_path / "k.csv").write_text("\r\n".join(["My cells;;;", "", "Kind;Y;X;Image;Remark", *rows, ";;;"]), "utf-16")
    project.add_kinds(tmp_path / "k.csv")
    assert sorted(np.sum(project.evaluate(estimate="kinds")["confusion"], axis=0)) == [4, 8]


def test_labels_on_a_plane_sort_the_objects_of_a_stack_in_3d(tmp_path):
    def stack(seed):
        truth, kinds = field(seed)
        planes = np.stack([np.minimum(truth, 2), truth, truth, np.minimum(truth, 2)])
        tifffile.imwrite(tmp_path / f"{seed}.tif", picture(planes), imagej=True, metadata={"axes": "ZYXS"})
        return planes, kinds

    (planes, kinds), (_, others) = stack(0), stack(1)
    project = project_on(tmp_path / "0.tif", planes)
    project.set_measurements(objects="nucleus")
    with pytest.raises(bb.BayesBrushError, match="add a column “plane”"):
        project.add_kinds(kind_table(tmp_path / "k.csv", {"0.tif": kinds}))
    rows = (f"0.tif,Z2,{x},{y},{kind}" for (x, y), kind in zip(CENTRES, kinds, strict=True))
    (tmp_path / "k.csv").write_text("\n".join(["image,plane,x,y,kind", *rows]))
    project.add_kinds(tmp_path / "k.csv")
    project.run(tmp_path / "1.tif", tmp_path / "deep", stack=True)
    assert kinds_in(tmp_path / "deep", "1.tif") == others
    assert not any("lack some measures" in warning for warning in column(tmp_path / "deep/summary.csv", "warnings"))
    project.run(tmp_path / "1.tif", tmp_path / "flat")
    assert kinds_in(tmp_path / "flat", "1.tif Z3") == others


def test_a_cluster_gives_the_same_tables(sorter, tmp_path):
    choices = {"pieces": True, "ratio": "nucleus/cytoplasm", "stains": True, "ring": 2}
    sorter.run(tmp_path / "in", tmp_path / "here", **choices)
    sorter.run(tmp_path / "in", tmp_path / "there", scheduler="local", **choices)
    here, there = (
        {n: data for n, data in contents(tmp_path / f).items() if n != "review.html"} for f in ("here", "there")
    )
    assert here == there
    assert sorter.run(tmp_path / "in", tmp_path / "there", **choices)["resumed"] == 3


def test_each_cell_has_a_row_with_its_classes_ratios_and_kind(sorter, tmp_path):
    truth, kinds = field(2)
    ratios = ["Nucleus : cytoplasm", "r in nucleus/R in cytoplasm"]
    sorter.run(tmp_path / "in/c.png", tmp_path / "out", pieces=True, ratio=ratios)
    rows = table(tmp_path / "out/pieces.csv")
    assert [row["kind"] for row in rows] == kinds
    for row, (x, y) in zip(rows, CENTRES, strict=True):
        cytoplasm, nucleus = np.bincount(truth[y - 22 : y + 22, x - 22 : x + 22].ravel())[2:]
        assert (float(row["x"]), float(row["nucleus_area"]), row["nucleus_objects"]) == (x + 0.5, nucleus, "1")
        assert float(row["nucleus/cytoplasm"]) == pytest.approx(nucleus / cytoplasm)
        assert float(row["R in nucleus/R in cytoplasm"]) == pytest.approx(70 / 220, rel=0.02)


def test_a_piece_can_be_required_to_hold_a_class_renamed_and_deleted(fields, tmp_path):
    truth = field(0)[0]
    project = project_on(next(iter(fields)), truth)
    truth[:50, :50] = np.minimum(truth[:50, :50], 2)
    truth[25, 25:27] = 3  # a speck is no nucleus
    path = save(tmp_path / "rim.png", picture(truth))
    project.set_measurements(pieces=True, holding="nucleus")
    (tmp_path / "names.csv").write_text("image,x,y,name\nrim.png,75,25,Delete\nrim.png,125,25,=best\nrim.png,1,1,air")
    project.name_pieces(tmp_path / "names.csv")
    project.save(tmp_path / "p.bbrush")
    (row,) = bb.load_project(tmp_path / "p.bbrush").run(path, tmp_path / "out")["summary"]
    assert column(tmp_path / "out/pieces.csv", "region") == ["'=best", *(f"Piece {n}" for n in range(3, 12))]
    assert row["counted"] == "inside 10 regions, not in 1 piece without nucleus or 1 deleted piece"
    assert "No piece is at x 1, y 1" in row["warnings"]
    shutil.copy(tmp_path / "in/b.png", path)
    project.run(path, tmp_path / "other")
    assert len(table(tmp_path / "other/pieces.csv")) == 12


def test_the_table_of_sizes_has_the_number_for_each_unit_of_area(sorter, tmp_path):
    sorter.run(tmp_path / "in/c.png", tmp_path / "out", pixel_size="2 µm", area_unit="mm2")
    (row,) = table(tmp_path / "out/sizes.csv")
    assert (float(row["density"]), row["density_unit"]) == (pytest.approx(12 / 0.12), "per mm²")
    assert float(row["d50"]) == pytest.approx(np.median(np.float64(column(tmp_path / "out/objects.csv", "diameter"))))
    assert sum(map(int, column(tmp_path / "out/histogram.csv", "objects"))) == 12
