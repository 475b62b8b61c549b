"""What the canvas says about itself: what to do next, and what its colours mean."""

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter

from bayesbrush.io.export.render import HEAT
from bayesbrush_app.gui.canvas.layer import packed, to_qimage
from bayesbrush_app.gui.canvas.looks import worst_risk
from bayesbrush_app.gui.canvas.overlay import OverlayLayer
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.workspace import Workspace

PLATE = QColor(0, 0, 0, 185)
_SCALE_WIDTH = 110


def caption_for(workspace: Workspace, results: Results, overlay: OverlayLayer) -> str:
    project = workspace.project
    if (entry := workspace.entry) and workspace.image is None:
        if workspace.analysis.has_image(entry):
            return workspace.image_problem or f"Opening {entry.name}…"
        return f"{entry.name} was not found. Use “Find…” on the Images tab."
    if results.problem:
        return results.problem
    if not project.sample_counts.any():
        # What was assumed of the file is best corrected before any stroke is made on it.
        notes = " ".join(workspace.image.metadata.notes) if workspace.image else ""
        advice = "Choose a class on the left, then click or paint on an example of it."
        return f"{advice}\n\n{notes} To overrule a file, choose File ▸ Read as." if notes else advice
    if not results.live and not results.current:
        return "Live update is off, so the map is out of date. Press L."
    if (project.sample_counts > 0).sum() == 1:
        return "Now choose another class, and mark an example of that."
    if overlay.caption:
        return overlay.caption
    return " ".join(results.fitted.warnings) if results.fitted else ""


def draw_caption(painter: QPainter, area: QRect, text: str) -> None:
    if text:
        flags = Qt.AlignmentFlag.AlignHCenter | Qt.TextFlag.TextWordWrap
        box = painter.boundingRect(area.adjusted(24, 14, -24, 0), flags, text)
        painter.fillRect(box.adjusted(-10, -5, 10, 5), PLATE)
        painter.setPen(QColor("white"))
        painter.drawText(box, flags, text)


def draw_scale(painter: QPainter, area: QRect, workspace: Workspace, results: Results, mode: str) -> None:
    if mode not in ("posterior", "risk") or results.fitted is None or workspace.class_id is None:
        return
    project, metrics = workspace.project, painter.fontMetrics()
    name = "Risk" if mode == "risk" else f"P({project.categories[workspace.class_id].name[:30]})"
    start, end = f"{name}  0", f"{worst_risk(results.fitted.loss_in(project)):.2g}" if mode == "risk" else "1"
    lead = metrics.horizontalAdvance(start) + 6
    box = QRect(
        16,
        area.bottom() - metrics.height() - 12,
        lead + _SCALE_WIDTH + metrics.horizontalAdvance(end) + 6,
        metrics.height(),
    )
    painter.fillRect(box.adjusted(-6, -4, 6, 4), PLATE)
    painter.drawImage(QRect(box.left() + lead, box.top(), _SCALE_WIDTH, box.height()), to_qimage(packed(HEAT)[None]))
    painter.setPen(QColor("white"))
    painter.drawText(box, Qt.AlignmentFlag.AlignLeft, start)
    painter.drawText(box, Qt.AlignmentFlag.AlignRight, end)
