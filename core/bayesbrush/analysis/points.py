"""Putting a table's points on a project's images. A file that is not yet among them is added."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.words import comparable, counted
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
            analysis, entry = _with_source(analysis, point)
            analysis = analysis.of(edit(analysis.project, _entry_at(analysis, entry, point), point))
        except BayesBrushError as error:
            raise BayesBrushError(f"{point.where}: {error}") from error
    return analysis


def _with_source(analysis: Analysis, point: NamedPoint) -> tuple[Analysis, ProjectImage]:
    """An entry of the point's file and series. The series need not be named if only one can be meant."""
    own = {e.reading.series or 1: e for e in analysis.project.images if e.path == point.path}
    if len(own) == 1 and not point.series:
        return analysis, next(iter(own.values()))
    if point.series.isdecimal() and int(point.series) in own:
        return analysis, own[int(point.series)]
    first = next(iter(own.values()), None) or analysis.read_entry(point.path)
    names = analysis.image(first).metadata.series_names
    numbers = {str(n): n for n in range(1, len(names) + 1)} | {
        comparable(name): n for n, name in enumerate(names, 1) if name
    }
    if (series := numbers.get(comparable(point.series) or ("1" if len(names) == 1 else ""))) is None:
        raise BayesBrushError(
            f"{point.path.name} holds {counted(len(names), 'image')}, so a column “series” must name or number one."
        )
    if series not in own:
        reading = replace(first.reading, series=series) if len(names) > 1 else None
        analysis = analysis.with_image(point.path, reading)
    return analysis, own.get(series, analysis.project.images[-1])


def _entry_at(analysis: Analysis, entry: ProjectImage, point: NamedPoint) -> ProjectImage:
    if not (0 <= point.x < entry.size[1] and 0 <= point.y < entry.size[0]):
        raise BayesBrushError(
            f"x {point.x:g}, y {point.y:g} is outside {entry.path.name}, which is {entry.size[1]} × {entry.size[0]}."
        )
    if entry.plane and not point.plane:
        raise BayesBrushError(f"{entry.path.name} is a stack, so add a column “plane” with cells such as Z3 or Z3 T2.")
    plane = {(depth_axis(entry.plane) or axis) if axis == "Z" else axis: at for axis, at in point.plane.items()}
    return entry.at_plane(analysis.image(entry).at_plane(plane).plane) if plane else entry
