"""Options as the command line and Python both take them: by the same names, and with the same checks."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util import typed_values
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable
from bayesbrush.data.calibration import parse_area_unit, parse_pixel_size
from bayesbrush.data.mask import Mask
from bayesbrush.data.reading import Reading
from bayesbrush.evaluation.validation import ESTIMATES, MAP
from bayesbrush.io.export.maps import Kind
from bayesbrush.io.geo.patterns import mask_pattern
from bayesbrush.io.tables.losses import load_loss
from bayesbrush.model.decision.loss import LossMatrix, with_reject_cost
from bayesbrush.project import edits, kinds
from bayesbrush.project.document import Project
from bayesbrush.project.indices import STAINS, parse_difference, value_place
from bayesbrush.project.quantities import Size, parse_size
from bayesbrush.project.ratios import Ratio, Term
from bayesbrush.project.regions import MapRegions

READING_OPTIONS = ("series", "axes", "alpha", "pixel_size", "no_data", "bands", "mask", "hide", "as_stored")
_OBJECT_OPTIONS = ("eagerness", "min_size", "max_size", "drop_border", "fill_holes", "sieve", "ring")
KIND_OPTIONS = ("threshold", "kind_loss", "kind_reject_cost")
MEASUREMENT_OPTIONS = (
    *("objects", "no_split", *_OBJECT_OPTIONS, *KIND_OPTIONS),
    *("stains", "difference", "background", "pieces", "holding", "ratio", "area_unit"),
)
KINDS = "kinds"  # the estimate that is of objects, and not of pixels
ALL_ESTIMATES = (*ESTIMATES, MAP, KINDS)
AUTOMATIC = "auto"  # in place of a smallest size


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
    needing_objects = {"no_split", *_OBJECT_OPTIONS, *KIND_OPTIONS} - {"sieve"}
    if not project.objects.class_ids and any(given.get(name) for name in needing_objects):
        raise BayesBrushError("No class is counted, so name the classes whose objects are wanted (--objects).")
    project = _with_kinds(_with_indices(project, given), given)
    if "background" in given:
        background = _class_ids(project, given["background"])
        for class_id in project.class_ids:
            project = edits.change_category(project, class_id, background=class_id in background)
    if "pieces" in given:
        project = replace(project, map_regions=(project.map_regions or MapRegions()) if given["pieces"] else None)
        if given["pieces"] and not any(category.background for category in project.classes):
            raise BayesBrushError("Regions from the map need a background, so name that class (--background).")
    if "holding" in given and ((holding := _class_ids(project, given["holding"])) or project.map_regions):
        if project.map_regions is None:
            raise BayesBrushError(
                "Only a piece of the map can be required to hold a class, so ask for them (--pieces)."
            )
        project = replace(project, map_regions=replace(project.map_regions, holding=holding))
    if "ratio" in given:
        project = replace(project, ratios=tuple(parse_ratio(project, text) for text in _each(given["ratio"])))
    return replace(project, area_unit=parse_area_unit(given["area_unit"])) if "area_unit" in given else project


def _size(name: str, given: Any) -> Size | None:
    if name == "min_size" and comparable(str(given)) == AUTOMATIC:
        return None
    try:
        if isinstance(given, str):
            return typed_values.amount(given) if name == "eagerness" else parse_size(given)
        return float(given)
    except BayesBrushError as error:
        raise BayesBrushError(f"{name}: {error}") from error
    except (TypeError, ValueError) as error:
        raise BayesBrushError(f"{name} must be a number, not {given!r}.") from error


def _each(given: Any) -> list[str]:
    """Of an option that may be repeated: a list, or text with one on each line."""
    return [text for text in (given.splitlines() if isinstance(given, str) else map(str, given)) if text.strip()]


def _with_indices(project: Project, given: Mapping[str, Any]) -> Project:
    if not given.keys() & {"stains", "difference"}:
        return project
    if project.channels is None:
        raise BayesBrushError("Stains and differences are worked out from an image's channels, so add one first.")
    stains, differences = (
        [each for each in project.objects.indices if bool(each.bands) == kind] for kind in (False, True)
    )
    if "stains" in given:
        stains = list(STAINS) if given["stains"] else []
    if "difference" in given:
        differences = [parse_difference(text, project.channels) for text in _each(given["difference"])]
    return edits.set_indices(project, [*stains, *differences])


def _with_kinds(project: Project, given: Mapping[str, Any]) -> Project:
    if "threshold" in given:
        project = kinds.with_thresholds(project, _each(given["threshold"]))
    if given.keys() & {"kind_loss", "kind_reject_cost"}:
        if not project.kinds:
            raise BayesBrushError("The project has no kinds of objects for those costs to be of.")
        loss, reject_cost = given.get("kind_loss"), given.get("kind_reject_cost")
        project = kinds.edit_as_classes(project, lambda as_classes: with_loss(as_classes, loss, reject_cost))
    return project


def parse_ratio(project: Project, text: str) -> Ratio:
    """Read "nucleus/cytoplasm" for areas, or "GFP in nucleus/GFP in cytoplasm" for means."""

    def term(side: str) -> Term | None:
        if (named := project.find(side)) in project.classes or side.strip().isdecimal():
            return Term(named.id if named else _class_ids(project, side)[0])
        value, found, name = side.rpartition(" in ")
        if not found or (named := project.find(name)) not in project.classes or named is None:
            return None
        return Term(named.id, project.value_names[value_place(value, project.value_names)])

    # A name may itself hold a slash, so each place is tried.
    for place in (place for place, mark in enumerate(text) if mark in "/:"):
        if (top := term(text[:place])) and (bottom := term(text[place + 1 :])):
            return Ratio(top, bottom)
    raise BayesBrushError(
        f"“{text}” is not a ratio of two of the classes ({', '.join(project.names(project.class_ids))}). "
        "Give one such as “nucleus/cytoplasm”, or “R in nucleus/R in cytoplasm” for the means of a channel."
    )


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
    if estimate not in (None, *ALL_ESTIMATES):
        raise BayesBrushError(f"The estimate must be one of {', '.join(ALL_ESTIMATES)}.")


def export_kind(name: str) -> Kind:
    kinds: tuple[Kind, ...] = ("classes", "colours", "overlay", "probabilities", "risk")
    for kind in kinds:
        if kind == name:
            return kind
    raise BayesBrushError(f"The kind must be one of {', '.join(kinds)}, not {name!r}.")
