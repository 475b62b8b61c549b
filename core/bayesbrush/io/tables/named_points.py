"""A table of points on images, each with a word: an object's kind, or a piece's name."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bayesbrush._util.words import counted
from bayesbrush.data.axes import depth_axis
from bayesbrush.data.image import Plane
from bayesbrush.io.project.storing import relative_path
from bayesbrush.io.tables.grid import Row, write_csv
from bayesbrush.io.tables.headed import IMAGE, Headed, read_headed
from bayesbrush.io.tables.image_names import ImageNames
from bayesbrush.project.document import Project, ProjectImage, plane_label


class NamedPoint(NamedTuple):
    path: Path
    series: str  # its number or name, or empty
    plane: Plane  # empty where none is named
    x: float
    y: float
    word: str
    where: str  # its place in the table, for a message


def read_named_points(path: Path, heading: str, entries: Sequence[ProjectImage]) -> list[NamedPoint]:
    """An image is a file beside the table or in the working folder, or else one of these entries, by its name."""
    table = read_headed(path, {"image": IMAGE, "x": ("x",), "y": ("y",), heading: (heading,)}, ("series", "plane", "z"))
    files = list(dict.fromkeys(entry.path for entry in entries))
    names, points = ImageNames([(file, ()) for file in files]), []
    for row in table.rows:
        file = _file(table, row, path.parent, names, files)
        x, y = (table.grid.number(row, table.columns[axis]) for axis in "xy")
        axis = next((depth_axis(entry.plane) for entry in entries if entry.path == file), None) or "Z"
        word, where = table.required_text(row, heading), f"{path.name}, row {row.number}"
        series = table.text(row, table.columns["series"]) if "series" in table.columns else ""
        points.append(NamedPoint(file, series, _plane(table, row, axis), x, y, word, where))
    return points


def _file(table: Headed, row: Row, folder: Path, names: ImageNames, files: list[Path]) -> Path:
    cell, column = table.required_text(row, "image"), table.columns["image"]
    for file in (start / cell.replace("\\", "/") for start in (folder, Path())):
        if file.is_file():
            return next((own for own in files if own.exists() and own.samefile(file)), file.resolve())
    if (match := names.find(cell)) is None:
        raise table.grid.fault(row, column, f"“{cell}” is neither a file nor one of the project's images")
    if len(match.places) > 1:
        raise table.grid.fault(
            row, column, f"“{cell}” could be {counted(len(match.places), 'image')}, so give its path"
        )
    return files[match.places[0]]


def _plane(table: Headed, row: Row, depth: str) -> Plane:
    """`plane` is as in "Z3 T1", counted from 1. `z` is as in objects.csv, from the first plane's front."""
    plane = {}
    if "plane" in table.columns:
        for part in table.text(row, table.columns["plane"]).upper().split():
            axis = part.rstrip("0123456789")
            if axis == part or int(part[len(axis) :]) < 1:
                raise table.grid.fault(row, table.columns["plane"], f"“{part}” is not a plane such as Z3 or T2")
            plane[axis or depth] = int(part[len(axis) :]) - 1
    if "z" in table.columns and table.text(row, table.columns["z"]):
        plane[depth] = int(table.grid.number(row, table.columns["z"]) // 1)
    return plane


def write_kind_labels(path: Path, project: Project) -> None:
    """As `read_named_points` reads them."""
    names, folder = {kind.id: kind.name for kind in project.kinds}, path.resolve().parent
    rows = (
        [
            relative_path(entry.path, folder),
            entry.reading.series or 1,
            plane_label(entry.plane),
            label.x,
            label.y,
            names[label.kind_id],
        ]
        for entry in project.images
        for label in entry.kind_labels
    )
    write_csv(path, [["image", "series", "plane", "x", "y", "kind"], *rows])
