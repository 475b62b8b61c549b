"""Tables whose columns are known by their headings, in any order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.headings import as_heading
from bayesbrush._util.words import comparable
from bayesbrush.io.tables.grid import Grid, Row, as_written, is_missing, parse_grid, read_text

IMAGE = ("image", "file", "filename", "file name", "image name")
_TOTALS = ("total", "totals", "grand total", "sum")


@dataclass(frozen=True)
class Headed:
    grid: Grid
    header: Row
    columns: dict[str, int]  # of those that were asked for and found
    rows: list[Row]

    def text(self, row: Row, column: int) -> str:
        """Empty where it holds no value."""
        return "" if is_missing(row.cell(column)) else as_written(row.cell(column))

    def required_text(self, row: Row, name: str) -> str:
        if not (text := self.text(row, self.columns[name])):
            raise self.grid.fault(row, self.columns[name], f"the {name} is missing")
        return text


def read_headed(path: Path, needed: Mapping[str, Sequence[str]], optional: Sequence[str] = ()) -> Headed:
    """`needed` has the headings by which each column may go, the usual one first."""
    text = read_text(path)
    # With no numbers to go by, only the header shows which mark separates the cells.
    for separator in (None, "\t", ";", ","):
        grid = parse_grid(text, path.name, separator)
        if header := _header(grid, needed):
            break
    else:
        raise BayesBrushError(
            f"{path.name} needs a header with the column{'s' * (len(needed) > 1)} {', '.join(needed)}."
        )
    keys = _keys(header)
    if twice := [place for place, key in enumerate(keys) if key and key in keys[:place]]:
        raise grid.fault(header, twice[0], f"there are two columns called “{header.cells[twice[0]]}”")
    columns = {name: next(keys.index(key) for key in names if key in keys) for name, names in needed.items()}
    columns |= {name: keys.index(name) for name in optional if name in keys}
    rows = [
        row
        for row in grid.rows
        if row.number > header.number and _keys(row) != keys and not _is_remark(row, len(keys), columns["image"])
    ]
    for row in rows:
        if len(row.cells) > len(keys):
            raise grid.fault(row, len(keys), "this cell has no heading above it")
    if not rows:
        raise BayesBrushError(f"{path.name} has no rows under its header.")
    return Headed(grid, header, columns, rows)


def _keys(row: Row) -> list[str]:
    return [as_heading(cell) for cell in row.cells]


def _header(grid: Grid, needed: Mapping[str, Sequence[str]]) -> Row | None:
    fitting = (row for row in grid.rows if all(set(names) & set(_keys(row)) for names in needed.values()))
    return next((row for row in fitting if len(row.cells) > 1), None)


def _is_remark(row: Row, width: int, image: int) -> bool:
    is_total = any(comparable(cell).rstrip(":") in _TOTALS for cell in (row.cells[0], row.cell(image)))
    return is_total or (row.cells[0].startswith("#") and len(row.cells) < width)
