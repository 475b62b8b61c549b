"""Sample tables: a row a sample, or either of PlantCV's forms."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bayesbrush.arrays import Array
from bayesbrush.errors import BayesBrushError
from bayesbrush.ids import CLASS_IDS
from bayesbrush.io.grid import (
    Grid,
    Row,
    as_written,
    is_number,
    parse_grid,
    parse_number,
    read_text,
    write_csv,
)
from bayesbrush.project.document import Project, comparable
from bayesbrush.project.imports import ForeignClass, SampleTable, require_within

_CLASS_HEADERS = (
    "class",
    "label",
    "class name",
    "class_name",
    "classname",
    "category",
    "target",
    "klasse",
    "classe",
    "clase",
)
_ID_HEADER = "class id"
_PLACE_HEADERS = ("image", "x", "y")
_RGB_HEADERS = (["r", "g", "b"], ["red", "green", "blue"])
_TRIPLE = re.compile(r"(-?\d+) *, *(-?\d+) *, *(-?\d+)")


def read_sample_table(path: Path) -> SampleTable:
    text = read_text(path)
    if (sections := _plantcv_sections(text, path.name)) is not None:
        return sections
    grid = parse_grid(text, path.name)
    if any(_TRIPLE.fullmatch(cell) for row in grid.rows[:50] for cell in row.cells):
        return _plantcv_columns(grid)
    return _row_per_sample(grid)


def _row_per_sample(grid: Grid) -> SampleTable:
    header, rows = _header_and_rows(grid)
    width = len(header.cells) if header else Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    names = [comparable(cell) for cell in header.cells] if header else []
    class_column = next((names.index(name) for name in (*_CLASS_HEADERS, _ID_HEADER) if name in names), width - 1)
    place_columns = [names.index(name) for name in _PLACE_HEADERS] if set(_PLACE_HEADERS) <= set(names) else []
    id_column = names.index(_ID_HEADER) if _ID_HEADER in names else class_column
    # pandas and R write the row number first, under an empty header.
    numbering = [0] if names[:1] == [""] else []
    columns = [n for n in range(width) if n not in (class_column, id_column, *place_columns, *numbering)]
    if not columns:
        raise BayesBrushError(f"{grid.source} needs at least one column of numbers, then a column of classes.")
    rows = [row for row in rows if header is None or row.cells != header.cells]
    values, members, classes = np.empty((len(rows), len(columns))), [], _Classes(grid)
    for at, row in enumerate(rows):
        if len(row.cells) > width:
            raise grid.fault(row, width, f"there are {len(row.cells)} cells, but the table has {width} columns")
        values[at] = [grid.number(row, column) for column in columns]
        members.append(classes.place_of(row, class_column, id_column))
    table = SampleTable(
        grid.source,
        values,
        np.array(members),
        classes.found,
        tuple(as_written(header.cells[n]) or f"Column {n + 1}" for n in columns) if header else (),
        np.array([row.number for row in rows]),
        np.array(columns) + grid.first_column,
        _places(grid, rows, place_columns) if place_columns else None,
    )
    is_rgb = [names[n] for n in columns if names] in _RGB_HEADERS and not place_columns
    # Deeper colour goes well past 255 throughout; a slip of the finger does so here and there.
    if is_rgb and values.max() < 1000 and (values > 255).mean() <= 0.2 and (values == values.round()).all():
        require_within(table, 0, 255, "8-bit")
    return table


def _header_and_rows(grid: Grid) -> tuple[Row | None, list[Row]]:
    """Titles are passed over, but never a row that may be a mistyped sample."""
    rows = [row for row in grid.rows if not row.cells[0].startswith("#") or any(map(is_number, row.cells[1:]))]
    width = Counter(len(row.cells) for row in rows[:400]).most_common(1)[0][0] if rows else 0

    def names_class_column(row: Row) -> bool:
        return any(comparable(cell) in _CLASS_HEADERS for cell in row.cells) and len(row.cells) > 1

    def holds_data(row: Row) -> bool:
        numbers = sum(map(is_number, row.cells))
        sized = numbers >= 1 if len(row.cells) == width else numbers >= max(2, len(row.cells) // 2)
        return sized and not (names_class_column(row) and not any(map(names_class_column, rows[-1:])))

    first = next((at for at, row in enumerate(rows) if holds_data(row)), None)
    if first is None:
        raise BayesBrushError(f"{grid.source} has no samples: each row needs numbers, then a class.")
    above = [row for row in grid.rows if row.number < rows[first].number and len(row.cells) > 1]
    header = above[-1] if above else None
    if (
        header
        and len(header.cells) != width
        and (grid.separator == " " or header.cells[0].startswith("#") or any(map(is_number, header.cells)))
    ):
        header = None
    if header:
        header = Row(header.number, [header.cells[0].lstrip("# "), *header.cells[1:]])
    return header, rows[first:]


class _Classes:
    """The classes of a table, in order of first appearance."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._places: dict[str, int] = {}
        self.found: list[ForeignClass] = []

    def place_of(self, row: Row, column: int, id_column: int) -> int:
        cell = as_written(row.cells[column]) if column < len(row.cells) else ""
        if not cell:
            raise self._grid.fault(row, column, "the class is missing")
        if is_number(cell) and id_column == column:
            if not (number := parse_number(cell)).is_integer():
                raise self._grid.fault(row, column, f"the class must be a name or a whole number, not {cell}")
            cell = str(int(number))
        if comparable(cell) not in self._places:
            if len(self.found) == len(CLASS_IDS):
                raise self._grid.fault(row, column, f"there are more than {len(CLASS_IDS)} classes")
            self._places[comparable(cell)] = len(self.found)
            if id_column != column:
                self.found.append(ForeignClass(cell, int(self._grid.number(row, id_column))))
            else:
                self.found.append(ForeignClass(id=int(cell)) if is_number(cell) else ForeignClass(cell))
        return self._places[comparable(cell)]


def _places(grid: Grid, rows: list[Row], columns: list[int]) -> tuple[Array, Array, Array]:
    def cell(row: Row, column: int) -> str:
        return row.cells[column] if column < len(row.cells) else ""

    names = np.array([as_written(cell(row, columns[0])) for row in rows])
    x, y = ([grid.number(row, n) if cell(row, n) else -1 for row in rows] for n in columns[1:])
    return names, np.clip(x, -1, 2**31).astype(np.int64), np.clip(y, -1, 2**31).astype(np.int64)


def _plantcv_columns(grid: Grid) -> SampleTable:
    first = next(at for at, row in enumerate(grid.rows) if any(_TRIPLE.search(cell) for cell in row.cells))
    if first == 0:
        raise grid.fault(grid.rows[0], 0, "a table of R,G,B cells needs the class names above them")
    names, found = grid.rows[first - 1].cells, []
    for row in grid.rows[first:]:
        for column, cell in enumerate(row.cells):
            if cell and (column >= len(names) or not names[column]):
                raise grid.fault(row, column, "this cell has no class name above it")
            if cell:
                found.append((as_written(names[column]), cell, row.number, column + grid.first_column))
    return _from_triples(grid.source, sorted(found, key=lambda entry: entry[3]))


def _plantcv_sections(text: str, source: str) -> SampleTable | None:
    """The form with a `#name` line above each class's triples, or None if the text is not in it."""
    lines = [(number, line.strip(' \t;,"\xa0')) for number, line in enumerate(text.splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line]
    start = next((at for at, (_, line) in enumerate(lines) if _TRIPLE.match(line)), 0)
    headings = sum(line.startswith("#") for _, line in lines[start:])
    all_triples = all(
        re.fullmatch(rf"(?:{_TRIPLE.pattern}[\s;\"]*)+", line) for _, line in lines[start : start + 3] if line[0] != "#"
    )
    names_columns = start > 0 and re.search("[\t,;]", lines[start - 1][1])
    if start == 0 or not lines[start - 1][1].startswith("#") or not all_triples or (names_columns and not headings):
        return None
    found, name = [], ""
    for number, line in lines[start - 1 :]:
        if line.startswith("#"):
            name = line[1:].strip()
        else:
            cells = re.split(r'[\s;"]+', re.sub(" *, *", ",", line))
            found += [(name, cell, number, column) for column, cell in enumerate(cells, 1)]
    return _from_triples(source, found)


def _from_triples(source: str, found: list[tuple[str, str, int, int]]) -> SampleTable:
    """`found` holds a class name, an R,G,B cell, and that cell's row and column."""
    values, members, classes = [], [], dict[str, ForeignClass]()
    for name, cell, row, column in found:
        if not (triple := _TRIPLE.fullmatch(cell)):
            raise BayesBrushError(f"{source}, row {row}, column {column}: “{cell[:40]}” is not three numbers, R,G,B.")
        values.append([float(part) for part in triple.groups()])
        classes.setdefault(comparable(name), ForeignClass(name))
        members.append(list(classes).index(comparable(name)))
    rows, columns = np.array([entry[2:] for entry in found]).T
    table = SampleTable(
        source,
        np.array(values),
        np.array(members),
        [*classes.values()],
        ("R", "G", "B"),
        rows,
        columns[:, None],
    )
    require_within(table, 0, 255, "8-bit")
    return table


def write_samples(path: Path, project: Project) -> None:
    samples = project.samples()
    if project.layout is None or not len(samples):
        raise BayesBrushError("There are no samples to export.")
    names = {entry.id: entry.name for entry in project.images}

    def rows() -> Iterator[list[object]]:
        yield [*_PLACE_HEADERS, *channel_names, _ID_HEADER, "class"]
        columns = samples.image_ids, samples.x, samples.y, samples.values, samples.class_ids
        for image_id, x, y, values, class_id in zip(*(column.tolist() for column in columns), strict=True):
            place = [names[image_id], x, y] if image_id in names else ["", "", ""]
            shortest = [int(value) if value == int(value) and abs(value) < 1e15 else value for value in values]
            yield [*place, *shortest, class_id, project.categories[class_id].name]

    channel_names = project.layout.names
    write_csv(path, rows())
