"""The archive, for a new user who has no Python on the path. The tests are steps, and run in order."""

import os
import shutil
import subprocess

import pytest

from installer.runtime import LINUX, NAME, PYTHON, Runtime
from installer.tools import ROOT
from installers import checks
from installers.checks import ODD_NAME

SYSTEM = "linux"
TOOLS = {
    "gio": "Debian's libglib2.0-bin",
    "update-desktop-database": "Debian's desktop-file-utils",
    "update-mime-database": "Debian's shared-mime-info",
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    yield (folder := tmp_path_factory.mktemp("home"))
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def unpacked(download, home):
    (folder := home / f"{ODD_NAME} 100% $x").mkdir()
    subprocess.run(["tar", "--extract", "--file", download], cwd=folder, check=True)
    return folder / "BayesBrush"


@pytest.fixture(scope="module")
def run(home, desktop):
    (programs := home / ".local/bin").mkdir(parents=True)
    for name in (*TOOLS, "dirname", "readlink"):
        (programs / name).symlink_to(shutil.which(name))
    environment = {"HOME": home, "PATH": str(programs), "DISPLAY": desktop.display, "LANG": "C.UTF-8"}
    environment["PYTHONHOME"] = "/another/python"  # it must not matter

    def run(*command, output=subprocess.PIPE):
        return subprocess.run(command, cwd=home, env=environment, stdout=output, text=True, check=True).stdout

    return run


@pytest.fixture(scope="module")
def work(run, unpacked, home):
    run(unpacked / "bayesbrush", "demo", "-o", ODD_NAME)
    return home / ODD_NAME


def test_it_carries_its_licences(unpacked):
    checks.assert_licensed(Runtime(LINUX, unpacked / NAME))


def test_nothing_that_it_imports_was_pruned(run, unpacked):
    assert "imported" in run(unpacked / NAME / f"bin/python{PYTHON}", "-I", "-c", checks.IMPORT_EVERYTHING)


def test_the_suite_passes_on_its_python(unpacked, tmp_path):
    runtime = checks.with_test_tools(Runtime(LINUX, unpacked / NAME), tmp_path)
    command = runtime.folder / f"bin/python{PYTHON}", "-m", "pytest", "-q", "-p", "no:cacheprovider", *checks.SUITE
    assert subprocess.run(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": ""}).returncode == 0
    shutil.rmtree(runtime.folder)


def test_the_demo_gives_a_checkouts_pixels(work):
    checks.assert_same_pixels(work / "tissue.bbrush", work / "tissue.png", work / "tissue_classes.png")


def test_once_in_the_menu_it_is_a_command_and_opens_projects(run, unpacked, work, desktop):
    run(unpacked / "add-to-menu")
    run("bayesbrush", "classify", work / "tissue.bbrush", work / "tissue.png", "-o", work / "a", "--scheduler", "local")
    checks.assert_same_pixels(work / "tissue.bbrush", work / "tissue.png", work / "a/tissue_classes.png")
    project = shutil.copy(work / "tissue.bbrush", work / f"{ODD_NAME}.bbrush")
    run("gio", "open", project, output=None)
    desktop.add_a_sample_and_save(ODD_NAME)
    desktop.quit()
    assert project.read_bytes() != (work / "tissue.bbrush").read_bytes()


def test_it_leaves_the_menu_as_it_found_it(run, unpacked, work, home):
    run(unpacked / "add-to-menu", "--remove")
    assert not list((home / ".local").rglob("*bayesbrush*"))
    assert "bayesbrush" not in run("gio", "info", "-a", "standard::content-type", work / "tissue.bbrush")
