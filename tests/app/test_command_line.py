import json
import os
import subprocess
import sys

import numpy as np
import pytest
import tifffile

import bayesbrush as bb
from bayesbrush.io.project.project_file import read_project
from pictures import load, save, stripes, strokes


def one_sentence(text):
    return text.count("\n") == 1 and "Traceback" not in text


def table(path, seed):
    pixels, truth = stripes(seed, noise=40, height=6)
    rows = (
        f"{r};{g};{b};{('leaf', 'rust', 'paper')[c - 1]}"
        for (r, g, b), c in zip(pixels.reshape(-1, 3), truth.ravel(), strict=True)
    )
    path.write_text("\n".join(["R;G;B;class", *rows]))
    return path


def test_version(cli):
    assert cli("--version")[:2] == (0, f"BayesBrush {bb.__version__}\n")


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        ("", {}),
        ("--model naive --channels R,B", {"model": "naive", "channels": [1, 3]}),
        (
            "--model Gaussian --colour-space lab --smoothing 1",
            {"model": "gaussian", "colour_space": "lab", "smoothing": 1},
        ),
        (
            "--model mixture --components 1,2,3 --covariance diagonal --seed 4",
            {"model": "mixture", "components": [1, 2, 3], "covariance": "diagonal", "seed": 4},
        ),
        (
            "--model mixture --channels 1-2 --start-means 1=50,130/70,150",
            {"model": "mixture", "channels": [1, 2], "start_means": {1: [[50, 130], [70, 150]]}},
        ),
        (
            "--model bayesian --prior-scatter 900 --priors 1,8,1",
            {"model": "bayesian", "prior_scatter": 900, "priors": [1, 8, 1]},
        ),
        ("--model histogram --bins 4 --priors image", {"model": "histogram", "bins": 4, "priors": "image"}),
    ],
)
def test_flags_and_keywords_give_the_same_pixels(cli, tmp_path, photo, labels, flags, settings):
    assert cli("train", photo, "--labels", labels, *flags.split(), "-o", tmp_path / "p.bbrush")[0] == 0
    assert cli("classify", tmp_path / "p.bbrush", photo, "-o", tmp_path / "out", "--probabilities")[0] == 0
    classifier = bb.fit(load(photo), load(labels), **settings)
    np.testing.assert_array_equal(load(tmp_path / "out/photo_classes.png"), classifier.classify(load(photo)))
    planes = tifffile.imread(tmp_path / "out/photo_probabilities.tif")
    np.testing.assert_array_equal(planes.transpose(1, 2, 0), classifier.posteriors(load(photo)))


def test_a_loss_file_or_a_reject_cost_changes_the_decision(cli, tmp_path, trained, photo):
    costs = [[0, 9, 1], [1, 0, 1], [1, 9, 0], [0.2, 0.2, 0.2]]
    rows = (",".join(map(str, [name, *row])) for name, row in zip(["1", "2", "3", "Reject"], costs, strict=True))
    (tmp_path / "loss.csv").write_text("\n".join([",1,2,3", *rows]))
    classifier = bb.load_project(trained).classifier
    for option, loss in (
        (("--loss", tmp_path / "loss.csv"), costs),
        (("--reject-cost", 0.1), bb.LossMatrix.zero_one([1, 2, 3], 0.1)),
    ):
        assert cli("classify", trained, photo, "-o", tmp_path / "out", *option)[0] == 0
        found = load(tmp_path / "out/photo_classes.png")
        np.testing.assert_array_equal(found, classifier.classify(load(photo), loss))
        assert (found == 255).any()


def test_evaluate_cross_validates_unless_given_the_truth(cli, tmp_path, trained, photo):
    found = json.loads(cli("evaluate", trained, "--json")[1])
    assert found["actions"] == [*found["classes"], "Reject"]
    assert found["method"].startswith("Cross-validated")
    truth = stripes()[1]
    found = json.loads(cli("evaluate", trained, photo, "--truth", save(tmp_path / "t.png", truth), "--json")[1])
    unpainted = strokes(truth) == 0
    right = (bb.load_project(trained).classifier.classify(load(photo)) == truth)[unpainted].mean()
    assert np.sum(found["confusion"]) == unpainted.sum()
    assert (found["accuracy"], found["mean_loss"], found["reject_rate"]) == pytest.approx((right, 1 - right, 0))
    assert "Recall" in cli("evaluate", trained)[1]


def test_tables_train_and_test_without_an_image(cli, tmp_path, photo):
    tables = ["--samples", table(tmp_path / "a.csv", 1), "--samples", table(tmp_path / "b.csv", 2)]
    assert cli("train", *tables, "--model", "gaussian", "-o", tmp_path / "p.bbrush")[0] == 0
    found = json.loads(cli("evaluate", tmp_path / "p.bbrush", "--samples", table(tmp_path / "c.csv", 3), "--json")[1])
    assert sorted(found["classes"]) == ["leaf", "paper", "rust"]
    assert np.sum(found["confusion"]) == 540
    assert 0.9 < found["accuracy"] < 1
    assert cli("classify", tmp_path / "p.bbrush", photo, "-o", tmp_path / "out")[0] == 0


def test_a_binary_mask_needs_to_be_told_about_its_zero(cli, tmp_path, photo):
    mask = save(tmp_path / "mask.png", (stripes()[1] == 3) * np.uint8(255))
    status, _, errors = cli("train", photo, "--labels", mask, "-o", tmp_path / "p.bbrush")
    assert (status, "--zero-is-class" in errors) == (1, True)
    assert cli("train", photo, "--labels", mask, "--zero-is-class", "-o", tmp_path / "p.bbrush")[0] == 0
    assert read_project(tmp_path / "p.bbrush").project.class_ids == (1, 2)


def test_bad_input_gets_one_sentence_and_leaves_the_project_alone(cli, tmp_path, trained, photo, labels):
    before = trained.read_bytes()
    (tmp_path / "bad.png").write_bytes(b"not a picture")
    (tmp_path / "loss.csv").write_text(",cat,dog\ncat,0,1\ndog,1,0\nReject,1,1")
    small, empty = save(tmp_path / "s.png", strokes(stripes(height=30)[1])), save(tmp_path / "e.png", 0 * stripes()[1])
    for arguments, cause in (
        ([tmp_path / "bad.png", "--labels", labels], "bad.png could not be read"),
        ([photo, "--labels", small], "90 × 30"),
        ([photo, "--labels", empty], "no samples"),
        ([photo, "--labels", labels, "--loss", tmp_path / "loss.csv"], "cat"),
    ):
        status, _, errors = cli("train", *arguments, "-o", trained)
        assert (status, cause in errors, one_sentence(errors)) == (1, True, True), errors
    assert trained.read_bytes() == before


def test_wrong_usage_exits_with_2(cli, tmp_path, trained, photo, labels):
    output = ["-o", tmp_path / "out"]
    for arguments in (
        ["train", photo, *output],
        ["train", photo, "--labels", labels, "--model", "forest", *output],
        ["train", photo, "--labels", labels, "--channels", "4", *output],
        ["train", photo, "--labels", labels, "-o", photo],
        ["classify", trained, photo, "--format", "jpeg", *output],
        ["classify", trained, photo, "--loss", "l.csv", "--reject-cost", 1, *output],
        ["evaluate", trained, photo],
        ["clasify"],
    ):
        assert cli(*arguments)[0] == 2, arguments


def test_the_report_is_self_contained_and_keeps_names_as_text(cli, tmp_path):
    (tmp_path / "t.csv").write_text(table(tmp_path / "t.csv", 1).read_text().replace("rust", "<script>$x^$"))
    assert cli("train", "--samples", tmp_path / "t.csv", "--model", "mixture", "-o", tmp_path / "p.bbrush")[0] == 0
    assert cli("report", tmp_path / "p.bbrush", "-o", tmp_path / "r.html")[0] == 0
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    assert page.count("src=") == page.count('src="data:image/') == 5
    assert "Gaussian mixture with full covariances" in page


def run_python(code, **environment):
    without = {
        key: value for key, value in os.environ.items() if key not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    }
    return subprocess.run(
        [sys.executable, "-c", code], env=without | environment, capture_output=True, text=True, check=False
    )


def test_the_demo_runs_without_qt(tmp_path):
    code = "import sys; sys.modules['PySide6'] = None; from bayesbrush_app.cli.main import main; "
    assert run_python(f"{code}main(['demo', '-o', {str(tmp_path)!r}])").returncode == 0
    classifier = bb.load_project(tmp_path / "tissue.bbrush").classifier
    np.testing.assert_array_equal(
        load(tmp_path / "tissue_classes.png"), classifier.classify(load(tmp_path / "tissue.png"))
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize(
    ("prelude", "environment", "advice"),
    [
        ("", {}, "xvfb-run"),
        ("", {"QT_QPA_PLATFORM": "absent"}, "xvfb-run"),
        ("import sys; sys.modules['PySide6.QtWidgets'] = None; ", {"QT_QPA_PLATFORM": "offscreen"}, "apt install"),
    ],
)
def test_a_window_that_cannot_open_says_what_to_do(prelude, environment, advice):
    ended = run_python(f"{prelude}from bayesbrush_app.cli.main import main; main([])", **environment)
    assert ended.returncode == 1
    assert one_sentence(ended.stderr)
    assert advice in ended.stderr or "apt install" in ended.stderr
