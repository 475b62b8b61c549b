"""The `build` command."""

import argparse
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from installer import linux, windows
from installer.tools import BuildError, require

_SYSTEMS = {"windows": (windows.TOOLS, windows.build), "linux": (linux.TOOLS, linux.build)}


def main() -> None:
    parser = argparse.ArgumentParser("app/installer/build", description="Make a download that needs no Python.")
    parser.add_argument("system", choices=_SYSTEMS)
    parser.add_argument("folder", type=Path, help="where to put it")
    arguments = parser.parse_args()
    tools, build = _SYSTEMS[arguments.system]
    try:
        if (sys.platform, platform.machine()) != ("linux", "x86_64"):
            raise BuildError("Both downloads are built on Linux, on an x86-64 processor.")
        require(tools)
        arguments.folder.mkdir(parents=True, exist_ok=True)
        # Beside the result, so that an unfinished file never has its name, and no small /tmp fills up.
        with tempfile.TemporaryDirectory(prefix="building-", dir=arguments.folder.resolve()) as work:
            made = build(Path(work))
            result = Path(shutil.move(made, arguments.folder / made.name))
    except (BuildError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
    print(f"{result} ({result.stat().st_size / 1e6:.0f} MB)")


main()
