"""PlantCV's sample tables: a column of R,G,B cells for each class, or a `#name` line above each class's cells."""

import re
from itertools import pairwise

import numpy as np

from bayesbrush._util.errors import BayesBrushError
from bayesbrush._util.typed_values import parse_number
from bayesbrush._util.words import comparable
from bayesbrush.io.tables.grid import TRIPLE, Grid, as_written, holds_only_text, is_number
from bayesbrush.project.imports import ForeignClass, SampleTable, require_within

_COMMENT = re.compile(r"#\s.*: .*")
_PAIR = re.compile(r"\d+[,;\t ]+\d+")
_NUMBERS_AFTER_TEXT = re.compile(r"[,;\t] *\d+ *[,;\t] *\d")


def plantcv_columns(grid: Grid) -> SampleTable:
    first = next(at for at, row in enumerate(grid.rows) if any(TRIPLE.search(cell) for cell in row.cells))
    if first == 0:
        raise grid.fault(grid.rows[0], 0, "a table of R,G,B cells needs the class names above them")
    names, found = grid.rows[first - 1].cells, []
    remarks = [column for column in range(len(names)) if holds_only_text(grid.rows[first:], column)]
    for row in grid.rows[first:]:
        for column, cell in enumerate(row.cells):
            if column in remarks:
                continue
            if cell and (column >= len(names) or not names[column]):
                raise grid.fault(row, column, "this cell has no class name above it")
            if cell:
                found.append((as_written(names[column]), cell, row.number, column + grid.first_column))
    return _from_triples(grid.source, sorted(found, key=lambda entry: entry[3]))


def plantcv_sections(text: str, source: str) -> SampleTable | None:
    """The form with `#name` lines, or None if the text is not in it."""
    if "#" not in text:
        return None
    lines = [(number, line.replace('"', "").strip(" \t;,\xa0")) for number, line in enumerate(text.splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line and not _COMMENT.fullmatch(line)]
    if (start := _first_name([line for _, line in lines])) is None:
        return None
    found, name = [], ""
    for number, line in lines[start:]:
        if _is_name(line):
            name = line[1:].strip()
        elif not name:
            raise BayesBrushError(f"{source}, row {number}, column 1: there is no #name line above these values.")
        else:
            found += [(name, cell, number, column) for column, cell in enumerate(_cells(line), 1)]
    return _from_triples(source, found)


def _first_name(lines: list[str]) -> int | None:
    """Where the sections begin. A table of two features and a class id has three numbers a row too."""
    triples = [all(map(TRIPLE.fullmatch, _cells(line))) for line in lines[:400]]
    if not any(triples):
        # Sections that have lost a colour must be refused, and not read as one feature and a class id.
        starts = [at for at, (line, below) in enumerate(pairwise(lines)) if _is_name(line) and _PAIR.fullmatch(below)]
        return starts[0] if len(starts) > 1 else None
    first = triples.index(True)
    values = [is_triple for is_triple, line in zip(triples[first:], lines[first:], strict=False) if not _is_name(line)]
    has_header = any(len(re.split("[\t,;]", line)) > 1 and not re.search(r"\d", line) for line in lines[:first][-1:])
    later_names = any(_is_name(line) and not _is_name(below) for line, below in pairwise(lines[first:]))
    named_above = [at for at in range(first) if _is_name(lines[at])]
    if 2 * sum(values) < len(values) or (has_header and not (later_names and first - 1 in named_above)):
        return None
    if later_names:
        return named_above[-1] if named_above else first
    return first - 1 if first - 1 in named_above and TRIPLE.match(lines[first]) else None


def _is_name(line: str) -> bool:
    return line.startswith("#") and not _NUMBERS_AFTER_TEXT.search(line)


def _cells(line: str) -> list[str]:
    """A spreadsheet may have spread one triple over three cells, and given them decimals."""
    parts = re.split(r"\s*[\s;,]\s*", line)
    if len(parts) == 3 and all(is_number(part) and parse_number(part).is_integer() for part in parts):
        return [",".join(f"{parse_number(part):.0f}" for part in parts)]
    return re.split(r"[\s;]+", re.sub(" *, *", ",", line))


def _from_triples(source: str, found: list[tuple[str, str, int, int]]) -> SampleTable:
    """`found` holds a class name, an R,G,B cell, and that cell's row and column."""
    values, members, classes = [], [], dict[str, ForeignClass]()
    for name, cell, row, column in found:
        if not (triple := TRIPLE.fullmatch(cell)):
            raise BayesBrushError(f"{source}, row {row}, column {column}: “{cell[:40]}” is not three numbers, R,G,B.")
        values.append([float(part) for part in triple.groups()])
        classes.setdefault(comparable(name), ForeignClass(name))
        members.append(list(classes).index(comparable(name)))
    if not found:
        raise BayesBrushError(f"{source} has no samples.")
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
