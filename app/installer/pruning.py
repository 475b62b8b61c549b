"""Taking out what BayesBrush never loads."""

import shutil
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from installer.runtime import Runtime

_STANDARD_LIBRARY = (
    *("config-*", "curses", "ensurepip", "idlelib", "lib2to3", "sqlite3", "test", "tkinter", "turtledemo", "venv"),
    "**/__pycache__",
)
# Those that need a library that we leave out, and Python's own tests.
_EXTENSIONS = "_crypt", "_curses", "_sqlite3", "_tkinter", "_uuid", "nis", "readline", "_test", "_ctypes_test", "xx"
_SITE_PACKAGES = (
    *("bin", "share", ".lock", "*.dist-info/direct_url.json", "**/tests", "qtpy", "QtPy-*"),
    *("matplotlib/mpl-data/sample_data", "shiboken6/include", "shiboken6/lib"),
    *(f"**/*.{suffix}" for suffix in ("a", "c", "cpp", "h", "lib", "pxd", "pyx")),
    # Microsoft's runtime. The newer copy beside Python serves everything.
    *(f"shiboken6/{name}*.dll" for name in ("concrt", "msvcp", "vc")),
)
# Qt is listed by what stays, since some of its other modules are under the GPL alone.
_QT_MODULES = "Core", "Gui", "Widgets", "Svg", "DBus", "XcbQpa", "WaylandClient"
_QT = (
    *("__init__.py", "_config.py", "_git_pyside_version.py", "support/*", "pyside6.abi3.dll", "libpyside6.abi3.so*"),
    *(f"Qt{module}.{suffix}" for module in ("Core", "Gui", "Widgets") for suffix in ("pyd", "abi3.so")),
    *(f"*Qt6{module}.*" for module in _QT_MODULES),
    "Qt/lib/libicu*",
    *(f"*plugins/platforms/*q{name}.*" for name in ("windows", "xcb", "wayland", "offscreen")),
    *(f"*plugins/imageformats/*q{name}.*" for name in ("jpeg", "svg")),
    *(f"*plugins/platforminputcontexts/lib{name}*" for name in ("compose", "ibus")),
    *("*plugins/iconengines/*", "*plugins/platformthemes/*", "*plugins/wayland-decoration-client/*"),
    "*plugins/wayland-shell-integration/libxdg-shell.so",
)


def prune(runtime: Runtime) -> None:
    site = runtime.site_packages
    _remove(runtime.library, _STANDARD_LIBRARY)
    for extensions in (runtime.folder / "DLLs", runtime.library / "lib-dynload"):
        _remove(extensions, (f"{name}*" for name in _EXTENSIONS))
    _remove(site, _SITE_PACKAGES)
    _keep_only(site / "PySide6", _QT)
    _keep_only(site / "qtawesome", ["__init__.py", "fonts/materialdesignicons6-*"])
    _keep_only(site / "skimage" / "data", ["*.py", "*.pyi"])


def _remove(folder: Path, patterns: Iterable[str]) -> None:
    # The deepest first, as one match may hold another.
    for path in sorted({path for pattern in patterns for path in folder.glob(pattern)}, reverse=True):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def _keep_only(folder: Path, patterns: Iterable[str]) -> None:
    for path in sorted(folder.rglob("*"), reverse=True):
        if path.is_dir():
            if not any(path.iterdir()):
                path.rmdir()
        elif not any(fnmatch(path.relative_to(folder).as_posix(), pattern) for pattern in patterns):
            path.unlink()
