"""What we did not write is moved aside with a note, or the command is refused."""

import pytest

import bayesbrush as bb
from bayesbrush.analysis import Analysis
from pictures import load, save, stripes, strokes


@pytest.mark.parametrize("name", ["areas.csv", "summary.csv", "review.html", "photo_classes.png"])
def test_a_users_own_file_in_the_results_folder_is_kept(cli, tmp_path, trained, photo, name):
    own = tmp_path / "out" / name
    own.parent.mkdir()
    own.write_bytes(b"a week of work")
    status, _, errors = cli("classify", trained, photo, "-o", own.parent)
    kept = own.with_stem(f"{own.stem} (earlier)")
    assert (status, kept.read_bytes(), kept.name in errors) == (0, b"a week of work", True)
    status, _, errors = cli("classify", trained, photo, "-o", own.parent, "--reject-cost", 0.1)
    assert (status, "in the way" in errors, len(list(own.parent.rglob("*earlier*")))) == (0, False, 1)


def test_a_result_that_the_user_changed_is_theirs(cli, tmp_path, trained, photo):
    out = tmp_path / "out"
    cli("classify", trained, photo, "-o", out)
    corrected = save(out / "photo_classes.png", stripes()[1]).read_bytes()
    annotated = (out / "areas.csv").read_bytes().replace(b"Reject", b"Unsure")  # of the very same size
    (out / "areas.csv").write_bytes(annotated)
    assert cli("classify", trained, photo, "-o", out, "--reject-cost", 0.1)[0] == 0
    assert (out / "photo_classes (earlier).png").read_bytes() == corrected
    assert (out / "areas (earlier).csv").read_bytes() == annotated


def test_a_read_only_file_in_the_results_folder_is_refused(cli, tmp_path, trained, photo):
    own = save(tmp_path / "out/photo_classes.png", stripes()[1])
    own.chmod(0o444)
    status, _, errors = cli("classify", trained, photo, "-o", own.parent)
    assert (status, "read-only" in errors, (load(own) == stripes()[1]).all()) == (1, True, True)


def test_train_replaces_only_what_train_wrote(cli, tmp_path, trained, photo, labels):
    def train(output):
        return cli("train", photo, "--labels", labels, "--model", "gaussian", "-o", output)

    assert train(trained)[::2] == (0, "")
    Analysis.open(trained).save(trained, "window")
    (tmp_path / "thesis.docx").write_text("chapter 1")
    for path in (trained, tmp_path / "thesis.docx"):
        before, (status, _, errors) = path.read_bytes(), train(path)
        assert (status, "(earlier)" in errors) == (0, True)
        assert path.with_stem(f"{path.stem} (earlier)").read_bytes() == before
    trained.chmod(0o444)
    before, (status, _, errors) = trained.read_bytes(), train(trained)
    assert (status, "read-only" in errors, trained.read_bytes()) == (1, True, before)
    assert train(photo)[0] == 2


def test_a_script_keeps_a_project_that_changed_on_disk(trained):
    first, second = bb.load_project(trained), bb.load_project(trained)
    first.set_class(1, "first")
    first.save(trained)
    second.set_class(1, "second")
    with pytest.warns(UserWarning, match="earlier"):
        second.save(trained)
    assert [bb.load_project(path).names[1] for path in (trained.with_stem("p (earlier)"), trained)] == [
        "first",
        "second",
    ]


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_script_replaces_its_own_project_but_not_one_that_it_only_edited(cli, tmp_path, trained, photo, labels):
    fitted = bb.fit(stripes()[0], strokes(stripes()[1]), model="gaussian")
    for _ in range(2):
        fitted.save(tmp_path / "own.bbrush")
    project = bb.load_project(trained)
    project.set_class(1, "leaf")
    for _ in range(2):
        project.save(trained)
    assert "(earlier)" in cli("train", photo, "--labels", labels, "-o", trained)[2]
    with pytest.warns(UserWarning, match="earlier"):
        fitted.save(trained.with_stem("p (earlier)"))


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_scripts_export_replaces_only_an_earlier_export(trained, photo, labels):
    project, own = bb.load_project(trained), labels.read_bytes()
    with pytest.warns(UserWarning, match="earlier"):
        project.export(photo, labels)
    project.export(photo, labels, "colours")
    assert labels.with_stem(f"{labels.stem} (earlier)").read_bytes() == own


def test_wildcards_expand_where_the_shell_leaves_them(cli, tmp_path):
    folder = tmp_path / "plate [1]"
    for seed in range(2):
        save(folder / f"well{seed}.png", stripes(seed)[0])
        save(folder / f"mask{seed}.png", strokes(stripes()[1]))
    project = tmp_path / "p.bbrush"
    assert cli("train", folder / "well?.png", "--labels", folder / "mask*.png", "-o", project)[0] == 0
    assert len(Analysis.open(project).project.painted) == 2
    assert cli("classify", project, folder / "well*.png", "-o", tmp_path / "out")[1] == "Classified 2 images.\n"
    status, _, errors = cli("classify", project, folder / "*.tif", "-o", tmp_path / "out")
    assert (status, "*.tif does not exist" in errors) == (1, True)
