"""A whole run: find the files, skip what is done, classify the rest, and write one table of areas."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import checkpoint
from bayesbrush._util.version import __version__
from bayesbrush._util.words import counted
from bayesbrush.analysis import Analysis
from bayesbrush.batch.job import Job, Options, Outcome
from bayesbrush.batch.journal import Journal
from bayesbrush.batch.local import run_locally
from bayesbrush.batch.naming import assign_stems, find_images
from bayesbrush.data.calibration import PixelSize
from bayesbrush.evaluation.map_check import map_signature
from bayesbrush.io.export.results import write_areas
from bayesbrush.measure.areas import Area, areas
from bayesbrush.project.document import Project


@dataclass
class Summary:
    done: int = 0
    resumed: int = 0
    failures: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def sentence(self) -> str:
        parts = [f"Classified {counted(self.done, 'image')}"]
        parts += [f"{self.resumed:,} already done"] * bool(self.resumed)
        parts += [f"{len(self.failures):,} failed"] * bool(self.failures)
        return "; ".join(parts) + "."


def run_batch(
    analysis: Analysis,
    paths: Sequence[Path],
    folder: Path,
    options: Options,
    scheduler: str | None = None,
    named: str = "*",
) -> Summary:
    project, model, folder = analysis.project, analysis.model(), folder.resolve()
    recipe = map_signature(project), project.classes, project.added_actions, [e.digest for e in project.images]
    journal = Journal(folder, hashlib.sha256(repr((recipe, options, __version__)).encode()).hexdigest())
    found = (
        path for path in find_images(paths, folder, journal.own_files) if fnmatch(path.name.lower(), named.lower())
    )
    names = {path.parent.resolve() / path.name: str(path) for path in found}
    if not names:
        raise BayesBrushError(f"There are no images in {', '.join(map(str, paths))}.")
    stems = assign_stems(list(names), folder, journal.stems)
    outcomes = {source: outcome for source in names if (outcome := journal.finished(source))}
    summary = Summary(resumed=len(outcomes))
    job, waiting = Job(project, model, folder, options), {s: stems[s] for s in names if s not in outcomes}
    if scheduler:
        from bayesbrush.batch.cluster import run_on_cluster

        results = run_on_cluster(job, waiting, scheduler)
    else:
        results = run_locally(job, waiting)
    with closing(results):
        for finished, (source, outcome) in enumerate(results, 1):
            outcomes[source] = outcome
            if outcome.problem:
                summary.failures.append(_about(names[source], outcome.problem))
            else:
                summary.done += 1
                summary.notes += [_about(names[source], note) for note in outcome.notes]
                if stems[source] != source.stem:
                    summary.notes.append(f"{names[source]}: its results are named {stems[source]}_…, to avoid a clash.")
                journal.record(source, stems[source], outcome)
            checkpoint(finished / len(waiting))
    if summary.done or summary.resumed:
        write_areas(folder / "areas.csv", _area_tables(project, names, outcomes))
    return summary


def _about(name: str, sentence: str) -> str:
    return sentence if name in sentence else f"{name}: {sentence}"


def _area_tables(
    project: Project, names: dict[Path, str], outcomes: dict[Path, Outcome]
) -> Iterator[tuple[str, list[Area]]]:
    typed: dict[Path, PixelSize | None] = {entry.path.resolve(): entry.pixel_size for entry in project.images}
    for source, name in names.items():
        for plane in outcomes[source].planes:
            counts = np.zeros(256, np.int64)
            counts[list(plane.counts)] = list(plane.counts.values())
            pixel_size = typed.get(source) or plane.pixel_size or project.usual_pixel_size
            yield f"{name} {plane.label}".strip(), areas(project, counts, pixel_size)
