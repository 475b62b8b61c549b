"""A Python of our own, with BayesBrush and every extra at the locked versions."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from installer import conda
from installer.tools import run

PYTHON = "3.11"  # as in conda.toml
NAME = "bayesbrush-runtime"  # no folder of the user's can be mistaken for it


@dataclass(frozen=True)
class System:
    subdir: str  # conda's name for it
    triple: str  # uv's
    library: str  # where Python keeps its standard library


WINDOWS = System("win-64", "x86_64-pc-windows-msvc", "Lib")
LINUX = System("linux-64", "x86_64-manylinux_2_34", f"lib/python{PYTHON}")


@dataclass(frozen=True)
class Runtime:
    system: System
    folder: Path

    @property
    def library(self) -> Path:
        return self.folder / self.system.library

    @property
    def site_packages(self) -> Path:
        return self.library / "site-packages"


def copy_from(packages: Iterable[conda.Package], patterns: Iterable[str], target: Path) -> None:
    """Put whatever matches in the packages straight into `target`."""
    target.mkdir(parents=True, exist_ok=True)
    for path in (path for package in packages for pattern in patterns for path in package.folder.glob(pattern)):
        if path.is_dir():
            shutil.copytree(path, target / path.name, dirs_exist_ok=True)
        else:
            shutil.copy(path, target, follow_symlinks=False)


def install_wheels(runtime: Runtime, *wanted: str | Path) -> None:
    target = "--python-platform", runtime.system.triple, "--python-version", PYTHON, "--target", runtime.site_packages
    # Copies, so that nothing done to them reaches uv's cache.
    run("uv", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", "--link-mode=copy", *target, *wanted)


def install_bayesbrush(runtime: Runtime, work: Path) -> None:
    locked, wheels = work / "locked.txt", work / "wheels"
    run("uv", "export", "--quiet", "--locked", "--no-dev", "--all-extras", "--no-emit-project", "-o", locked)
    install_wheels(runtime, "--require-hashes", "-r", locked)
    run("uv", "build", "--quiet", "--wheel", "--out-dir", wheels)
    install_wheels(runtime, *wheels.glob("*.whl"))


def compile_bytecode(runtime: Runtime) -> None:
    """Ahead of time, as the first start would otherwise take many seconds, and the folder may be read-only."""
    # Bytecode is the same on every system, but not for every Python, so the Linux download's own compiles it.
    packages = conda.fetch("python", LINUX.subdir)
    [python] = (package.folder / "bin" / f"python{PYTHON}" for package in packages if package.name == "python")
    options = "-q", "-f", "-j0", "--invalidation-mode=unchecked-hash", "-s", runtime.folder
    run(python, "-I", "-B", "-W", "ignore", "-m", "compileall", *options, runtime.library)
