"""Showing a stain's density or a normalised difference in place of the channels. What is added is also measured."""

from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.indices import STAINS, Index, parse_difference
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Choice, button, row

_CHANNELS, _NEW = "", "\n"  # no index can have these names
_ABOUT = "It is (first − second) / (first + second). With near infrared and red, that is NDVI."


class IndexChoice(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.choice = Choice("What to show. A stain or a difference is measured too, like a channel", self._chosen)
        self.remove = button("", "Stop showing and measuring this", self._remove, "trash-can-outline")
        self.setLayout(row(self.choice, self.remove))
        workspace.changed.connect(self._refresh)

    def _offered(self) -> dict[str, Index]:
        project = self._workspace.project
        stains = STAINS if project.channels and len(project.channels.names) == 3 else ()
        return {index.name: index for index in (*stains, *project.objects.indices)}

    def _refresh(self) -> None:
        project = self._workspace.project
        titles = {name: name if each.bands else f"Density of {name}" for name, each in self._offered().items()}
        options = {_CHANNELS: "The channels", **titles, _NEW: "A normalised difference…"}
        self.choice.offer(options, project.display.index.name if project.display.index else _CHANNELS)
        self.remove.setVisible(project.display.index is not None)
        self.setVisible(bool(project.channels and len(project.channels.names) > 1))

    def _chosen(self, name: str) -> None:
        if name == _NEW:
            self._ask_difference()
            self._refresh()
        else:
            self._workspace.edit("change of display", lambda project: _showing(project, self._offered().get(name)))

    def _ask_difference(self) -> None:
        channels, name = self._workspace.project.channels, QLineEdit(placeholderText="such as NDVI")
        assert channels
        bands = {str(number): band for number, band in enumerate(channels.names, 1)}
        first, second = (Choice(hint, str, bands) for hint in ("The first band", "The second band"))
        second.select("2")

        def apply() -> str:
            typed = f"{name.text()}={first.value},{second.value}"
            return self._workspace.edit("new difference", lambda p: _showing(p, parse_difference(typed, channels)))

        dialogs.fill_in(
            self, "Normalised difference", _ABOUT, [("Name", name), ("First", first), ("Second", second)], apply
        )

    def _remove(self) -> None:
        def edit(project: Project) -> Project:
            return edits.set_indices(project, [i for i in project.objects.indices if i != project.display.index])

        self._workspace.edit("removal of a measure", edit)


def _showing(project: Project, index: Index | None) -> Project:
    if index and index not in project.objects.indices:
        project = edits.set_indices(project, [*project.objects.indices, index])
    return replace(project, display=replace(project.display, index=index))
