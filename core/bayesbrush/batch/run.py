"""A whole run: find the files, skip what is done, classify the rest, and write the tables."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from bayesbrush._util.errors import BayesBrushError, Cancelled
from bayesbrush._util.threads import checkpoint, monitored, part_of_progress
from bayesbrush._util.words import counted, listed
from bayesbrush.analysis import Analysis
from bayesbrush.analysis.examples import outdated_examples
from bayesbrush.batch import tables
from bayesbrush.batch.checking import checked_rows, record_group_checks
from bayesbrush.batch.finding import Found, absolute, find_images
from bayesbrush.batch.folder import ResultsFolder, locked
from bayesbrush.batch.job import Job
from bayesbrush.batch.journal import OUTDATED, Key, Record
from bayesbrush.batch.local import Results, run_locally
from bayesbrush.batch.naming import assign_stems, own_stem
from bayesbrush.batch.options import Options
from bayesbrush.batch.outcome import Outcome
from bayesbrush.batch.plan import Plan, make_plan
from bayesbrush.batch.review_page import write_review_page
from bayesbrush.batch.study import Study
from bayesbrush.batch.summary import CLASH, Summary
from bayesbrush.io.images.listing import Source
from bayesbrush.io.tables.design import Design, assign, design_from
from bayesbrush.io.tables.grid import write_csv
from bayesbrush.measure.objects.kinds import Examples
from bayesbrush.options import READING_OPTIONS, reading_from, with_loss, with_measurements
from bayesbrush.project.document import RunChoices
from bayesbrush.tables.legend import Legend

__all__ = ["Summary", "run_batch", "run_with_options", "would_change"]


def run_with_options(analysis: Analysis, paths: Sequence[Path], folder: Path, given: Mapping[str, Any]) -> Summary:
    """With the options of `classify`, by name."""
    given = {name: value for name, value in given.items() if value is not None}
    reading = {name: given.pop(name) for name in READING_OPTIONS if name in given}
    output_names = [item.name for item in fields(Options) if item.name != "reading"]
    outputs = {name: given.pop(name) for name in output_names if name in given}
    if "regions" in outputs:
        outputs["regions"] = Path(outputs["regions"])
    scheduler, design = given.pop("scheduler", None), design_from(given.pop("design", None), given.pop("names", None))
    project = with_loss(analysis.project, given.pop("loss", None), given.pop("reject_cost", None))
    analysis = analysis.of(with_measurements(project, given))
    return run_batch(analysis, paths, folder, Options(**outputs, reading=reading), scheduler, design=design)


def run_batch(
    analysis: Analysis,
    paths: Sequence[Path],
    folder: Path,
    options: Options,
    scheduler: str | None = None,
    named: str = "*",
    design: Design | None = None,
) -> Summary:
    """Classify the images among `paths` whose names fit the pattern `named`. A file that fails stops no other.

    Without a `design`, the folder keeps the one that it has.
    """
    run = _Run(analysis, paths, folder, options, named)
    if design:
        run.require_usable(design)
    with locked(folder) as results:
        if results.journal.change:
            raise BayesBrushError(f"{folder} holds a change between two dates, so choose another folder for the study.")
        with part_of_progress(0, 0):
            plan = run.plan(results)
        run.clear_the_way(results, plan)
        if design:
            tables.record_design(results, design)
        try:
            run.classify(results, plan, scheduler)
        except (Cancelled, KeyboardInterrupt, BayesBrushError):
            # What was finished is tabulated, though the reason for stopping matters more than any failure to.
            with suppress(BayesBrushError), monitored(None):
                run.write_tables(results, brief=True)
            raise
        with part_of_progress(0, 0):
            run.write_tables(results)
    return run.summary


def would_change(
    analysis: Analysis,
    paths: Sequence[Path],
    folder: Path,
    options: Options,
    named: str = "*",
    failing: Collection[Source] = (),
) -> bool:
    """Whether `run_batch` would change the folder's results, given the files that would only fail again."""
    return _Run(analysis, paths, folder, options, named).plan(ResultsFolder(folder)).changes_anything(failing)


class _Run:
    def __init__(self, analysis: Analysis, paths: Sequence[Path], folder: Path, options: Options, named: str) -> None:
        if folder.exists() and not folder.is_dir():
            raise BayesBrushError(f"{folder} is a file, and the results need a folder.")
        self._found = found = find_images(paths, reading_from(options.reading, analysis.project.reading), named)
        _require_images(found, paths)
        self._searched = [absolute(path) for path in paths if path.is_dir()]
        self._names = {replace(s, path=absolute(s.path)): f"{s.path} {s.label}".strip() for s in found.sources}
        options = options.settled(analysis.project, [source.path for source in self._names])
        self._analysis, self._job = analysis, Job(analysis.mapper(), folder.resolve(), options)
        self.summary = Summary(analysis.project, notes=found.notes())
        if analysis.fit_lacks_texture:
            self.summary.notes += analysis.warnings()

    def require_usable(self, design: Design) -> None:
        """Before the work, and not after it."""
        images = [(source.path, [source.label]) for source in self._names]
        if problems := assign(design, images, list(self._names.values())).problems:
            raise BayesBrushError(problems[0])

    def plan(self, folder: ResultsFolder) -> Plan:
        return make_plan(self._job.present, folder, list(self._names), self._searched)

    def clear_the_way(self, folder: ResultsFolder, plan: Plan) -> None:
        """Before anything is classified, so that however the run ends, no table disagrees with the maps beside it."""
        records, touched = folder.journal.records, [*plan.dropped, *map(_key, plan.waiting)]
        folder.require_free(
            [*tables.FILE_NAMES, *(name for key in touched if key in records for name in records[key].files)]
        )
        if plan.changes_anything():
            folder.retire_files(tables.FILE_NAMES)
        for key in (*plan.dropped, *plan.outdated):
            folder.retire(key)
        for key in map(_key, plan.waiting):
            folder.forget(key)
        self.summary.resumed = len(plan.done)
        for reason in dict.fromkeys(plan.dropped.values()):
            names = [path.name for (path, _), own in plan.dropped.items() if own == reason]
            self.summary.notes.append(
                f"The results of {counted(len(names), 'other image')} {reason}, so they are now in "
                f"{folder.path / OUTDATED}: {listed(names)}."
            )
        if gone := [path.name for path, _ in plan.absent]:
            self.summary.notes.append(
                f"The tables keep the rows of {counted(len(gone), 'image')} now gone: {listed(gone)}."
            )

    def classify(self, folder: ResultsFolder, plan: Plan, scheduler: str | None) -> None:
        # An image that has neither a file nor a result any longer gives up its name.
        earlier = {key: r.stem for key, r in folder.journal.records.items() if r.model or os.path.lexists(key[0])}
        stems = assign_stems(list(self._names), folder.path, earlier)
        waiting = {source: stems[_key(source)] for source in plan.waiting}
        if waiting and self._analysis.project.objects.class_ids:
            with part_of_progress(0, 0):
                taught = self._analysis.with_examples(self._job.options.stack)
            self._job = replace(self._job, mapper=taught.mapper())
            self.summary.notes += Examples.of(taught.project, self._job.options.stack).notes
            self.summary.notes += outdated_examples(self._job.mapper, taught.missing)
        with closing(self._results(waiting, scheduler)) as results:
            for finished, (source, outcome) in enumerate(results, 1):
                self._finish(folder, source, waiting[source], outcome)
                checkpoint(finished / len(waiting))

    def write_tables(self, folder: ResultsFolder, brief: bool = False) -> None:
        """`brief` leaves out objects.csv, which can take long, so that Ctrl-C stops at once."""
        project, study = self._job.mapper.project, Study.of(folder)
        study = replace(study, choices=RunChoices.of(project))
        wanted = tables.study_tables(project, study.rows) if study.rows else {}
        if checked := checked_rows(project, study):
            wanted[tables.CHECKED] = iter(checked)
            record_group_checks(folder, project, study)
        if (legend := Legend.of(project)) != folder.journal.legend and wanted:
            folder.journal.add(Record(legend=legend))
        if brief:
            wanted.pop(tables.OBJECTS, None)
        if wanted:
            with folder.writing("tables", study.choices, partial=brief) as staging:
                for name, rows in wanted.items():
                    write_csv(staging / name, rows)
                others = [f"{passed.path} is {passed.reason}" for passed in self._found.unused()]
                write_review_page(staging / tables.REVIEW, project, study, self.summary.failures, others)
        if project.ratios and wanted and "pieces.csv" not in wanted:
            self.summary.notes.append(
                "Ratios are given for each region, and there are none: add --pieces or --regions."
            )
        self.summary.notes += [*folder.notes, *study.design_notes]
        self.summary.study = replace(study, legend=None if brief else legend, checks=folder.journal.group_checks)

    def _results(self, waiting: dict[Source, str], scheduler: str | None) -> Results:
        if not (scheduler and waiting):
            return run_locally(self._job, waiting)
        from bayesbrush.batch.cluster import run_on_cluster

        return run_on_cluster(self._job, waiting, scheduler)

    def _finish(self, folder: ResultsFolder, source: Source, stem: str, outcome: Outcome) -> None:
        name, problem = self._names[source], outcome.problem
        if not problem:
            try:
                folder.commit(_key(source), Record(stem=stem, model=self._job.mapper.digest, result=outcome))
            except BayesBrushError as error:
                problem = str(error)
        if problem:
            folder.retire(_key(source))
            self.summary.failures.append(_about(name, problem))
            self.summary.failed.append(source)
            return
        self.summary.done += 1
        notes = [*outcome.notes, *(note for image in outcome.images for note in image.notes)]
        self.summary.notes += [_about(name, note) for note in dict.fromkeys(notes)]
        if stem != own_stem(source):
            self.summary.notes.append(f"{name}: its results are named {stem}_…, {CLASH}")


def _require_images(found: Found, paths: Sequence[Path]) -> None:
    if not found.sources:
        raise BayesBrushError(" ".join([f"There are no images in {', '.join(map(str, paths))}.", *found.notes()[:3]]))
    # A mistyped name must not cost the folder its results.
    if not any(os.path.lexists(source.path) for source in found.sources):
        raise BayesBrushError(f"{found.sources[0].path} does not exist.")


def _key(source: Source) -> Key:
    return source.path, source.series


def _about(name: str, sentence: str) -> str:
    return sentence if name in sentence else f"{name}: {sentence}"
