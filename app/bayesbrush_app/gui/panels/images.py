"""The project's images."""

from collections import Counter

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from bayesbrush._util.words import listed
from bayesbrush.project import edits
from bayesbrush_app.gui.commands.files import Files
from bayesbrush_app.gui.commands.importing import Importing
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Listing, Note, button, column, row


class ImagesPanel(QWidget):
    def __init__(self, workspace: Workspace, importing: Importing, files: Files) -> None:
        super().__init__()
        self._workspace = workspace
        self.table, self.about, self.missing = Listing("Images"), Note(), Note(warning=True)
        self.table.itemSelectionChanged.connect(self._selected)
        self.add = button(
            "Add…", "Add images; strokes on all of them train one classifier", importing.ask_images, "plus"
        )
        self.remove = button("", "Remove this image and its strokes", self._remove, "trash-can-outline")
        self.relink = button("Find…", "Look for images that have moved", files.relink, "link-variant")
        self.read_as = button(
            "Read as…",
            "Overrule the file's series, axes, alpha or no-data, or add bands or a mask",
            importing.ask_reading,
        )
        buttons = row(self.add, self.remove, self.read_as, self.relink, None)
        self.setLayout(column(self.table, self.missing, buttons, self.about))
        workspace.changed.connect(self._refresh)

    def _refresh(self) -> None:
        workspace = self._workspace
        project, entry, image, found = workspace.project, workspace.entry, workspace.image, workspace.analysis.images
        with QSignalBlocker(self.table):
            names, rows = Counter(e.name for e in project.images), []
            for each in project.images:
                title = f"{each.path.parent.name}/{each.name}" if names[each.name] > 1 else each.name
                rows.append((title if each.id in found else f"{title} (not found)", f"{len(each.labels):,}"))
            self.table.fill(("Image", "Labelled"), rows)
            if entry and entry.id:
                self.table.setCurrentCell([e.id for e in project.images].index(entry.id), 0)
        self.remove.setEnabled(bool(entry and entry.id))
        missing = [each.name for each in workspace.analysis.missing]
        self.missing.say(f"Missing or changed: {listed(missing)}." if missing else "")
        self.relink.setVisible(bool(missing))
        self.read_as.setEnabled(bool(image and entry and not entry.embedded))
        if image is None:
            self.about.say("" if entry else "Add an image to classify it with these samples.")
            return
        self.about.say(
            " ".join(
                [f"{image.shape[1]:,} × {image.shape[0]:,} pixels, {image.channels.describe()}.", *image.metadata.notes]
            )
        )

    def _selected(self) -> None:
        for index in self.table.selectedIndexes()[:1]:
            self._workspace.show_image(self._workspace.project.images[index.row()].id)

    def _remove(self) -> None:
        if entry := self._workspace.entry:
            self._workspace.edit("removal of an image", lambda project: edits.remove_image(project, entry.id))
