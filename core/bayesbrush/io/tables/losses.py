"""Loss matrices as CSV files and as cells pasted from a spreadsheet."""

from dataclasses import replace
from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.typed_values import parse_number
from bayesbrush._util.words import comparable
from bayesbrush.data.ids import ADDED_ACTION_IDS, REJECT, SOMETHING_ELSE
from bayesbrush.io.tables.grid import (
    Grid,
    Row,
    as_written,
    holds_only_text,
    is_number,
    parse_grid,
    read_text,
    without_totals,
    write_csv,
)
from bayesbrush.model.decision.loss import LARGEST_COST, with_costs
from bayesbrush.project import edits
from bayesbrush.project.document import Project

CORNER = "decided (rows) \\ true class (columns)"


def load_loss(project: Project, path: Path) -> Project:
    return _with_named_table(project, parse_grid(read_text(path), path.name))


def paste_loss(project: Project, text: str, top: int, left: int) -> Project:
    """Bare numbers fill the matrix from the given cell; a table with names replaces it."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    # One column from a spreadsheet has no tabs, and its commas are decimal.
    one_column = all(map(is_number, lines))
    if one_column and len(lines) > 1 and all("," in line for line in lines) and any(n.endswith(",0") for n in lines):
        raise BayesBrushError(f"The pasted “{lines[0]}” could be one number or two, so separate cells with tabs.")
    grid = parse_grid(text, "The pasted table", "\t" if one_column else None)
    words = (cell for row in grid.rows for cell in row.cells if not is_number(cell))
    if not is_number(grid.rows[0].cells[0]) or any(_id_of(project, word) for word in words):
        return _with_named_table(project, grid)
    actions, classes = project.loss.action_ids[top:], project.loss.class_ids[left:]
    width = max(len(row.cells) for row in grid.rows)
    if len(grid.rows) > len(actions) or width > len(classes):
        raise BayesBrushError(
            f"The pasted block is {len(grid.rows)} × {width}, but only {len(actions)} × {len(classes)} cells "
            "fit from here."
        )
    changes = {(actions[r], classes[c]): _cost(grid, row, c) for r, row in enumerate(grid.rows) for c in range(width)}
    return replace(project, loss=with_costs(project.loss, changes))


def write_loss(path: Path, project: Project) -> None:
    loss = project.loss
    rows = zip(project.names(loss.action_ids), loss.costs.tolist(), strict=True)
    write_csv(path, [[CORNER, *project.names(loss.class_ids)], *([name, *costs] for name, costs in rows)])


def _with_named_table(project: Project, grid: Grid) -> Project:
    names, columns, rows = _layout(project, grid)
    named: dict[int | str, Row] = {}
    for row in rows:
        if not (name := row.cell(names)):
            raise grid.fault(row, names, "the action has no name")
        key = _id_of(project, name) or comparable(name)
        if key in named:
            raise grid.fault(row, names, f"“{name}” already has a row")
        if key == SOMETHING_ELSE:
            raise grid.fault(row, names, "Something else is a column only; Reject is its action")
        named[key] = row
    if absent := [class_id for class_id in _sampled(project) if class_id not in named]:
        raise BayesBrushError(f"{grid.source} has no row for the class “{project.categories[absent[0]].name}”.")
    for action in project.added_actions:
        if action.id not in named:
            project = edits.delete_category(project, action.id)
    changes: dict[tuple[int, int], float] = {}
    for key, row in named.items():
        action_id = key if isinstance(key, int) else edits.free_id(project, ADDED_ACTION_IDS)
        if isinstance(key, str):
            project = edits.add_action(project, as_written(row.cell(names)))
        changes |= {(action_id, class_id): _cost(grid, row, n) for class_id, n in columns.items()}
    if REJECT not in named:
        # With no Reject row the table never rejects, which the dearest of its own costs ensures.
        dearest = max(changes.values())
        changes |= {(REJECT, class_id): dearest for class_id in columns}
    return replace(project, loss=with_costs(project.loss, changes))


def _layout(project: Project, grid: Grid) -> tuple[int, dict[int, int], list[Row]]:
    """The column of the actions' names, that of each class id, and the rows under the header."""

    def classes_named(row: Row) -> int:
        return len({_id_of(project, cell) for cell in row.cells} & set(project.loss.class_ids))

    def holds_costs(row: Row) -> bool:
        """Costs of 1 and 2 could pass for class ids, but a header has no other numbers, none twice, and no action."""
        ids = [_id_of(project, cell) for cell in row.cells[1:] if is_number(cell)]
        after_a_class = ids and not is_number(row.cells[0]) and _id_of(project, row.cells[0])
        return bool(after_a_class) or None in ids or len(set(ids)) < len(ids)

    enough = min(2, len(project.classes))
    widest = max(len(row.cells) for row in grid.rows)
    fallback = next(row for row in grid.rows if len(row.cells) >= min(widest, max(2, len(project.classes))))
    header = next((row for row in grid.rows if classes_named(row) >= enough and not holds_costs(row)), fallback)
    rows = [
        row for row in grid.rows if row.number > header.number and not (len(row.cells) == 1 and row.cells[0][0] == "#")
    ]
    names = _column_of_names(project, rows)
    # A table split by spaces has no way to show an empty corner.
    is_short = bool(rows) and not names and len(header.cells) == len(rows[0].cells) - 1
    shift = 1 if is_short and _id_of(project, header.cells[0]) else 0
    rows = rows if rows and _id_of(project, rows[-1].cell(names)) else without_totals(rows)
    columns: dict[int, int] = {}
    for column, cell in enumerate(header.cells):
        if column + shift == names:
            continue
        class_id = _id_of(project, cell)
        if class_id == REJECT:
            raise grid.fault(header, column, "Reject must be a row: rows are actions, and columns are true classes")
        if class_id is None and (column < names or (columns and rows and holds_only_text(rows, column + shift))):
            continue
        if class_id is None or class_id not in project.loss.class_ids:
            known = ", ".join(project.names(project.loss.class_ids))
            raise grid.fault(header, column, f"“{cell[:40]}” is not one of the classes ({known})")
        if class_id in columns:
            raise grid.fault(header, column, f"“{cell}” already has a column")
        columns[class_id] = column + shift
    if absent := [class_id for class_id in _sampled(project) if class_id not in columns]:
        raise BayesBrushError(f"{grid.source} has no column for the class “{project.categories[absent[0]].name}”.")
    if not rows or not columns:
        raise BayesBrushError(f"{grid.source} needs a header of class names, then a row for each action.")
    width = max(len(header.cells) + shift, names + 1)
    for row in rows:
        if len(row.cells) > width:
            raise grid.fault(row, width, "this cell has no class name above it")
    return names, columns, rows


def _column_of_names(project: Project, rows: list[Row]) -> int:
    """The one that names the most classes. Where they are called by their ids, it is the first."""
    naming = [n for row in rows for n, cell in enumerate(row.cells) if not is_number(cell) and _id_of(project, cell)]
    if len(naming) < 2:
        return 0
    return max(sorted(set(naming)), key=naming.count)


def _sampled(project: Project) -> list[int]:
    """The classes that a table must cover. One with no samples decides nothing."""
    return [class_id for class_id in project.class_ids if project.sample_counts[class_id]] or list(project.class_ids)


def _id_of(project: Project, cell: str) -> int | None:
    if category := project.find(as_written(cell)):
        return category.id
    return int(parse_number(cell)) if is_number(cell) and parse_number(cell) in project.class_ids else None


def _cost(grid: Grid, row: Row, column: int) -> float:
    if abs(cost := grid.number(row, column)) > LARGEST_COST:
        raise grid.fault(row, column, f"a cost may be at most {LARGEST_COST:g}")
    return cost
