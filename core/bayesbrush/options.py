"""Options as the command line and Python both take them: by the same names, and with the same checks."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util import typed_values
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import parse_area_unit, parse_pixel_size
from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading
from bayesbrush.evaluation.validation import ESTIMATES, MAP
from bayesbrush.io.export.maps import Kind
from bayesbrush.io.geo.patterns import mask_pattern
from bayesbrush.io.tables.losses import load_loss
from bayesbrush.model.decision.loss import LossMatrix, with_reject_cost
from bayesbrush.project import edits
from bayesbrush.project.document import Project
from bayesbrush.project.regions import MapRegions

READING_OPTIONS = ("series", "axes", "alpha", "pixel_size", "no_data", "bands", "mask", "hide", "as_stored")
_OBJECT_OPTIONS = ("eagerness", "min_size", "max_size", "drop_border", "fill_holes", "sieve")
MEASUREMENT_OPTIONS = ("objects", "no_split", *_OBJECT_OPTIONS, "background", "pieces", "area_unit")


def reading_from(options: Mapping[str, Any], base: Reading | None = None, first_image: Path | None = None) -> Reading:
    """`base` with those of READING_OPTIONS that are given. None counts as not given.

    A mask file that is named after the `first_image` becomes a pattern, by which other images find their own.
    """
    if unknown := sorted(set(options) - set(READING_OPTIONS)):
        raise TypeError(f"There is no option called {unknown[0]!r}; files are read by {', '.join(READING_OPTIONS)}.")
    given = {name: value for name, value in options.items() if value is not None}
    if "pixel_size" in given:
        given["pixel_size"] = parse_pixel_size(str(given["pixel_size"]))
    if "alpha" in given:
        given["alpha"] = str(given["alpha"]).strip().lower()
    if isinstance(bands := given.get("bands"), str):
        given["bands"] = tuple(pattern.strip() for pattern in bands.split(",") if pattern.strip())
    elif bands is not None:
        given["bands"] = tuple(map(str, bands))
    if "mask" in given or "hide" in given:
        mask = _mask(given.get("mask"), given.pop("hide", None))
        if mask.file and (file := Path(mask.file).absolute()).is_file():
            stacked = given.get("bands", base.bands if base else ())
            mask = replace(mask, file=mask_pattern(file, first_image.absolute(), stacked) if first_image else str(file))
        given["mask"] = mask
    return replace(base or Reading(), **given)


def _mask(source: object, hide: object) -> Mask:
    if source is None or hide is None:
        raise BayesBrushError(
            "A mask needs both mask (a file, or the number of a band) and hide (its values that mean no data, "
            'such as "0", "2-4,255", "nonzero" or "bits 3,4").'
        )
    values = ",".join(map(str, hide)) if isinstance(hide, list | tuple) else str(hide)
    return Mask(values, band=int(str(source))) if str(source).isdecimal() else Mask(values, str(source))


def with_loss(project: Project, loss: Path | LossMatrix | None, reject_cost: float | None) -> Project:
    if loss is not None and reject_cost is not None:
        raise BayesBrushError("Give a loss matrix or a reject cost, not both.")
    if reject_cost is not None:
        return replace(project, loss=with_reject_cost(project.loss, reject_cost))
    if isinstance(loss, LossMatrix):
        return edits.set_loss(project, loss)
    return project if loss is None else load_loss(project, Path(loss))


def with_measurements(project: Project, options: Mapping[str, Any]) -> Project:
    """The project with those of MEASUREMENT_OPTIONS that are given. None counts as not given."""
    if unknown := sorted(set(options) - set(MEASUREMENT_OPTIONS)):
        known = ", ".join(MEASUREMENT_OPTIONS)
        raise TypeError(f"There is no option called {unknown[0]!r}; maps are measured by {known}.")
    given = {name: value for name, value in options.items() if value is not None}
    changes: dict[str, Any] = {}
    for name in given.keys() & _OBJECT_OPTIONS:
        changes[name] = bool(given[name]) if name in ("drop_border", "fill_holes") else _size(name, given[name])
    if "objects" in given:
        changes["class_ids"] = _class_ids(project, given["objects"])
    if "no_split" in given:
        changes["split"] = not given["no_split"]
    project = replace(project, objects=replace(project.objects, **changes))
    if not project.objects.class_ids and any(given.get(name) for name in {"no_split", *_OBJECT_OPTIONS} - {"sieve"}):
        raise BayesBrushError("No class is counted, so name the classes whose objects are wanted (--objects).")
    if "background" in given:
        background = _class_ids(project, given["background"])
        for class_id in project.class_ids:
            project = edits.change_category(project, class_id, background=class_id in background)
    if "pieces" in given:
        project = replace(project, map_regions=(project.map_regions or MapRegions()) if given["pieces"] else None)
        if given["pieces"] and not any(category.background for category in project.classes):
            raise BayesBrushError("Regions from the map need a background, so name that class (--background).")
    return replace(project, area_unit=parse_area_unit(given["area_unit"])) if "area_unit" in given else project


def _size(name: str, given: Any) -> float:
    try:
        return typed_values.amount(given) if isinstance(given, str) else float(given)
    except (BayesBrushError, TypeError, ValueError) as error:
        raise BayesBrushError(f"{name} must be a plain number, not {given!r}.") from error


def _class_ids(project: Project, given: Any) -> tuple[int, ...]:
    """From names or ids: a list, one alone, or text with commas between them."""
    if isinstance(given, str) and not project.find(given):
        given = [part for part in given.split(",") if part.strip()]
    found = set()
    for wanted in [given] if np.ndim(given) == 0 else given:
        named = project.find(wanted) if isinstance(wanted, str) else None
        class_id = named.id if named else int(text) if (text := str(wanted).strip()).isdecimal() else None
        if class_id is None or class_id not in project.class_ids:
            known = ", ".join(project.names(project.class_ids))
            raise BayesBrushError(f"“{wanted}” is not one of the classes ({known}).")
        found.add(class_id)
    return tuple(sorted(found))


def require_one_estimate(has_image: bool, has_truth: bool, has_samples: bool, estimate: str | None) -> None:
    if has_image != has_truth:
        raise BayesBrushError("Give an image and its truth together.")
    if has_truth + has_samples + (estimate is not None) > 1:
        raise BayesBrushError("Give only one of truth, samples and estimate.")
    if estimate not in (None, *ESTIMATES, MAP):
        raise BayesBrushError(f"The estimate must be one of {', '.join([*ESTIMATES, MAP])}.")


def export_kind(name: str) -> Kind:
    kinds: tuple[Kind, ...] = ("classes", "colours", "overlay", "probabilities", "risk")
    for kind in kinds:
        if kind == name:
            return kind
    raise BayesBrushError(f"The kind must be one of {', '.join(kinds)}, not {name!r}.")
