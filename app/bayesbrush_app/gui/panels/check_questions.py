"""Leading the user from point to point, blind, and taking each one's true class."""

from functools import partial

from PySide6.QtCore import QSize, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from bayesbrush.project.document import SKIPPED, ProjectImage
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.state.checking import Checking
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Note, button, column, row, swatch
from bayesbrush_app.gui.widgets.keys import key_name

_ZOOM = 6.0
_QUESTION = "what is the ringed pixel really? Press its number."


class Questions(QWidget):
    toggled = Signal()

    def __init__(self, workspace: Workspace, checking: Checking, canvas: Canvas) -> None:
        super().__init__()
        self._workspace, self._checking, self._canvas = workspace, checking, canvas
        self.asking = False
        self._asked: object = None
        self._ringed: tuple[ProjectImage, int, int] | None = None  # once the point that is asked about is on screen
        self._before = workspace.entry, canvas.view
        self.note, self.problem, self.answers = Note(), Note(warning=True), QListWidget()
        self.answers.itemClicked.connect(lambda item: self.answer(self.answers.row(item) + 1))
        self.answers.setIconSize(QSize(16, 16))
        self.skip = button("Skip (0)", "Leave this point out, if you cannot tell", partial(self.answer, 0))
        pause = button("Pause (Esc)", "The answers so far are kept", partial(self.set_asking, False))
        self.setLayout(column(self.note, self.problem, self.answers, row(self.skip, pause, None), margin=0))
        self.hide()
        checking.changed.connect(self._refresh)
        workspace.replaced.connect(self._forget)

    def set_asking(self, asking: bool) -> None:
        workspace, canvas, checking = self._workspace, self._canvas, self._checking
        if asking == self.asking:
            return
        self.asking = canvas.blind = asking
        self._asked, self._ringed, canvas.marks = None, None, []
        self.setVisible(asking)
        if asking:
            self._before = workspace.entry, canvas.view
            checking.choose(checking.scope)  # so that it holds on the other images too
            canvas.setFocus()
        else:
            checking.stop_locating()
            checking.write_beside_results()
            if checking.scope != "image" and (entry := self._before[0]):
                workspace.show(entry, self._look_as_before)
            else:
                self._look_as_before()
        canvas.update()
        self.toggled.emit()

    def answer(self, key: int) -> None:
        """The class with this number in the list; 0 skips. A point that has not been seen can only be skipped."""
        number, class_ids = self._checking.next_point, (SKIPPED, *self._workspace.project.class_ids)
        can_answer = self._ringed is not None or (key == 0 and bool(self.problem.text()))
        if self.asking and number is not None and key < len(class_ids) and can_answer:
            self._checking.answer(number, class_ids[key])

    def _forget(self) -> None:
        self._before = None, self._canvas.view
        self.set_asking(False)

    def _refresh(self) -> None:
        if not self.asking:
            return
        check, number, places = self._checking.check, self._checking.next_point, self._checking.places
        if check is None or number is None or not places:
            self.set_asking(False)
            return
        place, x, y = check.point(number, places)
        name = f", in {place.path.name}" if self._checking.scope in ("study", "change") else ""
        self.note.say(f"Point {number + 1} of {len(check.answers)}{name}: {_QUESTION} {key_name('Ctrl+Z')} goes back.")
        self.answers.clear()
        for key, category in enumerate(self._workspace.project.classes, 1):
            self.answers.addItem(QListWidgetItem(swatch(category.colour), f"{key}   {category.name}"))
        if self._asked != (asked := (number, place.path, place.plane, x, y)):
            self._asked, self._ringed, self._canvas.marks = asked, None, []
            self.problem.say("")
            self._checking.locate(place, partial(self._go_to, asked, x, y), self._cannot_show)
        elif self._ringed and self._is_shown(self._ringed[0]):  # back from a look at the next plane
            self._canvas.marks = [self._ringed[1:]]

    def _go_to(self, asked: object, x: int, y: int, entry: ProjectImage) -> None:
        def ring() -> None:
            if self._asked != asked:
                return
            if self._is_shown(entry):
                self._canvas.point_out(entry.id, [(x, y)], _ZOOM)
                self._ringed = entry, x, y
            else:
                self._cannot_show(self._workspace.image_problem or f"{entry.name} could not be opened.")

        self._workspace.show(entry, ring)

    def _is_shown(self, entry: ProjectImage) -> bool:
        current = self._workspace.entry
        return bool(self._workspace.image and current and current.content == entry.content)

    def _cannot_show(self, problem: str) -> None:
        self.problem.say(f"{problem} Skip this point, or pause.")

    def _look_as_before(self) -> None:
        canvas, view = self._canvas, self._before[1]
        if view.bounds == canvas.view.bounds:
            canvas.look(view.resized(canvas.view.size))
