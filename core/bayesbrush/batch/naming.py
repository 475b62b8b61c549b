"""An output name for each image that overwrites nothing of another's."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from bayesbrush.batch.journal import Key
from bayesbrush.io.images.listing import Source

_LONGEST_STEM = 180  # bytes, leaving room for a plane and an ending
_OUTPUT_NAME = re.compile(r"(.*)_(?:classes|probabilities|risk|objects|kinds)\.(?:png|tif)")
_PLANE = re.compile(r"(?:_[ztpm]′*\d+)+$")
_ALWAYS_FLAT = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".gif")


def own_stem(source: Source) -> str:
    """What its results are called unless that clashes."""
    return "_".join(filter(None, [_cut(source.path.stem, _LONGEST_STEM), source.label]))


def assign_stems(sources: Sequence[Source], output: Path, earlier: Mapping[Key, str]) -> dict[Key, str]:
    """`sources` have absolute paths. Each keeps the stem that an earlier run gave it."""
    inputs = (_OUTPUT_NAME.fullmatch(s.path.name.casefold()) for s in sources if s.path.parent == output)
    protected = {variant for match in inputs if match for variant in (match[1], _PLANE.sub("", match[1]))}
    stems = {key: stem for key, stem in earlier.items() if stem.casefold() not in protected}
    taken = protected | {stem.casefold() for stem in stems.values()}
    # A stack writes STEM_Z1, STEM_Z2 and so on, which another file's own name must not repeat.
    paths = (*(source.path for source in sources), *(path for path, _ in stems))
    stacks = {path.stem.casefold() for path in paths if path.suffix.lower() not in _ALWAYS_FLAT}

    like_planes = {_PLANE.sub("", stem.casefold()) for stem in stems.values() if _PLANE.search(stem.casefold())}

    def is_free(stem: str) -> bool:
        key = stem.casefold()
        return (
            key not in taken and key not in like_planes and not (_PLANE.search(key) and _PLANE.sub("", key) in stacks)
        )

    twins: dict[str, list[Source]] = {}
    for source in sources:
        twins.setdefault(own_stem(source).casefold(), []).append(source)
    for group in twins.values():
        in_one_folder, numbers = len({source.path.parent for source in group}) == 1, itertools.count(2)
        for source in group:
            if (key := (source.path, source.series)) not in stems:
                stems[key] = next(filter(is_free, _candidates(source, len(group) == 1, in_one_folder, numbers)))
                taken.add(stems[key].casefold())
    return stems


def _candidates(source: Source, alone: bool, in_one_folder: bool, numbers: Iterator[int]) -> Iterator[str]:
    """Where several of the run's files share a stem, each says which it is."""
    stem, folder = own_stem(source), _cut(source.path.parent.name, 24)
    by_folder, by_kind = f"{folder}_{stem}".lstrip("."), f"{stem}_{_cut(source.path.suffix[1:], 8)}"
    if alone:
        yield stem
    yield from (by_kind, by_folder) if in_one_folder else (by_folder, by_kind)
    yield from (f"{stem}_{number}" for number in numbers)


def _cut(text: str, length: int) -> str:
    return text.encode(errors="replace")[:length].decode(errors="ignore")
