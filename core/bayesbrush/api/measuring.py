"""The half of a script's project that gives results: figures, areas, maps and batch runs."""

import os
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.threads import Monitor, monitored
from bayesbrush.analysis import Analysis
from bayesbrush.api import arguments
from bayesbrush.api.arguments import PathLike
from bayesbrush.batch import checking, tables
from bayesbrush.batch.change import run_change, write_checked_change
from bayesbrush.batch.comparing import write_comparison
from bayesbrush.batch.points import draw_in_folder, kept_check
from bayesbrush.batch.run import run_with_options
from bayesbrush.batch.study import Study
from bayesbrush.data.image import Image
from bayesbrush.io.export import results
from bayesbrush.io.export.maps import Product
from bayesbrush.io.export.rasters import is_our_result
from bayesbrush.io.files import move_aside
from bayesbrush.io.tables.points import read_answers, write_points
from bayesbrush.options import KINDS, export_kind, require_one_estimate
from bayesbrush.project.edits import with_check
from bayesbrush.project.imports import LabelOptions
from bayesbrush.project.kinds import as_classes
from bayesbrush.tables.change import change_table, checked_change_table
from bayesbrush.tables.checked import check_table
from bayesbrush.tables.comparison import Question, comparison_table
from bayesbrush.tables.definitions import as_dicts

Table = list[dict[str, Any]]


class Measuring:
    """Part of `Project`."""

    __slots__ = ("_analysis",)
    _analysis: Analysis

    def evaluate(
        self,
        image: PathLike | Image | ArrayLike | None = None,
        truth: PathLike | ArrayLike | None = None,
        *,
        samples: PathLike | None = None,
        estimate: str | None = None,
        zero_is_class: bool = False,
        void: int | str | None = None,
        class_field: str | None = None,
        **reading: Any,
    ) -> dict[str, Any]:
        """How often the model is right. With no arguments it cross-validates on whole strokes.

        Parameters
        ----------
        image : path, image or array, optional
            An image to score against `truth`.
        truth : path, or array of shape (H, W), optional
            Its true classes, as labels are given to `add_image`.
        samples : path, optional
            A table of test samples, in place of an image.
        estimate : str, optional
            With neither: "cross-validation", "images", "split", "test" or "training", which test samples; or "map",
            for what to expect over every pixel of the painted images; or "kinds", for the labelled objects.
        zero_is_class, void, class_field, **reading
            As for `add_image`.

        Returns
        -------
        dict
            "classes" and "actions" are names. "confusion" has a row for each action and a column for each true class.
            "method" says what was scored. The figures are "accuracy" (on what was given a class), "reject_rate",
            "mean_loss", "coverage", "kappa", and by class "precision" and "recall". One with nothing to count is None.
        """
        require_one_estimate(image is not None, truth is not None, samples is not None, estimate)
        analysis, project = self._analysis, self._analysis.project
        if image is not None and truth is not None:
            picture, _, name = arguments.image_for(analysis, image, reading)
            found = arguments.found_labels(truth, picture, name, LabelOptions(zero_is_class, void, class_field))
            confusion = analysis.against_labels(picture, name, found, "The truth").confusion
        elif samples is not None:
            confusion = analysis.test_on(Path(samples)).confusion(project.loss)
        else:
            confusion = analysis.confusion(estimate or "cross-validation")
        arguments.warn(analysis.warnings())
        return results.confusion_figures(as_classes(project) if estimate == KINDS else project, confusion)

    def areas(self, image: PathLike | Image | ArrayLike, **reading: Any) -> Table:
        """Classify an image, and count the pixels of each action. For regions, objects or a stack, see `run`.

        Parameters
        ----------
        image : path, image, or array of shape (H, W) or (H, W, C)
        **reading
            As for `read_image`. An array takes only ``pixel_size``.

        Returns
        -------
        list of dict
            The rows of ``areas.csv``: "id", "name", "pixels", "share", "area" and "unit". A background class has no
            share, and an image of unknown pixel size has no area.
        """
        return self._surveyed(image, [], reading)

    def export(
        self, image: PathLike | Image | ArrayLike, path: PathLike, kind: str = "classes", **reading: Any
    ) -> Table:
        """Classify an image, and write the result with the image's pixel size and place on the map.

        Parameters
        ----------
        image : path, image, or array of shape (H, W) or (H, W, C)
        path : path
            It ends in ``.tif`` or ``.png``. A file there that BayesBrush did not write is renamed, with a warning.
        kind : str, default "classes"
            "classes" for ids, "colours", "overlay", "probabilities" or "risk".
        **reading
            As for `areas`.

        Returns
        -------
        list of dict
            As `areas` gives.
        """
        product = Product(export_kind(kind), Path(path))
        source = arguments.origins.get(image, (None,))[0] if isinstance(image, Image) else image
        own = [source, *(entry.path for entry in self._analysis.project.images)]
        if any(isinstance(file, str | os.PathLike) and Path(file).resolve() == product.path.resolve() for file in own):
            raise BayesBrushError(f"{path} is an input, and would be overwritten.")
        return self._surveyed(image, [product], reading)

    def run(
        self,
        inputs: PathLike | Iterable[PathLike],
        output: PathLike,
        *,
        progress: Callable[[float], object] | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """Classify files and folders, as ``bayesbrush classify`` does. Running it again resumes.

        Parameters
        ----------
        inputs : path, or list of paths
            Files, patterns, and folders, which are searched in depth.
        output : path
            The folder for the maps, ``areas.csv``, ``summary.csv``, ``review.html`` and any other tables.
        progress : callable, optional
            It is called with the share done, from 0 to 1.
        **options
            The command's options, with underscores for hyphens. They hold for this run only.

            - format : "png" or "tiff". By default pictures give PNG, and other files TIFF.
            - probabilities, risk, outlines, intensities : bool. Further files to write.
            - stack : bool. One map for a stack, and volumes.
            - loss : as `loss` takes. Or reject_cost : float.
            - regions : path. Outlines to measure inside: a file, or a folder or pattern of each image's own.
            - design : path. A table of ``image`` and its conditions, which join every table. The folder keeps them.
            - names : str. The same from file and folder names, such as "{group}_{plant}_*".
            - scheduler : str. A Dask scheduler's address, or "local".
            - Those of `set_measurements`, and those of `read_image`.

        Returns
        -------
        dict
            "done" and "resumed" count images. "failures" and "notes" are sentences, and a failure also gives a
            warning. "summary" holds the rows of ``summary.csv``, as dicts.
        """
        paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
        analysis = self._analysis
        if (loss := options.get("loss")) is not None and not isinstance(loss, str | os.PathLike):
            options["loss"] = arguments.loss_matrix(loss, analysis.project.sampled_ids, analysis.project.loss.class_ids)
        with monitored(Monitor(arguments.rising(progress))) if progress else nullcontext():
            summary = run_with_options(analysis, paths, Path(output), options)
        if progress:
            progress(1.0)
        arguments.warn([*summary.failures[:1], *(summary.study.design_notes if summary.study else ())])
        rows = as_dicts(tables.summary_table(summary.project, summary.study.rows)) if summary.study else []
        found = {"done": summary.done, "resumed": summary.resumed, "failures": summary.failures}
        return found | {"notes": summary.notes, "summary": rows}

    def draw_points(
        self, results: PathLike, path: PathLike, points: int | None = None, *, by: str | None = None
    ) -> None:
        """Draw random points over all the maps of a run, to have their true classes named.

        Parameters
        ----------
        results : path
            The folder that `run` or `change` wrote.
        path : path
            The table to write. Fill in its column "class", and give it to `check`. A file that is already there is
            renamed, with a warning, since it may hold answers.
        points : int, optional
            How many for each class on the maps, by default 50; or for each kind of change, by default 20. They replace
            any earlier points, and are saved with the project.
        by : str, optional
            A column of the design. Each of its groups gets points of its own, by which `compare` corrects it.
        """
        check = draw_in_folder(self._analysis, Path(results), points, by)
        if Path(path).exists():
            arguments.warn([move_aside(Path(path))])
        write_points(Path(path), self._analysis.project, check, check.places)
        self._analysis = self._analysis.of(with_check(self._analysis.project, check))

    def check(self, answers: PathLike | None = None, *, change: PathLike | None = None) -> Table:
        """Each class's share of a whole run, corrected for the maps' errors, with a 95% interval.

        Parameters
        ----------
        answers : path, optional
            The table of `draw_points` with its classes filled in. Without it, the answers so far are used.
        change : path, optional
            The folder that `change` wrote, if the points are of that. The rows are then those of
            ``checked_change.csv``, which is written there.

        Returns
        -------
        list of dict
            The rows of ``checked.csv``: each class's mapped and corrected share and area, its precision and recall,
            the ends of their intervals, and the counts of points.
        """
        project = self._analysis.project
        if (check := kept_check(project, change is not None)) is None:
            raise BayesBrushError("The project has no points to check, so call draw_points first.")
        if answers is not None:
            check = read_answers(Path(answers), project, check, check.places)
            self._analysis = self._analysis.of(with_check(project, check))
        if change is None:
            return as_dicts(check_table(project, check))
        found, corrected, notes = write_checked_change(Path(change), self._analysis.project)
        arguments.warn(notes)
        return as_dicts(checked_change_table(found, corrected))

    def compare(
        self, results: PathLike, measure: str, by: str, *, replicate: str | None = None, reference: str | None = None
    ) -> Table:
        """Compare a measure between groups of images, by Welch's test on the replicates' means.

        A class's share is corrected for each group's errors, if points were drawn within these groups and answered.

        Parameters
        ----------
        results : path
            The folder that `run` wrote, with a ``design`` or ``names``. ``comparison.csv`` is written there.
        measure : str
            A column of any table, such as "rust_share", or "area of nucleus" where several classes are counted.
        by : str
            The column of the design that names the groups.
        replicate : str, optional
            The column that names the replicates. By default each image is one.
        reference : str, optional
            The group that the others are compared with. By default one named like a control, or else the first.

        Returns
        -------
        list of dict
            The rows of ``comparison.csv``, the reference first. Whatever was left out is named in a warning.
        """
        project, folder = self._analysis.project, Path(results)
        if checking.checked_rows(project, Study.read(folder)):
            arguments.warn(checking.write_checked_table(folder, project))
        found = write_comparison(
            folder, Question(measure, by, replicate or "", str(reference if reference is not None else ""))
        )
        arguments.warn(found.notes)
        return as_dicts(comparison_table(found))

    def change(self, before: PathLike, after: PathLike, output: PathLike, **reading: Any) -> Table:
        """Map and count the change between two dates of one place, on the ground that is clear in both.

        Parameters
        ----------
        before, after : path
            They are lined up by their georeference. The results are on the grid of `before`.
        output : path
            The folder for ``change.csv``, ``change.tif`` and each date's map.
        **reading
            As for `read_image`.

        Returns
        -------
        list of dict
            The rows of ``change.csv``: "from", "to", "pixels", "area", "unit", and the "value" in the map.
        """
        found, notes = run_change(self._analysis, (Path(before), Path(after)), Path(output), reading)
        arguments.warn(notes)
        return as_dicts(change_table(found))

    def _surveyed(self, image: PathLike | Image | ArrayLike, products: list[Product], reading: dict[str, Any]) -> Table:
        picture, marks, name = arguments.image_for(self._analysis, image, reading)
        if picture.stack:
            arguments.warn([f"{name} is a stack, and this is one plane of it. Project.run classifies them all."])
        mapper = self._analysis.mapper()
        predictor = mapper.predictor(picture, name)
        arguments.warn(move_aside(p.path) for p in products if p.path.exists() and not is_our_result(p.path))
        survey = mapper.survey(predictor, marks, products)
        return [area._asdict() for area in (*survey.areas, *survey.hidden)]
