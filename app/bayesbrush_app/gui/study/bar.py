"""A line above the image, once there is a run or something to say: how far to trust this image, and what to do next."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from bayesbrush._util.words import counted
from bayesbrush.batch.study import Row
from bayesbrush.batch.summary import about_warnings
from bayesbrush.evaluation.review import Review
from bayesbrush.project.document import ProjectImage
from bayesbrush_app.gui.state.study import StudyState
from bayesbrush_app.gui.state.worker import Priority
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Note, button, column, row, tip


class StudyBar(QWidget):
    sheet_wanted = Signal(bool)
    run_wanted = Signal()

    def __init__(self, workspace: Workspace, study: StudyState) -> None:
        super().__init__()
        self._workspace, self._study = workspace, study
        self._lane = workspace.workers.lane(priority=Priority.BACKGROUND)
        self._review: Review | None = None  # of the open image, while it has no strokes
        self._reviewed: object = None
        self._on_sheet = self._needed = False
        self.words = Note()
        self.words.setWordWrap(False)  # a change of height would move the image under the brush
        self.sheet = button("Review", "", lambda: self.sheet_wanted.emit(not self._on_sheet), "view-grid-outline")
        self.previous = button(
            "Previous image", "The one before it in the review", partial(self._visit, -1), "arrow-left"
        )
        self.next = button("Next image", "The next least trustworthy one", partial(self._visit, 1), "arrow-right")
        self.again = button("Run again", "Redo what has changed", self._run_again, "refresh")
        self.adapt = button(
            "Allow for lighting",
            "Correct each image's exposure and colour balance. Leave it off if brightness is what you measure.",
            self._allow_for_lighting,
            "white-balance-sunny",
        )
        self.setLayout(
            column(line := row(self.sheet, self.previous, self.next, self.words, self.adapt, self.again), margin=2)
        )
        line.setStretch(3, 1)
        workspace.changed.connect(self._follow_image)
        workspace.replaced.connect(self._forget)
        for signal in (study.changed, study.judged):
            signal.connect(self._refresh)

    def set_on_sheet(self, on_sheet: bool) -> None:
        self._on_sheet = on_sheet
        self._refresh()

    def _forget(self) -> None:
        self._needed = False

    def _follow_image(self) -> None:
        analysis, entry, project = self._workspace.analysis, self._workspace.entry, self._workspace.project
        painted = {other.source for other in project.images if len(other.labels)}
        if not (entry and self._workspace.image and painted and entry.source not in painted):
            self._lane.cancel()
            self._review = self._reviewed = None
        elif self._reviewed != (key := (analysis.fit_key, project.settings, entry.content)):
            self._review, self._reviewed = None, key
            self._lane.submit(lambda: analysis.review(entry), self._show_review, lambda _: None)
        self._refresh()

    def _show_review(self, review: Review) -> None:
        self._review = review
        self._refresh()

    def _refresh(self) -> None:
        findings, review = self._study.findings, None if self._on_sheet else self._review
        entry, sentences, lit_otherwise = self._workspace.entry, [], bool(review and review.lighting_shift)
        self._needed |= bool(findings or (review and review.warnings))
        if findings and not self._study.is_current:
            sentences.append("The project or a file has changed since the run.")
        if entry and not self._on_sheet:
            sentences.append(f"{entry.name}: {review.reason}." if review else entry.name)
        if findings and self._on_sheet:
            reviews = [each.result.review for each in findings.ranked]
            flagged = sum(bool(each.warnings) for each in reviews)
            sentences.append(f"{counted(len(reviews), 'image')} in the run. {about_warnings(flagged)}")
            if shifted := sum(each.lighting_shift for each in reviews):
                sentences.append(f"The lighting differs in {shifted:,}.")
                lit_otherwise = True
        self.words.say(" ".join(sentences))
        self.words.setToolTip(tip(self.words.text()))
        self.sheet.setText("Back to the image" if self._on_sheet else "Review the run")
        self.sheet.setAccessibleName(self.sheet.text())
        self.sheet.setVisible(bool(findings))
        self.again.setVisible(bool(findings))
        for control, direction in (self.previous, -1), (self.next, 1):
            control.setVisible(not self._on_sheet and self._beside(direction) is not None)
        self.adapt.setVisible(lit_otherwise and not self._workspace.project.settings.adapts)
        self.setVisible(self._needed)

    def _beside(self, direction: int) -> Row | None:
        ranked, entry = self._study.findings.ranked if self._study.findings else [], self._workspace.entry
        rank = max((each.rank for each in ranked if entry and _shows(each, entry)), default=0) + direction
        return ranked[rank - 1] if 1 <= rank <= len(ranked) else None

    def _visit(self, direction: int) -> None:
        if wanted := self._beside(direction):
            self._study.visit(wanted, self._refresh)

    def _run_again(self) -> None:
        if self._study.can_repeat:
            self._study.repeat()
        else:
            self.run_wanted.emit()

    def _allow_for_lighting(self) -> None:
        if not self._workspace.change_settings(adapt=True) and self._on_sheet:
            self._run_again()


def _shows(result: Row, entry: ProjectImage) -> bool:
    path, series = result.key
    same_file = path == entry.path and series in (None, entry.reading.series)
    return same_file and any(plane.plane == entry.plane for plane in result.result.planes)
