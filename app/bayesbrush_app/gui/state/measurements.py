"""The areas, regions and objects of the current image, and on request the volumes of its stack."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.measure.objects.kinds import sort_objects
from bayesbrush.measure.survey import Survey, Volume, survey, with_objects
from bayesbrush.predict.class_map import ClassMap
from bayesbrush.project.document import Project
from bayesbrush.project.marks import Marks
from bayesbrush_app.gui.state.results import Results
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.worker import publish
from bayesbrush_app.gui.state.workspace import Workspace


class Measurements(QObject):
    changed = Signal()
    stack_toggled = Signal(bool)

    def __init__(self, workspace: Workspace, results: Results, tasks: Tasks) -> None:
        super().__init__(workspace)
        self._workspace, self._results, self._tasks, self._lane = workspace, results, tasks, workspace.workers.lane()
        self.survey: Survey | None = None  # of the present map. After an edit to regions or objects, the last one
        self.problem = ""
        self._key: object = None
        self._volumes: tuple[object, list[Volume]] | None = None
        self._stack_wanted = False
        workspace.changed.connect(self._refresh)
        results.counted.connect(self._refresh)

    @property
    def busy(self) -> bool:
        return self._lane.busy

    @property
    def exported_map(self) -> ClassMap | None:
        """After any sieve. None while it is not that of the project as it stands."""
        return self.survey.exported_map if self.survey and self._results.current and not self.busy else None

    @property
    def whole_stack(self) -> bool:
        """Whether the user has asked for the whole stack, so that areas, checks and exports are all of that."""
        image = self._workspace.image
        return self._stack_wanted and bool(image and image.stack)

    def want_whole_stack(self, wanted: bool) -> None:
        self._stack_wanted = wanted
        self.stack_toggled.emit(wanted)
        if wanted:
            self.measure_stack()

    @property
    def volumes(self) -> list[Volume] | None:
        """The current stack at each time, if it has been measured as the project now stands."""
        return self._volumes[1] if self._volumes and self._volumes[0] == self._stack_key() else None

    def measure_stack(self, then: Callable[[list[Volume]], object] | None = None) -> None:
        """Classify every plane, with a progress bar, unless `volumes` is at hand."""
        analysis, entry, key = self._workspace.analysis, self._workspace.entry, self._stack_key()

        def done(volumes: list[Volume]) -> None:
            self._volumes = key, volumes
            self.changed.emit()
            if then:
                then(volumes)

        if self.volumes is not None:
            done(self.volumes)
        elif entry:
            self._tasks.run("Classifying every plane", lambda: analysis.survey_stack(entry), done)

    def _choices(self) -> object:
        project, entry = self._workspace.project, self._workspace.entry
        marks = Marks.of(project, entry) if entry else None
        measuring = project.objects_for(), project.map_regions, project.ratios, project.area_unit
        return project.classes, project.added_actions, measuring, marks, sorting_choices(project)

    def _stack_key(self) -> object:
        entry = self._workspace.entry
        project, fit = self._workspace.project, self._workspace.analysis.fit_key
        return fit, project.loss, project.touch_up_sources, entry and entry.source, self._choices()

    def _refresh(self) -> None:
        project, entry, image = self._workspace.project, self._workspace.entry, self._workspace.image
        class_map, earlier, analysis = self._results.class_map, self.survey, self._workspace.analysis
        is_current = self._results.current
        key = class_map, image, self._choices(), bool(project.objects.class_ids) and is_current
        if key == self._key:
            return
        self._key, self.problem = key, ""
        if class_map is None or entry is None or image is None or (earlier and earlier.class_map is not class_map):
            self.survey = None
        if class_map is None or entry is None or image is None:
            self._lane.cancel()
        else:

            def work() -> Survey:
                marks = Marks.of(project, entry)
                try:
                    found = survey(project, image, marks, class_map, earlier)
                except BayesBrushError as error:  # about regions from the map; the areas need none
                    publish(self._refused, str(error))
                    found = survey(replace(project, map_regions=None), image, marks, class_map, earlier)
                found = replace(found, touched_up=len(entry.touch_ups or ()))
                if project.objects.class_ids and found.segmentation is None:
                    publish(self._arrived, found)  # the areas need not wait for the objects
                is_new = earlier is None or earlier.class_map is not class_map
                typical = (analysis.with_typical_objects() if is_current else analysis.with_known_examples).project
                unsorted = replace(found.project, kinds=(), typical_objects=typical.typical_objects)
                found = with_objects(replace(found, project=unsorted))
                if not project.kinds or found.objects is None:
                    return replace(found, project=replace(found.project, kinds=project.kinds))
                if is_new:
                    publish(self._arrived, found)  # nor the objects for the examples of other images
                taught = analysis.with_examples(at_hand=[found.objects]) if is_current else analysis.with_known_examples
                return replace(
                    found, project=taught.project, objects=sort_objects(found.objects, taught.project, marks)
                )

            self._lane.submit(work, self._arrived, self._failed)
        self.changed.emit()

    def _arrived(self, found: Survey) -> None:
        self.survey = found
        self.changed.emit()

    def _failed(self, problem: str) -> None:
        """The objects that are in view were found under other choices, so they go."""
        self.survey = self.survey and replace(self.survey, objects=None)
        self._refused(problem)

    def _refused(self, problem: str) -> None:
        self.problem = problem
        self.changed.emit()


def sorting_choices(project: Project) -> object:
    """What the user has said that decides the kinds of objects, beside the model."""
    labelled = [(Marks.of(project, entry), entry.touch_ups) for entry in project.images if entry.kind_labels]
    return project.kinds, project.kind_loss, project.thresholds, labelled
