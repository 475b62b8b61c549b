"""The commands that start a run, or open an earlier one."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from PySide6.QtWidgets import QWidget

from bayesbrush.batch.change import read_change
from bayesbrush_app.gui.state.change import ChangeState
from bayesbrush_app.gui.state.study import Request, StudyState
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.study.run_dialog import RunForm
from bayesbrush_app.gui.widgets import dialogs


class Running:
    def __init__(
        self, window: QWidget, workspace: Workspace, study: StudyState, change: ChangeState, tasks: Tasks
    ) -> None:
        self._window, self._workspace, self._study = window, workspace, study
        self._change, self._tasks = change, tasks

    def ask_run(self, dropped: Sequence[Path] = ()) -> None:
        if self._study.is_running:
            dialogs.tell(self._window, "A run is under way. Wait for it, or cancel it.")
        elif request := RunForm(self._workspace, self._proposal(dropped)).ask(self._window):
            self._study.run(request)

    def ask_results(self) -> None:
        if folder := dialogs.ask_folder(self._window, "A folder of results"):
            self._tasks.run(
                "Reading the results",
                lambda: read_change(folder),
                lambda change: self._change.show(folder, change, []) if change else self._study.open(folder),
            )

    def _proposal(self, dropped: Sequence[Path]) -> Request:
        """The last request, or else the open image's folder, with the results in a folder inside it."""
        findings, entry = self._study.findings, self._workspace.entry
        request = self._study.remembered or Request(extras=("stack",))
        inputs, output = request.inputs, request.output
        if dropped and tuple(map(str, dropped)) != inputs:
            inputs, output = tuple(map(str, dropped)), ""
        elif findings and str(findings.study.folder) != output:
            inputs, output = (str(findings.study.root),), str(findings.study.folder)
        elif not inputs and entry and entry.embedded is None:
            inputs = (str(entry.path.parent),)
        if inputs and not output:
            output = str(Path(inputs[0]) / "results")
        return msgspec.structs.replace(request, inputs=inputs, output=output)
