"""What a check of the map found: corrected areas, precision and recall, or the matrix."""

from PySide6.QtWidgets import QWidget

from bayesbrush.data.calibration import PixelSize
from bayesbrush.evaluation.map_check import CheckEstimate, Interval, Truth
from bayesbrush.project.document import Project
from bayesbrush_app.gui.widgets.basic import Choice, Listing, column
from bayesbrush_app.gui.widgets.confusion_matrix import show_confusion, summary
from bayesbrush_app.gui.widgets.matrix import Matrix
from bayesbrush_app.wording import UNKNOWN, area_unit, number, percent, with_interval

_VIEWS = {"areas": "Areas", "classes": "Precision and recall", "matrix": "Matrix"}


class CheckFigures(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.areas, self.classes = Listing("Corrected areas"), Listing("Checked precision and recall")
        self.matrix = Matrix("Checked confusion matrix")
        self.view = Choice("What to show", lambda _: self._turn(), _VIEWS)
        self.view.setSizeAdjustPolicy(Choice.SizeAdjustPolicy.AdjustToContents)
        self.setLayout(column(self.areas, self.classes, self.matrix, margin=0))
        self._turn()

    def show_estimate(self, project: Project, found: CheckEstimate, unit: str, each: float) -> str:
        """`each` is one pixel in that unit. Returns what to say of the figures."""
        rows = [
            (
                category,
                "background" if category.background else _ranged(found.shares.get(category.id)),
                _ranged(found.pixels.get(category.id), each),
            )
            for category in project.classes
        ]
        self.areas.fill(("Corrected", "Share (95%)", f"{unit} (95%)"), rows, stretch=False)
        scores = [
            (c, _ranged(found.precision.get(c.id)), _ranged(found.recall.get(c.id)), number(points.sum()))
            for c, points in zip(project.classes, found.points, strict=False)
        ]
        self.classes.fill(("Class", "Precision (95%)", "Recall (95%)", "Points"), scores, stretch=False)
        show_confusion(self.matrix, project, found.confusion, "of class")
        if found.accuracy is None or self.view.value == "matrix":
            return f"{found.confusion.method}. {summary(found.confusion)}"
        return f"{found.confusion.method}. Accuracy {with_interval(found.accuracy)}."

    def show_truth(self, project: Project, scored: Truth, size: PixelSize | None) -> str:
        truth, pixels = scored.confusion, [(category, int(scored.pixels[category.id])) for category in project.classes]
        unit, each = area_unit(size, int(scored.pixels.sum()), project.area_unit)
        total = sum(count for category, count in pixels if not category.background)
        rows = [(c, percent(None if c.background or not total else n / total), number(n * each)) for c, n in pixels]
        self.areas.fill(("In the mask", "Share", unit), rows, stretch=False)
        scores = zip(project.classes, map(percent, truth.precision), map(percent, truth.recall), strict=False)
        self.classes.fill(("Class", "Precision", "Recall"), list(scores), stretch=False)
        show_confusion(self.matrix, project, truth, "of class")
        return f"{truth.method}. {summary(truth)}"

    def _turn(self) -> None:
        for name, table in zip(_VIEWS, (self.areas, self.classes, self.matrix), strict=True):
            table.setVisible(name == self.view.value)


def _ranged(interval: Interval | None, each: float | None = None) -> str:
    return with_interval(interval, each) if interval else UNKNOWN
