"""The installer for Windows."""

import shutil
from pathlib import Path
from string import Template

from bayesbrush import __version__
from installer import conda
from installer.assembling import fill
from installer.runtime import NAME, WINDOWS, Runtime, copy_from
from installer.tools import COMMON_TOOLS, announce, run
from installer.windows.icon import write_icon

_GCC, _WINDRES = "x86_64-w64-mingw32-gcc", "x86_64-w64-mingw32-windres"
TOOLS = COMMON_TOOLS | {
    "makensis": "Debian's nsis",
    _GCC: "Debian's gcc-mingw-w64-x86-64-win32",
    _WINDRES: "Debian's binutils-mingw-w64-x86-64",
}
_HERE = Path(__file__).parent
_BESIDE_PYTHON = "python*.exe", "python*.dll", "zlib.dll", "concrt140.dll", "msvcp140*.dll", "vcomp*.dll", "vcrun*.dll"
_BESIDE_EXTENSIONS = "ffi-*.dll", "lib*.dll"
# Each one's path, its kind, and its way to Python.
_LAUNCHERS = ("BayesBrush.exe", "windows", NAME), ("bin/bayesbrush.exe", "console", f"../{NAME}")


def build(work: Path) -> Path:
    top, icon = work / "BayesBrush", work / "bayesbrush.ico"
    runtime = Runtime(WINDOWS, top / NAME)
    write_icon(icon)
    announce("Fetching Python")
    python = conda.fetch("python", WINDOWS.subdir)
    copy_from(python, [WINDOWS.library, "DLLs", *_BESIDE_PYTHON], runtime.folder)
    # Where Windows finds them with no activated environment.
    copy_from(python, [f"Library/bin/{name}" for name in _BESIDE_EXTENSIONS], runtime.folder / "DLLs")
    fill(runtime, python, work)
    shutil.copy(_HERE / "path_entry.py", runtime.folder)
    _compile_launchers(top, work)
    announce("Compressing, which takes some minutes")
    setup = work / f"BayesBrush-{__version__}-setup.exe"
    kilobytes = sum(path.stat().st_size for path in top.rglob("*") if path.is_file()) // 1024
    paths = f"-DFILES={top}", f"-DICON={icon}", f"-DSETUP={setup}"
    facts = f"-DRUNTIME={NAME}", f"-DVERSION={__version__}", f"-DKILOBYTES={kilobytes}"
    run("makensis", "-V2", "-WX", "-INPUTCHARSET", "UTF8", *paths, *facts, _HERE / "setup.nsi")
    return setup


def _compile_launchers(top: Path, work: Path) -> None:
    """One for the desktop, with no console, and one for the command line."""
    resources = Template((_HERE / "launcher.rc").read_text("utf-8"))
    (work / "launcher.rc").write_text(resources.substitute(version=__version__, numbers=__version__.replace(".", ",")))
    run(_WINDRES, "--include-dir", _HERE, "launcher.rc", "resources.o", folder=work)
    (top / "bin").mkdir()
    for program, subsystem, runtime in _LAUNCHERS:
        options = "-O1", "-s", "-Wall", "-Werror", "-ffreestanding", "-nostdlib", f'-DRUNTIME=L"{runtime}"'
        linking = f"-Wl,--subsystem,{subsystem},--entry,start,--stack,0x400000", "-lkernel32", "-lshell32", "-luser32"
        run(_GCC, *options, _HERE / "launcher.c", work / "resources.o", *linking, "-o", top / program)
