"""Patterns such as "*_B4.TIF", by which one of a scene's files leads to the others. A * is the scene's name."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

from bayesbrush._util.errors import BayesBrushError

Scene = tuple[Path, tuple[str, ...]]  # the first band's folder, and what each * stands for
_OWN_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}(?=\.\w+$)")
_SEPARATORS = "_-. "


def patterns_of(paths: Sequence[Path]) -> tuple[str, ...]:
    """A pattern for each file, relative to the first one's folder. What all their names share is the scene's name."""
    stems, folders = [path.stem for path in paths], {path.absolute().parent for path in paths}
    if len(set(stems)) == 1 and len(folders) == len(paths) > 1 and len({folder.parent for folder in folders}) == 1:
        return tuple(f"../{path.absolute().parent.name}/*{path.suffix}" for path in paths)  # a folder for each band
    before = _whole_words(_common_start(stems))
    after = re.sub(r"^[^\W_]+", "", _common_start([stem[len(before) :][::-1] for stem in stems])[::-1])
    lead, tail = before.rstrip(_SEPARATORS), after.lstrip(_SEPARATORS)

    def pattern(path: Path, tail: str) -> str:
        own = path.stem[len(lead) : len(path.stem) - len(tail)]
        name = f"{'*' if lead else ''}{own}{'*' if tail else ''}{path.suffix}"
        return Path(os.path.relpath(path.parent, paths[0].parent), name).as_posix()

    patterns = tuple(pattern(path, tail) for path in paths)
    names = tuple(part for part in (lead, tail) if part)
    if any(_names_in(path, found) != names for path, found in zip(paths, patterns, strict=True)):
        return tuple(pattern(path, "") for path in paths)  # two stars could split these names in another way
    return patterns


def _common_start(texts: Sequence[str]) -> str:
    columns = takewhile(lambda letters: len(set(letters)) == 1, zip(*texts, strict=False))
    return "".join(letters[0] for letters in columns)


def _whole_words(prefix: str) -> str:
    """A common start, cut back so that it takes no part of "B10" or of "green" and "grey"."""
    if numbered := re.fullmatch(r"(.*?)(?:band[ _]?|b)\d*", prefix, re.IGNORECASE):
        return numbered[1]
    return re.sub(r"[^\W_]+$", "", prefix)


def band_name(pattern: str) -> str:
    return PurePosixPath(pattern).stem.replace("*", "").strip(_SEPARATORS) or PurePosixPath(pattern).parent.name


def scene_of(path: Path, patterns: Sequence[str]) -> Scene | None:
    """The scene of which `path` is a band, or None if it fits no pattern."""
    # The longest first, so that "*_SR_B1.TIF" is not taken for "*_B1.TIF".
    for pattern in sorted(patterns, key=lambda pattern: -len(PurePosixPath(pattern).name)):
        if (names := _names_in(path, pattern)) is None:
            continue
        if PurePosixPath(pattern).parent == PurePosixPath():
            return path.parent, names
        # A band in a folder of its own: the first band's folder is beside that one or above it.
        above = path.absolute().parent.parent
        for folder in (path.parent, above, *sorted(above.iterdir())):
            fits = folder.is_dir() and _place(folder, pattern, names).resolve() == path.resolve()
            if fits and (first := file_of((folder, names), patterns[0])):
                return first.parent, names
    return None


def file_of(scene: Scene, pattern: str) -> Path | None:
    """The scene's file for a pattern, in any letter case, or None if there is none."""
    place = _place(scene[0], pattern, scene[1])
    if place.is_file():
        return place
    others = place.parent.iterdir() if place.parent.is_dir() else ()
    # Some plate imagers end each file's name with an id of its own, which says nothing of the scene.
    wanted = _OWN_ID.sub("", place.name.casefold())
    alike = [other for other in others if _OWN_ID.sub("", other.name.casefold()) == wanted]
    return alike[0] if len(alike) == 1 else None


def require_file(scene: Scene, pattern: str, role: str) -> Path:
    if found := file_of(scene, pattern):
        return found
    raise BayesBrushError(f"{role}, {_place(scene[0], pattern, scene[1])}, is missing.")


def mask_pattern(mask_file: Path, image_file: Path, bands: Sequence[str] = ()) -> str:
    """A pattern by which other images find their own masks, where the mask is named after its image.

    Any other mask is one file for all images, and keeps its full path.
    """
    folder, names = scene_of(image_file, bands) or (image_file.parent, (image_file.stem,))
    if not names and mask_file.resolve().parent == folder.resolve():
        return mask_file.name  # each scene has a folder of its own
    if not names or not re.search(rf"(?<![^\W_]){re.escape(names[0])}(?![^\W_])", mask_file.stem):
        return mask_file.absolute().as_posix()
    before, _, rest = mask_file.stem.partition(names[0])
    if len(names) > 1 and rest.endswith(names[1]):
        rest = f"{rest.removesuffix(names[1])}*"
    return Path(os.path.relpath(mask_file.parent, folder), f"{before}*{rest}{mask_file.suffix}").as_posix()


def _names_in(path: Path, pattern: str) -> tuple[str, ...] | None:
    parts = PurePosixPath(pattern).name.split("*")
    found = re.fullmatch("(.+)".join(map(re.escape, parts)), path.name, re.IGNORECASE)
    return found.groups() if found else None


def _place(folder: Path, pattern: str, names: tuple[str, ...]) -> Path:
    remaining = iter(names)
    return Path(os.path.normpath(folder / re.sub(r"\*", lambda _: next(remaining, "*"), pattern)))
