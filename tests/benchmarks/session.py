"""The real window, driven by a script, with a watch on how long its thread is ever kept from events."""

import os
import tempfile
import time

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

from PySide6.QtCore import QEventLoop, QSettings, QStandardPaths, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from bayesbrush_app.gui.shell.window import MainWindow


class Session:
    def __init__(self, size=(1366, 740)):
        self.application = QApplication.instance() or QApplication([])
        QStandardPaths.setTestModeEnabled(True)
        self._home = tempfile.TemporaryDirectory()
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, self._home.name)
        self.window = MainWindow()
        self.workspace, self.canvas = self.window.workspace, self.window.canvas
        self.window.showNormal()
        self.window.resize(*size)
        self.longest_stall, self._last_tick = 0.0, time.perf_counter()
        self._pulse = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        self._pulse.timeout.connect(self._tick)
        self._pulse.start()

    def wait_until(self, holds):
        while not holds():
            self.application.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def pause(self, seconds):
        until = time.perf_counter() + seconds
        self.wait_until(lambda: time.perf_counter() > until)

    def settle(self):
        self.application.processEvents()
        self.wait_until(lambda: not self.workspace.workers.busy)
        self.application.processEvents()

    def overlay_is_current(self):
        return self.window.results.current and not self.canvas.overlay.lane.busy and not self.workspace.labelling.busy

    def seconds_to_overlay(self, action):
        """From the action to the whole overlay painted."""
        start = time.perf_counter()
        action()
        self.wait_until(self.overlay_is_current)
        self.canvas.repaint()
        return time.perf_counter() - start

    def stroke(self, start, end):
        """Between two points of the image."""
        first, last = (self.canvas.view.to_screen(*point).toPoint() for point in (start, end))
        QTest.mousePress(self.canvas, Qt.MouseButton.LeftButton, pos=first)
        QTest.mouseMove(self.canvas, last)
        QTest.mouseRelease(self.canvas, Qt.MouseButton.LeftButton, pos=last)

    def watch_stalls(self):
        self.longest_stall, self._last_tick = 0.0, time.perf_counter()

    def close(self):
        self._pulse.stop()
        self.workspace.saved = self.workspace.project
        self.window.close()
        self.application.processEvents()

    def _tick(self):
        now = time.perf_counter()
        self.longest_stall, self._last_tick = max(self.longest_stall, now - self._last_tick), now
