"""A whole run: find the files, skip what is done, classify the rest, and write the tables."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from bayesbrush._util.errors import BayesBrushError, Cancelled
from bayesbrush._util.threads import checkpoint, monitored, part_of_progress
from bayesbrush._util.version import __version__
from bayesbrush._util.words import counted, listed
from bayesbrush.analysis import Analysis
from bayesbrush.batch import tables
from bayesbrush.batch.checking import CHECKED_TABLE
from bayesbrush.batch.finding import Found, absolute, find_images
from bayesbrush.batch.folder import ResultsFolder
from bayesbrush.batch.job import Job
from bayesbrush.batch.journal import OUTDATED, Key, Record, Stamp
from bayesbrush.batch.local import Results, run_locally
from bayesbrush.batch.naming import assign_stems, own_stem
from bayesbrush.batch.options import Options
from bayesbrush.batch.outcome import Outcome
from bayesbrush.batch.review_page import write_review_page
from bayesbrush.batch.study import Study
from bayesbrush.batch.summary import CLASH, Summary
from bayesbrush.io.files import file_digest, file_stamp
from bayesbrush.io.geo.sidecars import beside, sidecars_of
from bayesbrush.io.images.listing import Source
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.options import READING_OPTIONS, reading_from, with_loss, with_measurements

__all__ = ["Summary", "run_batch", "run_with_options"]

_TABLES = ("areas.csv", "summary.csv", "review.html", *tables.OPTIONAL_TABLES)


def run_with_options(analysis: Analysis, paths: Sequence[Path], folder: Path, given: Mapping[str, Any]) -> Summary:
    """With the options of `classify`, by name."""
    given = {name: value for name, value in given.items() if value is not None}
    reading = {name: given.pop(name) for name in READING_OPTIONS if name in given}
    output_names = [item.name for item in fields(Options) if item.name != "reading"]
    outputs = {name: given.pop(name) for name in output_names if name in given}
    if "regions" in outputs:
        outputs["regions"] = Path(outputs["regions"])
    scheduler = given.pop("scheduler", None)
    project = with_loss(analysis.project, given.pop("loss", None), given.pop("reject_cost", None))
    analysis = analysis.of(with_measurements(project, given))
    return run_batch(analysis, paths, folder, Options(**outputs, reading=reading), scheduler)


def run_batch(
    analysis: Analysis,
    paths: Sequence[Path],
    folder: Path,
    options: Options,
    scheduler: str | None = None,
    named: str = "*",
) -> Summary:
    """Classify the images among `paths` whose names fit the pattern `named`. A file that fails stops no other."""
    if folder.exists() and not folder.is_dir():
        raise BayesBrushError(f"{folder} is a file, and the results need a folder.")
    found = find_images(paths, reading_from(options.reading, analysis.project.reading), named)
    if not found.sources:
        raise BayesBrushError(" ".join([f"There are no images in {', '.join(map(str, paths))}.", *found.notes()[:3]]))
    # A mistyped name must not cost the folder its results.
    if not any(os.path.lexists(source.path) for source in found.sources):
        raise BayesBrushError(f"{found.sources[0].path} does not exist.")
    if isinstance(options.regions, Path):
        if "*" not in options.regions.name and not options.regions.exists():
            raise BayesBrushError(f"{options.regions} does not exist.")
        options = replace(options, regions=options.regions.absolute())
    if options.outlines and not analysis.project.objects.class_ids:
        raise BayesBrushError("Outlines are those of objects, so name the classes to count (--objects).")
    run = _Run(analysis, found, ResultsFolder(folder), options)
    try:
        run.classify(scheduler)
    except (Cancelled, KeyboardInterrupt, BayesBrushError):
        # What was finished is tabulated, though the reason for stopping matters more than any failure to.
        with suppress(BayesBrushError), monitored(None):
            run.write_tables(brief=True)
        raise
    with part_of_progress(0, 0):
        run.write_tables()
    return run.summary


class _Run:
    def __init__(self, analysis: Analysis, found: Found, folder: ResultsFolder, options: Options) -> None:
        self._job, self._folder, self._found = Job(analysis.mapper(), folder.path, options), folder, found
        self._names = {replace(s, path=absolute(s.path)): f"{s.path} {s.label}".strip() for s in found.sources}
        self._model = self._job.mapper.digest
        self._measuring = _digest((analysis.project.objects, analysis.project.map_regions, options.regions))
        # What the files show of a class, and not whether the window hides it.
        shown = [(each.id, each.name, each.colour, each.background) for each in analysis.project.categories.values()]
        self._outputs = _digest((options, shown, __version__))
        self._outcomes: dict[Source, Outcome] = {}
        self.summary = Summary(analysis.project, notes=found.notes())
        if analysis.fit_lacks_texture:
            self.summary.notes += analysis.warnings()

    def classify(self, scheduler: str | None) -> None:
        journal, stamps = self._folder.journal, {source: self._stamp(source) for source in self._names}
        self._retire_other_models()
        self._retire_moved(stamps)
        for source in self._names:
            record = journal.records.get(_key(source))
            if not (record and record.result and record.stamp):
                continue
            repainted = record.result.hand_work != self._job.mapper.painted.digest(record.result.fingerprints)
            if record.stamp.map != stamps[source].map or repainted or record.result.has_changed(source.path):
                self._folder.retire(_key(source))  # now, since the run may stop before its turn
            elif record.stamp == stamps[source] and self._folder.is_complete(record):
                self._outcomes[source] = record.result
        self.summary.resumed = len(self._outcomes)
        # An image that has neither a file nor a result any longer gives up its name.
        earlier = {key: r.stem for key, r in journal.records.items() if r.model or os.path.lexists(key[0])}
        stems = assign_stems(list(self._names), journal.folder, earlier)
        waiting = {source: stems[_key(source)] for source in self._names if source not in self._outcomes}
        with closing(self._results(waiting, scheduler)) as results:
            for finished, (source, outcome) in enumerate(results, 1):
                self._finish(
                    source, Record(stem=waiting[source], model=self._model, stamp=stamps[source], result=outcome)
                )
                checkpoint(finished / len(waiting))

    def write_tables(self, brief: bool = False) -> None:
        """`brief` leaves out objects.csv, which can take long, so that Ctrl-C stops at once."""
        project, study = self._job.mapper.project, Study.read(self._folder.path)
        outcomes = [(name, self._outcomes[source]) for source, name in self._names.items() if source in self._outcomes]
        optional = {name: make for name, (make, has) in tables.OPTIONAL_TABLES.items() if any(map(has, study.rows))}
        if brief:
            optional.pop("objects.csv", None)
        current = {"summary.csv", "review.html", *optional} if study.rows else set()
        if outcomes:
            current.add("areas.csv")
        self._folder.retire_files(name for name in _TABLES if name not in current)
        if study.rows:
            with self._folder.writing("tables") as staging:
                if outcomes:
                    write_csv(staging / "areas.csv", tables.area_table(project, outcomes))
                write_csv(staging / "summary.csv", tables.summary_table(project, study))
                for name, make in optional.items():
                    write_csv(staging / name, make(project, study))
                others = [f"{passed.path} is {passed.reason}" for passed in self._found.unused()]
                write_review_page(staging / "review.html", project, study, self.summary.failures, others)
        self.summary.notes += [*self._folder.notes, *self._about_other_rows(study)]
        self.summary.study = study

    def _results(self, waiting: dict[Source, str], scheduler: str | None) -> Results:
        if not (scheduler and waiting):
            return run_locally(self._job, waiting)
        from bayesbrush.batch.cluster import run_on_cluster

        return run_on_cluster(self._job, waiting, scheduler)

    def _retire_other_models(self) -> None:
        """Before anything is classified, so that however the run ends, the folder holds one model's results."""
        stale = [key for key, record in self._folder.journal.records.items() if record.model not in ("", self._model)]
        if stale:
            self._folder.retire_files([*_TABLES, CHECKED_TABLE])
        for key in stale:
            self._folder.retire(key)
        if left := len(set(stale) - set(map(_key, self._names))):
            self.summary.notes.append(
                f"The results of {counted(left, 'other image')} came from another model, so they are now in "
                f"{self._folder.path / OUTDATED}."
            )

    def _retire_moved(self, stamps: dict[Source, Stamp]) -> None:
        """An image that has moved to another folder must not be counted under both its paths."""
        records = self._folder.journal.records
        arrivals = {(source.path.name, stamp.map) for source, stamp in stamps.items() if _key(source) not in records}
        for key, record in list(records.items()):
            if record.stamp and (key[0].name, record.stamp.map) in arrivals and not os.path.lexists(key[0]):
                self._folder.retire(key)

    def _about_other_rows(self, study: Study) -> list[str]:
        """The tables keep the rows of earlier runs. These sentences name those that may mislead."""
        own, records = set(map(_key, self._names)), self._folder.journal.records
        others = {row.key: row.file_name for row in study.rows if row.key not in own}
        gone = dict.fromkeys(name for (path, _), name in others.items() if not os.path.lexists(path))
        unlike = [name for key, name in others.items() if (s := records[key].stamp) and s.measuring != self._measuring]
        changed = [row.file_name for row in study.rows if row.key in others and row.outcome.has_changed(row.key[0])]
        sentences = []
        if changed := [name for name in dict.fromkeys(changed) if name not in gone]:
            sentences.append(
                f"The tables keep the rows of {counted(len(changed), 'image')} changed since: {listed(changed)}. "
                "Classify them again."
            )
        if gone:
            sentences.append(f"The tables keep the rows of {counted(len(gone), 'image')} now gone: {listed([*gone])}.")
        if unlike:
            sentences.append(
                f"The tables keep the rows of {counted(len(unlike), 'image')} measured with other choices of objects "
                f"or regions: {listed(unlike)}. Classify them again to compare like with like."
            )
        return sentences

    def _finish(self, source: Source, record: Record) -> None:
        name, outcome = self._names[source], record.result or Outcome()
        problem = outcome.problem
        if not problem:
            try:
                self._folder.commit(_key(source), record)
            except BayesBrushError as error:
                problem = str(error)
        if problem:
            self._folder.retire(_key(source))
            self.summary.failures.append(_about(name, problem))
            return
        self._outcomes[source] = outcome
        self.summary.done += 1
        notes = [*outcome.notes, *(note for image in outcome.images for note in image.notes)]
        self.summary.notes += [_about(name, note) for note in dict.fromkeys(notes)]
        if record.stem != own_stem(source):
            self.summary.notes.append(f"{name}: its results are named {record.stem}_…, {CLASH}")

    def _stamp(self, source: Source) -> Stamp:
        mapper, options = self._job.mapper, self._job.options
        project, file = mapper.project, _identity(source.path)
        entry = mapper.own_entry(source.path, source.series)
        size = project.pixel_size_of(entry) if entry else project.usual_pixel_size
        of_map = file, mapper.reading(source.path, options.reading, source.series), size, options.stack
        rest = self._outputs, mapper.marks(source.path, source.series)
        return Stamp(_digest(of_map), self._measuring, _digest(rest))


def _key(source: Source) -> Key:
    return source.path, source.series


def _identity(path: Path) -> object:
    """It changes with the image. A folder's own time says nothing of the chunks in it."""
    with suppress(OSError, BayesBrushError):
        sidecars = [file.suffix for file in (*sidecars_of(path), beside(path, ".wld"), beside(path, ".prj")) if file]
        return file_digest(path) if path.is_dir() else file_stamp(path), sidecars
    return None


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode(errors="backslashreplace")).hexdigest()[:24]


def _about(name: str, sentence: str) -> str:
    return sentence if name in sentence else f"{name}: {sentence}"
