"""The image, with what a stack adds around it."""

from functools import partial

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from bayesbrush.data.axes import depth_axis
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.commands.calibrating import Calibrating
from bayesbrush_app.gui.stack.sections import Sections
from bayesbrush_app.gui.stack.sliders import PlaneSliders
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.gui.widgets.basic import Note, button, column, row


class Stage(QWidget):
    def __init__(self, workspace: Workspace, results: Results, canvas: Canvas, calibrating: Calibrating) -> None:
        super().__init__()
        self._workspace = workspace
        self.sections, self.sliders = Sections(workspace, results, canvas), PlaneSliders(workspace)
        self.give_spacing = button(
            "Give the spacing…", "Type the distance between planes", partial(calibrating.ask_size, for_spacing=True)
        )
        self.question = QWidget()
        note = Note("How far apart are the planes? The map and its volumes depend on it.", warning=True)
        self.question.setLayout(line := row(note, self.give_spacing))
        line.setStretch(0, 1)
        grid = QGridLayout()
        grid.setSpacing(2)
        grid.addWidget(canvas, 0, 0)
        grid.addWidget(self.sections.yz, 0, 1)
        grid.addWidget(self.sections.xz, 1, 0)
        self.setLayout(layout := column(grid, self.sliders, self.question, margin=0))
        layout.setStretch(0, 1)
        workspace.changed.connect(self._refresh)

    def resizeEvent(self, event: QResizeEvent) -> None:
        for view in (self.sections.xz, self.sections.yz):
            view.set_thickness(min(self.width(), self.height()) // 6)

    def _refresh(self) -> None:
        image = self._workspace.image
        axes, size = (image.metadata.plane_axes, image.metadata.pixel_size) if image else ({}, None)
        self.sliders.setVisible(bool(axes))
        self.question.setVisible(depth_axis(axes) is not None and not (size and size.depth))
