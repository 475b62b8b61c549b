"""Every change to a project, as a function from one snapshot to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush.data.calibration import PixelSize
from bayesbrush.data.channels import TABLE_DEPTH, Channels
from bayesbrush.data.ids import ADDED_ACTION_IDS, CLASS_IDS, SOMETHING_ELSE
from bayesbrush.data.image import Image
from bayesbrush.data.samples import NO_IMAGE, Samples
from bayesbrush.model.decision.loss import LossMatrix, for_classes
from bayesbrush.model.features.pixel import PixelFeatures
from bayesbrush.model.settings import DECLARATIONS, Settings, make_settings
from bayesbrush.project.colours import unused_colour
from bayesbrush.project.display import Display
from bayesbrush.project.document import UNANSWERED, Category, MapCheck, Project, ProjectImage
from bayesbrush.project.indices import Index
from bayesbrush.project.labels import Labels
from bayesbrush.project.objects import PieceEdit
from bayesbrush.project.regions import Region

_CHOOSE_FEATURES = ("channels", "colour_space", "principal_components")


def add_class(
    project: Project,
    name: str | None = None,
    class_id: int | None = None,
    colour: str | None = None,
    image: Image | None = None,
) -> Project:
    """Unless it is given a colour, it gets one that stands out on `image`."""
    class_id = class_id or free_id(project, CLASS_IDS)
    category = _new_category(project, class_id, name or free_name(project, "Class", class_id), colour, image)
    return _aligned(replace(project, classes=_sorted(*project.classes, category)))


def ensure_classes(project: Project, class_ids: Sequence[int]) -> Project:
    """Add those of these ids that are not classes yet."""
    for class_id in sorted(set(class_ids) - set(project.class_ids)):
        category = _new_category(project, class_id, free_name(project, "Class", class_id), None)
        project = replace(project, classes=_sorted(*project.classes, category))
    return _aligned(project)


def add_action(project: Project, name: str | None = None) -> Project:
    action_id = free_id(project, ADDED_ACTION_IDS)
    category = _new_category(project, action_id, name or free_name(project, "Action", 1), None)
    return _aligned(replace(project, added_actions=_sorted(*project.added_actions, category)))


def change_category(project: Project, category_id: int, **changes: Any) -> Project:
    if "name" in changes:
        changes["name"] = _unique_name(project, changes["name"], category_id)

    def changed(categories: tuple[Category, ...]) -> tuple[Category, ...]:
        return tuple(replace(entry, **changes) if entry.id == category_id else entry for entry in categories)

    return replace(project, classes=changed(project.classes), added_actions=changed(project.added_actions))


def delete_category(project: Project, category_id: int) -> Project:
    """Remove a class with its samples and touch-ups, or an added action."""

    def others(samples: Samples | None) -> Samples | None:
        if samples is None or category_id not in samples.classes:
            return samples
        return samples[samples.class_ids != category_id] or None

    def cleared(entry: ProjectImage) -> ProjectImage:
        if entry.labels.counts[category_id]:
            entry = replace(entry, labels=entry.labels[entry.labels.class_ids != category_id])
        if entry.touch_ups and entry.touch_ups.counts[category_id]:
            entry = replace(entry, touch_ups=entry.touch_ups[entry.touch_ups.class_ids != category_id] or None)
        return replace(entry, check=without_answers(entry.check))

    def without_answers(check: MapCheck | None) -> MapCheck | None:
        # Points drawn from a stratum that no longer exists cannot be weighted.
        if check is None or check.maps(category_id):
            return None
        return replace(check, answers=np.where(check.answers == category_id, UNANSWERED, check.answers))

    def without(class_ids: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(class_id for class_id in class_ids if class_id != category_id)

    pieces = project.map_regions
    return _aligned(
        replace(
            project,
            classes=tuple(entry for entry in project.classes if entry.id != category_id),
            added_actions=tuple(entry for entry in project.added_actions if entry.id != category_id),
            images=tuple(map(cleared, project.images)),
            loose=others(project.loose),
            test=others(project.test),
            objects=replace(project.objects, class_ids=without(project.objects.class_ids)),
            map_regions=pieces and replace(pieces, holding=without(pieces.holding)),
            ratios=tuple(each for each in project.ratios if all(t.class_id != category_id for t in each.terms)),
            change_check=without_answers(project.change_check),
            study_check=without_answers(project.study_check),
        )
    )


def set_loss(project: Project, loss: LossMatrix) -> Project:
    """Its added actions replace the project's. Classes that it lacks get the usual costs."""
    if strangers := set(loss.class_ids) - {*project.class_ids, SOMETHING_ELSE}:
        raise BayesBrushError(f"The loss matrix is for class {min(strangers)}, which the project lacks.")
    for action in project.added_actions:
        project = project if action.id in loss.action_ids else delete_category(project, action.id)
    for action_id in sorted(set(loss.action_ids) - set(project.categories)):
        category = _new_category(project, action_id, free_name(project, "Action", 1), None)
        project = replace(project, added_actions=_sorted(*project.added_actions, category))
    return _aligned(replace(project, loss=loss))


def change_settings(project: Project, **changes: Any) -> Project:
    if any(name in changes and changes[name] != getattr(project.settings, name) for name in _CHOOSE_FEATURES):
        stale = (name for name, declaration in DECLARATIONS.items() if declaration.in_feature_units)
        changes = {name: getattr(Settings(), name) for name in stale} | changes
    return _aligned(replace(project, settings=replace(project.settings, **changes)))


def set_keywords(project: Project, given: Mapping[str, Any]) -> Project:
    """Change settings given as in Python. What the project's channels cannot give is refused."""
    made = make_settings(project.class_ids, given)
    project = change_settings(project, **{name: getattr(made, name) for name in given})
    if project.channels:
        PixelFeatures(project.channels, project.settings.colour_space, project.settings.channels)
    return project


def set_typed(project: Project, typed: Mapping[str, str]) -> Project:
    """Change settings given as text. Empty text restores the default."""
    names = project.setting_names(typed.get("colour_space", "").strip().lower())
    given = {
        name: DECLARATIONS[name].kind.from_text(text, names) if text != "" else None for name, text in typed.items()
    }
    return set_keywords(project, given)


def add_entry(project: Project, entry: ProjectImage, channels: Channels) -> Project:
    """The entry, whose image has these channels, becomes the project's last."""
    project = with_channels(project, channels, entry.path.name)
    return replace(project, images=(*project.images, replace(entry, id=next_image_id(project))))


def add_image(project: Project, image: Image, name: Path, digest: str = "") -> Project:
    """Add an image that has no file, and is held in the project itself."""
    entry = ProjectImage(
        0,
        name,
        digest,
        image.shape[:2],
        Labels.none(image),
        dict(image.plane),
        image.metadata.pixel_size,
        pixel_digest=digest,
        embedded=image,
    )
    return add_entry(project, entry, image.channels)


def next_image_id(project: Project) -> int:
    return max((entry.id for entry in project.images), default=0) + 1


def with_channels(project: Project, channels: Channels, subject: str) -> Project:
    """Admit numbers from a new source, or refuse them if they cannot share a classifier with the rest."""
    if project.channels is None or project.binding_channels is None:
        if project.channels is not None and len(project.channels.names) != len(channels.names):
            project = replace(change_settings(project, channels=None, colour_space="rgb"), display=Display())
            project = set_indices(replace(project, channels=channels), ())  # their bands are now others
        return replace(project, channels=channels)
    project.channels.require_match(channels, subject)
    if channels.depth == TABLE_DEPTH:
        return project
    if project.channels.depth == TABLE_DEPTH:
        return replace(project, channels=channels)
    # The brightest of all, so that the order in which images were added leaves no trace.
    return replace(project, channels=replace(project.channels, peak=max(project.channels.peak, channels.peak)))


def ensure_image(project: Project, entry: ProjectImage) -> tuple[Project, int]:
    """The id of an image or plane that was only being looked at, which joins the project if it has not yet."""
    if known := project.showing(entry):
        return project, known.id
    image_id = next_image_id(project)
    return replace(project, images=(*project.images, replace(entry, id=image_id))), image_id


def joined(project: Project, entry: ProjectImage) -> tuple[Project, ProjectImage]:
    """As `ensure_image`, with the project's own entry, which has the marks that were made so far."""
    project, image_id = ensure_image(project, entry)
    own = project.image(image_id)
    assert own
    return project, own


def relink(project: Project, places: Mapping[str, Path]) -> Project:
    """`places` holds new paths by digest."""
    return replace(project, images=tuple(replace(e, path=places.get(e.digest, e.path)) for e in project.images))


def set_pixel_size(project: Project, entry: ProjectImage, size: PixelSize | None) -> Project:
    """A typed size, for every plane of this image and for images that state none. None goes back to the file's."""
    reading = replace(entry.reading, pixel_size=size)
    planes = (replace(e, reading=reading, pixel_size=size) if e.source == entry.source else e for e in project.images)
    overruled = project.reading.pixel_size and size  # a size given for every file follows the correction
    misstated = project.misstated_pixel_size if entry.reading.pixel_size else entry.pixel_size
    project = replace(project, images=tuple(planes), usual_pixel_size=size, misstated_pixel_size=size and misstated)
    return replace(project, reading=replace(project.reading, pixel_size=overruled))


def set_regions(project: Project, entry: ProjectImage, regions: Sequence[Region]) -> Project:
    """For every plane of this image."""
    project = ensure_image(project, entry)[0] if all(e.source != entry.source for e in project.images) else project
    planes = (replace(e, regions=tuple(regions)) if e.source == entry.source else e for e in project.images)
    return replace(project, images=tuple(planes))


def set_indices(project: Project, indices: Sequence[Index]) -> Project:
    """A ratio or a view of one that goes, goes with it."""
    if project.channels:
        for index in indices:
            index.require_channels(project.channels)
    project = replace(project, objects=replace(project.objects, indices=tuple(indices)))
    known = {"", *project.value_names}
    ratios = tuple(each for each in project.ratios if {term.value for term in each.terms} <= known)
    shown = project.display.index if project.display.index in indices else None
    return replace(project, ratios=ratios, display=replace(project.display, index=shown))


def edit_piece(project: Project, entry: ProjectImage, edit: PieceEdit) -> Project:
    project, own = joined(project, entry)
    return change_image(project, own.id, piece_edits=(*own.piece_edits, edit))


def with_check(project: Project, check: MapCheck) -> Project:
    """A project keeps one check of a change, and one of a study or a stack."""
    return replace(project, change_check=check) if check.of_change else replace(project, study_check=check)


def remove_image(project: Project, image_id: int) -> Project:
    return replace(project, images=tuple(entry for entry in project.images if entry.id != image_id))


def change_image(project: Project, image_id: int, **changes: Any) -> Project:
    images = tuple(replace(entry, **changes) if entry.id == image_id else entry for entry in project.images)
    return replace(project, images=images)


def paint(project: Project, image_id: int, labels: Labels, only_here: bool = False) -> Project:
    """With `only_here` they are touch-ups. A stroke replaces any touch-up under it."""
    # The image or the class may have gone while a large file was read for the stroke's values.
    entry, labels = project.image(image_id), labels[np.isin(labels.class_ids, project.class_ids)]
    if entry is None or not len(labels):
        return project
    if only_here:
        return change_image(project, image_id, touch_ups=(entry.touch_ups or labels.emptied).overlaid(labels))
    touch_ups = _without(entry.touch_ups, labels.indices)
    return change_image(project, image_id, labels=entry.labels.overlaid(labels), touch_ups=touch_ups)


def erase(project: Project, image_id: int, indices: Array) -> Project:
    """Both strokes and touch-ups."""
    if (entry := project.image(image_id)) is None:
        return project
    touch_ups = _without(entry.touch_ups, indices)
    return change_image(project, image_id, labels=entry.labels.without(indices), touch_ups=touch_ups)


def _without(touch_ups: Labels | None, indices: Array) -> Labels | None:
    return (touch_ups and touch_ups.without(indices)) or None


def add_loose(project: Project, samples: Samples, as_test: bool = False) -> Project:
    before = project.test if as_test else project.loose
    joined = Samples.joined([before, samples] if before else [samples])
    bare = Samples.without_position(joined.values.astype(np.float64), joined.class_ids)
    joined = replace(bare, image_ids=joined.image_ids, x=joined.x, y=joined.y) if as_test else bare
    return replace(project, test=joined or None) if as_test else replace(project, loose=joined or None)


def delete_samples(project: Project, samples: Samples, rows: Sequence[int] | Array) -> Project:
    """Remove rows of `project.samples()`."""
    doomed = np.zeros(len(samples), bool)
    doomed[rows] = True
    for entry in project.images:
        chosen = samples[doomed & (samples.image_ids == entry.id)]
        project = change_image(project, entry.id, labels=entry.labels.without(chosen.y * entry.size[1] + chosen.x))
    if project.loose and (loose := doomed[samples.image_ids == NO_IMAGE]).any():
        project = add_loose(replace(project, loose=None), project.loose[~loose])
    return project


def free_id(project: Project, ids: range = CLASS_IDS) -> int:
    used = [category_id for category_id in project.categories if category_id in ids]
    free = [candidate for candidate in ids if candidate not in used]
    if not free:
        kind = "classes" if ids == CLASS_IDS else "added actions"
        raise BayesBrushError(f"A project holds at most {len(ids)} {kind}.")
    return next((candidate for candidate in free if candidate > max(used, default=0)), free[0])


def _new_category(
    project: Project, category_id: int, name: str, colour: str | None, image: Image | None = None
) -> Category:
    if colour is None:
        colour = unused_colour(category_id, {category.colour for category in project.categories.values()}, image)
    return Category(category_id, _unique_name(project, name, category_id), colour)


def _unique_name(project: Project, name: str, category_id: int) -> str:
    if (twin := project.find(name)) and twin.id != category_id:
        raise BayesBrushError(f"The name “{twin.name}” is already in use.")
    return " ".join(name.split())


def free_name(project: Project, stem: str, number: int) -> str:
    while project.find(f"{stem} {number}"):
        number += 1
    return f"{stem} {number}"


def _sorted(*categories: Category) -> tuple[Category, ...]:
    return tuple(sorted(categories, key=lambda category: category.id))


def _aligned(project: Project) -> Project:
    """Make the loss matrix and the per-class settings follow the classes."""
    settings, class_ids = project.settings, project.class_ids
    for name, by_class in vars(project.settings).items():
        if isinstance(by_class, dict):
            kept: Any = {key: value for key, value in by_class.items() if key in class_ids}
            if name == "priors":
                typical = sum(kept.values()) / max(len(kept), 1)
                kept = {key: kept.get(key, typical) for key in class_ids} if typical else "equal"
            settings = replace(settings, **{name: kept})
    columns = (*class_ids, SOMETHING_ELSE) if settings.something_else else class_ids
    loss = for_classes(project.loss, columns, [action.id for action in project.added_actions])
    return replace(project, loss=loss, settings=settings)
