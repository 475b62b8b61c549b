"""The points of a map check as a table, to be answered in the field or in another program."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.typed_values import parse_number
from bayesbrush._util.words import comparable
from bayesbrush.io.project.storing import relative_path
from bayesbrush.io.tables.grid import Grid, Row, as_written, is_number, parse_grid, read_text, write_csv
from bayesbrush.project.document import SKIPPED, UNANSWERED, MapCheck, Place, Project, plane_label

SKIP = "skip"
_NEEDED = ("point", "x", "y", "class")


def write_points(path: Path, project: Project, check: MapCheck, places: Sequence[Place]) -> None:
    """x and y are a pixel's column and row. What the map says there is left out, so that the answers stay blind."""
    on_a_map = any(place.georeference for place in places)
    names = {UNANSWERED: "", SKIPPED: SKIP} | {category.id: category.name for category in project.classes}

    def rows() -> Iterator[list[object]]:
        yield ["point", "image", "plane", "x", "y", *(["map_x", "map_y"] if on_a_map else []), "class"]
        for number, answer in enumerate(check.answers.tolist()):
            place, x, y = check.point(number, places)
            on_map = place.georeference.to_map((x + 0.5, y + 0.5)).tolist() if place.georeference else [None, None]
            image = relative_path(place.path, path.resolve().parent)
            yield [number + 1, image, plane_label(place.plane), x, y, *(on_map if on_a_map else []), names[answer]]

    write_csv(path, rows())


def read_answers(path: Path, project: Project, check: MapCheck, places: Sequence[Place]) -> MapCheck:
    """The check with a table's answers. Rows may come in any order, and a point with no answer there keeps its own."""
    grid = parse_grid(read_text(path), path.name)
    header = next((row for row in grid.rows if set(_NEEDED) <= set(map(comparable, row.cells))), None)
    if header is None:
        raise BayesBrushError(f"{path.name} needs the columns {', '.join(_NEEDED)}, as in the exported points.")
    keys = list(map(comparable, header.cells))
    if twice := [name for name in _NEEDED if keys.count(name) > 1]:
        raise grid.fault(header, keys.index(twice[0]), f"there are two columns called “{twice[0]}”")
    point_column, x_column, y_column, class_column = map(keys.index, _NEEDED)
    answers, seen = check.answers.copy(), set()
    for row in grid.rows:
        if row.number <= header.number or row.cells == header.cells or row.is_comment:
            continue
        number = grid.number(row, point_column)
        if number not in range(1, len(answers) + 1) or number in seen:
            problem = "has a row already" if number in seen else f"is not one of the {len(answers):,} points"
            raise grid.fault(row, point_column, f"point {number:g} {problem}")
        seen.add(number)
        _, x, y = check.point(int(number) - 1, places)
        if (grid.number(row, x_column), grid.number(row, y_column)) != (x, y):
            raise grid.fault(row, x_column, f"point {number:g} is at x {x}, y {y}, so this is another draw of points")
        if len(row.cells) > len(keys):
            raise grid.fault(row, len(keys), "this cell has no heading above it")
        if row.cell(class_column):
            answers[int(number) - 1] = _answer(project, grid, row, class_column)
    if not np.any(answers != UNANSWERED):
        raise BayesBrushError(f"{path.name} has no answers: write each point's true class, or {SKIP}, under “class”.")
    return replace(check, answers=answers, blind=False)


def _answer(project: Project, grid: Grid, row: Row, column: int) -> int:
    cell = as_written(row.cell(column))
    if (named := project.find(cell)) in project.classes and named:
        return named.id
    if comparable(cell) == SKIP:
        return SKIPPED
    # A spreadsheet writes the name "2" as 2.0. Only where no class has a number for a name can a number be an id.
    numbered = {parse_number(each.name): each.id for each in project.classes if is_number(each.name)}
    ids = numbered or {float(class_id): class_id for class_id in project.class_ids}
    if is_number(cell) and parse_number(cell) in ids:
        return ids[parse_number(cell)]
    known = ", ".join(project.names(project.class_ids))
    raise grid.fault(row, column, f"“{cell[:40]}” is not one of the classes ({known}), or {SKIP}")
