"""What the user has drawn on an image that changes its measurements, and never the model."""

from dataclasses import dataclass, replace
from typing import TypeVar

from bayesbrush.data.image import Plane
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.objects import KindLabel, ObjectEdit, PieceEdit
from bayesbrush.project.regions import Region

Mark = TypeVar("Mark")
ByPlane = tuple[tuple[Plane, tuple[Mark, ...]], ...]  # of each plane that has any


@dataclass(frozen=True)
class Marks:
    regions: tuple[Region, ...] = ()
    object_edits: ByPlane[ObjectEdit] = ()
    piece_edits: ByPlane[PieceEdit] = ()
    kind_labels: ByPlane[KindLabel] = ()  # without what was measured of them

    @classmethod
    def of(cls, project: Project, entry: ProjectImage) -> "Marks":
        """Those of all the planes of the entry's stack."""
        planes = [other for other in project.images if other.source == entry.source]
        return cls(
            entry.regions,
            tuple((other.plane, other.object_edits) for other in planes if other.object_edits),
            tuple((other.plane, other.piece_edits) for other in planes if other.piece_edits),
            tuple((other.plane, bare_labels(other)) for other in planes if other.kind_labels),
        )

    def edits_on(self, plane: Plane) -> tuple[ObjectEdit, ...]:
        """Changes to objects in 3D are kept with the first plane of their volume."""
        return _on(self.object_edits, plane)

    def pieces_on(self, plane: Plane) -> tuple[PieceEdit, ...]:
        return _on(self.piece_edits, plane)

    def kinds_on(self, plane: Plane) -> tuple[KindLabel, ...]:
        return _on(self.kind_labels, plane)


def bare_labels(entry: ProjectImage) -> tuple[KindLabel, ...]:
    return tuple(replace(label, flat=None, deep=None) for label in entry.kind_labels)


def _on(marks: ByPlane[Mark], plane: Plane) -> tuple[Mark, ...]:
    for place, found in marks:
        if all(place.get(axis, 0) == plane.get(axis, 0) for axis in place | plane):
            return found
    return ()
