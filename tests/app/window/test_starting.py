"""Starting the window as a desktop does, each time in a process of its own."""

import json
import os
import subprocess
import sys

import pytest

from pictures import save, stripes

# Each takes from 20 ms to a second to import, and the first screen needs none.
HEAVY = {
    *("PIL", "charset_normalizer", "dask", "distributed", "filelock", "h5py", "imagecodecs", "jinja2", "matplotlib"),
    *("qtawesome", "qtpy", "rasterio", "rich", "scipy", "shapely", "skimage", "tifffile", "typer", "urllib.request"),
    "bayesbrush.api",
}
PRELUDE = """
import json, os, signal, sys
from pathlib import Path
from bayesbrush_app import error_log
error_log.data_folder = lambda: Path(sys.argv[1])

def answer(value):
    print(json.dumps(value), flush=True)
    os.kill(os.getpid(), signal.SIGTERM)  # under Wine, os._exit can hang while Qt is running

def on_dialog(then):
    from PySide6.QtWidgets import QMessageBox
    QMessageBox.exec = QMessageBox.open = lambda box: then([box.text(), box.detailedText()])
"""
ON_SHOWING = """
from bayesbrush_app.gui.shell.window import MainWindow
show = MainWindow.show
MainWindow.show = lambda window: (shown(window), show(window))
"""
SAY_WHAT_OPENS = """
def shown(window):
    workspace = window.workspace
    workspace.replaced.connect(lambda: answer([entry.name for entry in workspace.project.images]))
"""


@pytest.fixture
def start(tmp_path):
    def run(code, *arguments):
        code = f"{PRELUDE}{code}\nfrom bayesbrush_app.cli.main import main\nmain(sys.argv[2:])"
        return subprocess.run(
            [sys.executable, "-c", code, tmp_path, *arguments],
            env=os.environ | {"XDG_CONFIG_HOME": str(tmp_path)},
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )

    return run


@pytest.fixture
def images(tmp_path):
    (folder := tmp_path / "Été 2 叶").mkdir()
    return [save(folder / name, stripes(seed)[0]) for seed, name in enumerate(("а б.png", "é.png"))]


def test_no_heavy_library_loads_before_the_window_shows(start):
    loaded = set(json.loads(start(f"shown = lambda window: answer(list(sys.modules)){ON_SHOWING}").stdout))
    assert "PySide6.QtWidgets" in loaded
    assert not loaded & HEAVY, "import it inside the function that needs it"


def test_images_and_folders_dropped_on_the_icon_open(start, images):
    assert json.loads(start(SAY_WHAT_OPENS + ON_SHOWING, *images).stdout) == ["а б.png", "é.png"]
    assert json.loads(start(SAY_WHAT_OPENS + ON_SHOWING, images[0].parent).stdout) in (["а б.png"], ["é.png"])


def test_files_that_macos_sends_one_by_one_open_together(start, images):
    sending = f"""
    from PySide6.QtGui import QFileOpenEvent
    for name in {list(map(str, images))!a}:
        qApp.sendEvent(qApp, QFileOpenEvent(name))
    """
    assert json.loads(start(SAY_WHAT_OPENS + sending + ON_SHOWING).stdout) == ["а б.png", "é.png"]


@pytest.mark.parametrize("library", ["numpy", "bayesbrush_app.gui.shell.window"])
def test_an_error_at_the_start_is_shown_and_logged(start, tmp_path, library):
    ended = start(f"sys.modules[{library!r}] = None; on_dialog(lambda texts: print(json.dumps(texts)))")
    text, details = json.loads(ended.stdout)
    assert (ended.returncode, library in text, str(tmp_path / "errors.log") in text) == (1, True, True)
    assert details.startswith("Traceback")
    assert details in (tmp_path / "errors.log").read_text("utf-8")


def test_with_no_console_the_window_says_that_a_file_is_missing(start, tmp_path):
    ended = start("sys.stderr = None; on_dialog(answer)", tmp_path / "gone.bbrush")
    assert "gone.bbrush does not exist" in json.loads(ended.stdout)[0]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have all that Qt needs")
def test_an_installed_copy_without_qt_never_speaks_of_apt(start, tmp_path):
    packaged = "from bayesbrush._util import installation; installation.NOTICES = Path(sys.executable)"
    ended = start(f"{packaged}; sys.modules['PySide6.QtWidgets'] = None")
    assert (ended.returncode, "looks after this computer" in ended.stderr, "apt" in ended.stderr) == (1, True, False)
    assert "Qt could not be loaded" in (tmp_path / "errors.log").read_text("utf-8")
