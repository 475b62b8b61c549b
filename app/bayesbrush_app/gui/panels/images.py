"""The project's images, the plane on view, and how they are displayed."""

import math
from collections import Counter
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QFormLayout, QSpinBox, QWidget

from bayesbrush.io.export.render import shown_bands
from bayesbrush.project import edits
from bayesbrush_app.gui.commands.files import Files
from bayesbrush_app.gui.commands.importing import Importing
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets import dialogs
from bayesbrush_app.gui.widgets.basic import Choice, Listing, Note, button, column, row, slider

_CLIPS = {"": "Usual", "0": "Darkest to brightest", "0.5": "Clip 0.5%", "2": "Clip 2%", "5": "Clip 5%"}
_GAMMA_STEPS = 20  # slider steps that double the gamma


class ImagesPanel(QWidget):
    def __init__(self, workspace: Workspace, importing: Importing, files: Files) -> None:
        super().__init__()
        self._workspace, self._importing = workspace, importing
        self.table, self.about = Listing("Images"), Note()
        self.table.itemSelectionChanged.connect(self._selected)
        self.add = button(
            "Add…", "Add images; strokes on all of them train one classifier", importing.ask_images, "plus"
        )
        self.remove = button("", "Remove this image and its strokes", self._remove, "trash-can-outline")
        self.plane = button("Plane…", "Choose the Z slice or time point", self._ask_plane, "layers-outline")
        self.relink = button("Find…", "Look for images that have moved", files.relink, "link-variant")
        self.bands = [
            Choice(f"The band shown as {name}", self._bands_chosen) for name in ("red or grey", "green", "blue")
        ]
        self.contrast = Choice("The display's contrast. It never affects the model.", self._clip_chosen, _CLIPS)
        self.brightness = slider(
            "The display's gamma. It never affects the model.", -2 * _GAMMA_STEPS, 2 * _GAMMA_STEPS
        )
        self.brightness.valueChanged.connect(
            lambda value: self._display(self.brightness, gamma=2 ** (value / _GAMMA_STEPS))
        )
        self._form = form = QFormLayout()
        controls = (*self.bands, self.contrast, self.brightness)
        for label, control in zip(("Red", "Green", "Blue", "Contrast", "Brightness"), controls, strict=True):
            form.addRow(label, control)
        self.setLayout(column(self.table, row(self.add, self.remove, self.plane, self.relink, None), self.about, form))
        workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        workspace = self._workspace
        project, entry, image, found = workspace.project, workspace.entry, workspace.image, workspace.analysis.images
        with QSignalBlocker(self.table):
            names = Counter(e.name for e in project.images)
            titles = (f"{e.path.parent.name}/" * (names[e.name] > 1) + e.name for e in project.images)
            rows = [
                (title + " (not found)" * (e.id not in found), f"{len(e.labels):,}")
                for title, e in zip(titles, project.images, strict=True)
            ]
            self.table.fill(("Image", "Labelled"), rows)
            if entry and entry.id:
                self.table.setCurrentCell([e.id for e in project.images].index(entry.id), 0)
        self.remove.setEnabled(bool(entry and entry.id))
        self.plane.setVisible(bool(image and image.metadata.plane_axes))
        self.relink.setVisible(len(found) < len(project.images))
        for control in (*self.bands, self.contrast, self.brightness):
            control.setEnabled(image is not None)
        if image is None:
            self.about.say("" if entry else "Add an image to classify it with these samples.")
            return
        self.about.say(
            " ".join(
                [f"{image.shape[1]:,} × {image.shape[0]:,} pixels, {image.channels.describe()}.", *image.metadata.notes]
            )
        )
        display, bands = project.display, {str(band): name for band, name in enumerate(image.channels.names)}
        shown = [*map(str, shown_bands(len(bands), display)), "", ""]
        for place, choice in enumerate(self.bands):
            choice.offer(({"": "None: show grey"} if place else {}) | bands, shown[place])
            self._form.setRowVisible(choice, len(bands) > 1)
        self.contrast.select("" if display.clip is None else f"{display.clip:g}")
        with QSignalBlocker(self.brightness):
            self.brightness.setValue(round(_GAMMA_STEPS * math.log2(display.gamma)))

    def _selected(self) -> None:
        for index in self.table.selectedIndexes()[:1]:
            self._workspace.show_image(self._workspace.project.images[index.row()].id)

    def _remove(self) -> None:
        if entry := self._workspace.entry:
            self._workspace.edit("removal of an image", lambda project: edits.remove_image(project, entry.id))

    def _ask_plane(self) -> None:
        workspace = self._workspace
        if not ((entry := workspace.entry) and (image := workspace.image)):
            return
        boxes = {
            axis: QSpinBox(minimum=1, maximum=size, suffix=f" of {size}")
            for axis, size in image.metadata.plane_axes.items()
        }
        for axis, box in boxes.items():
            box.setValue(entry.plane.get(axis, 0) + 1)
        if dialogs.fill_in(
            self, "Plane", "The plane to show. It joins the project when you paint on it.", list(boxes.items())
        ):
            workspace.show_plane({axis: box.value() - 1 for axis, box in boxes.items()})

    def _bands_chosen(self, value: str) -> None:
        red, green, blue = (choice.value for choice in self.bands)
        grey = not value or not (green or blue)
        self._display(None, bands=(int(red),) if grey else (int(red), int(green or red), int(blue or red)))

    def _clip_chosen(self, value: str) -> None:
        self._display(None, clip=float(value) if value else None)

    def _display(self, gesture: object, **changes: Any) -> None:
        self._workspace.edit("change of display", lambda p: replace(p, display=replace(p.display, **changes)), gesture)
