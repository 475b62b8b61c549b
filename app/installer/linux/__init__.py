"""The archive for Linux."""

import shutil
from pathlib import Path

from bayesbrush import __version__
from bayesbrush_assets import FOLDER as ASSETS
from installer import conda
from installer.assembling import fill
from installer.runtime import LINUX, NAME, PYTHON, Runtime, copy_from
from installer.tools import COMMON_TOOLS, announce, run

TOOLS = COMMON_TOOLS | {"tar": "Debian's tar", "xz": "Debian's xz-utils"}
_HERE = Path(__file__).parent
_X11_LIBRARIES = "cursor.so.0", "icccm.so.4", "image.so.0", "keysyms.so.1", "render-util.so.0", "util.so.1"


def build(work: Path) -> Path:
    top = work / "BayesBrush"
    runtime = Runtime(LINUX, top / NAME)
    announce("Fetching Python")
    python, x11 = conda.fetch("python", LINUX.subdir), conda.fetch("x11", LINUX.subdir)
    copy_from(python, [f"bin/python{PYTHON}"], runtime.folder / "bin")
    copy_from(python, [LINUX.library, "lib/lib*.so.*"], runtime.folder / "lib")
    fill(runtime, [*python, *x11], work)
    # Beside Qt's own libraries, which is where they look.
    qt_libraries = runtime.site_packages / "PySide6" / "Qt" / "lib"
    copy_from(x11, [f"lib/libxcb-{name}*" for name in _X11_LIBRARIES], qt_libraries)
    for name in ("bayesbrush", "add-to-menu", "README.txt"):
        shutil.copy(_HERE / name, top)
    for path in (_HERE / "menu_entry.py", ASSETS / "icon.svg"):
        shutil.copy(path, runtime.folder)
    announce("Compressing")
    archive = work / f"BayesBrush-{__version__}-linux-x86_64.tar.xz"
    anyones = "--owner=0", "--group=0", "--numeric-owner", "--mode=u+rwX,go+rX,go-w"
    run("tar", "--create", "--sort=name", *anyones, "-I", "xz -T0", "--file", archive, top.name, folder=work)
    return archive
