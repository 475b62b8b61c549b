"""A folder of SET/CASE/{image.*, scribbles.png, truth.png}, and what the benchmarks that read it share."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

import bayesbrush as bb
from bayesbrush._util.arrays import Array
from bayesbrush.data.image import Image
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.labels import Labels

IMAGE_ID = 1


@dataclass(frozen=True, eq=False)
class Case:
    group: str
    path: Path
    image: Image
    strokes: Array  # (H, W) class ids; 0 is unlabelled, here and in the truth
    truth: Array

    @property
    def class_ids(self) -> Array:
        return np.unique(self.strokes[self.strokes > 0])

    def scored(self, labels: Array) -> Array:
        """The pixels that have a truth and were not trained on."""
        return np.asarray((self.truth > 0) & (labels == 0))

    def miou(self, found: Array, labels: Array) -> float:
        scored = self.scored(labels)
        found, truth = found[scored], self.truth[scored]
        overlaps = [((found == k) & (truth == k)).sum() / ((found == k) | (truth == k)).sum() for k in np.unique(truth)]
        return float(np.mean(overlaps))

    def area_error(self, found: Array) -> float:
        """The mean size of the log of a class's mapped over its true area. A class that is lost counts as 1%."""
        mapped, true = (np.bincount(ids[self.truth > 0], minlength=256)[self.class_ids] for ids in (found, self.truth))
        return float(np.abs(np.log((mapped / true).clip(0.01))).mean())

    def half_labelled(self) -> Array:
        """The strokes, and the truth on the white squares of a board that is eight squares high or wide."""
        white = (np.indices(self.truth.shape) // (min(self.truth.shape) // 8)).sum(axis=0) % 2 == 0
        return np.where(white & np.isin(self.truth, self.class_ids), self.truth, self.strokes)

    def clicks(self, per_class: int, seed: int) -> Array:
        """Labels of single pixels, drawn from the strokes."""
        rng, labels = np.random.default_rng(seed), np.zeros_like(self.strokes)
        for class_id in self.class_ids:
            labels.flat[rng.permutation(np.flatnonzero(self.strokes == class_id))[:per_class]] = class_id
        return labels

    def project(self, labels: Array) -> Project:
        """As the window would hold it after these labels were painted."""
        project = edits.add_image(Project(), self.image, self.path, "")
        for class_id in self.class_ids.tolist():
            project = edits.add_class(project, class_id=class_id)
        return edits.paint(project, IMAGE_ID, Labels.from_map(self.image, labels))


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help="holds SET/CASE/image.*, scribbles.png and truth.png")
    parser.add_argument("--sets", nargs="+", help="only these sets")
    return parser


def read_cases(folder: Path, sets: list[str] | None = None, most: int | None = None) -> list[Case]:
    cases = []
    for path in sorted(folder.glob("*/*/image.*")):
        has_room = most is None or sum(case.group == path.parts[-3] for case in cases) < most
        if has_room and (not sets or path.parts[-3] in sets):
            strokes, truth = (np.array(PIL.Image.open(path.with_name(f"{n}.png"))) for n in ("scribbles", "truth"))
            cases.append(Case(path.parts[-3], path, bb.read_image(path), strokes, truth))
    if not cases:
        raise SystemExit(f"There are no cases in {folder}: it should hold SET/CASE/image.*.")
    return cases


class Scores:
    """Figures averaged over a set's cases and then over the sets, printed as Markdown tables."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, dict[str, list[float]]]] = defaultdict(lambda: defaultdict(dict))

    def add(self, case: Case, row: str, figures: Mapping[str, float]) -> None:
        for table, value in figures.items():
            self._values[table][row].setdefault(case.group, []).append(value)

    def show(self) -> None:
        for table, rows in self._values.items():
            groups = sorted({group for row in rows.values() for group in row})
            print(f"\n{_line([table, *groups, 'mean'])}\n{'|---' * (len(groups) + 2)}|")
            for name, row in rows.items():
                means = [np.mean(row.get(group, [np.nan])) for group in groups]
                print(_line([name, *(f"{value:.3f}" for value in (*means, np.mean(means)))]))


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
