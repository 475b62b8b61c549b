"""The latest run over many images: what was asked, what came of it, and whether it is still current."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
from PySide6.QtCore import QObject, QSettings, Signal

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.analysis import Analysis
from bayesbrush.batch.options import Options
from bayesbrush.batch.run import Summary, run_batch, would_change
from bayesbrush.batch.study import Row, Study
from bayesbrush.batch.tables import set_design, summary_table
from bayesbrush.evaluation.map_check import as_run
from bayesbrush.io.tables.design import Design
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.worker import Priority
from bayesbrush_app.gui.state.workspace import Workspace


class Request(msgspec.Struct, frozen=True):
    """What the run dialog asks for. It is remembered for each project."""

    inputs: tuple[str, ...] = ()
    output: str = ""
    named: str = ""
    format: str = ""
    extras: tuple[str, ...] = ()  # the names of the `Options` that are on
    regions: str = "own"  # "own", "these" or "files"
    region_files: str = ""


@dataclass(frozen=True)
class Findings:
    study: Study
    project: Project  # as it was when the maps were made
    table: list[Sequence[object]]  # the header, then a line for each of the study's rows
    summary: Summary | None = None  # None for results that were only opened
    ranked: list[Row] = field(default_factory=list)


class StudyState(QObject):
    changed = Signal()
    judged = Signal()  # `is_current` changed
    finished = Signal()  # there are new findings to look at

    def __init__(self, workspace: Workspace, tasks: Tasks) -> None:
        super().__init__(workspace)
        self._workspace, self._tasks = workspace, tasks
        self.findings: Findings | None = None
        self.is_current = True  # whether running again would change nothing
        self._request: Request | None = None  # of this window's latest run
        self._shared_from: object = None  # the source of the image whose regions that run gave to all
        self._judging = workspace.workers.lane(priority=Priority.BACKGROUND)
        self._reopening = workspace.workers.lane(priority=Priority.BACKGROUND)
        self._rewriting = workspace.workers.lane(queued=True)
        self._design: Design | None = None  # the latest that was given, until the tables have it
        self.earlier_designs: list[Design] = []  # for undo
        self.later_designs: list[Design] = []
        self._judged: Project | None = None
        workspace.replaced.connect(self._reopen)
        workspace.changed.connect(self._follow_project)

    @property
    def output(self) -> Path | None:
        return self.findings.study.folder if self.findings else None

    @property
    def is_running(self) -> bool:
        return "Classifying" in self._tasks.running

    @property
    def can_repeat(self) -> bool:
        return self._request is not None

    @property
    def remembered(self) -> Request | None:
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(str(QSettings().value(self._settings_key(), "")), type=Request)
        return None

    def run(self, request: Request) -> None:
        QSettings().setValue(self._settings_key(), msgspec.json.encode(request).decode())
        self._request, self._shared_from = request, self._workspace.entry and self._workspace.entry.source
        self.repeat()

    def repeat(self) -> None:
        """Run again with the project as it now is. Files whose results would not change are skipped."""
        analysis, request = self._workspace.analysis, self._request
        if request is None or self.is_running:
            return
        options = self._options(request)

        def work() -> Findings:
            paths, folder = [Path(path) for path in request.inputs], Path(request.output)
            summary = run_batch(analysis, paths, folder, options, named=request.named or "*")
            return replace(_findings(analysis, summary.study or Study.read(folder)), summary=summary)

        self._load("Classifying", work)

    def open(self, folder: Path) -> None:
        """The results of an earlier run, from the window or the command line."""
        analysis = self._workspace.analysis

        def work() -> Findings:
            study = Study.read(folder)
            if not study.rows:
                raise BayesBrushError(f"{folder} holds no results of a run.")
            return _findings(analysis, study)

        self._load("Reading the results", work, then=lambda: setattr(self, "_request", None))

    @property
    def is_redesigning(self) -> bool:
        return self._design is not None

    def redesign(self, design: Design) -> None:
        """Give the study other conditions."""
        self.later_designs.clear()
        self._step_to(design, self.earlier_designs)

    def undo_design(self) -> None:
        self._step_to(self.earlier_designs.pop(), self.later_designs)

    def redo_design(self) -> None:
        self._step_to(self.later_designs.pop(), self.earlier_designs)

    def _step_to(self, design: Design, left: list[Design]) -> None:
        """Of several designs that wait, only the last is written."""
        if self.findings:
            left.append(self._design or self.findings.study.design)
        self._design = design
        self._reread(lambda folder: set_design(folder, design) if self._design is design else None, design)

    def reload(self) -> None:
        """After a check or a comparison was recorded beside the results."""
        self._reread(Study.read, None)

    def _reread(self, read: Callable[[Path], Study | None], design: Design | None) -> None:
        analysis, before = self._workspace.analysis, self.findings
        if before is None:
            return

        def work() -> Findings | None:
            return _findings(analysis, study) if (study := read(before.study.folder)) else None

        def done(findings: Findings | None) -> None:
            self._design = None if self._design is design else self._design
            if findings and self.findings and self.output == findings.study.folder:
                self.findings = replace(findings, summary=self.findings.summary)
            self.changed.emit()

        def failed(problem: str) -> None:
            done(None)
            self._workspace.workers.refused.emit(problem)

        self._rewriting.submit(work, done, failed)

    def judge(self) -> None:
        """Find out whether the run is current. Files can change unseen, so the window asks when it gets the focus."""
        analysis, findings, request = self._workspace.analysis, self.findings, self._request
        self._judged = analysis.project
        if findings is None or self.is_running:
            self._judging.cancel()
            return
        options, failed = request and self._options(request), findings.summary.failed if findings.summary else []

        def work() -> bool:
            if not (request and options):
                return findings.study.is_current(analysis.mapper())
            paths, folder = [Path(path) for path in request.inputs], Path(request.output)
            return not would_change(analysis, paths, folder, options, request.named or "*", failed)

        def done(is_current: bool) -> None:
            if is_current != self.is_current:
                self.is_current = is_current
                self.judged.emit()

        self._judging.submit(work, done, lambda _: done(False))

    def _follow_project(self) -> None:
        if self._workspace.project is not self._judged:
            self.judge()

    def _options(self, request: Request) -> Options:
        """With the shared regions as they are now."""
        sharing = next((entry for entry in self._workspace.project.images if entry.source == self._shared_from), None)
        return options_of(request, sharing)

    def visit(self, row: Row, then: Callable[[], object]) -> None:
        """Show its image, which joins the project only when it is painted."""
        analysis, place = self._workspace.analysis, row.place(len(row.result.planes) // 2)
        self._tasks.run(
            f"Opening {row.name}",
            lambda: analysis.read_entry(place.path, place.reading, place.plane),
            lambda entry: self._workspace.show(entry, then),
        )

    def _load(self, title: str, work: Callable[[], Findings], then: Callable[[], object] | None = None) -> None:
        history = self._workspace.history

        def done(findings: Findings) -> None:
            if self._workspace.history is history:
                if self.output != findings.study.folder:
                    self.earlier_designs, self.later_designs = [], []
                self.findings, self.is_current = findings, True
                if then:
                    then()
                self.changed.emit()
                self.finished.emit()
                self.judge()

        self._tasks.run(title, work, done)

    def _settings_key(self) -> str:
        """A project is known by its first image, since it may not have been saved."""
        images = self._workspace.project.images
        return f"runs/{images[0].digest[:16] if images else 'tables'}"

    def _reopen(self) -> None:
        """A saved project comes back with its latest run, if that is still there."""
        self.findings = self._request = None
        self.earlier_designs, self.later_designs = [], []
        self._judging.cancel()
        self.changed.emit()
        analysis, history, request = self._workspace.analysis, self._workspace.history, self.remembered
        if not (request and self._workspace.path):
            return

        def done(findings: Findings) -> None:
            if findings.study.rows and self._workspace.history is history and self.findings is None:
                self.findings, self._request = findings, None if request.regions == "these" else request
                self.changed.emit()
                self.judge()

        self._reopening.submit(lambda: _findings(analysis, Study.read(Path(request.output))), done, lambda _: None)


def options_of(request: Request, sharing: ProjectImage | None) -> Options:
    options = Options(request.format or None, **dict.fromkeys(request.extras, True))  # type: ignore[arg-type]
    if request.regions == "files":
        return replace(options, regions=Path(request.region_files))
    if request.regions == "these" and sharing:
        return replace(options, regions=sharing.regions)
    return options


def _findings(analysis: Analysis, study: Study) -> Findings:
    project = study.named if study.legend else as_run(analysis.project, study.choices)
    return Findings(study, project, list(summary_table(project, study.rows, each_time=False)), ranked=study.ranked)
