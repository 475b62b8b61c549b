"""The XZ section under the image and the YZ section beside it, through the pointer."""

from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtWidgets import QApplication

from bayesbrush._util.boxes import CELL, Box
from bayesbrush._util.cache import ByteCache
from bayesbrush._util.threads import give_way
from bayesbrush.data.axes import depth_axis
from bayesbrush.data.image import Block
from bayesbrush.io.export.render import Stretch, palette
from bayesbrush.model.features.store import FeatureStore
from bayesbrush.predict.predictor import Predictor
from bayesbrush.predict.sections import StackMap, cut, depths_shown, is_large, lines_through
from bayesbrush_app.gui.canvas.canvas import Canvas
from bayesbrush_app.gui.canvas.layer import packed, to_qimage
from bayesbrush_app.gui.stack.section_view import Drawn, SectionView
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.worker import Priority
from bayesbrush_app.gui.state.workspace import Workspace

_CUT_BYTES = 32 * 2**20
_BREATHER = 0.3  # seconds


class Sections(QObject):
    """The picture and a preview come at once. The true map follows, and is kept while the model stands."""

    def __init__(self, workspace: Workspace, results: Results, canvas: Canvas) -> None:
        super().__init__(canvas)
        self._workspace, self._results = workspace, results
        self.xz, self.yz = (SectionView(canvas, beside, self._go_to) for beside in (False, True))
        self._cutting, self._classifying = (
            workspace.workers.lane(),
            workspace.workers.lane(priority=Priority.BACKGROUND),
        )
        self._cuts = ByteCache(_CUT_BYTES)
        self.wanted = True
        self._point: tuple[int, int] | None = None
        self._map: StackMap | None = None
        self._map_key: object = None
        self._cells_key: object = None
        canvas.installEventFilter(self)
        canvas.hovered.connect(self._hovered)
        for signal in (workspace.changed, results.refitted, results.counted):
            signal.connect(self._refresh)

    @property
    def axis(self) -> str | None:
        image = self._workspace.image
        return depth_axis(image.metadata.plane_axes) if image else None

    def set_wanted(self, wanted: bool) -> None:
        self.wanted = wanted
        self._refresh()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Paint:  # the image has moved, or its overlay has changed
            self.xz.update()
            self.yz.update()
        return False

    def _hovered(self, point: tuple[int, int] | None) -> None:
        held = QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
        if point and point != self._point and not held:
            self._point = point
            self._refresh()

    def _go_to(self, share: float) -> None:
        entry, image = self._workspace.entry, self._workspace.image
        if entry and image and (axis := self.axis):
            count = image.metadata.plane_axes[axis]
            self._workspace.show_plane(entry.plane | {axis: min(max(int(share * count), 0), count - 1)})

    def _refresh(self) -> None:
        workspace, axis, views = self._workspace, self.axis, (self.xz, self.yz)
        analysis, entry, image, fitted = workspace.analysis, workspace.entry, workspace.image, self._results.fitted
        for view in views:
            view.setVisible(self.wanted and axis is not None)
        if not (self.wanted and axis and entry and image):
            self._cutting.cancel()
            self._classifying.cancel()
            self.xz.drawn = self.yz.drawn = self._map = self._map_key = self._cells_key = None
            return
        bounds, count, project = image.bounds, image.metadata.plane_axes[axis], analysis.project
        x, y = (
            self._point if self._point and bounds.holds(*self._point[::-1]) else (bounds.right // 2, bounds.bottom // 2)
        )
        lines, depths = lines_through(x, y, bounds), depths_shown(count, bounds)
        self.xz.level = self.yz.level = (entry.plane.get(axis, 0) + 0.5) / count
        self._follow_model(axis)
        self._classify(depths, sorted({cell for line in lines for cell in line.tiles(CELL, bounds)}))
        stack_map, predictor = self._map, fitted.predictor if fitted else None

        def draw(block: Block, line: Box) -> Drawn:
            picture = to_qimage(packed(Stretch.of(image, project.display)(block)))
            actions = stack_map.along(line, depths, bounds) if stack_map else None
            preview = actions is None and predictor is not None
            if actions is None and predictor and stack_map:
                actions = predictor.pixel_posteriors(block).actions(stack_map.loss)
            colours = packed(palette(project))
            colours[[0, *(category.id for category in project.categories.values() if not category.visible)]] = 0
            return Drawn(picture, None if actions is None else to_qimage(colours.take(actions)), actions, preview)

        volume = entry.at_plane(entry.plane | {axis: 0}).content
        slow = is_large(depths, bounds) and not all((volume, line) in self._cuts for line in lines)

        def work() -> list[Drawn]:
            if slow:
                give_way(_BREATHER)  # until the pointer rests
            planes = [image.at_plane(entry.plane | {axis: depth}) for depth in depths]
            return [draw(self._cuts.get((volume, line), partial(cut, planes, line)), line) for line in lines]

        def done(found: list[Drawn]) -> None:
            for view, drawn, title in zip(views, found, (f"XZ  y {y}", f"YZ\nx {x}"), strict=True):
                view.drawn, view.title = drawn, title
                view.update()

        self._cutting.submit(work, done, workspace.said.emit, patient=not slow)

    def _follow_model(self, axis: str) -> None:
        entry, fitted, project = self._workspace.entry, self._results.fitted, self._workspace.project
        if entry is None or fitted is None:
            self._map = self._map_key = None
            return
        stack = entry.at_plane(entry.plane | {axis: 0}).content, project.pixel_size_of(entry)
        key = fitted.model, project.loss, project.touch_up_sources, stack
        if key == self._map_key:
            return
        # Features of their own, or a whole stack's would push out those of the view.
        analysis, mapper, features = (
            self._workspace.analysis,
            self._workspace.analysis.mapper(fitted.model),
            FeatureStore(),
        )

        def predictor_at(depth: int) -> Predictor:
            return mapper.predictor(analysis.image(entry.at_plane(entry.plane | {axis: depth})), entry.name, features)

        self._map, self._map_key = StackMap(predictor_at, mapper.loss), key

    def _classify(self, depths: list[int], cells: list[Box]) -> None:
        # The plane in view comes first. What was classified so far is kept, so this loses little by stopping.
        stack_map = None if self._results.busy else self._map
        if (key := (stack_map, cells)) == self._cells_key:
            return
        self._cells_key = key
        self._classifying.cancel()
        if stack_map is None:
            return

        def work() -> None:
            give_way(_BREATHER)
            stack_map.classify(depths, cells)

        self._classifying.submit(work, lambda _: self._refresh(), self._workspace.said.emit)
