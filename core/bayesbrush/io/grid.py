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

import charset_normalizer

from bayesbrush.errors import BayesBrushError
from bayesbrush.io.files import reading, write_text

LARGEST_TABLE = 256 * 2**20
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[+\-−]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+\-−]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)


class Row(NamedTuple):
    number: int  # the line of the file, counted from 1
    cells: list[str]  # trimmed, without the empty ones at the end


@dataclass(frozen=True)
class Grid:
    source: str
    rows: list[Row]  # without the empty ones
    separator: str
    first_column: int = 1

    def fault(self, row: Row, column: int, problem: str) -> BayesBrushError:
        return BayesBrushError(f"{self.source}, row {row.number}, column {column + self.first_column}: {problem}.")

    def number(self, row: Row, column: int) -> float:
        cell = row.cells[column] if column < len(row.cells) else ""
        if cell.isascii() and cell.isdigit() and len(cell) < 300:
            return float(cell)
        if not is_number(cell):
            raise self.fault(row, column, f"“{cell[:40]}” is not a number" if cell else "the cell is empty")
        if (grouped := _GROUPED.fullmatch(cell)) and grouped[1] != self._decimal_mark:
            raise self.fault(
                row,
                column,
                f"“{cell}” could be a decimal or have a thousands separator; save the table without those",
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
        return "," if self.separator == ";" else "."


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def parse_number(cell: str) -> float:
    """A number with either decimal mark."""
    return float(cell.replace(",", ".").replace("−", "-"))


def read_text(path: Path) -> str:
    with reading(path, "a table"):
        if path.stat().st_size > LARGEST_TABLE:
            raise ValueError(f"it is larger than {LARGEST_TABLE >> 20} MiB")
        text = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
        if text is None or "\0" in str(text):
            raise ValueError("it is not text, so save it as CSV")
        return str(text)


def parse_grid(text: str, source: str) -> Grid:
    lines = io.StringIO(text, newline=None).readlines()
    if lines and (hint := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        lines[0], separator = "\n", hint[1]
    else:
        separator = _separator([line for line in lines[:400] if line.strip()])
    try:
        rows = _rows(lines, separator)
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


def _rows(lines: list[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = []
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(reader.line_num, cells))
    return rows


def _separator(lines: list[str]) -> str:
    """Tabs and semicolons, where they split most lines, mean it. Commas and spaces also occur inside cells."""
    unquoted = [re.sub(r'"[^"]*"', "_", line) for line in lines]
    for separator in "\t;":
        if 2 * sum(separator in line for line in unquoted) >= len(lines) - 1 > 0 or (
            lines and all(separator in line for line in unquoted)
        ):
            return separator
    numbers = Counter(
        {mark: sum(is_number(cell.strip(' "\n')) for line in lines for cell in line.split(mark)) for mark in ", "}
    )
    return "," if numbers[","] >= numbers[" "] and any("," in line for line in lines) else " "


def as_written(cell: str) -> str:
    """Undo the guard that `write_csv` puts on text."""
    return cell[1:] if cell.startswith("'") and cell.lstrip("'").startswith(_FORMULA_STARTS) else cell


def write_csv(path: Path, rows: Iterable[Sequence[object]]) -> None:
    """CSV that Excel opens as UTF-8, with an apostrophe before any text that it would run as a formula."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.lstrip("'").startswith(_FORMULA_STARTS) else cell for cell in row]
        for row in rows
    )
    write_text(path, text.getvalue(), "utf-8-sig")
