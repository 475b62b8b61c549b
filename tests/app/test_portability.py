"""Windows' rules for names, paths and text, and the words of an installed copy."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import bayesbrush as bb
from bayesbrush._util import installation
from bayesbrush.batch.folder import ResultsFolder
from bayesbrush.io import files
from bayesbrush.io.images.extras import import_extra
from pictures import save, stripes


@pytest.fixture
def paths_of_a_run(tmp_path, trained, monkeypatch):
    """Classifies an image of this name, and gives every path that it staged or left in the results."""

    def run(name):
        seen, commit, output = [], ResultsFolder.commit, tmp_path / "out"
        monkeypatch.setattr(ResultsFolder, "commit", lambda *given: (seen.extend(output.rglob("*")), commit(*given)))
        bb.load_project(trained).run(save(tmp_path / name, stripes()[0]), output)
        assert (output / f"{Path(name).stem}_classes.png").is_file()
        return [path.relative_to(output) for path in (*seen, *output.rglob("*"))]

    return run


def test_no_path_of_a_run_is_much_longer_than_its_result(paths_of_a_run):
    longest = max(len(str(path)) for path in paths_of_a_run(f"{'n' * 90}.png"))
    assert longest <= len(f"{'n' * 90}_classes.png") + 42


@pytest.mark.parametrize("name", ["leaf .png", "leaf..png"])
def test_no_folder_of_a_run_ends_in_a_space_or_a_dot(paths_of_a_run, name):
    assert not [part for path in paths_of_a_run(name) for part in path.parts if part.endswith((" ", "."))]


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere the dot hides them")
def test_a_runs_own_files_are_hidden(paths_of_a_run, tmp_path):
    paths_of_a_run("leaf.png")
    for path in (tmp_path / "out").iterdir():
        assert bool(path.stat().st_file_attributes & stat.FILE_ATTRIBUTE_HIDDEN) == path.name.startswith(".")


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere an open file can be replaced")
def test_a_table_that_is_open_elsewhere_stops_a_rerun_before_it_changes_anything(tmp_path, trained):
    project, image, output = bb.load_project(trained), save(tmp_path / "leaf.png", stripes()[0]), tmp_path / "out"
    project.run(image, output)
    before = {path: path.read_bytes() for path in output.iterdir() if path.is_file()}
    with (output / "summary.csv").open(), pytest.raises(bb.BayesBrushError, match=r"summary\.csv is open in another"):
        project.run(image, output, reject_cost=0.1)
    assert {path: path.read_bytes() for path in output.iterdir() if path.is_file()} == before


@pytest.mark.skipif(sys.platform != "win32", reason="elsewhere an open file can be replaced")
def test_a_save_outwaits_a_scanner(tmp_path, monkeypatch):
    (path := tmp_path / "table.csv").write_text("old")
    with path.open() as scanner:
        monkeypatch.setattr(files.time, "sleep", lambda seconds: scanner.close())
        files.write_text(path, "new")
        assert scanner.closed
    assert path.read_text() == "new"


def test_piped_text_is_utf_8_whatever_the_code_page(tmp_path):
    command = [sys.executable, "-m", "bayesbrush_app", "evaluate", tmp_path / "叶 é.bbrush"]
    ended = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert "叶 é.bbrush does not exist" in ended.stderr.decode("utf-8")


def test_an_installed_copy_never_speaks_of_pip(monkeypatch):
    monkeypatch.setattr(installation, "NOTICES", Path(__file__))
    with pytest.raises(bb.BayesBrushError, match=r"^a\.czi is a CZI file, which .* install BayesBrush again\.$"):
        import_extra("absent_library", "microscopy", "a.czi is a CZI file")
