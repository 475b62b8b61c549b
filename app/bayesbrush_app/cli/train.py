"""`bayesbrush train`."""

from functools import reduce
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from bayesbrush import BayesBrushError, options
from bayesbrush._util.words import counted
from bayesbrush.analysis import Analysis
from bayesbrush.analysis.points import DELETE, with_kind_table, with_piece_table
from bayesbrush.io.files import with_wildcards_expanded
from bayesbrush.io.project.project_file import make_room
from bayesbrush.measure.objects.kinds import Examples, held_out_confusion
from bayesbrush.project import edits
from bayesbrush.project.imports import LabelOptions
from bayesbrush_app.cli import common
from bayesbrush_app.cli.common import require_usage
from bayesbrush_app.cli.flags import LABELS, LOSS, MEASUREMENTS, READING, SETTINGS, given, with_flags
from bayesbrush_app.wording import percent

Paths = list[Path] | None

_ONCE_EACH = "Give --labels once for each IMAGE."


@with_flags(LABELS, LOSS, SETTINGS, READING, MEASUREMENTS)
def train(
    output: Annotated[Path, Option("-o", "--output", help="The project to write.")],
    images: Annotated[Paths, typer.Argument(metavar="[IMAGE]...", help="Images, or one scene's band files.")] = None,
    labels: Annotated[Paths, Option(help="A label image, outlines or strokes; once for each image.")] = None,
    samples: Annotated[Paths, Option(help="A sample table; may be repeated.")] = None,
    touch_ups: Annotated[
        Paths, Option(help="Labels that change an image's map and teach nothing; once for each.")
    ] = None,
    kinds: Annotated[
        Paths, Option(help="A table of image, x, y and kind: the object at each point is of that kind.")
    ] = None,
    piece_names: Annotated[
        Path | None, Option(help=f"A table of image, x, y and name. The name {DELETE} deletes a piece.")
    ] = None,
    **flags: Any,
) -> None:
    """Fit a classifier to labelled images or sample tables, and save it as a project."""
    images, labels, samples, touch_ups = (
        with_wildcards_expanded(p or []) for p in (images, labels, samples, touch_ups)
    )
    require_usage(len(touch_ups) in (0, len(labels)), "Give --touch-ups once for each --labels, or not at all.")
    require_usage(images or samples, "Give an IMAGE with --labels, or a table with --samples.")
    require_usage(len(labels) in (len(images), 1) or (samples and not labels), _ONCE_EACH)
    common.require_not_an_input(
        output, *images, *labels, *samples, *touch_ups, *kinds or [], piece_names, flags["loss"]
    )
    with common.usage():
        options.reading_from(given(flags, READING))
    analysis = _gathered(images, labels, touch_ups, samples, flags)
    with common.usage():
        project = edits.set_typed(analysis.project, given(flags, SETTINGS))
        project = options.with_measurements(project, given(flags, MEASUREMENTS.keys() - options.KIND_OPTIONS))
    analysis = reduce(with_kind_table, kinds or [], analysis.of(common.with_loss(project, flags)))
    analysis = with_piece_table(analysis, piece_names) if piece_names else analysis
    with common.usage():
        analysis = analysis.of(options.with_measurements(analysis.project, given(flags, options.KIND_OPTIONS)))
    model = analysis.model()
    with common.progress_bar("Measuring the labelled objects"):
        taught = analysis.with_examples().project
    common.warn(*(examples := Examples.of(taught)).notes)
    for entry in {entry.source: entry for entry in project.painted}.values():
        common.warn(*(f"{entry.path}: {note}" for note in model.depth_notes(analysis.image(entry))))
    common.warn(make_room(output, "train"))
    analysis.save(output, "train")
    total = counted(int(project.sample_counts.sum()), "sample")
    names = ", ".join(project.names(model.class_ids))
    print(f"Fitted {project.settings.model} to {total} of {names}. {model.note}".strip())
    if examples.suffice:
        found = held_out_confusion(taught)
        print(f"{found.method}, their kinds were right for {percent(found.accuracy)}.")
    print(f"Saved {output}.")


def _gathered(
    images: list[Path], labels: list[Path], touch_ups: list[Path], tables: list[Path], flags: dict[str, Any]
) -> Analysis:
    analysis, chosen = Analysis(), LabelOptions(**given(flags, LABELS))
    # Several files with one set of labels can only be the bands of one scene.
    scenes = [images] if len(labels) == 1 else [[path] for path in images]
    for place, paths in enumerate(scenes):
        require_usage(paths, _ONCE_EACH)
        analysis = analysis.with_images(paths, options=given(flags, READING))
        if mask := analysis.mask_offer():
            common.warn(
                f"Band {mask.band} looks like a cloud mask. To use it, give --mask {mask.band} --hide {mask.hide}."
            )
        is_one_file = len(paths) == 1 and not paths[0].is_dir()
        require_usage(len(analysis.project.images) == place + 1 or is_one_file, _ONCE_EACH)
        entry = analysis.project.images[-1]
        common.warn(*(f"{paths[0]}: {note}" for note in analysis.image(entry).metadata.notes))
        for files, only_here in (labels, False), (touch_ups, True):
            if files:
                analysis, notes = analysis.with_labels(entry, files[place], chosen, only_here)
                common.warn(*notes)
    for path in tables:
        analysis = analysis.with_table(path)
    if not analysis.project.sampled_ids:
        raise BayesBrushError("There are no samples to learn from: no pixel that holds data is labelled.")
    if labels and len(analysis.project.classes) == 1 and not chosen.zero_is_class:
        raise BayesBrushError(f"{labels[0].name} has only one class; if its 0 is a class too, add --zero-is-class.")
    return analysis
