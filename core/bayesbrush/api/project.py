"""A project for scripts: whatever the window and the command line can do with one."""

from pathlib import Path

from bayesbrush.analysis import Analysis
from bayesbrush.api.classifier import Classifier


class Project:
    """Images and their labels, classes, losses and settings. The model is fitted when it is first needed."""

    def __init__(self) -> None:
        self._analysis = Analysis()
        self._classifier: tuple[Analysis, Classifier] | None = None

    @classmethod
    def _opened(cls, path: Path) -> "Project":
        project = cls()
        project._analysis = Analysis.open(path)
        return project

    @property
    def classifier(self) -> Classifier:
        """The fitted model, which decides by the project's loss matrix."""
        if self._classifier is None or self._classifier[0] is not self._analysis:
            self._classifier = self._analysis, Classifier._of(self._analysis)
        return self._classifier[1]

    @property
    def names(self) -> dict[int, str]:
        """The name of each id that a class map can hold."""
        project = self._analysis.project
        return {action_id: project.categories[action_id].name for action_id in project.loss.action_ids}
