"""Which image a cell of a table means: by its path, the end of its path, its name, or the folder that holds it."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bayesbrush._util.words import comparable

Parts = tuple[str, ...]


class Match(NamedTuple):
    places: list[int]
    closeness: tuple[bool, int, bool]  # of two cells that match one image, the closer holds
    is_ambiguous: bool  # whether it is the name of several files


def common_folder(paths: Sequence[Path]) -> Path:
    try:
        return Path(os.path.commonpath([path.parent for path in paths]))
    except ValueError:  # there are none, or they are on several Windows drives
        return Path()


class ImageNames:
    def __init__(self, images: Sequence[tuple[Path, Sequence[str]]]) -> None:
        """Each image's file, and the labels that may follow its name, such as a series or a plane."""
        self._paths = [path for path, _ in images]
        self._root = len(common_folder(self._paths).parts)
        self._files: dict[Parts, list[int]] = {}
        self._folders: dict[Parts, list[int]] = {}
        self._labelled: set[Parts] = set()
        for place, (path, labels) in enumerate(images):
            folders = _parts(path.parent.as_posix())
            for label in dict.fromkeys(["", *labels]):
                for name in dict.fromkeys(comparable(f"{name} {label}") for name in (path.name, path.stem)):
                    for ending in _endings((*folders, name)):
                        self._files.setdefault(ending, []).append(place)
                        self._labelled.update([ending] if label else [])
            for ending in (
                e for end in range(max(self._root - 2, 0), len(folders)) for e in _endings(folders[: end + 1])
            ):
                self._folders.setdefault(ending, []).append(place)

    def find(self, cell: str) -> Match | None:
        parts = _parts(cell)
        for ending in _endings(parts):
            # A path from another machine starts otherwise. It must still agree in all that tells these images apart.
            places = [
                place
                for place in self._files.get(ending, ())
                if ending == parts or len(ending) >= len(self._paths[place].parts) - self._root
            ]
            if places:
                several = len({self._paths[place] for place in places}) > 1
                return Match(places, (True, len(ending), ending in self._labelled), several)
        return Match(self._folders[parts], (False, len(parts), False), False) if parts in self._folders else None


def _parts(path: str) -> Parts:
    return tuple(comparable(part) for part in path.replace("\\", "/").split("/") if part.strip(". "))


def _endings(parts: Parts) -> Iterator[Parts]:
    """The longest first."""
    return (parts[start:] for start in range(len(parts)))
