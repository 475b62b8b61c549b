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
from bayesbrush.batch.run import Summary, run_batch
from bayesbrush.batch.study import Row, Study
from bayesbrush.batch.tables import summary_table
from bayesbrush.project.document import Project
from bayesbrush_app.gui.state.tasks import Tasks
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
    made_with: object  # see `_decisions`; None if the maps are another model's
    table: list[Sequence[object]]  # the header, then a line for each of the study's rows
    summary: Summary | None = None  # None for results that were only opened
    ranked: list[Row] = field(default_factory=list)


class StudyState(QObject):
    changed = Signal()
    finished = Signal()  # there are new findings to look at

    def __init__(self, workspace: Workspace, tasks: Tasks) -> None:
        super().__init__(workspace)
        self._workspace, self._tasks = workspace, tasks
        self.findings: Findings | None = None
        self._options = Options()
        self._request: Request | None = None  # of this window's latest run
        workspace.replaced.connect(self._forget)

    @property
    def output(self) -> Path | None:
        return self.findings.study.folder if self.findings else None

    @property
    def is_current(self) -> bool:
        return bool(self.findings and self.findings.made_with == _decisions(self._workspace.analysis))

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
        self._request, self._options = request, options_of(request, self._workspace)
        self.repeat()

    def repeat(self) -> None:
        """Run again with the project as it now is. Files whose results would not change are skipped."""
        analysis, request, options = self._workspace.analysis, self._request, self._options
        if request is None or self.is_running:
            return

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
                self.findings = findings
                if then:
                    then()
                self.changed.emit()
                self.finished.emit()

        self._tasks.run(title, work, done)

    def _settings_key(self) -> str:
        """A project is known by its first image, since it may not have been saved."""
        images = self._workspace.project.images
        return f"runs/{images[0].digest[:16] if images else 'tables'}"

    def _forget(self) -> None:
        self.findings = self._request = None
        self.changed.emit()


def options_of(request: Request, workspace: Workspace) -> Options:
    options = Options(request.format or None, **dict.fromkeys(request.extras, True))  # type: ignore[arg-type]
    if request.regions == "files":
        return replace(options, regions=Path(request.region_files))
    if request.regions == "these" and workspace.entry:
        return replace(options, regions=workspace.entry.regions)
    return options


def _decisions(analysis: Analysis) -> object:
    """Equal between two snapshots when a run would make the same maps and counts."""
    project = analysis.project
    regions = {entry.digest: entry.regions for entry in project.images if entry.regions}
    marks = regions, project.touch_up_sources
    return analysis.fit_key, project.loss, project.settings, project.objects, project.map_regions, marks


def _findings(analysis: Analysis, study: Study) -> Findings:
    made_with = _decisions(analysis) if study.model == analysis.mapper().digest else None
    return Findings(
        study, analysis.project, made_with, list(summary_table(analysis.project, study)), ranked=study.ranked
    )
