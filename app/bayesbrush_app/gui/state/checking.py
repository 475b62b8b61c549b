"""The random points of a map check: drawing them, finding them, and keeping their answers."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from bayesbrush._util.errors import BayesBrushError
from bayesbrush.batch.change import (
    CHECKED_CHANGE,
    change_signature,
    checked_change,
    draw_change_points,
    write_checked_change,
)
from bayesbrush.batch.checking import checked_rows, draw_study_points, write_checked_table
from bayesbrush.batch.study import group_key
from bayesbrush.batch.tables import CHECKED
from bayesbrush.data.reading import Reading
from bayesbrush.evaluation.map_check import CheckEstimate, estimate, regions_signature
from bayesbrush.io.tables.points import read_answers
from bayesbrush.project.document import UNANSWERED, MapCheck, Place, ProjectImage
from bayesbrush.project.edits import with_check
from bayesbrush_app.gui.state.change import ChangeState
from bayesbrush_app.gui.state.measurements import Measurements
from bayesbrush_app.gui.state.study import StudyState
from bayesbrush_app.gui.state.tasks import Tasks
from bayesbrush_app.gui.state.workspace import Workspace
from bayesbrush_app.wording import check_caution

Scope = Literal["image", "stack", "study", "change"]


class CheckResult(NamedTuple):
    check: MapCheck
    found: CheckEstimate | None  # None until every action on the map has an answer
    caution: str  # why it may not describe the present map


class Checking(QObject):
    """Each image has a check of its own. The project has one of a stack or of a study, and one of a change."""

    changed = Signal()
    estimated = Signal()

    def __init__(
        self, workspace: Workspace, study: StudyState, change: ChangeState, measurements: Measurements, tasks: Tasks
    ) -> None:
        super().__init__(workspace)
        self._estimating = workspace.workers.lane()
        self._outcome: CheckResult | None = None
        self.changed.connect(self._estimate)
        measurements.stack_toggled.connect(lambda wanted: self.choose("stack" if wanted else "image"))
        self._workspace, self._study, self._tasks = workspace, study, tasks
        self._change = change
        self._opening = workspace.workers.lane()
        self._chosen: Scope | None = None
        self._opened: dict[tuple[Path, Reading], ProjectImage] = {}
        workspace.replaced.connect(self._forget)
        workspace.changed.connect(self.changed)
        study.changed.connect(self.changed)
        change.changed.connect(self.changed)

    @property
    def scopes(self) -> list[Scope]:
        """Those that have points, or could have."""
        wider: list[Scope] = ["stack", "study", "change"]
        return ["image", *(scope for scope in wider if self._check_of(scope) or self._has_maps(scope))]

    @property
    def scope(self) -> Scope:
        """Until the user chooses, that of the points that the project has."""
        if self._chosen and self._chosen in self.scopes:
            return self._chosen
        return "image" if self._check_of("image") else self._saved_scope or "image"

    @property
    def check(self) -> MapCheck | None:
        return self._check_of(self.scope)

    @property
    def outcome(self) -> CheckResult | None:
        """Of `check`, once it has been worked out."""
        return self._outcome if self._outcome and self._outcome.check is self.check else None

    @property
    def answered(self) -> CheckResult | None:
        """The same, if no point is left."""
        return self.outcome if self.next_point is None else None

    def _estimate(self) -> None:
        project, entry, check = self._workspace.project, self._workspace.entry, self.check
        if check is None or check.of_change:  # the panel of the change has its figures
            self._estimating.cancel()
            if self._outcome:
                self._adopt(None)
            return
        regions = regions_signature(project, entry) if entry and self.scope == "image" else ""
        self._estimating.submit(
            lambda: CheckResult(check, estimate(check, project), check_caution(project, check, regions)), self._adopt
        )

    def _adopt(self, outcome: CheckResult | None) -> None:
        self._outcome = outcome
        self.estimated.emit()

    @property
    def places(self) -> tuple[Place, ...]:
        entry, image, check = self._workspace.entry, self._workspace.image, self.check
        if self.scope == "image":
            return (entry.place(image),) if entry and image else ()
        return check.places if check else ()

    @property
    def next_point(self) -> int | None:
        left = np.flatnonzero(check.answers == UNANSWERED).tolist() if (check := self.check) else []
        return next(iter(left), None)

    @property
    def can_draw(self) -> bool:
        return bool(self._workspace.project.sampled_ids) and self._has_maps(self.scope)

    @property
    def replaced_by_drawing(self) -> MapCheck | None:
        return self.check if self.scope in ("image", "change") else self._workspace.project.study_check

    def is_within(self, by: str) -> bool:
        """Whether the study's points were drawn over its present maps, within the groups of this column."""
        check, findings = self._check_of("study"), self._study.findings
        if check is None or findings is None or check.run_signature != findings.study.signature:
            return False
        return set(check.group_keys) == set(map(group_key, findings.study.groups(by).values()))

    @property
    def is_of_this_change(self) -> bool:
        check, change = self._check_of("change"), self._change.found
        return bool(check and change and check.run_signature == change_signature(change))

    def choose(self, scope: Scope) -> None:
        self._chosen = scope
        self.changed.emit()

    def draw(self, per_stratum: int, then: Callable[[], object], by: str = "") -> None:
        """`by` is a column of the study's design, whose groups each get points of their own."""
        workspace, scope, findings = self._workspace, self.scope, self._study.findings
        analysis, entry, image, history = workspace.analysis, workspace.entry, workspace.image, workspace.history

        def done(drawn: MapCheck) -> None:
            same_actions = workspace.project.loss.action_ids == analysis.project.loss.action_ids
            if workspace.history is history and same_actions and (scope != "image" or workspace.image is image):
                self._chosen = scope
                self._keep("check points", drawn)
                then()

        if scope == "study" and findings:
            self._tasks.run(
                "Drawing points", partial(draw_study_points, analysis, findings.study, per_stratum, by), done
            )
        elif scope == "change" and (change := self._change.found):
            work = partial(draw_change_points, analysis, self._change.folder, change, per_stratum)
            self._tasks.run("Drawing points", work, done)
        elif entry:
            self._tasks.run("Drawing points", partial(analysis.draw_points, entry, per_stratum, scope == "stack"), done)

    def answer(self, number: int, class_id: int) -> None:
        if check := self.check:
            answers = check.answers.copy()
            answers[number] = class_id
            self._keep("answer", replace(check, answers=answers))

    def import_answers(self, path: Path) -> None:
        project, check, places = self._workspace.project, self.check, self.places

        def done(answered: MapCheck) -> None:
            if self.check is check:
                self._keep("import of answers", answered)
                self.write_beside_results()

        if check and places:
            self._tasks.run(f"Reading {path.name}", lambda: read_answers(path, project, check, places), done)

    def write_beside_results(self) -> None:
        """If the points are those of the run that is open, and enough are answered."""
        project, check, findings = self._workspace.project, self.check, self._study.findings
        scope, change, place = self.scope, self._change.found, self._change.folder
        if scope not in ("study", "change") or check is None:
            return

        def work() -> list[str]:
            if scope == "change" and change and checked_change(project, change):
                return [f"Saved {CHECKED_CHANGE} in {place.name}.", *write_checked_change(place, project)[2]]
            if scope == "study" and findings and checked_rows(project, findings.study):
                folder = findings.study.folder
                return [f"Saved {CHECKED} in {folder.name}.", *write_checked_table(folder, project)]
            return []

        def done(sentences: list[str]) -> None:
            if sentences:
                self._workspace.said.emit(" ".join(sentences))
                self._study.reload()

        self._tasks.run("Writing the corrected areas", work, done)

    def locate(self, place: Place, done: Callable[[ProjectImage], object], failed: Callable[[str], None]) -> None:
        """Find the entry that shows a place, opening its file if need be. It does not join the project."""
        workspace, key = self._workspace, (place.path, place.reading)
        analysis, current = workspace.analysis, [workspace.entry] if workspace.entry else []
        known = (*current, *workspace.project.images, *self._opened.values())
        entry = next((e for e in known if (e.path, e.reading) == key and analysis.has_image(e)), None)

        def work() -> ProjectImage:
            opened = analysis.read_entry(place.path, place.reading, place.plane)
            if opened.size != place.size:
                raise BayesBrushError(f"{place.path.name} has changed since the points were drawn.")
            return opened

        def remember(opened: ProjectImage) -> None:
            self._opened[key] = opened
            done(opened)

        if entry and entry.size == place.size:
            self._opening.cancel()
            visited = entry.at_plane(place.plane)
            done(workspace.project.showing(visited) or visited)
        else:
            self._opening.submit(work, remember, failed)

    def stop_locating(self) -> None:
        self._opening.cancel()

    @property
    def _saved_scope(self) -> Scope | None:
        check = self._workspace.project.study_check
        return None if check is None else "stack" if check.of_stack else "study"

    def _check_of(self, scope: Scope) -> MapCheck | None:
        if scope == "image":
            return self._workspace.entry.check if self._workspace.entry else None
        if scope == "change":
            return self._workspace.project.change_check
        return self._workspace.project.study_check if scope == self._saved_scope else None

    def _has_maps(self, scope: Scope) -> bool:
        image = self._workspace.image
        wider = {"stack": image and image.stack, "study": self._study.findings, "change": self._change.found}
        return bool(wider.get(scope, image))

    def _forget(self) -> None:
        self._chosen, self._opened = None, {}

    def _keep(self, name: str, check: MapCheck) -> None:
        if self.scope == "image":
            self._workspace.change_image(name, check=check)
        else:
            self._workspace.edit(name, lambda project: with_check(project, check))
