"""Text tables as spreadsheets and people write them: rows of cells, and the numbers in them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.typed_values import parse_number
from bayesbrush.io.files import atomic_write, decoded, reading

LARGEST_TABLE = 256 * 2**20
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+\-−]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+\-−]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_LARGEST_GROUPED = 65535
# Thousands that cannot be decimals: before the other mark, or set apart by something that is never a decimal mark.
_PLAINLY_GROUPED = re.compile(
    r"[+\-−]?[1-9]\d{0,2}(?:(?:(,)\d{3})+\.\d+|(?:(\.)\d{3})+,\d+|(?:([\xa0\u202f'’])\d{3})+(?:[.,]\d+)?)", re.ASCII
)
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．－", "0123456789.-")
_SEPARATORS = "\t;, "
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/?[AV]|#{4,}")
_NO_VALUE = ("", "NA", "<NA>", "N/A", "n/a", "NaN", "nan", "NULL")
_TOTALS = ("total", "totals", "grand total", "sum", "summe", "gesamt", "somme", "suma")
TRIPLE = re.compile(r"(-?\d+) *, *(-?\d+) *, *(-?\d+)", re.ASCII)


class Row(NamedTuple):
    number: int  # the line of the file, counted from 1
    cells: list[str]  # trimmed, without the empty ones at the end

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def is_comment(self) -> bool:
        """A row of data may begin with # too: with a name such as “#3.png”, or with a spreadsheet's “#REF!”."""
        first, *others = self.cells
        if others and _SPREADSHEET_ERROR.fullmatch(first):
            return False
        return first.startswith("#") and not any(map(is_number, others))


@dataclass(frozen=True)
class Grid:
    source: str
    rows: list[Row]  # without the empty ones
    separator: str
    first_column: int = 1

    def fault(self, row: Row, column: int, problem: str) -> BayesBrushError:
        return BayesBrushError(f"{self.source}, row {row.number}, column {column + self.first_column}: {problem}.")

    def number(self, row: Row, column: int) -> float:
        cell = row.cell(column)
        if cell.isascii() and cell.isdigit() and len(cell) < 300:
            return float(cell)
        if not is_number(cell):
            raise self.fault(row, column, f"“{cell[:40]}” is not a number" if cell else "the cell is empty")
        if (grouped := _GROUPED.fullmatch(cell)) and grouped[1] != self._decimal_mark:
            raise self.fault(
                row,
                column,
                f"“{cell}” could be a decimal or have a thousands separator, so write it with no separator, "
                "or with four decimals",
            )
        value = parse_number(cell)
        if not math.isfinite(value):
            raise self.fault(row, column, f"“{cell[:40]}” is too large")
        return value

    @cached_property
    def _decimal_mark(self) -> str | None:
        """Read off the cells that can only be decimals; failing those, the one that goes with the separator."""
        cells = {cell for row in self.rows for cell in row.cells}
        plain = "".join(cell for cell in cells if is_number(cell) and not _GROUPED.fullmatch(cell))
        marks = [mark for mark in ".," if mark in plain]
        if marks:
            return marks[0] if len(marks) == 1 else None
        if self.separator != "\t":
            return "," if self.separator == ";" else "."
        # Every locale uses tabs, but 123.456 is no pixel value if read as thousands.
        grouped = filter(None, map(_GROUPED.fullmatch, cells))
        marks = list({match[1] for match in grouped if 1000 * abs(parse_number(match[0])) > _LARGEST_GROUPED})
        return marks[0] if len(marks) == 1 else None


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    """Whether it is empty, or holds what R, pandas, a database or a spreadsheet writes in place of a value."""
    return cell in _NO_VALUE or _SPREADSHEET_ERROR.fullmatch(cell) is not None


def holds_only_text(rows: list[Row], column: int) -> bool:
    """Whether a column is of remarks or file names. One of mistyped numbers, such as 12%, is not."""
    return not any(re.match(r"\W*\d", row.cell(column)) for row in rows)


def without_totals(rows: list[Row]) -> list[Row]:
    """The rows less a last one that is called a total and does add up a column."""
    if len(rows) < 3 or not any(cell.casefold().rstrip(":") in _TOTALS for cell in rows[-1].cells):
        return rows
    for column in range(len(rows[-1].cells)):
        if all(is_number(row.cell(column)) for row in rows):
            *parts, total = (parse_number(row.cells[column]) for row in rows)
            if total and math.isclose(sum(parts), total, rel_tol=1e-3):
                return rows[:-1]
    return rows


def read_text(path: Path) -> str:
    with reading(path, "a table"):
        if path.stat().st_size > LARGEST_TABLE:
            raise ValueError(f"it is larger than {LARGEST_TABLE >> 20} MiB")
        if (text := decoded(path)) is None:
            raise ValueError("it is not text, so save it as CSV")
        return text


def parse_grid(text: str, source: str, separator: str | None = None) -> Grid:
    lines = io.StringIO(text, newline=None).readlines()
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        lines[0], separator = "\n", hint[1]
    separator = separator or _separator(lines[:400])
    try:
        rows = _rows(lines, separator, source)
    except csv.Error as error:
        raise BayesBrushError(f"{source} could not be read as a table: {error}.") from error
    if not rows:
        raise BayesBrushError(f"{source} is empty.")
    margin = min(next(n for n, cell in enumerate(row.cells) if cell) for row in rows)
    return Grid(
        source,
        [Row(row.number, row.cells[margin:]) for row in rows] if margin else rows,
        separator,
        margin + 1,
    )


def _rows(lines: list[str], separator: str, source: str) -> list[Row]:
    if separator == " ":
        lines = [" ".join(line.split()) + "\n" for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, number = [], 1
    for raw in reader:
        cells = [_plain(cell.strip()) for cell in raw]
        if reader.line_num > number:
            for column, cell in enumerate(cells, 1):
                # A stray quotation mark would swallow the rows after it.
                if any(is_number(part) for line in cell.split("\n")[1:] for part in line.split(separator)):
                    raise BayesBrushError(f"{source}, row {number}, column {column}: a quotation mark is not closed.")
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
        number = reader.line_num + 1
    return rows


def _plain(cell: str) -> str:
    """A number in plain digits, with no separator between its thousands. Any other cell stays as it is."""
    number = cell if cell.isascii() else cell.translate(_FULL_WIDTH)
    if len(number) > 4 and (grouped := _PLAINLY_GROUPED.fullmatch(number)):
        return number.replace(grouped[1] or grouped[2] or grouped[3], "")
    return number if number is cell or is_number(number) else cell


def _separator(lines: list[str]) -> str:
    """Each line votes for the mark that splits it into the most numbers, since any mark may also occur in a name."""
    lines = [re.sub(r'"([^"]*)"', lambda quoted: "0" if is_number(quoted[1].strip()) else "_", line) for line in lines]
    for mark in "\t;":
        if any(TRIPLE.fullmatch(cell.strip()) for line in lines if mark in line for cell in line.split(mark)):
            return mark

    def numbers(line: str, mark: str) -> int:
        return sum(is_number(cell) and cell[-1] != "," for cell in map(str.strip, line.split(mark)))

    votes = Counter[str]()
    for line in lines:
        counts = {mark: numbers(line, mark) for mark in _SEPARATORS if mark in line}
        if any(counts.values()):
            votes[max(counts, key=counts.__getitem__)] += 1
    # Where only a title has a bare number, as above quoted R,G,B cells, spaces prove nothing.
    if votes and (set(votes) != {" "} or not any(re.search("_[\t;,]|[\t;,]_", line) for line in lines)):
        return max(_SEPARATORS, key=votes.__getitem__)
    return max(_SEPARATORS[:3], key=lambda mark: sum(mark in line for line in lines))


def as_written(cell: str) -> str:
    """Undo the guard that `write_csv` puts on text."""
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_STARTS) else cell


def as_plain_text(cell: str) -> str:
    """With an apostrophe before it, if a spreadsheet would run it as a formula."""
    return f"'{cell}" if cell.lstrip("'").startswith(_FORMULA_STARTS) else cell


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """CSV that Excel opens as UTF-8, and in which text stays text."""
    with atomic_write(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", errors="replace", newline="")
        try:
            csv.writer(text).writerows(
                [as_plain_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
            )
        finally:
            text.detach()  # which flushes it, and leaves the file open
