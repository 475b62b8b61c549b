"""The groups of flags that several commands share. A command takes them as `**flags`, by the names that Python uses."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from bayesbrush.model import setting_kinds as kinds
from bayesbrush.model.settings import DECLARATIONS, MODELS, Declaration, Settings

Command = Callable[..., None]
Group = dict[str, tuple[Any, str]]  # by name: the type of its value, and its help

LABELS: Group = {
    "zero_is_class": (bool, "In label images 0 is the first class."),
    "void": (str, "A label value, colour or class name that means unlabelled."),
    "class_field": (str, "The field of a GIS file that holds each outline's class."),
}
READING: Group = {
    "series": (int, "Which of a file's separate images, counted from 1."),
    "axes": (str, "The stored axes, such as CYX."),
    "alpha": (str, "mask or channel: what a band marked as alpha is."),
    "pixel_size": (str, 'Such as "0.5 µm", or "0.5 x 0.5 x 2 µm" with the Z spacing.'),
    "no_data": (float, "A value that means no data."),
    "bands": (str, 'One file a band, as patterns: "*_B1.TIF,*_B2.TIF".'),
    "mask": (str, "A mask file, or the number of a quality band. It needs --hide."),
    "hide": (str, 'The mask\'s values that mean no data: 0, 2-4,255, nonzero or "bits 3,4".'),
    "as_stored": (bool, "Apply no declared scale or offset, and hide no fill or data bar."),
}
LOSS: Group = {
    "loss": (Path, "A loss matrix as CSV."),
    "reject_cost": (float, "The cost of Reject, where a mistake costs 1."),
}
MEASUREMENTS: Group = {
    "objects": (str, "Count the objects of these classes, by name or id, as nucleus,2."),
    "no_split": (bool, "Leave touching objects joined."),
    "eagerness": (float, "From 0 to 1: how readily touching objects are split. Default: 0.5."),
    "min_size": (str, 'The smallest object, such as "5 µm²" or "20 px". By default it is auto, which drops specks.'),
    "max_size": (str, "The largest object. A bare number is in the project's unit, or else in pixels."),
    "drop_border": (bool, "Leave out objects that touch the image's border."),
    "fill_holes": (bool, "Fill the holes in objects."),
    "sieve": (str, "The smallest patch that the exported map keeps, as an area."),
    "ring": (str, 'Also measure a ring of this width around each object, such as "2 µm" or "5 px".'),
    "stains": (bool, "Also measure the densities of haematoxylin, eosin and DAB."),
    "difference": (list[str], 'Also measure a normalised difference of two bands, as "NDVI=4,3". May be repeated.'),
    "threshold": (list[str], 'A kind of object by one measure, as "positive: mean_DAB > 0.2". May be repeated.'),
    "kind_loss": (Path, "A loss matrix for the kinds of objects, as CSV."),
    "kind_reject_cost": (float, "The cost of giving an object no kind, where a mistake costs 1."),
    "background": (str, "The classes that are left out of the shares of area."),
    "pieces": (bool, "Make each connected piece that is not background a region."),
    "holding": (str, "The classes that a piece must hold."),
    "ratio": (list[str], 'A ratio for each piece or region, as "nucleus/cytoplasm". May be repeated.'),
    "area_unit": (str, "Such as ha. By default the square of the pixel size's unit."),
}

_OTHER_SPELLINGS = {"colour_space": ["--colour_space"]}


def _setting(name: str, declaration: Declaration) -> tuple[Any, str]:
    kind, sentences = declaration.kind, [f"{declaration.help}."]
    if isinstance(kind, kinds.OneOf):
        sentences.append(f"Choose from {', '.join(map(str, kind.options))}.")
    if declaration.models != MODELS:
        sentences.append(f"For {', '.join(declaration.models)}.")
    if isinstance(kind, kinds.Switch):
        return bool, " ".join([*sentences, f"Default: {declaration.unset or 'off'}."])
    if isinstance(kind, kinds.RowsByClass):
        return list[str], " ".join([*sentences, "May be repeated."])
    return str, " ".join([*sentences, f"Default: {declaration.unset or getattr(Settings(), name)}."])


SETTINGS: Group = {name: _setting(name, declaration) for name, declaration in DECLARATIONS.items()}


def with_flags(*groups: Group) -> Callable[[Command], Command]:
    """Show Typer a parameter for each flag, in place of the command's `**flags`."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        flags = [_parameter(name, *described) for group in groups for name, described in group.items()]
        command.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        return command

    return decorate


def given(flags: dict[str, Any], group: Iterable[str]) -> dict[str, Any]:
    """Those of a group that are on the command line. A repeated flag's values come a line each."""
    chosen = {name: flags[name] for name in group if flags[name] is not None and flags[name] != []}
    return {name: "\n".join(value) if isinstance(value, list) else value for name, value in chosen.items()}


def _parameter(name: str, value_type: Any, help: str) -> inspect.Parameter:
    flag = f"--{name.replace('_', '-')}"
    option = Option(f"{flag}/--no-adapt" if name == "adapt" else flag, *_OTHER_SPELLINGS.get(name, []), help=help)
    annotation = Annotated[value_type | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
