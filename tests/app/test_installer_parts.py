"""The parts of the installers that need no build. tests/installers tries the downloads themselves."""

import subprocess
import sys

import pytest

from installer.notices import require_known
from installer.tools import BuildError
from installer.windows.path_entry import changed


@pytest.mark.parametrize("path", ["", r"%HOME%\a;;C:\b;", r"C:\BB\binary"])
def test_the_path_gains_one_entry_and_is_left_as_it_was(path):
    added = changed(path, r"C:\BB\bin", add=True)
    assert added.split(";")[-1] == r"C:\BB\bin"
    assert changed(added, r"c:\bb\BIN", add=True) == added
    assert changed(added, r"C:\BB\bin", add=False) == path


def test_a_library_whose_licence_nobody_has_read_stops_the_build(tmp_path):
    for name in ("libgeos_c-abcdef12.so.1.20.5", "Qt6Core.dll", "_fast.cpython-311-x86_64-linux-gnu.so"):
        (tmp_path / name).touch()
    require_known(tmp_path)
    (tmp_path / "libx265-0123abcd.so.215").touch()
    with pytest.raises(BuildError, match=r": libx265-0123abcd\.so\.215$"):
        require_known(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="the downloads are built on Linux")
def test_the_build_says_what_it_needs(tmp_path):
    command = [sys.executable, "-m", "installer", "windows", tmp_path / "out"]
    ended = subprocess.run(command, env={"PATH": tmp_path}, capture_output=True, text=True)
    assert (ended.returncode, list(tmp_path.iterdir())) == (1, [])
    assert "makensis (Debian's nsis)" in ended.stderr or "x86-64" in ended.stderr
