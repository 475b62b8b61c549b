"""A project for scripts."""

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

from numpy.typing import ArrayLike

from bayesbrush import options
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import counted
from bayesbrush.analysis import Analysis
from bayesbrush.analysis.points import with_kind_table, with_piece_table
from bayesbrush.api import arguments
from bayesbrush.api.arguments import PathLike
from bayesbrush.api.classifier import Classifier
from bayesbrush.api.measuring import Measuring
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.data.image import Image
from bayesbrush.io.files import file_digest, move_aside
from bayesbrush.io.project.project_file import make_room, saved_from
from bayesbrush.io.tables.losses import load_loss
from bayesbrush.measure.objects.kinds import Examples
from bayesbrush.model.decision.loss import LossMatrix
from bayesbrush.project import document, edits
from bayesbrush.project.imports import LabelOptions
from bayesbrush.project.training import SavedFit


class Project(Measuring):
    """Images and their labels, classes, losses and settings. The model is fitted when it is first needed.

    It gives the same pixels as the window and the command line, which both open what it saves.

    Examples
    --------
    >>> project = Project()
    >>> project.add_image("leaf.jpg", labels="strokes.png")
    >>> project.set_class(1, name="leaf")
    >>> project.set_class(2, name="rust")
    >>> project.loss = [[0, 5], [1, 0], [1, 1]]
    >>> project.save("leaf.bbrush")
    >>> project.run(["photos/"], "results")
    """

    __slots__ = ("__weakref__", "_classifier", "_files")  # so that `project.adapt = True` fails, and is not ignored

    def __init__(self) -> None:
        self._analysis = Analysis()
        self._classifier: tuple[Analysis, Classifier] | None = None
        self._files: dict[Path, str] = {}  # each that it was read from or saved to, with its digest then

    @classmethod
    def _opened(cls, path: Path) -> "Project":
        project = cls()
        project._analysis = Analysis.open(path)
        project._files[path.resolve()] = file_digest(path)
        return project

    @property
    def classifier(self) -> Classifier:
        """The fitted model, which decides by the project's loss matrix. It needs none of the project's images."""
        if self._classifier is None or self._classifier[0] is not self._analysis:
            self._classifier = self._analysis, Classifier._of(self._analysis)
            if self._analysis.fit_lacks_texture:
                arguments.warn(self._analysis.warnings())
        return self._classifier[1]

    @property
    def names(self) -> dict[int, str]:
        """The name of each id that a class map can hold. `set_class` changes them."""
        project = self._analysis.project
        return {action_id: project.categories[action_id].name for action_id in project.loss.action_ids}

    @property
    def settings(self) -> Mapping[str, Any]:
        """Every setting by name, read-only. `set_settings` changes them."""
        settings = self._analysis.project.settings
        return MappingProxyType(copy.deepcopy(vars(settings)) | {"adapt": settings.adapts})

    @property
    def loss(self) -> LossMatrix:
        """The cost of each action under each true class.

        Assign a `LossMatrix`, a (K + 1, K) array with Reject last, or the path of a loss table.
        """
        return self._analysis.project.loss

    @loss.setter
    def loss(self, loss: LossMatrix | ArrayLike | PathLike) -> None:
        project = self._analysis.project
        if isinstance(loss, str | os.PathLike):
            project = load_loss(project, Path(loss))
        else:
            project = edits.set_loss(project, arguments.loss_matrix(loss, project.class_ids, project.loss.class_ids))
        self._analysis = self._analysis.of(project)

    def add_image(
        self,
        image: PathLike | Image | ArrayLike | list[PathLike],
        labels: PathLike | ArrayLike | None = None,
        *,
        touch_ups: PathLike | ArrayLike | None = None,
        zero_is_class: bool = False,
        void: int | str | None = None,
        class_field: str | None = None,
        **reading: Any,
    ) -> None:
        """Add an image, with the labels that it teaches. On an error the project stays as it was.

        Parameters
        ----------
        image : path, image, array of shape (H, W) or (H, W, C), or list of paths
            The project refers to a file, and holds a copy of an array. A list is one scene's band files.
        labels : path, or array of shape (H, W), optional
            A label image, outlines or another program's strokes; or class ids from 1 to 239, with 0 for unlabelled.
            For a stack, an array may have a leading axis for each of the stack's. New classes are added.
        touch_ups : path, or array of shape (H, W), optional
            Like `labels`, but they only change this image's map, and teach nothing.
        zero_is_class : bool, default False
            Whether 0 or black in the labels is the first class.
        void : int or str, optional
            A value, colour or class name in the labels that means unlabelled.
        class_field : str, optional
            The field of a GIS file that holds each outline's class, if that is not plain.
        **reading
            How to read the file, as for `read_image`. It then holds for later images and for `run`. An array takes
            only ``pixel_size``.
        """
        analysis = arguments.with_image(self._analysis, image, labels, reading)
        entry, chosen = analysis.project.images[-1], LabelOptions(zero_is_class, void, class_field)
        for painted, only_here in (labels, False), (touch_ups, True):
            if painted is not None:
                analysis = arguments.with_any_labels(analysis, entry, painted, chosen, only_here)
        self._analysis = analysis

    def add_samples(self, X: PathLike | ArrayLike, y: ArrayLike | None = None, *, test: bool = False) -> None:
        """Add samples that have no position, and so teach colour but not texture.

        Parameters
        ----------
        X : path, or array of shape (N, C)
            A sample table, or each sample's channel values.
        y : array of shape (N,), optional
            With an array, class ids from 1 to 239.
        test : bool, default False
            Whether they join the test table, which is scored and never trained on.
        """
        if isinstance(X, str | os.PathLike):
            self._analysis = self._analysis.with_table(Path(X), test)
        elif y is None:
            raise BayesBrushError("An array of samples needs y, their class ids.")
        else:
            self._analysis = self._analysis.of(arguments.with_samples(self._analysis.project, X, y, test))

    def add_kinds(self, table: PathLike) -> None:
        """Say what some objects are, so that `run` sorts the rest into those kinds. Some class must be counted.

        Parameters
        ----------
        table : path
            It has the columns ``image``, ``x``, ``y`` and ``kind``, and for a stack ``plane``. The object at each point
            is of that kind. A file that is not yet in the project is added. A point on no object gives a warning.
        """
        analysis = with_kind_table(self._analysis, Path(table))
        if analysis.project.sampled_ids:
            arguments.warn(Examples.of(analysis.with_examples().project).notes)
        self._analysis = analysis

    def name_pieces(self, table: PathLike) -> None:
        """Rename or delete pieces of the map.

        Parameters
        ----------
        table : path
            As for `add_kinds`, with ``name`` in place of ``kind``. The name "delete" deletes the piece.
        """
        self._analysis = with_piece_table(self._analysis, Path(table))

    def set_class(
        self, class_id: int, name: str | None = None, *, colour: str | None = None, background: bool | None = None
    ) -> None:
        """Describe a class, and add it if it is new. What is not given stays as it is.

        Parameters
        ----------
        class_id : int
            From 1 to 239. It is the class's value in labels and in maps.
        name : str, optional
        colour : str, optional
            Such as "#1a9850".
        background : bool, optional
            Whether it is left out of the shares of area.
        """
        project = self._analysis.project
        if class_id not in CLASS_IDS and class_id not in [action.id for action in project.added_actions]:
            raise BayesBrushError(f"A class id is a whole number from 1 to 239, not {class_id!r}.")
        project = edits.ensure_classes(project, [int(class_id)] if class_id in CLASS_IDS else [])
        changes = {"name": name, "colour": colour, "background": None if background is None else bool(background)}
        given = {key: value for key, value in changes.items() if value is not None}
        self._analysis = self._analysis.of(edits.change_category(project, class_id, **given))

    def set_settings(self, **settings: Any) -> None:
        """Change how the model is fitted. The others stay, and None restores a setting's default.

        The settings that go by class take a list in order of id, or a dict by id.

        Parameters
        ----------
        model : str, default "auto"
            "auto" uses colour and texture. "naive", "gaussian", "mixture", "bayesian" and "histogram" are the
            textbook methods on each pixel's own values.
        priors : str, or numbers by class, default "equal"
            "image" estimates them from each image, and "samples" follows the counts of samples.
        adapt : bool, optional
            Whether to allow for each image's lighting and stain. By default only `auto` does.
        scale : "auto", 1, 2, 4 or 8, default "auto"
            The working scale of `auto`'s texture.
        channels : list of int, default all
            Counted from 1.
        smoothing : float, optional
            From 0 to 16. By default only `auto` smooths.
        colour_space : "rgb", "lab" or "hsv", default "rgb"
            "rgb" is the file's own channels.
        prior_alpha : float, or floats by class, default 1
            The count added to each class where priors follow the samples.
        something_else : float, default 0
            The prior of a class that is unlike all samples.
        seed : int, default 0
        pooled : bool, default False
            For "naive", "gaussian" and "bayesian": whether all classes share one covariance.
        principal_components : int, optional
            For every model but "auto": reduce the channels to this many.
        components : int, ints by class, or "bic", default "bic"
            For "mixture", as are the next four.
        covariance : "full", "diagonal" or "spherical", default "full"
        tolerance, restarts : float and int, default 0.0001 and 1
            EM stops when the mean log-likelihood gains less, and keeps the best of this many starts.
        start_means : rows of feature values by class, optional
        start_covariances : float, or by class a variance, a diagonal or a matrix, optional
        bins : int, default 16
            For "histogram", on each axis.
        prior_mean, prior_beta, prior_nu, prior_scatter : optional
            For "bayesian": the prior's m, β, ν and W⁻¹. By default they are scaled to the data.
        """
        self._analysis = self._analysis.of(edits.set_keywords(self._analysis.project, settings))

    def set_measurements(self, **choices: Any) -> None:
        """Change what is measured on a map. The model is not affected, and the choices are saved.

        Parameters
        ----------
        objects : list of names or ids
            The classes whose objects are counted. An empty list counts none.
        no_split : bool, default False
            Whether touching objects stay joined.
        eagerness : float, default 0.5
            From 0 to 1: how readily they are split.
        min_size, max_size : float or str, optional
            Limits on an object's area or volume, such as "5 µm²" or "20 px". A bare number is in the project's unit, or
            in pixels if it has none. By default `min_size` is "auto", which leaves out specks.
        drop_border, fill_holes : bool, default False
        sieve : float or str, default 0
            The smallest patch that an exported map keeps, as an area.
        ring : float or str, default 0
            The width of a ring around each object, which is measured too.
        stains : bool, default False
            Whether the optical densities of haematoxylin, eosin and DAB are measured like channels.
        difference : str, or list of str
            Normalised differences of two bands that are measured likewise, such as "NDVI=4,3".
        threshold : str, or list of str
            Kinds of objects that one measure defines, such as "positive: mean_DAB > 0.2".
        kind_loss : path, optional
            A loss table for the kinds. Or kind_reject_cost : float.
        pieces : bool, default False
            Whether each connected piece of the map that is not background is a region.
        holding : list of names or ids
            The classes that a piece must hold.
        ratio : str, or list of str
            For each piece or region, such as "nucleus/cytoplasm" or "GFP in nucleus/GFP in cytoplasm".
        background : list of names or ids
            The classes that are background.
        area_unit : str, optional
            Such as "ha". By default it is the square of the pixel size's unit.
        """
        self._analysis = self._analysis.of(options.with_measurements(self._analysis.project, choices))

    def save(self, path: PathLike, *, with_images: bool = False) -> None:
        """Write the project with its fitted model.

        Parameters
        ----------
        path : path
            By custom it ends in ``.bbrush``. If a file there holds work that this project has not seen, and no script
            saved it, it is renamed, with a warning.
        with_images : bool, default False
            Whether to copy the images into the folder NAME_images beside it, to hand both over.
        """
        path = Path(path)
        analysis = self._analysis.with_images_beside(path) if with_images else self._analysis
        last_seen = self._files.get(path.resolve())
        if last_seen is None:
            arguments.warn([make_room(path, "Python")])
        elif path.is_file() and file_digest(path) != last_seen:
            arguments.warn([move_aside(path)])
        # A script can make its own work again, and so may replace it. Work that began elsewhere it cannot.
        is_scripts_own = saved_from(path) in (None, "Python")
        analysis.save(path, "Python" if is_scripts_own else "edited in Python")
        self._analysis, self._files[path.resolve()] = analysis, file_digest(path)

    def __getstate__(self) -> tuple[document.Project, SavedFit, dict[Path, str]]:
        """Without open files and caches, so that it can be copied, or sent to another process."""
        return self._analysis.with_known_examples.project, self._analysis.fit_so_far, self._files

    def __setstate__(self, state: tuple[document.Project, SavedFit, dict[Path, str]]) -> None:
        project, fit, files = state
        # An image's token is unique only in the process that made it.
        images = tuple(replace(e, embedded=arguments.copied(e.embedded)) if e.embedded else e for e in project.images)
        self._analysis = Analysis.restored(replace(project, images=images), fit)
        self._classifier, self._files = None, dict(files)

    def __repr__(self) -> str:
        project = self._analysis.project
        return f"<Project of {counted(len(project.images), 'image')}, with classes {project.names(project.class_ids)}>"
