"""Putting a table's points on a project's images. A file that is not yet among them is added."""

from collections.abc import Callable
from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable
from bayesbrush.analysis.snapshot import Analysis
from bayesbrush.data.axes import depth_axis
from bayesbrush.io.tables.named_points import NamedPoint, read_named_points
from bayesbrush.project import edits, kinds
from bayesbrush.project.document import Project, ProjectImage
from bayesbrush.project.objects import KindLabel, PieceEdit

DELETE = "delete"  # in place of a piece's name


def with_kind_table(analysis: Analysis, path: Path) -> Analysis:
    def label(project: Project, entry: ProjectImage, point: NamedPoint) -> Project:
        project, kind_id = kinds.ensure_kind(project, point.word)
        return kinds.relabel(project, entry, [KindLabel(point.x, point.y, kind_id)])

    if not analysis.project.objects.class_ids:
        raise BayesBrushError("Kinds are kinds of objects, so name the classes to count (--objects).")
    return _with_points(analysis, path, "kind", label)


def with_piece_table(analysis: Analysis, path: Path) -> Analysis:
    def name(project: Project, entry: ProjectImage, point: NamedPoint) -> Project:
        edit = PieceEdit(point.x, point.y, None if comparable(point.word) == DELETE else point.word)
        return edits.edit_piece(project, entry, edit)

    if analysis.project.map_regions is None:
        raise BayesBrushError("The project takes no pieces from its map, so ask for them (--pieces).")
    return _with_points(analysis, path, "name", name)


def _with_points(
    analysis: Analysis, path: Path, heading: str, edit: Callable[[Project, ProjectImage, NamedPoint], Project]
) -> Analysis:
    for point in read_named_points(path, heading, analysis.project.images):
        try:
            if not any(entry.path == point.path for entry in analysis.project.images):
                analysis = analysis.with_image(point.path)
            analysis = analysis.of(edit(analysis.project, _entry_at(analysis, point), point))
        except BayesBrushError as error:
            raise BayesBrushError(f"{point.where}: {error}") from error
    return analysis


def _entry_at(analysis: Analysis, point: NamedPoint) -> ProjectImage:
    entry = next(entry for entry in analysis.project.images if entry.path == point.path)
    if not (0 <= point.x < entry.size[1] and 0 <= point.y < entry.size[0]):
        raise BayesBrushError(
            f"x {point.x:g}, y {point.y:g} is outside {entry.path.name}, which is {entry.size[1]} × {entry.size[0]}."
        )
    if entry.plane and not point.plane:
        raise BayesBrushError(f"{entry.path.name} is a stack, so add a column “plane” with cells such as Z3 or Z3 T2.")
    plane = {(depth_axis(entry.plane) or axis) if axis == "Z" else axis: at for axis, at in point.plane.items()}
    return entry.at_plane(analysis.image(entry).at_plane(plane).plane) if plane else entry
