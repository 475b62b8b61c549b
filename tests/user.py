"""Drives the real window with mouse and key events, and answers its real dialogs."""

import threading
from collections import deque

import numpy as np
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, QSettings, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialogButtonBox, QFileDialog, QLineEdit, QListView, QMessageBox, QTabWidget

from bayesbrush.mapper import Mapper
from bayesbrush.project.training import Trainer
from bayesbrush_app.gui.commands import safety
from bayesbrush_app.gui.shell.window import MainWindow

LEFT = Qt.MouseButton.LeftButton
PATIENCE = 60_000


def users_at(qtbot, home, monkeypatch):
    QApplication.setOrganizationName("BayesBrush tests")
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(home))
    monkeypatch.setattr(safety, "data_folder", lambda: home)
    made = []

    def make():
        made.append(User(qtbot))
        return made[-1]

    yield make
    for user in made:
        user.leave()
    assert not [thread.name for thread in threading.enumerate() if thread.name.startswith("bayesbrush")]
    assert not [crash for user in made for crash in user.crashes]
    assert not [text for user in made for text in user.surprises]


class User:
    def __init__(self, qtbot):
        self.qtbot, self.window = qtbot, MainWindow()
        self.workspace, self.results, self.canvas = self.window.workspace, self.window.results, self.window.canvas
        self.answers, self.told, self.crashes, self.surprises = deque(), [], [], []
        self.workspace.workers.crashed.connect(self.crashes.append)
        self._watch = QTimer(self.window, interval=5)
        self._watch.timeout.connect(self._answer_dialog)
        self._watch.start()
        self.window.showNormal()
        self.window.resize(1366, 720)
        self._activate()

    @property
    def project(self):
        return self.workspace.project

    def leave(self):
        self._watch.stop()
        self.workspace.workers.close()
        self.window.safety.autosave.release()
        self.window.deleteLater()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def settle(self):
        QApplication.processEvents()
        while self.workspace.workers.busy:
            with self.qtbot.waitSignal(self.workspace.workers.idle, timeout=PATIENCE):
                pass
            QApplication.processEvents()
        self._answer_dialog()
        self._activate()
        assert not self.answers, "a dialog that was expected never came"

    def open(self, *paths, answers=()):
        self.command("Open…", list(paths), *answers)

    def example(self, title="Stained tissue"):
        self.command(title)

    def command(self, text, *answers):
        """A menu command. Each answer is for one dialog: a button's text, paths, or a function of the dialog."""
        self.answers.extend(answers)
        action = self.window.menus.actions[text]
        assert action.isEnabled()
        action.trigger()
        self.settle()

    def drop(self, *paths, answers=()):
        self.answers.extend(answers)
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        details = Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier
        for kind in (QDragEnterEvent, QDropEvent):
            QApplication.sendEvent(self.window, kind(QPointF(400, 300), *details))
        self.settle()

    def press(self, keys, *answers, wait=True):
        self.answers.extend(answers)
        QTest.keySequence(QApplication.focusWidget() or self.window, QKeySequence(keys))
        if wait:
            self.settle()

    def push(self, button, *answers):
        self.answers.extend(answers)
        self.show(button)
        assert button.isVisible()
        QTest.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))
        self.settle()

    def pick(self, button, text, *answers):
        """A command in a button's menu."""
        self.answers.extend(answers)
        self.show(button)
        action = next(action for action in button.menu().actions() if action.text() == text)
        assert button.isEnabled()
        assert action.isEnabled()
        action.trigger()
        self.settle()

    def show(self, widget):
        page = widget
        while page.parent():
            tabs = page.parent().parent()
            if isinstance(tabs, QTabWidget) and tabs.indexOf(page) >= 0:
                if tabs is self.window.panes.plots and not tabs.isVisible():
                    self.window.menus.actions["Plots"].trigger()
                if tabs is self.window.panes.drawer and not tabs.isVisible():
                    self.window.menus.actions["Tables"].trigger()
                QTest.mouseClick(tabs.tabBar(), LEFT, pos=tabs.tabBar().tabRect(tabs.indexOf(page)).center())
            page = page.parent()
        QApplication.processEvents()

    def choose(self, choice, value):
        self.show(choice)
        choice.showPopup()
        choice.view().setCurrentIndex(choice.model().index(choice.findData(value), 0))
        QTest.keyClick(choice.view(), Qt.Key.Key_Return)
        self.settle()

    def type(self, line, text):
        self.show(line)
        line.setFocus()
        line.selectAll()
        QTest.keyClick(line, Qt.Key.Key_Delete)
        QTest.keyClicks(line, text)
        QTest.keyClick(line, Qt.Key.Key_Return)
        self.settle()

    def click_cell(self, table, row, column):
        self.show(table)
        QTest.mouseClick(table.viewport(), LEFT, pos=table.visualRect(table.model().index(row, column)).center())
        table.setFocus()
        self.settle()

    def type_in_cell(self, table, row, column, text):
        self.click_cell(table, row, column)
        self.press("F2")
        self.type(table.findChild(QLineEdit), text)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)

    def at(self, x, y):
        return self.canvas.view.to_screen(x + 0.5, y + 0.5).toPoint()

    def click(self, x, y, wait=True):
        self.drag((x, y), wait=wait)

    def drag(self, *points, wait=True):
        self.canvas.setFocus()
        QTest.mousePress(self.canvas, LEFT, pos=self.at(*points[0]))
        for point in points[1:]:
            QTest.mouseMove(self.canvas, self.at(*point))
        QTest.mouseRelease(self.canvas, LEFT, pos=self.at(*points[-1]))
        if wait:
            self.settle()

    def hover(self, x, y):
        QTest.mouseMove(self.canvas, self.at(x, y))
        self.settle()

    def shown_map(self):
        """The action ids on screen, read back from the overlay's colours."""
        ids = {
            int(entry.colour[1:], 16) | 0xFF000000: entry.id
            for entry in self.project.categories.values()
            if entry.id < 256
        }
        found = np.zeros(self.workspace.image.shape[:2], np.uint8)
        for (window, step), picture in self.canvas.overlay.tiles.items():
            assert step == 1
            words = np.frombuffer(picture.constBits(), np.uint32).reshape(window.shape)
            for word, action_id in ids.items():
                found[window.slices()][words == word] = action_id
        return found

    def fresh_map(self):
        mapper = Mapper(self.project, Trainer().model(self.project, self.workspace.analysis.images))
        return mapper.predictor(self.workspace.image).whole_map(mapper.loss)

    def _activate(self):
        if self.window.isVisible() and QApplication.focusWindow() is not self.window.windowHandle():
            self.window.activateWindow()
            self.qtbot.waitUntil(lambda: QApplication.focusWindow() is self.window.windowHandle())

    def _answer_dialog(self):
        dialog = QApplication.activeModalWidget()
        if dialog is None or (not self.window.isAncestorOf(dialog) and dialog.parent().window() is not self.window):
            return
        if isinstance(dialog, QMessageBox):
            self.told.append(dialog.text())
            if len(dialog.buttons()) - bool(dialog.detailedText()) == 1:
                dialog.accept()
                return
        try:
            self._give(self.answers.popleft(), dialog)
        except Exception as error:  # left open, the dialog would hang the test
            about = self.told[-1] if isinstance(dialog, QMessageBox) else dialog.windowTitle()
            self.surprises.append(f"{about} ({error!r})")
            self.answers.clear()
            dialog.reject()

    def _give(self, answer, dialog):
        if callable(answer):
            self._watch.stop()  # an answer may wait for something in its dialog
            try:
                answer(dialog)
            finally:
                self._watch.start()
            dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok).click()
        elif isinstance(dialog, QFileDialog):
            paths = answer if isinstance(answer, list) else [answer]
            dialog.setDirectory(str(paths[0].parent))
            names = " ".join(f'"{path.name}"' for path in paths) if len(paths) > 1 else paths[0].name
            dialog.findChild(QListView, "listView").clearSelection()  # as typing would; it overrules the name
            dialog.findChild(QLineEdit, "fileNameEdit").setText(names)
            dialog.accept()
        else:
            next(button for button in dialog.buttons() if button.text() == answer).click()
