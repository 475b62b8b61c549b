"""Tests of the downloads themselves. They take long, so only `app/installer/test` runs them."""

import os
import subprocess
from pathlib import Path

import pytest

from installer.tools import HERE, BuildError, require
from installers.desktop import TOOLS, Desktop

SCREEN = "-screen", "0", "1366x768x24", "-noreset"


def pytest_addoption(parser):
    parser.addoption("--download", type=Path, help="one that is already built")


@pytest.fixture(scope="module")
def download(request, tmp_path_factory):
    try:
        require(TOOLS | request.module.TOOLS)
    except BuildError as error:
        pytest.exit(str(error), 1)
    if given := request.config.getoption("download"):
        return given.resolve()
    folder = tmp_path_factory.mktemp("built")
    subprocess.run([HERE / "build", request.module.SYSTEM, folder], check=True)
    [built] = folder.iterdir()
    return built


@pytest.fixture(scope="module")
def desktop(download):
    reading, writing = os.pipe()
    server = subprocess.Popen(["Xvfb", "-displayfd", str(writing), *SCREEN], pass_fds=[writing])
    os.close(writing)
    with os.fdopen(reading) as announced:
        display = f":{announced.readline().strip()}"
    manager = subprocess.Popen(["openbox"], env=os.environ | {"DISPLAY": display})
    yield Desktop(display)
    for process in (manager, server):
        process.terminate()
        process.wait()
