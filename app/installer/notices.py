"""The file of licences that About shows, made from what is really in the download."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from importlib.metadata import distributions
from pathlib import Path
from string import Template

from bayesbrush import __version__
from bayesbrush._util.installation import NOTICES
from bayesbrush.io.files import decoded
from installer import conda
from installer.runtime import LINUX, WINDOWS, Runtime
from installer.tools import HERE, BuildError

_LICENCE_FILE = re.compile(r"licen[cs]e|copying|copyright|notice|patents", re.IGNORECASE)
_NOT_TEXT = ".py", ".pyc", ".rtf", ".docx"
_IN_THE_PREFACE = "PySide6_Essentials", "shiboken6"
_NOT_OUR_TERMS = "LicenseRef-Qt-Commercial.txt"
_LIBRARY = re.compile(r"(?:lib)?(.+?)(?:-[0-9a-f]{8,})*(?:\.abi3)?\.(?:dll|so[.\d]*)")


@dataclass(frozen=True)
class Part:
    title: str
    texts: Sequence[Path]


def write_notices(runtime: Runtime, shipped: Iterable[conda.Package]) -> None:
    """Call it before pruning, which may take licence files with their folders, and `require_known` after."""
    borrowed = conda.fetch("licences", LINUX.subdir)
    if runtime.system == WINDOWS:
        borrowed += conda.fetch("licences", WINDOWS.subdir)
    parts = [
        *_wheels(runtime.site_packages),
        *(Part(f"{package.name} {package.version}", _texts_of(package)) for package in shipped),
        *(Part(f"{package.name}, within the packages above", _texts_of(package)) for package in borrowed),
    ]
    [qt] = distributions(name="pyside6-essentials", path=[str(runtime.site_packages)])
    preface = Template((HERE / "notices.txt").read_text("utf-8")).substitute(version=__version__, qt=qt.version)
    sections = [preface, "CONTENTS", "\n".join(f"  {part.title}" for part in parts)]
    for part in parts:
        for path in part.texts:
            sections += [f"{'=' * 100}\n{part.title}: {path.name}\n{'=' * 100}", _text(path)]
    (runtime.folder / NOTICES.name).write_text("\n\n".join(sections), "utf-8")


def require_known(folder: Path) -> None:
    """Stop at a compiled library whose licence nobody has read."""
    known = [name for names in tomllib.loads((HERE / "libraries.toml").read_text("utf-8")).values() for name in names]
    unknown = [
        str(path.relative_to(folder))
        for path in sorted(folder.rglob("*"))
        if (name := _library_name(path)) and not any(fnmatch(name, pattern) for pattern in known)
    ]
    if unknown:
        raise BuildError(f"Check the licences of these, and list them in libraries.toml: {', '.join(unknown)}")


def _library_name(path: Path) -> str | None:
    """None for any other file, and for Python's extensions and Qt's plug-ins, which their packages cover."""
    is_extension = ".cpython-" in path.name or (path.name.endswith(".abi3.so") and not path.name.startswith("lib"))
    match = _LIBRARY.fullmatch(path.name.lower())
    return match[1] if match and not is_extension and not {"PySide6", "plugins"} <= set(path.parts) else None


def _wheels(site_packages: Path) -> Iterator[Part]:
    for wheel in sorted(distributions(path=[str(site_packages)]), key=lambda wheel: wheel.name.lower()):
        files = [site_packages / file for file in wheel.files or () if _LICENCE_FILE.search(str(file))]
        if not files and wheel.name not in _IN_THE_PREFACE:
            raise BuildError(f"{wheel.name} carries no licence.")
        yield Part(f"{wheel.name} {wheel.version}", [path for path in files if _applies(path)])


def _texts_of(package: conda.Package) -> list[Path]:
    if texts := sorted(filter(_applies, package.folder.glob("info/licenses/**/*"))):
        return texts
    raise BuildError(f"{package.name} carries no licence.")


def _applies(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() not in _NOT_TEXT and path.name != _NOT_OUR_TERMS


def _text(path: Path) -> str:
    if (text := decoded(path)) is None:
        raise BuildError(f"{path} is not text.")
    return text.replace("\r\n", "\n").strip("\n")
