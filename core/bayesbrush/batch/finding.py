"""Which images a run reads. Every other file that it meets is accounted for."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

from bayesbrush._util.threads import checkpoint
from bayesbrush._util.words import counted, listed
from bayesbrush.batch.journal import OUTDATED, PRIVATE, Journal
from bayesbrush.data.reading import Reading
from bayesbrush.io.export.rasters import is_our_result
from bayesbrush.io.files import with_wildcards_expanded
from bayesbrush.io.images.listing import PassedOver, Source, is_one_image, list_images
from bayesbrush.io.images.opening import IMAGE_SUFFIXES

_OURS = "a result of BayesBrush"
_HIDDEN_FOLDER = "hidden, with all that it holds"


@dataclass
class Found:
    sources: list[Source] = field(default_factory=list)  # with their paths as they were given
    passed_over: list[PassedOver] = field(default_factory=list)

    def unused(self) -> list[PassedOver]:
        """Those that are neither our results nor parts of an image that is classified."""
        return [p for p in self.passed_over if p.reason != _OURS and not p.reason.startswith("part of")]

    def notes(self) -> list[str]:
        """A sentence for each image that goes unclassified, and one for each other reason."""
        sentences, others = [], dict[str, list[str]]()
        for path, reason, is_image in self.passed_over:
            if is_image:
                sentences.append(f"{path} is {reason.rstrip('.')}.")
            else:
                kind = "part of another image" if reason.startswith("part of") else reason
                others.setdefault(kind, []).append(path.name)
        for reason, names in others.items():
            kind = "folder" if reason == _HIDDEN_FOLDER else "file"
            sentences.append(f"Passed over {counted(len(names), kind)} ({reason}): {listed(names)}.")
        return sentences


def find_images(paths: Sequence[Path], reading: Reading, pattern: str = "*") -> Found:
    """Files as given, and whatever lies below each folder, through links too, whose name fits the pattern."""
    found, files, named, journal_of = Found(), dict[Path, Path](), [], cache(Journal)
    for given in with_wildcards_expanded(paths):
        is_folder = given.is_dir() and not is_one_image(given)
        for path in _files_below(given, found.passed_over) if is_folder else [given]:
            checkpoint()
            folder = path.parent.parent if path.parent.name == OUTDATED else path.parent
            if journal_of(folder).wrote_one_like(path) or _bears_our_mark(path):
                found.passed_over.append(PassedOver(path, _OURS, is_image=not is_folder))
            elif not fnmatch(path.name.lower(), pattern.lower()):
                found.passed_over.append(PassedOver(path, f"not named like {pattern}"))
            else:
                files.setdefault(absolute(path), path)
                if not is_folder:
                    named.append(path)
    listing = list_images(files.values(), reading, named)
    return Found(listing.sources, found.passed_over + listing.passed_over)


def absolute(path: Path) -> Path:
    """One spelling for each file. A link keeps its own name, by which its results are named."""
    return path.parent.resolve() / path.name


def _bears_our_mark(path: Path) -> bool:
    return path.suffix.lower() in (".png", ".tif", ".tiff") and path.is_file() and is_our_result(path)


def _files_below(top: Path, passed_over: list[PassedOver]) -> Iterator[Path]:
    def unreadable(error: OSError) -> None:
        passed_over.append(PassedOver(Path(error.filename), "a folder that could not be read", is_image=True))

    visited = set()
    for place, folders, names in os.walk(top, onerror=unreadable, followlinks=True):
        here = Path(place)
        if (real := here.resolve()) in visited:
            passed_over.append(PassedOver(here, "a link to a folder that was already searched"))
            folders.clear()
            continue
        visited.add(real)
        visible = sorted(name for name in folders if not name.startswith("."))
        passed_over += [PassedOver(here / name, _HIDDEN_FOLDER) for name in sorted({*folders} - {*visible, PRIVATE})]
        whole = {name for name in visible if is_one_image(here / name)}
        # Real folders first, so that a file is known by its own path and not by a link's.
        folders[:] = sorted(
            (name for name in visible if name not in whole), key=lambda name: (here / name).is_symlink()
        )
        for name in sorted([*names, *whole]):
            if not name.startswith("."):
                yield here / name
            elif Path(name).suffix.lower() in IMAGE_SUFFIXES:
                passed_over.append(PassedOver(here / name, "hidden"))
