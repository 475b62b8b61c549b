"""Measuring the objects that the user has labelled with kinds. They are measured again whenever their map changes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayesbrush._util.threads import part_of_progress
from bayesbrush._util.words import listed
from bayesbrush.data.axes import depth_axis
from bayesbrush.data.image import Image, Plane
from bayesbrush.mapper import Mapper
from bayesbrush.measure.objects.kinds import measures_of
from bayesbrush.measure.objects.table import Objects
from bayesbrush.measure.survey import with_objects
from bayesbrush.project import edits
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.marks import Marks
from bayesbrush.project.objects import Example, KindLabel


class MeasuredExamples:
    """The latest example at each labelled point. Snapshots of one project share it."""

    def __init__(self) -> None:
        self._latest: dict[Hashable, Example] = {}

    def known(self, project: Project) -> Project:
        """With the latest examples in its labels, however old they are."""

        def filled(entry: ProjectImage, label: KindLabel) -> KindLabel:
            flat, deep = (self._latest.get(_key(entry, label, deep)) for deep in (False, True))
            return replace(label, flat=flat or label.flat, deep=deep or label.deep)

        for entry in (entry for entry in project.images if entry.kind_labels):
            labels = tuple(filled(entry, label) for label in entry.kind_labels)
            project = edits.change_image(project, entry.id, kind_labels=labels)
        return project

    def measure(
        self,
        mapper: Mapper,
        entries: Sequence[ProjectImage],
        image_of: Callable[[ProjectImage], Image],
        deep: bool,
        at_hand: Sequence[Objects] = (),
    ) -> None:
        """Bring these entries' examples up to date. With `deep`, a label in a volume is on an object in 3D.

        `at_hand` are objects that are known to be current, and need not be found again.
        """
        volumes: tuple[Hashable, list[Objects]] = None, []  # of the last stack, whose other planes may follow
        for number, entry in enumerate(entries):
            in_depth, signature = deep and depth_axis(entry.plane) is not None, mapper.objects_digest(entry)
            examples = [
                self._latest.get(_key(entry, label, in_depth)) or (label.deep if in_depth else label.flat)
                for label in entry.kind_labels
            ]
            if all(example and example.signature == signature for example in examples):
                continue
            image = image_of(entry)
            found = [each for each in at_hand if each.stack.deep == in_depth and image in each.stack.images]
            with part_of_progress(number / len(entries), 1 / len(entries)):
                if not found and (not in_depth or volumes[0] != entry.source):
                    volumes = entry.source, _objects_of(mapper, entry, image, in_depth)
            objects, plane = _holding(found or volumes[1], image.plane)
            for label in entry.kind_labels:
                at = objects.at(label.x, label.y, plane)
                class_id = int(objects.column("id", np.array([at]))[0])
                self._latest[_key(entry, label, in_depth)] = Example(signature, at, measures_of(objects, at), class_id)


def outdated_examples(mapper: Mapper, missing: Sequence[ProjectImage]) -> list[str]:
    """A sentence, if labelled objects could not be measured again because their images are missing."""
    names = [
        entry.name
        for entry in missing
        if (saved := {label.flat.signature for label in entry.kind_labels if label.flat})
        and saved != {mapper.objects_digest(entry)}
    ]
    if not names:
        return []
    return [f"Missing or changed: {listed(names)}. Their labelled objects are as they were last measured."]


def _key(entry: ProjectImage, label: KindLabel, deep: bool) -> Hashable:
    return entry.content, label.x, label.y, deep


def _objects_of(mapper: Mapper, entry: ProjectImage, image: Image, deep: bool) -> list[Objects]:
    unsorted = Mapper(replace(mapper.project, kinds=()), mapper.model, mapper.painted)
    marks = Marks.of(mapper.project, entry)
    found: list[Any] = (
        unsorted.survey_stack(image, marks)
        if deep
        else [with_objects(unsorted.survey(unsorted.predictor(image, entry.name), marks))]
    )
    return [each.objects for each in found]


def _holding(found: list[Objects], plane: Plane) -> tuple[Objects, int]:
    """Those of the volume that has this plane, and its place there."""
    return next((each, z) for each in found for z, image in enumerate(each.stack.images) if image.plane == plane)
