"""Which files a run reads, and an output name for each that overwrites nothing of another's."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bayesbrush.io.images.opening import IMAGE_SUFFIXES, TIFF_SUFFIXES

_LONGEST_STEM = 180  # bytes, leaving room for a plane and an ending
_OUTPUT_NAME = re.compile(r"(.*)_(?:classes|probabilities|risk)\.(?:png|tif)")
_PLANE = re.compile(r"(?:_[a-z]\d+)+$")


def find_images(paths: Sequence[Path], output: Path, own_files: set[str]) -> Iterator[Path]:
    """Files as given, and the images below each folder, less hidden files and earlier results."""
    for path in paths:
        if not path.is_dir():
            yield path
            continue
        results_inside = output != path.resolve() and output.is_relative_to(path.resolve())
        for found in sorted(path.rglob("*")):
            if found.suffix.lower() not in IMAGE_SUFFIXES or found.is_dir():
                continue
            folder = found.parent.resolve()
            hidden = any(part.startswith(".") for part in found.relative_to(path).parts)
            ours = folder.is_relative_to(output) if results_inside else folder == output and found.name in own_files
            if not hidden and not ours:
                yield found


def assign_stems(sources: Sequence[Path], output: Path, earlier: Mapping[Path, str]) -> dict[Path, str]:
    """`sources` are absolute. A file keeps the stem that an earlier run gave it."""
    inputs = (_OUTPUT_NAME.fullmatch(path.name.casefold()) for path in sources if path.parent == output)
    protected = {variant for match in inputs if match for variant in (match[1], _PLANE.sub("", match[1]))}
    stems = {source: stem for source, stem in earlier.items() if stem.casefold() not in protected}
    taken = protected | {stem.casefold() for stem in stems.values()}
    # A stack writes STEM_Z1, STEM_Z2 and so on, which another file's own name must not repeat.
    stacks = {path.stem.casefold() for path in (*sources, *stems) if path.suffix.lower() in TIFF_SUFFIXES}

    def is_free(stem: str) -> bool:
        key = stem.casefold()
        return key not in taken and not (_PLANE.search(key) and _PLANE.sub("", key) in stacks)

    twins: dict[str, list[Path]] = {}
    for source in sources:
        twins.setdefault(source.stem.casefold(), []).append(source)
    for source in sources:
        if source not in stems:
            stems[source] = next(filter(is_free, _candidates(source, twins[source.stem.casefold()])))
            taken.add(stems[source].casefold())
    return stems


def _candidates(source: Path, twins: list[Path]) -> Iterator[str]:
    """`twins` are the run's files of this stem. If there are several, each says which it is."""
    stem, folder = _cut(source.stem, _LONGEST_STEM), _cut(source.parent.name, 24)
    by_folder, by_kind = f"{folder}_{stem}".lstrip("."), f"{stem}_{_cut(source.suffix[1:], 8)}"
    if len(twins) == 1:
        yield stem
    yield from (by_kind, by_folder) if all(twin.parent == source.parent for twin in twins) else (by_folder, by_kind)
    yield from (f"{stem}_{number}" for number in itertools.count(2))


def _cut(text: str, length: int) -> str:
    return text.encode(errors="replace")[:length].decode(errors="ignore")
