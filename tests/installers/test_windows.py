"""The installer under Wine, from installing to uninstalling. The tests are steps, and run in order."""

import re
import shutil

import pytest

import bayesbrush as bb
from installer.runtime import NAME, WINDOWS, Runtime
from installer.tools import ROOT
from installers import checks, wine
from installers.checks import ODD_NAME
from installers.desktop import wait_for

SYSTEM, TOOLS = "windows", wine.TOOLS
LISTING = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Uninstall\BayesBrush"
# Wine makes no symbolic link, and does not say so.
WITH_LINKS = (
    "tests/core/images/test_listing.py::test_every_file_is_a_source_or_accounted_for",
    "tests/app/test_batch_inputs.py::test_every_other_file_is_classified_or_accounted_for",
)
BIN = rf"C:\users\{wine.USER}\AppData\Local\Programs\BayesBrush\bin"
# Longer than NSIS can hold.
OWN_PATH = ";".join(rf"%USERPROFILE%\tool {number}" for number in range(100))


@pytest.fixture(scope="module")
def windows(desktop, tmp_path_factory):
    made = wine.Wine(tmp_path_factory.mktemp("wine") / "prefix", desktop.display)
    made.create()
    yield made
    made.end()


@pytest.fixture(scope="module")
def installed(windows, download):
    windows.run(download, "/S")
    windows.wait()
    return windows.home / "AppData/Local/Programs/BayesBrush"


@pytest.fixture(scope="module")
def work(windows, installed):
    """The demo, made by the command that the installer put on the path."""
    assert ODD_NAME in windows.run("cmd", "/c", "bayesbrush", "demo", "-o", ODD_NAME, folder=windows.home)
    return windows.home / ODD_NAME


def shortcuts(windows):
    return [*windows.home.glob("AppData/Roaming/**/BayesBrush.lnk"), *windows.home.glob("Desktop/BayesBrush.lnk")]


def user_path(windows):
    return windows.run("reg", "query", r"HKCU\Environment", "/v", "Path").split("REG_EXPAND_SZ")[1].strip()


def test_it_is_under_200_megabytes(download):
    assert download.stat().st_size < 200e6


def test_it_installs_silently_for_this_user_alone(windows, installed):
    assert {path.parent.name for path in shortcuts(windows)} == {"Programs", "Desktop"}
    assert bb.__version__ in windows.run("reg", "query", LISTING, "/v", "DisplayVersion")
    windows.wait()
    assert "BayesBrush" not in (windows.prefix / "system.reg").read_text()
    checks.assert_licensed(Runtime(WINDOWS, installed / NAME))


def test_nothing_that_it_imports_was_pruned(windows, installed, tmp_path):
    (tmp_path / "everything.py").write_text(checks.IMPORT_EVERYTHING)
    assert "imported" in windows.run(installed / NAME / "python.exe", "-I", tmp_path / "everything.py")


def test_the_suite_passes_on_its_python(windows, installed, tmp_path):
    runtime = checks.with_test_tools(Runtime(WINDOWS, installed / NAME), tmp_path)
    wine.allow_for_wine(runtime)
    command = runtime.folder / "python.exe", "-m", "pytest", "-q", "-p", "no:cacheprovider", *checks.SUITE
    command += tuple(f"--deselect={name}" for name in WITH_LINKS)
    print(windows.run(*command, folder=ROOT))
    shutil.rmtree(runtime.folder)


def test_a_project_made_on_windows_gives_the_same_pixels_here(work):
    checks.assert_same_pixels(work / "tissue.bbrush", work / "tissue.png", work / "tissue_classes.png")


@pytest.mark.parametrize("cluster", [(), ("--scheduler", "local")])
def test_a_project_made_here_gives_the_same_pixels_on_windows(windows, installed, tmp_path, cli, cluster):
    cli("demo", "-o", tmp_path)
    if cluster:
        wine.allow_for_wine(Runtime(WINDOWS, installed / NAME))
    image = shutil.copy(tmp_path / "tissue.png", tmp_path / f"{ODD_NAME}.png")
    command = installed / "bin/bayesbrush.exe", "classify", "tissue.bbrush", image.name, "-o", ODD_NAME, *cluster
    windows.run(*command, folder=tmp_path)
    checks.assert_same_pixels(tmp_path / "tissue.bbrush", image, tmp_path / ODD_NAME / f"{ODD_NAME}_classes.png")


def test_the_start_menu_opens_the_window_and_no_upgrade_disturbs_it(windows, installed, desktop, download):
    [entry] = (path for path in shortcuts(windows) if path.parent.name == "Programs")
    windows.start("start", entry)
    desktop.window("BayesBrush")
    before = (installed / NAME).stat()
    windows.run(download, "/S", status=2)
    assert (installed / NAME).stat().st_ctime_ns == before.st_ctime_ns
    desktop.quit()


def test_a_double_click_opens_a_project_to_work_on(windows, work, desktop):
    windows.honour_associations()
    project = shutil.copy(work / "tissue.bbrush", work / f"{ODD_NAME}.bbrush")
    windows.start("start", project)
    desktop.add_a_sample_and_save(ODD_NAME)
    desktop.quit()
    assert project.read_bytes() != (work / "tissue.bbrush").read_bytes()


def test_an_upgrade_replaces_the_earlier_version_in_its_place(windows, installed, download):
    (earlier := installed / NAME / "Lib/site-packages/of_an_earlier_version.py").touch()
    (installed / "mine.bbrush").touch()
    windows.run("reg", "add", LISTING, "/v", "DisplayVersion", "/d", "0.1.0", "/f")
    windows.wait()
    windows.run(download, "/S")
    assert not earlier.exists()
    names = {path.name for path in installed.iterdir()}
    assert names == {NAME, "BayesBrush.exe", "Uninstall.exe", "bin", "mine.bbrush"}
    assert bb.__version__ in windows.run("reg", "query", LISTING, "/v", "DisplayVersion")
    assert bb.__version__ in windows.run("cmd", "/c", "bayesbrush", "--version")
    assert user_path(windows).count(r"\BayesBrush\bin") == 1


def test_uninstalling_leaves_only_the_users_work(windows, installed, work):
    path = rf"%USERPROFILE%;{BIN};{OWN_PATH}"
    windows.run("reg", "add", r"HKCU\Environment", "/v", "Path", "/t", "REG_EXPAND_SZ", "/d", path, "/f")
    before = sorted(work.iterdir())
    windows.run(installed / "Uninstall.exe", "/S")
    wait_for(lambda: not (installed / "Uninstall.exe").exists(), "the uninstaller")
    registry = windows.registry()
    assert ([path.name for path in installed.iterdir()], shortcuts(windows)) == (["mine.bbrush"], [])
    assert not re.findall(r"\.bbrush]|BayesBrush\.Project|Applications..BayesBrush|Uninstall..BayesBrush", registry)
    assert user_path(windows) == f"%USERPROFILE%;{OWN_PATH}"
    assert sorted(work.iterdir()) == before
