"""Sample tables: a row a sample, or either of PlantCV's forms."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bayesbrush._util.arrays import Array
from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.typed_values import parse_number
from bayesbrush._util.words import comparable
from bayesbrush.data.ids import CLASS_IDS
from bayesbrush.io.tables.grid import (
    TRIPLE,
    Grid,
    Row,
    as_written,
    holds_only_text,
    is_missing,
    is_number,
    parse_grid,
    read_text,
    without_totals,
    write_csv,
)
from bayesbrush.io.tables.plantcv import plantcv_columns, plantcv_sections
from bayesbrush.project.document import Project
from bayesbrush.project.imports import ForeignClass, SampleTable, require_within

_ID_HEADER = "class id"
_CLASS_HEADERS = ("class", "label", "class name", "classname", "category", "klasse", "classe", "clase", _ID_HEADER)
# These may also name a class itself, or another column.
_LIKELY_CLASS_HEADERS = ("target", "species", "type", "group", "material", "cover", "land cover", "name")
_NUMBERING_HEADERS = ("", "#", "id", "fid", "objectid", "index", "no", "nr", "row", "sample", "unnamed: 0")
_PLACE_HEADERS = ("image", "x", "y")
_RGB_HEADERS = ({"r", "g", "b"}, {"red", "green", "blue"})
_CHANNEL_HEADER = re.compile(r"[rgb]|red|green|blue|gr[ae]y|nir|(b|band|ch|channel) ?\d+")


def read_sample_table(path: Path) -> SampleTable:
    text = read_text(path)
    if (sections := plantcv_sections(text, path.name)) is not None:
        return sections
    grid = parse_grid(text, path.name)
    if any(TRIPLE.fullmatch(cell) for row in grid.rows[:50] for cell in row.cells):
        return plantcv_columns(grid)
    return _row_per_sample(grid)


def _row_per_sample(grid: Grid) -> SampleTable:
    header, rows = _header_and_rows(grid)
    width = len(header.cells) if header else _usual_width(rows)
    names = _keys(header) if header else []
    class_column = _class_column(grid, header, rows, width)
    place_columns = [names.index(name) for name in _PLACE_HEADERS] if set(_PLACE_HEADERS) <= set(names) else []
    id_column = names.index(_ID_HEADER) if _ID_HEADER in names else class_column
    columns = [n for n in range(width) if n not in (class_column, id_column, *place_columns)]
    if header:
        columns = _feature_columns(names, rows, columns, class_is_named=_names_class_column(header))
    if not columns:
        raise BayesBrushError(f"{grid.source} needs at least one column of numbers, then a column of classes.")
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
    if header and {names[n] for n in columns} in _RGB_HEADERS and not place_columns and _looks_8_bit(values):
        require_within(table, 0, 255, "8-bit")
    return table


def _looks_8_bit(values: Array) -> bool:
    """Deeper colour goes well past 255 throughout; a slip of the finger does so here and there."""
    over = (values > 255).sum()
    return bool((values == values.round()).all() and (over <= 1 or (over <= values.size / 5 and values.max() < 1000)))


def _class_column(grid: Grid, header: Row | None, rows: list[Row], width: int) -> int:
    names = _keys(header) if header else []
    for name in _CLASS_HEADERS:
        if name in names:
            return width - 1 - names[::-1].index(name)
    if not is_number(rows[0].cell(width - 1)):
        return width - 1
    if header and _CHANNEL_HEADER.fullmatch(names[-1]):
        problem = f"“{header.cells[-1]}” is a channel, so put the classes last, or under the header “class”"
        raise grid.fault(header, width - 1, problem)
    if rows[0].cells[0] and len(rows) > 1 and holds_only_text(rows, 0) and names[:1] != [""]:
        problem = f"“{rows[0].cells[0][:40]}” is not a number; put the classes last, or under the header “class”"
        raise grid.fault(rows[0], 0, problem)
    return width - 1


def _feature_columns(names: list[str], rows: list[Row], columns: list[int], class_is_named: bool) -> list[int]:
    """Without row numbers, remarks and positions."""
    columns = [n for n in columns if not _numbers_the_rows(names[n], rows, n)]
    if class_is_named:
        columns = [n for n in columns if _CHANNEL_HEADER.fullmatch(names[n]) or not holds_only_text(rows, n)]
    # Beside fewer than three channels, or beside z, x and y may be the features.
    channels = [n for n in columns if names[n] not in ("x", "y")]
    is_position = "image" not in names and "z" not in names and len(channels) == len(columns) - 2 >= 3
    return channels if is_position else columns


def _numbers_the_rows(name: str, rows: list[Row], column: int) -> bool:
    """Past the first column, “index” or “NO” may be a measurement, so its cells must be whole and all differ too."""
    if name not in _NUMBERING_HEADERS:
        return False
    if column == 0 or name.endswith("id"):
        return True
    return bool(name) and len({row.cell(column) for row in rows if row.cell(column).isdecimal()}) == len(rows)


def _header_and_rows(grid: Grid) -> tuple[Row | None, list[Row]]:
    """Titles are passed over, but never a row that may be a mistyped sample."""
    rows = [row for row in grid.rows if not row.is_comment]
    width = _usual_width(rows[-400:]) if rows else 0
    last_cells = Counter(row.cells[-1] for row in rows)

    def holds_data(row: Row) -> bool:
        numbers, last = sum(map(is_number, row.cells)), row.cells[-1]
        if _names_class_column(row):
            # A class may itself be called “label”.
            is_first = row is next(filter(_names_class_column, rows))
            return numbers > 0 and (not is_first or last_cells[last] > 1)
        if len(row.cells) == width and numbers:
            return not (last_cells[last] == 1 and _is_numeric_header(row, last_cells)) and not _is_counting(row)
        begins_as_one = len(row.cells) > 1 and is_number(row.cells[0]) and grid.separator != " "
        has_a_class = len(row.cells) == width > 1 and any(
            other.cells[-1] == last and any(map(is_number, other.cells)) for other in rows[:400]
        )
        return numbers >= max(2, len(row.cells) // 2) or begins_as_one or has_a_class

    first = next((at for at, row in enumerate(rows) if holds_data(row)), None)
    if first is None:
        raise BayesBrushError(f"{grid.source} has no samples: each row needs numbers, then a class.")
    header = _header(grid, rows[first:], width)
    # Files joined end to end repeat their header.
    return header, without_totals([row for row in rows[first:] if header is None or row.cells != header.cells])


def _header(grid: Grid, rows: list[Row], width: int) -> Row | None:
    above = [row for row in grid.rows if row.number < rows[0].number]
    if not (candidates := [row for row in above if len(row.cells) > 1]):
        if above and above[-1].cells[0][0] != "#" and all(TRIPLE.fullmatch(",".join(row.cells)) for row in rows):
            problem = "this could be a title or a class, so add a header row, or put # before a class of R,G,B triples"
            raise grid.fault(above[-1], 0, problem)
        return None
    # A row of units may follow the header.
    header = max(candidates[::-1], key=lambda row: (_names_class_column(row), len(row.cells) == width))
    cells = header.cells
    if cells[0] == "#" and len(cells) > width:
        cells = cells[1:]
    elif len(cells) == width - 1 and len(rows) > 2 and all(row.cells[0] == str(n) for n, row in enumerate(rows, 1)):
        # R writes row numbers with no header cell above them.
        cells = ["", *cells]
    is_title = grid.separator == " " or header.cells[0].startswith("#") or any(map(is_number, cells))
    if len(cells) != width and is_title and _keys(header)[-1] not in _CLASS_HEADERS:
        return None
    return Row(header.number, [cells[0].lstrip("# "), *cells[1:]])


def _usual_width(rows: list[Row]) -> int:
    counts = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _keys(header: Row) -> list[str]:
    return [comparable(cell.replace("_", " ")) for cell in header.cells]


def _names_class_column(row: Row) -> bool:
    return len(row.cells) > 1 and any(key in _CLASS_HEADERS for key in _keys(row))


def _is_numeric_header(row: Row, last_cells: Counter[str]) -> bool:
    """Such as wavelengths, then a word that no sample has as its class."""
    others = [cell for cell in last_cells if cell != row.cells[-1]]
    above_ids = len(others) > 1 and not is_number(row.cells[-1]) and all(map(is_number, others))
    return above_ids or _keys(row)[-1] in _LIKELY_CLASS_HEADERS


def _is_counting(row: Row) -> bool:
    """The header 0, 1, 2, ... that pandas gives unnamed columns."""
    cells = row.cells if row.cells[0] else row.cells[1:]
    return len(cells) > 3 and cells == [str(n) for n in range(len(cells))]


class _Classes:
    """The classes of a table, in order of first appearance."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._places: dict[str, int] = {}
        self.found: list[ForeignClass] = []

    def place_of(self, row: Row, column: int, id_column: int) -> int:
        cell = as_written(row.cell(column))
        if not cell or (is_missing(cell) and id_column == column):
            raise self._grid.fault(row, column, "the class is missing" + (f", as “{cell}” shows" if cell else ""))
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
    names = np.array([as_written(row.cell(columns[0])) for row in rows])
    x, y = ([grid.number(row, n) if row.cell(n) else -1 for row in rows] for n in columns[1:])
    return names, np.clip(x, -1, 2**31).astype(np.int64), np.clip(y, -1, 2**31).astype(np.int64)


def write_samples(path: Path, project: Project) -> None:
    samples = project.samples()
    if project.channels is None or not len(samples):
        raise BayesBrushError("There are no samples to export.")
    names = {entry.id: entry.name for entry in project.images}

    def rows() -> Iterator[list[object]]:
        yield [*_PLACE_HEADERS, *channel_names, _ID_HEADER, "class"]
        columns = samples.image_ids, samples.x, samples.y, samples.values, samples.class_ids
        for image_id, x, y, values, class_id in zip(*(column.tolist() for column in columns), strict=True):
            place = [names[image_id], x, y] if image_id in names else ["", "", ""]
            shortest = [int(value) if value == int(value) and abs(value) < 1e15 else value for value in values]
            yield [*place, *shortest, class_id, project.categories[class_id].name]

    channel_names = project.channels.names
    write_csv(path, rows())
